//===- Watchdog.cpp - End calls that run past their deadlines -------------===//

#include "spool/Runtime/Core/Watchdog.h"

#include <unistd.h>
#include <utility>

using namespace spool::runtime;

Watchdog::Alarm::Alarm(Watchdog &watchdog, abi::Context &context,
                       Clock::time_point deadline)
    : watchdog(watchdog), context(context), deadline(deadline) {
  std::lock_guard lock(watchdog.mutex);
  next = std::exchange(watchdog.firstAlarm, this);
  // A run of short calls wakes the thread only once for each timeout's length.
  if (deadline < watchdog.wakeTime) {
    watchdog.wakeTime = deadline;
    watchdog.changed.notify_one();
  }
}

Watchdog::Alarm::~Alarm() {
  std::lock_guard lock(watchdog.mutex);
  Alarm **link = &watchdog.firstAlarm;
  while (*link != this)
    link = &(*link)->next;
  *link = next;
}

Watchdog::Pointer Watchdog::start() {
  std::unique_ptr<Watchdog> self(new Watchdog);
  auto serve = [](void *watchdog) -> void * {
    static_cast<Watchdog *>(watchdog)->watch();
    return nullptr;
  };
  self->process = getpid();
  if (pthread_create(&self->thread, nullptr, serve, self.get()) != 0)
    return nullptr;
  return Pointer(self.release());
}

bool Watchdog::isRunning() const { return process == getpid(); }

void Watchdog::Stop::operator()(Watchdog *watchdog) const {
  // The missing thread may hold the mutex, and waits on the condition for good.
  if (!watchdog->isRunning())
    return;
  {
    std::lock_guard lock(watchdog->mutex);
    watchdog->isStopping = true;
    watchdog->changed.notify_one();
  }
  pthread_join(watchdog->thread, nullptr);
  delete watchdog;
}

void Watchdog::watch() {
  std::unique_lock lock(mutex);
  while (!isStopping) {
    if (Clock::time_point now = Clock::now(); now >= wakeTime) {
      wakeTime = Clock::time_point::max();
      for (Alarm *alarm = firstAlarm; alarm; alarm = alarm->next) {
        if (alarm->deadline <= now)
          interrupt(alarm->context, Interruption::Timeout);
        else
          wakeTime = std::min(wakeTime, alarm->deadline);
      }
    }
    changed.wait_until(lock, Clock::time_point(wakeTime));
  }
}
