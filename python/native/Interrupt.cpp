//===- Interrupt.cpp - Let Ctrl-C cancel a call ---------------------------===//
//
// Python runs a signal's handler only between bytecodes. Cancelling takes a
// lock, which a handler must not, so ours wakes a thread to do it.
//
//===----------------------------------------------------------------------===//

#include "Interrupt.h"

#include <atomic>
#include <csignal>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <thread>

using namespace spool;
using namespace spool::python;

namespace {
enum class Phase : uint8_t { Idle, Calling, Interrupted };

struct Watch {
  explicit Watch(pthread_t mainThread) : mainThread(mainThread) {
    sem_init(&signalled, /*pshared=*/0, /*value=*/0);
  }

  /// Goes on until the call has ended, since it may not have begun yet.
  void cancelOnSignals() {
    for (;;) {
      sem_wait(&signalled);
      while (cancelIfInterrupted())
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  bool cancelIfInterrupted() {
    std::lock_guard lock(mutex);
    if (!cancel || phase != Phase::Interrupted)
      return false;
    cancel();
    return true;
  }

  void setCancel(llvm::function_ref<void()> next) {
    std::lock_guard lock(mutex);
    cancel = next;
  }

  pthread_t mainThread;
  bool hasThread = false;
  sem_t signalled{};
  std::atomic<Phase> phase = Phase::Idle;
  std::mutex mutex;
  llvm::function_ref<void()> cancel;
};
} // namespace

/// Never freed, as its thread never ends.
static Watch *watch;
static struct sigaction previous;

static bool hasHandler(const struct sigaction &action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

static void onInterrupt(int number, siginfo_t *info, void *context) {
  if (!hasHandler(previous))
    return;
  Phase phase = Phase::Calling;
  if (watch->phase.compare_exchange_strong(phase, Phase::Interrupted) ||
      phase == Phase::Interrupted)
    sem_post(&watch->signalled);
  else if (previous.sa_flags & SA_SIGINFO)
    previous.sa_sigaction(number, info, context);
  else
    previous.sa_handler(number);
}

void InterruptScope::initialize(unsigned long mainThread) {
  watch = new Watch(mainThread);
  pthread_atfork(nullptr, nullptr, [] {
    // Another thread may have forked during the main thread's call.
    if (watch->cancel)
      sigaction(SIGINT, &previous, nullptr);
    watch = new Watch(pthread_self());
  });
}

InterruptScope::InterruptScope(llvm::function_ref<void()> cancel) {
  if (!pthread_equal(pthread_self(), watch->mainThread) || watch->cancel)
    return;
  if (!watch->hasThread) {
    std::thread(&Watch::cancelOnSignals, watch).detach();
    watch->hasThread = true;
  }
  watch->setCancel(cancel);
  watch->phase = Phase::Calling;
  struct sigaction action = {};
  action.sa_sigaction = onInterrupt;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGINT, &action, &previous);
  // A signal that ends the process, or is ignored, stays so.
  if (!hasHandler(previous))
    sigaction(SIGINT, &previous, nullptr);
  isActive = true;
}

InterruptScope::~InterruptScope() {
  if (!isActive)
    return;
  sigaction(SIGINT, &previous, nullptr);
  watch->setCancel(nullptr);
  if (watch->phase.exchange(Phase::Idle) == Phase::Interrupted)
    std::raise(SIGINT);
}
