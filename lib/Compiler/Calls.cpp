//===- Calls.cpp - Call a compiled model ----------------------------------===//

#include "spool/Compiler/Compiler.h"

#include "Binding.h"
#include "Library/Loader.h"

using namespace mlir;
using namespace spool;

HostTensor CompiledModel::toHostTensor(const TensorData &tensor) {
  using spool::abi::Element;
  // In the order of DType.
  constexpr Element kElements[] = {
      Element::Bool, Element::I8,        Element::I16,       Element::I32,
      Element::I64,  Element::I8,        Element::I16,       Element::I32,
      Element::I64,  Element::F16,       Element::BF16,      Element::F32,
      Element::F64,  Element::Complex64, Element::Complex128};
  return {kElements[llvm::to_underlying(tensor.dtype)],
          {tensor.shape.begin(), tensor.shape.end()},
          tensor.data};
}

llvm::Error
CompiledModel::checkArguments(ArrayRef<TensorData> arguments) const {
  if (arguments.size() != inputs.size())
    return makeError(ErrorCode::InvalidArgument,
                     "the model takes " + Twine(inputs.size()) +
                         " inputs, but got " + Twine(arguments.size()));
  for (auto [input, argument] : llvm::zip_equal(inputs, arguments)) {
    if (!input.accepts(argument.dtype, argument.shape))
      return makeInputError(input, argument.getSpec());
    std::optional<int64_t> bytes = countBytes(argument.dtype, argument.shape);
    if (!bytes || (*bytes > 0 && !argument.data))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + input.name + "' has no data for its shape");
  }
  return llvm::Error::success();
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::call(ArrayRef<TensorData> arguments) {
  try {
    if (llvm::Error error = checkArguments(arguments))
      return error;
    return library ? library->call(arguments) : callExecutable(arguments);
  } catch (const std::bad_alloc &) {
    return makeError(ErrorCode::ResourceExhausted, "out of memory");
  }
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::callExecutable(ArrayRef<TensorData> arguments) {
  // A call that has changed the variables must not fail for want of this.
  std::vector<TensorData> tensors;
  tensors.reserve(outputs.size());
  std::unique_lock lock(variablesMutex, std::defer_lock);
  if (!variables.empty())
    lock.lock();

  std::vector<HostTensor> operands;
  operands.reserve(arguments.size() + variables.size());
  llvm::transform(arguments, std::back_inserter(operands), toHostTensor);
  for (const Variable &variable : variables)
    operands.push_back(variable.current);
  CallResult result = runner.call(executable->getEntryPoint(), operands,
                                  outputs.size() + variables.size());
  if (result.code != 0)
    return makeError(
        symbolizeErrorCode(result.code).value_or(ErrorCode::Internal),
        result.message);

  for (auto [variable, value] : llvm::zip_equal(
           variables, llvm::drop_begin(result.outputs, outputs.size())))
    variable.current = std::move(value);
  for (auto [output, value] : llvm::zip_first(outputs, result.outputs))
    tensors.push_back(
        {output.dtype, llvm::to_vector(value.shape), std::move(value.data)});
  return tensors;
}

bool CompiledModel::hasVariables() const {
  return library ? library->hasVariables() : !variables.empty();
}

llvm::Error CompiledModel::setLimits(const CallLimits &limits) {
  if (library)
    return library->setLimits(limits);
  if (const char *fault = runner.trySetLimits(limits))
    return makeError(ErrorCode::InvalidArgument, fault);
  return llvm::Error::success();
}

void CompiledModel::cancel() {
  if (library)
    library->cancel();
  else
    runner.cancel();
}

DeviceStats CompiledModel::getDeviceStats() const {
  return library ? library->getDeviceStats() : runner.getDeviceStats();
}

void CompiledModel::resetVariables() {
  if (library)
    library->resetVariables();
  std::lock_guard lock(variablesMutex);
  for (Variable &variable : variables)
    variable.current = variable.initial;
}
