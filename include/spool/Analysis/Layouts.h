//===- Layouts.h - See through ops that rearrange a tensor ------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_LAYOUTS_H
#define SPOOL_ANALYSIS_LAYOUTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// The tensor that `value` is, but for reshapes between static shapes.
mlir::Value skipReshapes(mlir::Value value);

/// Whether `kernel` only copies, broadcasts or transposes its one input.
bool isCopy(mlir::linalg::GenericOp kernel);

/// A kernel's subscripts for those dimensions of `use` whose size is not 1.
mlir::AffineMap getMapWithoutUnitDims(mlir::OpOperand &use);

/// Whether `tensor` is `rows` by `columns`, apart from sizes of 1.
bool isMatrixOf(mlir::Value tensor, int64_t rows, int64_t columns);

/// The matrix that `value` is the transpose of, apart from sizes of 1, or null.
mlir::Value matchMatrixTranspose(mlir::Value value);

} // namespace spool

#endif // SPOOL_ANALYSIS_LAYOUTS_H
