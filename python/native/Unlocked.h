//===- Unlocked.h - Work without the GIL, also as Python exits --*- C++ -*-===//

#ifndef SPOOL_PYTHON_UNLOCKED_H
#define SPOOL_PYTHON_UNLOCKED_H

#include <Python.h>

#include "llvm/ADT/ScopeExit.h"

#include <unistd.h>

namespace spool::python {

/// Releases the GIL for its lifetime.
class Unlocked {
public:
  Unlocked() : state(PyEval_SaveThread()) {}
  Unlocked(const Unlocked &) = delete;

  /// Python ends a daemon thread that wants the GIL during exit by unwinding
  /// it, which would abort the process. The thread sleeps for good instead.
  ~Unlocked() noexcept(false) {
    llvm::scope_exit sleep([] {
      for (;;)
        pause();
    });
    PyEval_RestoreThread(state);
    sleep.release();
  }

private:
  PyThreadState *state;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_UNLOCKED_H
