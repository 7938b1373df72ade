//===- ThreadPool.h - Threads for parallel loops ----------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_THREADPOOL_H
#define SPOOL_RUNTIME_CORE_THREADPOOL_H

#include "spool/Runtime/ABI.h"
#include "spool/Runtime/Core/Watchdog.h"

#include <array>
#include <atomic>
#include <memory>

namespace spool::runtime {

/// Treats denormal floats as zero on this thread while it lives, as
/// TensorFlow's kernels do.
class FlushDenormals {
public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals &) = delete;
  FlushDenormals &operator=(const FlushDenormals &) = delete;
  ~FlushDenormals();

private:
  uint64_t savedMode;
};

/// The threads that all calls through this copy of the runtime share. Workers
/// start with the first loop that needs them, spin briefly after each, and then
/// sleep. The child of a fork starts its own.
class ThreadPool {
public:
  static constexpr unsigned kMaxThreads = 1024;

  struct Release {
    void operator()(ThreadPool *pool) const;
  };
  /// The threads end with the last of these, so that a library can be unloaded.
  using Reference = std::unique_ptr<ThreadPool, Release>;
  static Reference get();

  /// One for each CPU that this thread may run on, within the CPU quota.
  unsigned getDefaultSize() const;
  /// Makes room for loops of `threads` threads, the caller's among them.
  void reserve(unsigned threads);

  /// Null if the system has no thread to spare for it.
  Watchdog *getWatchdog();

private:
  friend class Team;
  class Worker;

  ThreadPool();
  ~ThreadPool();
  static void restartAfterFork();

  unsigned numReferences = 0;
  unsigned quota;
  unsigned numWorkers = 0;
  std::array<std::unique_ptr<Worker>, kMaxThreads - 1> workers;
  Watchdog::Pointer watchdog;
};

/// Runs one call's parallel loops, each on the workers that are free when it
/// starts, so that calls never wait for each other. Each thread has a fixed
/// share, and helps with another's if it is done first.
class Team {
public:
  /// A loop has up to `numThreads` threads, out of the caller's and the first
  /// `poolSize - 1` of the pool, which must have been reserved.
  Team(ThreadPool &pool, unsigned numThreads, unsigned poolSize)
      : pool(pool), numThreads(numThreads), poolSize(poolSize) {}

  unsigned getNumThreads() const { return numThreads; }

  /// A nested loop runs whole on its own thread.
  void parallelFor(int64_t count, abi::ParallelBody body, void *captures);

  /// Calls `body(begin, end)` for each piece of `[0, count)`.
  template <typename Body>
  void parallelFor(int64_t count, Body body) {
    auto run = [](void *captures, int64_t begin, int64_t end) {
      (*static_cast<Body *>(captures))(begin, end);
    };
    parallelFor(count, run, &body);
  }

private:
  /// How a loop went when it last ran.
  struct Habit {
    bool isShort = false;
    bool wentForward = false;
  };

  ThreadPool &pool;
  unsigned numThreads;
  unsigned poolSize;
  /// By a hash of the loop's body.
  std::array<Habit, 61> habits;
  std::atomic<bool> inUse{false};
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_THREADPOOL_H
