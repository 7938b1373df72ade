//===- BuildLayouts.h - Rearrange a tensor's elements -----------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_BUILDLAYOUTS_H
#define SPOOL_DIALECT_TRANSFORMS_BUILDLAYOUTS_H

#include "spool/Analysis/Layouts.h"

namespace spool {

/// A tensor of static shape as one of `shape`, in place of earlier reshapes.
mlir::Value buildStaticReshape(mlir::OpBuilder &builder, mlir::Location loc,
                               mlir::Value tensor,
                               llvm::ArrayRef<int64_t> shape);

/// A copy of `tensor`, with its dimensions taken in `order`.
mlir::Value buildTransposed(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value tensor, llvm::ArrayRef<int64_t> order);

/// One matrix that has the rows of all `steps`, each of which is a matrix of
/// `shape`. With `transposeEach`, it has their columns as its rows.
mlir::Value buildStackedMatrices(mlir::OpBuilder &builder, mlir::Location loc,
                                 mlir::Value steps,
                                 llvm::ArrayRef<int64_t> shape,
                                 bool transposeEach);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_BUILDLAYOUTS_H
