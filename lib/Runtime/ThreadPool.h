//===- ThreadPool.h - Threads for parallel loops ----------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_THREADPOOL_H
#define SPOOL_LIB_RUNTIME_THREADPOOL_H

#include "spool/Runtime/ABI.h"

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

/// Runs one parallel loop at a time. Each thread has a fixed share, and helps
/// with another's if it is done first. Workers start with the first loop, spin
/// briefly after each, and then sleep.
class ThreadPool {
public:
  /// `threads` includes the caller's. Zero means one for each usable CPU.
  explicit ThreadPool(unsigned threads);
  ~ThreadPool();

  unsigned getNumThreads() const { return numThreads; }

  /// A nested or concurrent loop runs whole on its own thread.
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
  class Worker;

  /// How a loop went when it last ran.
  struct Habit {
    bool isShort = false;
    bool wentForward = false;
  };

  unsigned numThreads;
  /// The first stands for the caller, and has no thread.
  std::unique_ptr<Worker[]> workers;
  /// By a hash of the loop's body.
  std::array<Habit, 61> habits;
  std::atomic<bool> inUse{false};
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_THREADPOOL_H
