//===- Session.h - Have TensorFlow run ops for a call -----------*- C++ -*-===//

#ifndef SPOOL_PYTHON_NATIVE_TENSORFLOW_SESSION_H
#define SPOOL_PYTHON_NATIVE_TENSORFLOW_SESSION_H

#include "spool/Runtime/Core/Context.h"
#include "spool/Support/TensorSpec.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace spool::python {

abi::Element getElement(DType dtype);
/// Makes an output of a callback, to be filled.
runtime::Status makeResult(runtime::Context &context, DType dtype,
                           llvm::ArrayRef<int64_t> sizes, abi::Tensor *&result);

/// Stands for the `Session` of spool/_tensorflow/called.py, which runs the ops.
class Session : public runtime::Callback {
public:
  /// `replayed` is the log of the call that this one repeats, or empty.
  static llvm::Expected<std::unique_ptr<Session>>
  open(int64_t ticket, llvm::StringRef replayed, bool records);
  ~Session() override;

  runtime::Status run(runtime::Context &context, int64_t numInputs,
                      abi::Tensor *const *inputs, int64_t numOutputs,
                      abi::Tensor **outputs) override;

  /// What the ops gave, if the session records.
  llvm::Expected<std::string> getLog();

private:
  /// A `PyObject`.
  void *object = nullptr;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_NATIVE_TENSORFLOW_SESSION_H
