//===- Interrupt.h - Let Ctrl-C cancel a call -------------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_INTERRUPT_H
#define SPOOL_PYTHON_INTERRUPT_H

namespace spool {
class CompiledModel;
} // namespace spool

namespace spool::python {

/// While one exists on Python's main thread, SIGINT cancels the calls of
/// `model`, and still reaches Python's handler. Elsewhere it does nothing.
class InterruptScope {
public:
  /// Names the main thread, as `pthread_self` does.
  static void initialize(unsigned long mainThread);

  explicit InterruptScope(CompiledModel &model);
  InterruptScope(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  bool isActive = false;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_INTERRUPT_H
