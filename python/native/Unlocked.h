//===- Unlocked.h - Work without the GIL, also as Python exits --*- C++ -*-===//

#ifndef SPOOL_PYTHON_UNLOCKED_H
#define SPOOL_PYTHON_UNLOCKED_H

#include <Python.h>

#include "llvm/ADT/ScopeExit.h"

#include <unistd.h>

namespace spool::python {

/// Python ends a daemon thread that wants the GIL during exit by unwinding it,
/// which would abort the process. The thread sleeps for good instead.
template <typename Take>
void takeGIL(Take take) {
  llvm::scope_exit sleep([] {
    for (;;)
      pause();
  });
  take();
  sleep.release();
}

/// Releases the GIL for its lifetime.
class Unlocked {
public:
  Unlocked() : state(PyEval_SaveThread()) {}
  Unlocked(const Unlocked &) = delete;
  ~Unlocked() noexcept(false) {
    takeGIL([&] { PyEval_RestoreThread(state); });
  }

private:
  PyThreadState *state;
};

/// Runs `work`, which must not throw, with the GIL. Any thread may call this.
template <typename Work>
void runLocked(Work work) {
  // The work may let go of the GIL and take it again.
  takeGIL([&] {
    PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  });
}

} // namespace spool::python

#endif // SPOOL_PYTHON_UNLOCKED_H
