//===- Activity.h - Which values need a cotangent ---------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_ACTIVITY_H
#define SPOOL_LIB_DIFFERENTIATION_ACTIVITY_H

#include "mlir/IR/Operation.h"

namespace spool {

/// The values that depend on one of `inputs`, and that one of `outputs` depends
/// on. All are in `root`.
llvm::DenseSet<mlir::Value> findActive(mlir::Operation *root,
                                       mlir::ValueRange inputs,
                                       mlir::ValueRange outputs);

/// Whether ops change a value of `type`, instead of giving a new one.
bool isHandle(mlir::Type type);

/// Visits each operand that an `scf.for`, `scf.while` or `scf.if`, or one of
/// its terminators, passes on, with each value that it becomes. Gives false for
/// any other op.
bool forEachFlow(
    mlir::Operation *op,
    llvm::function_ref<void(mlir::OpOperand &, mlir::Value)> visit);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_ACTIVITY_H
