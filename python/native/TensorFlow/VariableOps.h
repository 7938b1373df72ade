//===- VariableOps.h - Read and assign without Python -----------*- C++ -*-===//

#ifndef SPOOL_PYTHON_NATIVE_TENSORFLOW_VARIABLEOPS_H
#define SPOOL_PYTHON_NATIVE_TENSORFLOW_VARIABLEOPS_H

#include "API.h"

#include "spool/Runtime/Core/Context.h"
#include "spool/Support/TensorSpec.h"

#include <vector>

namespace spool::python {

enum class VariableOp : uint8_t { None, Read, Assign, Add, Subtract };

/// What the kernel knows of the ops that a trace leaves to TensorFlow.
struct CalledOps {
  /// By the numbers of their callbacks.
  std::vector<VariableOp> ops;
  struct Variable {
    /// Among the kernel's inputs.
    int position;
    /// TensorFlow's number for `dtype`.
    int theirDType;
    DType dtype;
  };
  /// By the numbers of the foreign inputs, those that are variables on the
  /// host.
  std::vector<std::optional<Variable>> variables;
};

/// Runs the commonest ops on variables itself, since a training step has many
/// and Python would take most of its time. `rest` gets all other ops.
class VariableOps : public runtime::Callback {
public:
  VariableOps(const CalledOps &called, capi::OpKernelContext *kernel,
              runtime::Callback &rest)
      : called(called), kernel(kernel), rest(rest) {}

  runtime::Status run(runtime::Context &context, int64_t numInputs,
                      abi::Tensor *const *inputs, int64_t numOutputs,
                      abi::Tensor **outputs) override;

private:
  /// Without a value if nothing was done, and TensorFlow is to decide.
  std::optional<runtime::Status> tryRun(runtime::Context &context,
                                        abi::Tensor *const *inputs,
                                        abi::Tensor **outputs);

  const CalledOps &called;
  capi::OpKernelContext *kernel;
  runtime::Callback &rest;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_NATIVE_TENSORFLOW_VARIABLEOPS_H
