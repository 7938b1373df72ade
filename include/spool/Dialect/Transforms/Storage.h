//===- Storage.h - What the three forms of storage share --------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_STORAGE_H
#define SPOOL_DIALECT_TRANSFORMS_STORAGE_H

#include "mlir/IR/Builders.h"

namespace spool {

/// Whether items of `type` have one shape, and are cheaper to copy than share.
bool suitsSlab(mlir::Type type);

/// The type of one row of `rows`, or null if that is not a ranked tensor.
mlir::RankedTensorType getRowType(mlir::Type rows);

/// Row `index` of `rows`, after a check that it exists.
mlir::Value buildRowRead(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value rows, mlir::Value index);

/// `rows` with `row` at `index`, after a check that it exists.
mlir::Value buildRowWrite(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value rows, mlir::Value index, mlir::Value row);

/// An uninitialised tensor of `count` rows, after a check that it is a count.
mlir::Value buildBlankRows(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::Value count, mlir::RankedTensorType rowType);

/// `rows` with zeros in the rows from `begin` up to `end`.
mlir::Value buildZeroRows(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value rows, mlir::Value begin, mlir::Value end);

/// `rows` with zeros in all but the `count` rows from `first` on, which go up
/// or down by `step`, 1 or -1.
mlir::Value buildZerosAround(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value rows, mlir::Value first, int64_t step,
                             mlir::Value count);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_STORAGE_H
