//===- ThreadPool.cpp - Threads for parallel loops ------------------------===//

#include "ThreadPool.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <sched.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

using namespace spool;
using namespace spool::runtime;

#if defined(__x86_64__)
static constexpr uint64_t kFlushDenormalsBits = 0x8040;
static uint64_t getFloatMode() { return _mm_getcsr(); }
static void setFloatMode(uint64_t mode) { _mm_setcsr(mode); }
static void pauseSpinning() { _mm_pause(); }
#elif defined(__aarch64__)
static constexpr uint64_t kFlushDenormalsBits = 1 << 24;
static uint64_t getFloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void setFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode));
}
static void pauseSpinning() { asm volatile("yield"); }
#else
#error "The runtime supports x86-64 and AArch64"
#endif

FlushDenormals::FlushDenormals() : savedMode(getFloatMode()) {
  setFloatMode(savedMode | kFlushDenormalsBits);
}

FlushDenormals::~FlushDenormals() { setFloatMode(savedMode); }

/// Waits for `isReady`, and gives up after a time that dwarfs the cost of
/// sleeping. It yields every few microseconds, so that on a busy machine the
/// CPU goes to a thread that has work.
template <typename Condition>
static bool spinUntil(Condition isReady) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSpinsPerYield = 256;
  constexpr std::chrono::microseconds kPatience(500);

  auto spin = [&] {
    for (int spins = 0; spins < kSpinsPerYield; ++spins) {
      if (isReady())
        return true;
      pauseSpinning();
    }
    return false;
  };
  if (spin())
    return true;
  for (auto deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
    sched_yield();
    if (spin())
      return true;
  }
  return false;
}

namespace {
struct Share {
  abi::ParallelBody body;
  void *captures;
  int64_t begin;
  int64_t end;

  void run() const { body(captures, begin, end); }
};
} // namespace

/// A thread and its mailbox, which has a cache line to itself.
class alignas(2 * abi::kAlignment) ThreadPool::Worker {
public:
  ~Worker() {
    if (!hasThread)
      return;
    announce(State::Stopping);
    pthread_join(thread, nullptr);
  }

  void post(const Share &next) {
    // Without a thread the share stays posted, and the caller runs it.
    if (!hasThread)
      hasThread = pthread_create(&thread, nullptr, serve, this) == 0;
    share = next;
    announce(State::Posted);
  }

  /// Runs the posted share here if the worker has not started it.
  void runIfUnclaimed() {
    if (state.load(std::memory_order_relaxed) == State::Posted &&
        change(State::Posted, State::Idle))
      share.run();
  }

  void finish() {
    if (!spinUntil([&] { return state != State::Running; }))
      sleepIf(State::Running, State::Awaited);
  }

private:
  /// In `Asleep` the worker waits for the caller, and in `Awaited` the reverse.
  enum class State : uint8_t {
    Idle,
    Asleep,
    Posted,
    Running,
    Awaited,
    Stopping
  };

  bool change(State from, State to) {
    return state.compare_exchange_strong(from, to);
  }

  void announce(State next) {
    State previous = state.exchange(next);
    if (previous == State::Asleep || previous == State::Awaited) {
      std::lock_guard lock(mutex);
      changed.notify_all();
    }
  }

  void sleepIf(State current, State sleeping) {
    std::unique_lock lock(mutex);
    if (change(current, sleeping))
      changed.wait(lock, [&] { return state != sleeping; });
  }

  static void *serve(void *argument) {
    auto &self = *static_cast<Worker *>(argument);
    FlushDenormals flush;
    while (self.state != State::Stopping) {
      if (!spinUntil([&] { return self.state != State::Idle; })) {
        self.sleepIf(State::Idle, State::Asleep);
      } else if (self.change(State::Posted, State::Running)) {
        self.share.run();
        self.announce(State::Idle);
      }
    }
    return nullptr;
  }

  std::atomic<State> state{State::Idle};
  bool hasThread = false;
  Share share{};
  pthread_t thread{};
  std::mutex mutex;
  std::condition_variable changed;
};

static unsigned countUsableCPUs() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

ThreadPool::ThreadPool(unsigned threads)
    : numThreads(threads ? threads : countUsableCPUs()),
      workers(std::make_unique<Worker[]>(numThreads - 1)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::parallelFor(int64_t count, abi::ParallelBody body,
                             void *captures) {
  if (count <= 0)
    return;
  int64_t numShares = std::min<int64_t>(count, numThreads);
  int64_t length = count / numShares;
  int64_t numLonger = count % numShares;
  auto getShare = [&](int64_t index) {
    int64_t begin = index * length + std::min(index, numLonger);
    return Share{body, captures, begin, begin + length + (index < numLonger)};
  };

  if (numShares == 1 || inUse.exchange(true, std::memory_order_acquire)) {
    for (int64_t index = 0; index < numShares; ++index)
      getShare(index).run();
    return;
  }
  for (int64_t index = 1; index < numShares; ++index)
    workers[index - 1].post(getShare(index));
  getShare(0).run();
  for (int64_t index = 1; index < numShares; ++index)
    workers[index - 1].runIfUnclaimed();
  for (int64_t index = 1; index < numShares; ++index)
    workers[index - 1].finish();
  inUse.store(false, std::memory_order_release);
}
