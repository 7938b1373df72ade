//===- Loops.h - Facts about loops ------------------------------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_LOOPS_H
#define SPOOL_ANALYSIS_LOOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace spool {

/// The arguments and results of a loop or a branch that `use` passes its value
/// to. None for any other use.
llvm::SmallVector<mlir::Value, 2> getSuccessorValues(mlir::OpOperand &use);

/// Whether counters of `type` can be taken not to wrap around. A narrower
/// integer could wrap and still be a valid index.
bool isWideCounter(mlir::Type type);

/// Whether `loop` counts from 0 by 1, so that its bound is its trip count.
bool countsFromZero(mlir::scf::ForOp loop);

/// The loop that runs `op` once on each step, if it counts from zero.
mlir::scf::ForOp getCountedParent(mlir::Operation *op);

/// Whether `second` is, or is inside, a later op in the block of `first`.
bool comesBefore(mlir::Operation *first, mlir::Operation *second);
/// Likewise for the op that gives `value`. A block's arguments precede its ops.
bool isDefinedBefore(mlir::Value value, mlir::Operation *op);

/// How much the integer `value` changes from one step of `loop` to the next, if
/// that is a constant.
std::optional<int64_t> getStepOf(mlir::Value value, mlir::scf::ForOp loop);

/// Whether `value` goes up or down by one on each step of `loop`.
bool stepsByOne(mlir::Value value, mlir::scf::ForOp loop);

/// Whether `value` is computed outside `op`.
bool isDefinedOutside(mlir::Value value, mlir::Operation *op);

/// Whether all the sizes of `tensor` come from before `op`. In a loop they are
/// then the same on every step.
bool isShapeKnownBefore(mlir::Value tensor, mlir::Operation *op);

/// The type of one row of `rows`, or null if that is not a ranked tensor.
mlir::RankedTensorType getRowType(mlir::Type rows);

/// Which row `slice` is, or null unless it is a whole one.
mlir::Value getRowIndex(mlir::OffsetSizeAndStrideOpInterface slice,
                        mlir::RankedTensorType whole,
                        mlir::RankedTensorType part);

/// The slice that `value` is, if it is the next row of a tensor on each step.
mlir::tensor::ExtractSliceOp matchStepInput(mlir::Value value,
                                            mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_ANALYSIS_LOOPS_H
