//===- Compiler.cpp - What all compiled models share ----------------------===//

#include "spool/Compiler/Compiler.h"

#include "spool/Library/CTensors.h"
#include "spool/Runtime/Device/Transfers.h"

using namespace mlir;
using namespace spool;

CompiledModel::~CompiledModel() = default;
LoadedModel::~LoadedModel() = default;

template <typename Work>
static auto reportNoMemory(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return makeError(ErrorCode::ResourceExhausted, "out of memory");
  }
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::checkAndRun(ArrayRef<TensorData> arguments,
                           const Placement *placement) {
  return reportNoMemory([&]() -> llvm::Expected<std::vector<TensorData>> {
    if (arguments.size() != getInputs().size())
      return makeError(ErrorCode::InvalidArgument,
                       "the model takes " + Twine(getInputs().size()) +
                           " inputs, but got " + Twine(arguments.size()));
    if (size_t count = placement ? placement->hostInputs.size() : 0;
        count != 0 && count != arguments.size())
      return makeError(ErrorCode::InvalidArgument,
                       "the model takes " + Twine(arguments.size()) +
                           " inputs, but the placement has " + Twine(count));
    return run(arguments, placement);
  });
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::call(ArrayRef<TensorData> arguments) {
  return checkAndRun(arguments, /*placement=*/nullptr);
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::callOnDevice(ArrayRef<TensorData> arguments,
                            const Placement &placement) {
  return checkAndRun(arguments, &placement);
}

llvm::Expected<TensorData> spool::copyToDevice(const TensorData &tensor,
                                               unsigned device) {
  return reportNoMemory([&]() -> llvm::Expected<TensorData> {
    if (tensor.dtype == DType::String)
      return tensor;
    TensorData copy{tensor.dtype, tensor.shape, nullptr};
    std::string message;
    if (int32_t code = runtime::copyToCUDA(
            device, copy.data, tensor.data.get(),
            static_cast<int64_t>(tensor.getBytes().size()), message))
      return toError(code, message);
    return copy;
  });
}

llvm::Expected<TensorData> spool::copyToHost(const TensorData &tensor,
                                             unsigned device) {
  return reportNoMemory([&]() -> llvm::Expected<TensorData> {
    if (tensor.dtype == DType::String)
      return tensor;
    auto copy = TensorData::allocate(tensor.dtype, tensor.shape);
    if (!copy)
      return copy;
    std::string message;
    if (int32_t code = runtime::copyFromCUDA(
            device, copy->data.get(), tensor.data.get(),
            static_cast<int64_t>(copy->getBytes().size()), message))
      return toError(code, message);
    return copy;
  });
}
