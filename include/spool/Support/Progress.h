//===- Progress.h - Show that a long compilation goes on --------*- C++ -*-===//

#ifndef SPOOL_SUPPORT_PROGRESS_H
#define SPOOL_SUPPORT_PROGRESS_H

#include "llvm/ADT/StringRef.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace spool {

/// If standard error is a terminal, keeps one line there up to date from a few
/// seconds after it is made, and erases it in the end.
class Progress {
public:
  explicit Progress(bool isWanted);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void setStep(llvm::StringRef name);

private:
  void show();

  std::mutex mutex;
  std::condition_variable ended;
  bool hasEnded = false;
  std::string step = "import";
  std::thread thread;
};

} // namespace spool

#endif // SPOOL_SUPPORT_PROGRESS_H
