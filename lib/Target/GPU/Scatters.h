//===- Scatters.h - Scatter and gather rows in kernels ----------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_SCATTERS_H
#define SPOOL_LIB_TARGET_GPU_SCATTERS_H

#include "mlir/IR/Builders.h"

namespace spool::device {

/// Gives a tensor's element at a position, in the body of a kernel.
using Formula = std::function<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)>;

Formula readFrom(mlir::Value tensor);

/// A tensor of `count` rows like those of `like`.
mlir::Value buildRows(mlir::ImplicitLocOpBuilder &builder, mlir::Value like,
                      mlir::Value count, const Formula &formula);

/// The largest of the `i32` slots, as an index that is negative if any is, or
/// else -1 if there are none.
mlir::Value buildWorstSlot(mlir::ImplicitLocOpBuilder &builder,
                           mlir::Value slots);

/// The `length` rows that are `values` at their `slots`, where the last of
/// several wins, and elsewhere `old`.
Formula buildScatter(mlir::ImplicitLocOpBuilder &builder, mlir::Value values,
                     mlir::Value slots, mlir::Value length, Formula old);

/// The rows at `slots`.
Formula gatherFrom(Formula rows, mlir::Value slots);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_SCATTERS_H
