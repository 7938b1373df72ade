//===- Compiler.cpp - What all compiled models share ----------------------===//

#include "spool/Compiler/Compiler.h"

using namespace mlir;
using namespace spool;

CompiledModel::~CompiledModel() = default;
LoadedModel::~LoadedModel() = default;

llvm::Expected<std::vector<TensorData>>
CompiledModel::call(ArrayRef<TensorData> arguments) {
  try {
    if (arguments.size() != getInputs().size())
      return makeError(ErrorCode::InvalidArgument,
                       "the model takes " + Twine(getInputs().size()) +
                           " inputs, but got " + Twine(arguments.size()));
    return run(arguments);
  } catch (const std::bad_alloc &) {
    return makeError(ErrorCode::ResourceExhausted, "out of memory");
  }
}
