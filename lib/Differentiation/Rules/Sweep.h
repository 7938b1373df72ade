//===- Sweep.h - Another kernel over the points of a kernel -----*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_SWEEP_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_SWEEP_H

#include "Rules/Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace spool {

/// Whether each result of `map` is another loop, or zero for a size of 1.
bool isPlainAccess(mlir::AffineMap map, mlir::Value operand);

/// A kernel under construction that visits the points of `kernel`, with a copy
/// of its body. It gives a tensor along the loops `kept`, and reduces the rest.
class Sweep {
public:
  using Combiner = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

  Sweep(Backward &backward, mlir::linalg::GenericOp kernel,
        llvm::ArrayRef<mlir::OpFoldResult> sizes,
        llvm::ArrayRef<unsigned> kept);

  /// `map` is in terms of the loops of `kernel`.
  mlir::Value read(mlir::Value tensor, mlir::AffineMap map);
  /// Makes an op's value come from the tensor that `kernel` stored it in.
  void readInstead(mlir::Value value, mlir::Value tensor, mlir::AffineMap map);

  mlir::Value finish(mlir::Value term, mlir::Value initial, Combiner combine);
  mlir::Value sum(mlir::Value term);

  mlir::Block *getBody() { return body.get(); }

private:
  Backward &backward;
  /// Of the new loops, and the loop of `kernel` that each is.
  llvm::SmallVector<mlir::OpFoldResult> sizes;
  llvm::SmallVector<unsigned> order;
  size_t rank;
  std::unique_ptr<mlir::Block> body = std::make_unique<mlir::Block>();
  llvm::SmallVector<mlir::Value> operands;
  llvm::SmallVector<mlir::AffineMap> maps;

public:
  /// At the end of the body.
  mlir::ImplicitLocOpBuilder builder;
  mlir::IRMapping copies;
  /// By the loops of `kernel`.
  llvm::SmallVector<mlir::Value> counters;
};

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_SWEEP_H
