//===- Watchdog.h - End calls that run past their deadlines -----*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_WATCHDOG_H
#define SPOOL_LIB_RUNTIME_WATCHDOG_H

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <pthread.h>

namespace spool::runtime {

class Context;

/// A thread that raises the flag which loops poll anyway, so that compiled code
/// never reads a clock.
class Watchdog {
public:
  using Clock = std::chrono::steady_clock;

  /// While this lives, `context` is interrupted once `deadline` has passed.
  class Alarm {
  public:
    Alarm(Watchdog &watchdog, Context &context, Clock::time_point deadline);
    Alarm(const Alarm &) = delete;
    Alarm &operator=(const Alarm &) = delete;
    ~Alarm();

    bool isDue() const { return Clock::now() >= deadline; }

  private:
    friend class Watchdog;

    Watchdog &watchdog;
    Context &context;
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

#endif // SPOOL_LIB_RUNTIME_WATCHDOG_H
