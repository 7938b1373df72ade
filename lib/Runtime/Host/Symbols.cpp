//===- Symbols.cpp - What a JIT links against -----------------------------===//

#include "spool/Runtime/Host/Symbols.h"

#include "spool/Runtime/Core/Heap.h"

using namespace spool;

#define SPOOL_ROUTINE(name, ...)                                               \
  extern "C" int32_t spoolRoutine##name(abi::Context *, const char *, int64_t, \
                                        abi::Tensor *const *, int64_t,         \
                                        abi::Tensor **);
#include "spool/Runtime/Routines.def"

std::vector<RuntimeSymbol> spool::getRuntimeSymbols() {
  return {
#define SPOOL_COROUTINE_FUNCTION(...)
#define SPOOL_FUNCTION(name, ...)                                              \
  {"spool" #name, reinterpret_cast<void *>(&abi::spool##name)},
      SPOOL_FUNCTION(Release, ) SPOOL_FUNCTION(ParallelFor, )
#include "spool/Runtime/Functions.def"
#define SPOOL_ROUTINE(name, ...)                                               \
  {"spoolRoutine" #name, reinterpret_cast<void *>(&spoolRoutine##name)},
#include "spool/Runtime/Routines.def"
  };
}

bool spool::isRuntimeSanitized() { return runtime::kSanitized; }

bool spool::isRuntimeThreadSanitized() {
#ifdef SPOOL_SANITIZE_THREADS
  return true;
#else
  return false;
#endif
}

#ifdef SPOOL_SANITIZE
/// An impossible allocation is an error of the call, not of the process.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char *__asan_default_options() {
  return "allocator_may_return_null=1";
}
#endif
