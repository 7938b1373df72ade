//===- Routines.cpp - Run a routine of the runtime ------------------------===//

#include "spool/Import/Build/Routines.h"

#include "spool/Dialect/IR/Spool.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Tensors build::callRoutine(Emitter &emitter, StringRef name,
                           ArrayRef<Tensor> inputs, ArrayRef<Outline> results) {
  auto operands = llvm::map_to_vector(
      inputs, [](const Tensor &input) { return input.value; });
  auto types = llvm::map_to_vector(
      results, [&](const Outline &result) { return result.getType(emitter); });
  auto routine = emitter.create<RoutineOp>(types, name, operands);
  Tensors outputs;
  for (auto [result, value] : llvm::zip_equal(results, routine.getOutputs()))
    outputs.push_back(result.describe(emitter, value));
  return outputs;
}
