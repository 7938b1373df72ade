//===- Allocations.cpp - Fail and measure this program's memory -----------===//

#include "Allocations.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <sched.h>
#include <utility>

using namespace spool::test;

static thread_local FailedAllocation *failure;
static std::atomic<int64_t> liveObjects;

FailedAllocation::FailedAllocation(int64_t position, Extent extent)
    : left(position), extent(extent) {
  failure = this;
}

FailedAllocation::~FailedAllocation() { failure = nullptr; }

bool FailedAllocation::refuses(bool isRetried) {
  if (hasHappened())
    return std::exchange(awaitsRetry, false) || extent == AllFromThenOn;
  awaitsRetry = --left < 0 && isRetried;
  return hasHappened();
}

static bool isRefused(bool isRetried = false) {
  return failure && failure->refuses(isRetried);
}

// These are null without AddressSanitizer.
[[gnu::weak]] size_t
countSanitizedBytes() asm("__sanitizer_get_current_allocated_bytes");
[[gnu::weak]] int
createSanitizedThread(pthread_t *, const pthread_attr_t *, void *(*)(void *),
                      void *) asm("__interceptor_pthread_create");

int64_t spool::test::countLiveObjects() { return liveObjects; }

int64_t spool::test::countHeapBytes() {
  if (countSanitizedBytes)
    return countSanitizedBytes();
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int posix_memalign(void **memory, size_t alignment, size_t bytes) noexcept {
  *memory =
      isRefused(/*isRetried=*/true) ? nullptr : memalign(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}

namespace {
struct ThreadStart {
  void *(*run)(void *);
  void *argument;
  std::atomic<bool> hasBegun{false};
};
} // namespace

/// Returns only once the thread runs. As it starts one, AddressSanitizer holds
/// memory for a moment, which a count of the heap would otherwise include.
// NOLINTNEXTLINE(readability-identifier-naming)
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                   void *(*run)(void *), void *argument) noexcept {
  static auto *create =
      createSanitizedThread
          ? createSanitizedThread
          : reinterpret_cast<decltype(&createSanitizedThread)>(
                dlsym(RTLD_NEXT, "pthread_create"));
  if (isRefused())
    return EAGAIN;
  auto begin = [](void *passed) {
    auto &start = *static_cast<ThreadStart *>(passed);
    auto [run, argument] = std::pair(start.run, start.argument);
    start.hasBegun = true;
    return run(argument);
  };
  ThreadStart start{run, argument};
  int error = create(thread, attributes, begin, &start);
  while (error == 0 && !start.hasBegun)
    sched_yield();
  return error;
}

static void *tryNew(size_t bytes, std::align_val_t alignment) {
  void *memory =
      isRefused() ? nullptr : memalign(static_cast<size_t>(alignment), bytes);
  liveObjects += memory != nullptr;
  return memory;
}

static void *newOrThrow(size_t bytes, std::align_val_t alignment) {
  if (void *memory = tryNew(bytes, alignment))
    return memory;
  throw std::bad_alloc();
}

static void release(void *memory) {
  liveObjects -= memory != nullptr;
  std::free(memory);
}

// AddressSanitizer defines every form, and none in terms of another.
using std::align_val_t;
using std::nothrow_t;
constexpr align_val_t kUsual{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

#define SPOOL_REPLACE(New, Delete)                                             \
  void *New(size_t bytes) { return newOrThrow(bytes, kUsual); }                \
  void *New(size_t bytes, align_val_t to) { return newOrThrow(bytes, to); }    \
  void *New(size_t bytes, const nothrow_t &) noexcept {                        \
    return tryNew(bytes, kUsual);                                              \
  }                                                                            \
  void *New(size_t bytes, align_val_t to, const nothrow_t &) noexcept {        \
    return tryNew(bytes, to);                                                  \
  }                                                                            \
  void Delete(void *memory) noexcept { release(memory); }                      \
  void Delete(void *memory, size_t) noexcept { release(memory); }              \
  void Delete(void *memory, align_val_t) noexcept { release(memory); }         \
  void Delete(void *memory, size_t, align_val_t) noexcept { release(memory); }

// NOLINTBEGIN(bugprone-macro-parentheses)
SPOOL_REPLACE(operator new, operator delete)
SPOOL_REPLACE(operator new[], operator delete[])
// NOLINTEND(bugprone-macro-parentheses)
