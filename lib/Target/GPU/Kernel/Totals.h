//===- Totals.h - Give each row its part of a total -------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_TOTALS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_TOTALS_H

#include "spool/Analysis/IndependentRows.h"

namespace spool::device {

/// Whether the totals of `loop` are small enough to have a part for each row.
bool canSeparateTotals(mlir::Operation *loop, const IndependentRows &rows);

/// Gives each row a part of its own of each of the totals, and combines the
/// parts after `loop`. Gives the `linalg` ops that it puts around the loop.
llvm::SmallVector<mlir::Operation *>
separateTotals(mlir::Operation *loop, const IndependentRows &rows);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_TOTALS_H
