//===- Progress.cpp - Show that a long compilation goes on ----------------===//

#include "spool/Support/Progress.h"

#include "llvm/Support/Process.h"

#include <cstdio>

using namespace spool;
using namespace std::chrono_literals;

Progress::Progress(bool isWanted) {
  if (isWanted && llvm::sys::Process::StandardErrIsDisplayed())
    thread = std::thread([this] { show(); });
}

Progress::~Progress() {
  if (!thread.joinable())
    return;
  std::unique_lock lock(mutex);
  hasEnded = true;
  lock.unlock();
  ended.notify_one();
  thread.join();
}

void Progress::setStep(llvm::StringRef name) {
  std::lock_guard lock(mutex);
  step = name;
}

void Progress::show() {
  std::unique_lock lock(mutex);
  auto endsWithin = [&](std::chrono::seconds time) {
    return ended.wait_for(lock, time, [&] { return hasEnded; });
  };
  constexpr std::chrono::seconds kPatience = 3s;
  if (endsWithin(kPatience))
    return;
  int seconds = kPatience.count();
  do
    std::fprintf(stderr, "\rspool: compiling for %d s: %-40.40s", seconds++,
                 step.c_str());
  while (!endsWithin(1s));
  std::fprintf(stderr, "\r%72s\r", "");
}
