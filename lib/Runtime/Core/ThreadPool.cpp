//===- ThreadPool.cpp - Threads for parallel loops ------------------------===//

#include "spool/Runtime/Core/ThreadPool.h"

#include "CPUCount.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <mutex>
#include <new>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <utility>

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

  bool tryClaim() {
    return !isClaimed.load(std::memory_order_relaxed) &&
           !isClaimed.exchange(true, std::memory_order_acquire);
  }
  void release() { isClaimed.store(false, std::memory_order_release); }

  /// Has the thread run its share, and then help with `next`.
  void post(const Job &posted, Share &next) {
    // Without a thread the share stays, and the caller runs it.
    if (!hasThread)
      hasThread = pthread_create(&thread, nullptr, serve, this) == 0;
    job = posted;
    callerCPU.store(sched_getcpu(), std::memory_order_relaxed);
    neighbour = &next;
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
  /// Apart from the mailbox, which the thread reads as it spins.
  alignas(2 * abi::kAlignment) std::atomic<bool> isClaimed{false};
};

/// Guards the pool, but for its workers. Neither of these is ever destroyed,
/// since a call may outlast `main`.
static std::mutex poolMutex;
static ThreadPool *sharedPool;

ThreadPool::ThreadPool() : quota(readCPUQuota()) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::restartAfterFork() {
  if (sharedPool)
    for (unsigned index = 0; index < sharedPool->numWorkers; ++index)
      new (sharedPool->workers[index].get()) Worker;
  poolMutex.unlock();
}

ThreadPool::Reference ThreadPool::get() {
  [[maybe_unused]] static int once = pthread_atfork(
      [] { poolMutex.lock(); }, [] { poolMutex.unlock(); }, restartAfterFork);
  std::lock_guard lock(poolMutex);
  if (!sharedPool)
    sharedPool = new ThreadPool;
  ++sharedPool->numReferences;
  return Reference(sharedPool);
}

void ThreadPool::Release::operator()(ThreadPool *pool) const {
  std::lock_guard lock(poolMutex);
  if (--pool->numReferences == 0)
    delete std::exchange(sharedPool, nullptr);
}

unsigned ThreadPool::getDefaultSize() const {
  return std::min({countAllowedCPUs(), quota ? quota : UINT_MAX, kMaxThreads});
}

void ThreadPool::reserve(unsigned threads) {
  std::lock_guard lock(poolMutex);
  for (; numWorkers + 1 < threads; ++numWorkers)
    workers[numWorkers] = std::make_unique<Worker>();
}

Watchdog *ThreadPool::getWatchdog() {
  std::lock_guard lock(poolMutex);
  if (!watchdog || !watchdog->isRunning())
    watchdog = Watchdog::start();
  return watchdog.get();
}

void Team::parallelFor(int64_t count, abi::ParallelBody body, void *captures) {
  if (count <= 0)
    return;
  int64_t maxShares = std::min<int64_t>(count, numThreads);
  if (maxShares == 1 || inUse.exchange(true, std::memory_order_acquire))
    return body(captures, 0, count);

  // Taking the first that are free gives a lone call the same ones each time.
  std::array<ThreadPool::Worker *, ThreadPool::kMaxThreads> helpers;
  int64_t numShares = 1;
  for (unsigned index = 0; index + 1 < poolSize && numShares < maxShares;
       ++index)
    if (pool.workers[index]->tryClaim())
      helpers[numShares++] = pool.workers[index].get();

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

  alignas(2 * abi::kAlignment) Share own;
  auto getShare = [&](int64_t index) -> Share & {
    return index == 0 ? own : helpers[index]->share;
  };
  for (int64_t index = 0; index < numShares; ++index)
    getShare(index).assign(job, index);
  for (int64_t index = 1; index < numShares; ++index)
    helpers[index]->post(job, getShare(index - 1));
  auto start = std::chrono::steady_clock::now();
  own.runPieces(job, /*isOwner=*/true);
  habit.isShort = std::chrono::steady_clock::now() - start < kShortShare;
  for (int64_t index = numShares - 1; index > 0; --index)
    getShare(index).runPieces(job, /*isOwner=*/false);
  for (int64_t index = 1; index < numShares; ++index)
    helpers[index]->finish();
  // Until all have finished, one may still look at another's share.
  for (int64_t index = 1; index < numShares; ++index)
    helpers[index]->release();
  inUse.store(false, std::memory_order_release);
}
