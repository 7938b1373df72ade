//===- ThreadPool.cpp - Threads for parallel loops ------------------------===//

#include "ThreadPool.h"

#include <algorithm>
#include <chrono>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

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

/// Linux may wake a worker on its caller's CPU, and leave it there for seconds
/// although another is idle.
static void leaveCPU(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getcpu() != cpu ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

/// Enough for a thread on a slow core to hand over most of its lag.
static constexpr int64_t kPiecesPerShare = 16;
/// Helping with a shorter share would only move its data between caches.
static constexpr std::chrono::microseconds kShortShare(12);

namespace {
/// A loop, cut into pieces of equal length.
struct Job {
  abi::ParallelBody body;
  void *captures;
  int64_t count;
  int32_t numPieces;
  uint16_t numShares;
  bool goesBackwards;

  void run(int64_t piece) const {
    int64_t length = count / numPieces, numLonger = count % numPieces;
    int64_t begin = piece * length + std::min(piece, numLonger);
    body(captures, begin, begin + length + (piece < numLonger));
  }
};

/// The pieces of one share that no thread has taken yet.
class Share {
public:
  void assign(const Job &job, int64_t index) {
    auto getFirst = [&](int64_t share) {
      return static_cast<uint32_t>(job.numPieces * share / job.numShares);
    };
    left.store({getFirst(index), getFirst(index + 1)},
               std::memory_order_release);
  }

  /// The owner and its helpers start from opposite ends.
  void runPieces(const Job &job, bool isOwner) {
    bool fromEnd = isOwner == job.goesBackwards;
    Range seen = left.load(std::memory_order_relaxed);
    while (seen.begin != seen.end) {
      Range rest{seen.begin + !fromEnd, seen.end - fromEnd};
      if (!left.compare_exchange_weak(seen, rest, std::memory_order_acquire,
                                      std::memory_order_relaxed))
        continue;
      job.run(fromEnd ? rest.end : seen.begin);
      seen = rest;
    }
  }

private:
  struct alignas(8) Range {
    uint32_t begin, end;
  };
  std::atomic<Range> left{Range{0, 0}};
};

/// Unlike a condition variable it has no lock, which a fork could leave held.
class Semaphore {
public:
  Semaphore() { sem_init(&count, /*pshared=*/0, /*value=*/0); }
  Semaphore(const Semaphore &) = delete;
  Semaphore &operator=(const Semaphore &) = delete;
  ~Semaphore() { sem_destroy(&count); }

  void post() { sem_post(&count); }
  void wait() {
    // A signal's handler ends the wait early.
    while (sem_wait(&count) != 0)
      continue;
  }

private:
  sem_t count{};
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

  /// Has the thread run its share, and then help with that of `next`.
  void post(const Job &posted, Worker &next) {
    // Without a thread the share stays, and the caller runs it.
    if (!hasThread)
      hasThread = pthread_create(&thread, nullptr, serve, this) == 0;
    job = posted;
    callerCPU.store(sched_getcpu(), std::memory_order_relaxed);
    neighbour = &next.share;
    announce(State::Posted);
  }

  /// Expects that all pieces have been taken.
  void finish() {
    if (state.load(std::memory_order_relaxed) == State::Posted &&
        change(State::Posted, State::Idle))
      return;
    if (!spinUntil([&] { return state != State::Running; }) &&
        change(State::Running, State::Awaited))
      callerMayGo.wait();
  }

  Share share;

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
    if (previous == State::Asleep)
      workerMayGo.post();
    else if (previous == State::Awaited)
      callerMayGo.post();
  }

  static void *serve(void *argument) {
    auto &self = *static_cast<Worker *>(argument);
    FlushDenormals flush;
    while (self.state != State::Stopping) {
      leaveCPU(self.callerCPU.load(std::memory_order_relaxed));
      if (!spinUntil([&] { return self.state != State::Idle; })) {
        if (self.change(State::Idle, State::Asleep))
          self.workerMayGo.wait();
      } else if (self.change(State::Posted, State::Running)) {
        self.share.runPieces(self.job, /*isOwner=*/true);
        if (self.job.numPieces > self.job.numShares)
          self.neighbour->runPieces(self.job, /*isOwner=*/false);
        self.announce(State::Idle);
      }
    }
    return nullptr;
  }

  std::atomic<State> state{State::Idle};
  bool hasThread = false;
  std::atomic<int> callerCPU{-1};
  Job job{};
  Share *neighbour = nullptr;
  pthread_t thread{};
  Semaphore workerMayGo;
  Semaphore callerMayGo;
};

static unsigned countUsableCPUs() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

ThreadPool::ThreadPool(unsigned threads)
    : numThreads(threads ? threads : countUsableCPUs()),
      workers(std::make_unique<Worker[]>(numThreads)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::parallelFor(int64_t count, abi::ParallelBody body,
                             void *captures) {
  if (count <= 0)
    return;
  int64_t numShares = std::min<int64_t>({count, numThreads, UINT16_MAX});
  if (numShares == 1 || inUse.exchange(true, std::memory_order_acquire))
    return body(captures, 0, count);

  Habit &habit = habits[reinterpret_cast<uintptr_t>(body) / 16 % habits.size()];
  int64_t numPieces =
      habit.isShort ? numShares : std::min(count, kPiecesPerShare * numShares);
  // What a loop read last is still in cache when it next runs, so start there.
  habit.wentForward = !habit.wentForward;
  Job job{body,
          captures,
          count,
          static_cast<int32_t>(numPieces),
          static_cast<uint16_t>(numShares),
          !habit.wentForward};

  for (int64_t index = 0; index < numShares; ++index)
    workers[index].share.assign(job, index);
  for (int64_t index = 1; index < numShares; ++index)
    workers[index].post(job, workers[index - 1]);
  auto start = std::chrono::steady_clock::now();
  workers[0].share.runPieces(job, /*isOwner=*/true);
  habit.isShort = std::chrono::steady_clock::now() - start < kShortShare;
  for (int64_t index = numShares - 1; index > 0; --index)
    workers[index].share.runPieces(job, /*isOwner=*/false);
  for (int64_t index = 1; index < numShares; ++index)
    workers[index].finish();
  inUse.store(false, std::memory_order_release);
}
