//===- BuildReductions.h - Build products and other reductions --*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_BUILDREDUCTIONS_H
#define SPOOL_DIALECT_TRANSFORMS_BUILDREDUCTIONS_H

#include "spool/Analysis/Matmul.h"
#include "spool/Analysis/Reductions.h"

namespace spool {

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

/// A tensor of zeros, whose `type` is static.
mlir::Value buildZeros(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::RankedTensorType type);

/// The sum of two tensors of one static type.
mlir::Value buildSumOf(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value lhs, mlir::Value rhs);

/// The scalar that `combiner` leaves any other as it is with.
mlir::Value buildNeutral(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Operation *combiner);

/// A copy of `combiner` that takes `lhs` and `rhs`.
mlir::Value buildCombination(mlir::OpBuilder &builder,
                             mlir::Operation *combiner, mlir::Value lhs,
                             mlir::Value rhs);

/// Folds `parts` into `total` along their first dimension. Both are tensors or
/// both are buffers.
mlir::Operation *buildFoldOfParts(mlir::OpBuilder &builder, mlir::Location loc,
                                  mlir::Operation *combiner, mlir::Value parts,
                                  mlir::Value total);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_BUILDREDUCTIONS_H
