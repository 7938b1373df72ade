//===- Watchdog.h - End calls that run past their deadlines -----*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_WATCHDOG_H
#define SPOOL_RUNTIME_CORE_WATCHDOG_H

#include "spool/Runtime/ABI.h"

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <pthread.h>

namespace spool::runtime {

/// The values of `abi::Context::cancelled`.
enum class Interruption : int32_t { None, Cancel, Timeout };

/// Asks a call to end, from any thread. The first cause stands.
inline void interrupt(abi::Context &call, Interruption cause) {
  int32_t none = 0;
  __atomic_compare_exchange_n(
      &call.cancelled, &none, static_cast<int32_t>(cause),
      /*weak=*/false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
inline Interruption getInterruption(const abi::Context &call) {
  return static_cast<Interruption>(
      __atomic_load_n(&call.cancelled, __ATOMIC_RELAXED));
}

/// A thread that raises the flag which loops poll anyway, so that compiled code
/// never reads a clock.
class Watchdog {
public:
  using Clock = std::chrono::steady_clock;

  /// While this lives, `context` is interrupted once `deadline` has passed.
  class Alarm {
  public:
    Alarm(Watchdog &watchdog, abi::Context &context,
          Clock::time_point deadline);
    Alarm(const Alarm &) = delete;
    Alarm &operator=(const Alarm &) = delete;
    ~Alarm();

    bool isDue() const { return Clock::now() >= deadline; }

  private:
    friend class Watchdog;

    Watchdog &watchdog;
    abi::Context &context;
    Clock::time_point deadline;
    Alarm *next;
  };

  struct Stop {
    void operator()(Watchdog *watchdog) const;
  };
  using Pointer = std::unique_ptr<Watchdog, Stop>;

  /// Gives null if the system has no thread to spare.
  static Pointer start();

  /// False in the child of a fork, which has the object without its thread.
  bool isRunning() const;

private:
  Watchdog() = default;
  void watch();

  pthread_t thread{};
  /// The one that has the thread.
  pid_t process = 0;
  std::mutex mutex;
  std::condition_variable changed;
  Alarm *firstAlarm = nullptr;
  Clock::time_point wakeTime = Clock::time_point::max();
  bool isStopping = false;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_WATCHDOG_H
