//===- Builders.h - Upstream IR that several parts build --------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_BUILDERS_H
#define SPOOL_DIALECT_IR_BUILDERS_H

#include "mlir/IR/Builders.h"

namespace spool {

/// A scalar zero of any element type.
mlir::Value buildZero(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Type type);

/// The sum of two scalars of any element type. Booleans are or-ed.
mlir::Value buildAdd(mlir::OpBuilder &builder, mlir::Location loc,
                     mlir::Value lhs, mlir::Value rhs);

/// A tensor of `sizes` that holds `scalar` everywhere.
mlir::Value buildSplat(mlir::OpBuilder &builder, mlir::Location loc,
                       llvm::ArrayRef<mlir::OpFoldResult> sizes,
                       mlir::Value scalar);

/// Gives an element of a kernel's output from those of its operands.
using KernelBody =
    llvm::function_ref<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)>;

/// A `linalg.generic` on tensors or buffers, which reduces along the loops that
/// do not index `output`. `maps` are those of the `inputs`, and then its own.
mlir::Operation *buildKernel(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::ValueRange inputs, mlir::Value output,
                             llvm::ArrayRef<mlir::AffineMap> maps,
                             KernelBody body);

/// A kernel that computes each element of `output` from the same element of the
/// `inputs`, and then of `output`. Gives its result, or null for a buffer.
mlir::Value buildElementwise(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::ValueRange inputs, mlir::Value output,
                             KernelBody body);

/// The offsets of a slice of `whole` that starts at `first` along `dim`.
llvm::SmallVector<mlir::OpFoldResult>
buildOffsets(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value whole,
             unsigned dim, mlir::OpFoldResult first);

/// The `count` entries from `first` on along `dim` of a tensor or a buffer.
mlir::Value buildSlice(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value whole, unsigned dim,
                       mlir::OpFoldResult first, mlir::OpFoldResult count);

/// A view of a ranked tensor with `sizes`, which must hold as many elements.
mlir::Value buildReshape(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value tensor,
                         llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// `tensor` as `type`, through a `tensor.cast` if they differ.
mlir::Value buildCast(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value tensor, mlir::Type type);

/// Like `buildCast`, after checking the rank and sizes that `type` adds.
mlir::Value buildCheckedCast(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value tensor, mlir::Type type);

/// Fails with `InvalidArgument` unless two integers are equal. `message` has a
/// `{}` for each.
void buildCheckEqual(mlir::OpBuilder &builder, mlir::Location loc,
                     mlir::Value found, mlir::Value wanted,
                     const llvm::Twine &message);

} // namespace spool

#endif // SPOOL_DIALECT_IR_BUILDERS_H
