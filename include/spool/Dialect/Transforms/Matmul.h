//===- Matmul.h - See and build matrix products -----------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_MATMUL_H
#define SPOOL_DIALECT_TRANSFORMS_MATMUL_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

struct MatmulOperand {
  mlir::Value tensor;
  bool isTransposed;
};

/// A `linalg.generic` that adds the product of two float matrices to a third.
struct Matmul {
  static std::optional<Matmul> match(mlir::linalg::GenericOp op);

  /// Whether the third matrix is filled with zeros.
  bool startsFromZero() const;

  mlir::linalg::GenericOp op;
  MatmulOperand left, right;
  /// Each is dynamic unless the result or the right operand has it.
  int64_t rows, columns, depth;
};

/// `init` plus the sum of `left` times `right` over the loops that do not index
/// it. `indices` has the subscripts of all three.
mlir::Value
buildContraction(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value left,
                 mlir::Value right, mlir::Value init,
                 llvm::ArrayRef<llvm::ArrayRef<mlir::AffineExpr>> indices);

/// `init` plus the product of two matrices.
mlir::Value buildMatmul(mlir::OpBuilder &builder, mlir::Location loc,
                        const MatmulOperand &left, const MatmulOperand &right,
                        mlir::Value init);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_MATMUL_H
