//===- Interrupt.h - Let Ctrl-C cancel a call -------------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_INTERRUPT_H
#define SPOOL_PYTHON_INTERRUPT_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace spool::python {

/// While one exists on Python's main thread, SIGINT has another thread call
/// `cancel` again and again. It reaches Python's handler only when the scope
/// ends, so Python code in the scope is not torn. Elsewhere this does nothing.
class InterruptScope {
public:
  /// Names the main thread, as `pthread_self` does.
  static void initialize(unsigned long mainThread);

  explicit InterruptScope(llvm::function_ref<void()> cancel);
  InterruptScope(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  bool isActive = false;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_INTERRUPT_H
