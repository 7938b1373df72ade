//===- HostCalls.h - Build the host's side of a GPU program -----*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_HOSTCALLS_H
#define SPOOL_LIB_TARGET_GPU_HOSTCALLS_H

#include "Kernel/Index.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace spool::device {

/// Calls a function that gives no result.
inline void callRuntime(mlir::OpBuilder &builder, mlir::Location loc,
                        rt::Function function, mlir::ValueRange arguments) {
  rt::CallOp::create(builder, loc, mlir::TypeRange(), function, arguments);
}

/// Where a strided buffer is in the host's memory.
struct HostLayout {
  HostLayout(mlir::OpBuilder &builder, mlir::Value buffer) {
    auto metadata = mlir::memref::ExtractStridedMetadataOp::create(
        builder, buffer.getLoc(), buffer);
    for (mlir::OpFoldResult size : metadata.getConstifiedMixedSizes())
      sizes.emplace_back(builder, size);
    for (mlir::OpFoldResult stride : metadata.getConstifiedMixedStrides())
      strides.emplace_back(builder, stride);
    elementBytes = getByteSize(mlir::getElementTypeOrSelf(buffer));
    mlir::Value start = mlir::memref::ExtractAlignedPointerAsIndexOp::create(
        builder, buffer.getLoc(), buffer);
    address =
        Index(builder, start) +
        Index(builder, metadata.getConstifiedMixedOffset()) * elementBytes;
  }

  Index countBytes() const {
    return multiply(sizes, llvm::to_vector(llvm::seq<unsigned>(sizes.size()))) *
           elementBytes;
  }

  /// Of the first element.
  Index address;
  int64_t elementBytes;
  Indices sizes;
  /// In elements.
  Indices strides;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_HOSTCALLS_H
