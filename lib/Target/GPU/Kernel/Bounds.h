//===- Bounds.h - The most that a size in a loop can be ---------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_BOUNDS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_BOUNDS_H

#include "Index.h"

#include "spool/Dialect/IR/Sizes.h"

namespace spool::device {

/// Bounds the sizes in an op by what is known before it starts.
class Bounds {
public:
  /// Every result stops at this, so that no product of two overflows.
  static constexpr int64_t kLimit = int64_t{1} << 31;

  /// Without a `host` to compute them, the dynamic bounds count as 1.
  explicit Bounds(mlir::Operation *root, mlir::OpBuilder *host = nullptr)
      : root(root), host(host) {}

  Index get(mlir::Value size) { return find(sizes.get(size)); }
  Index get(mlir::Value buffer, int64_t dim) {
    return find(sizes.get(buffer, dim));
  }

  static Index add(Index lhs, Index rhs) {
    return getLesser(lhs + rhs, kLimit);
  }
  static Index multiply(Index lhs, Index rhs) {
    return lhs.is(1) ? rhs : getLesser(lhs * rhs, kLimit);
  }

  /// Whether any size so far had a bound that is not constant, or had none.
  bool isDynamic = false;
  bool isUnbounded = false;

private:
  Index find(Sizes::Size size);
  std::optional<Index> derive(Sizes::Size size, unsigned depth);

  mlir::Operation *root;
  mlir::OpBuilder *host;
  Sizes sizes;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_BOUNDS_H
