//===- Rows.h - A tensor as rows that a loop visits -------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_ROWS_H
#define SPOOL_DIALECT_TRANSFORMS_ROWS_H

#include "spool/Analysis/Loops.h"

namespace spool {

/// Row `index` of `rows`, which is known to exist.
mlir::Value buildExistingRow(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value rows, mlir::Value index);

/// `rows` with `row` at `index`, which is known to exist.
mlir::Value buildExistingRowWrite(mlir::OpBuilder &builder, mlir::Location loc,
                                  mlir::Value rows, mlir::Value index,
                                  mlir::Value row);

/// Gives `loop`, which counts from zero, a last result for each of `values`,
/// with a row for each step. Their shapes are known before the loop. The new
/// loop has the same body.
void recordRows(mlir::RewriterBase &rewriter, mlir::scf::ForOp &loop,
                llvm::ArrayRef<mlir::Value> values, bool backwards);

/// The slice that `value` is, but for reshapes, if that is a row which `loop`
/// picks from a tensor that it does not change.
mlir::tensor::ExtractSliceOp matchRowRead(mlir::Value value,
                                          mlir::Operation *loop);

/// Row `index` of `rows`, after a check that it exists.
mlir::Value buildRowRead(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value rows, mlir::Value index);

/// `rows` with `row` at `index`, after a check that it exists.
mlir::Value buildRowWrite(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value rows, mlir::Value index, mlir::Value row);

/// The sizes of `tensor`, from where they originate, which may be earlier than
/// it. A dynamic one is a value.
llvm::SmallVector<mlir::OpFoldResult>
buildOriginalSizes(mlir::OpBuilder &builder, mlir::Location loc,
                   mlir::Value tensor);

/// An uninitialised tensor of `count` rows, after a check that it is a count.
mlir::Value buildBlankRows(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::Value count,
                           llvm::ArrayRef<mlir::OpFoldResult> rowSizes,
                           mlir::Type element);

/// The rows from `begin` up to `end`.
struct RowRange {
  mlir::Value begin, end;
};

/// The rows of `rows` that `index`, which `followsStep`, reaches in `loop`
/// before it leaves them. `loop` counts from zero. Unless the index always
/// moves by one, there may be others among them.
RowRange buildVisitedRows(mlir::OpBuilder &builder, mlir::Value rows,
                          mlir::Value index, mlir::scf::ForOp loop);

mlir::Value buildRowsRead(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value rows, RowRange range);

/// `rows` with zeros in all rows but those `kept`.
mlir::Value buildZerosAround(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value rows, RowRange kept);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_ROWS_H
