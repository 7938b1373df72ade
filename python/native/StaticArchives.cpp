//===- StaticArchives.cpp - Fit static archives into a shared module ------===//
//
// Debian builds libprotobuf.a for executables. This file and ThreadLocals.cpp
// stand in for the parts of it that cannot go into a shared object.
//
//===----------------------------------------------------------------------===//

#include "llvm/Support/ErrorHandling.h"

#include <cstdio>
#include <google/protobuf/arena.h>

static_assert(GOOGLE_PROTOBUF_VERSION / 1000 == 3021,
              "the stand-ins below are those that protobuf 3.21 needs");

/// See cmake/LinkStatically.cmake.
extern "C" void spoolSkipBackEnd() {}

// The archive expects `stderr` in its own module. The linker's `--wrap` sends
// it to this copy, which is set before other constructors run.
extern FILE *realStandardError asm("__real_stderr");
FILE *standardError asm("__wrap_stderr");
[[gnu::constructor(101)]] static void copyStandardError() {
  standardError = realStandardError;
}

// arena.o addresses its thread-local cache as only an executable can. Defining
// what the other members want from it keeps it out of the link. Spool allocates
// no message on an arena, so none of these is called.
namespace google::protobuf {

[[noreturn]] static void refuseArena() {
  llvm::reportFatalInternalError("the Python module has no protobuf arenas");
}

void *Arena::AllocateAlignedWithHook(size_t, const std::type_info *) {
  refuseArena();
}
void *Arena::AllocateAlignedWithHookForArray(size_t, const std::type_info *) {
  refuseArena();
}
std::pair<void *, internal::SerialArena::CleanupNode *>
Arena::AllocateAlignedWithCleanup(size_t, const std::type_info *) {
  refuseArena();
}

namespace internal {
__thread ThreadSafeArena::ThreadCache ThreadSafeArena::thread_cache_ = {};
ThreadSafeArena::~ThreadSafeArena() { refuseArena(); }
void ThreadSafeArena::AddCleanup(void *, void (*)(void *)) { refuseArena(); }
uint64_t ThreadSafeArena::SpaceAllocated() const { refuseArena(); }
uint64_t ThreadSafeArena::SpaceUsed() const { refuseArena(); }
} // namespace internal

} // namespace google::protobuf
