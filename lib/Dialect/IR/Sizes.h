//===- Sizes.h - Sizes that are equal whatever checks say -------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_IR_SIZES_H
#define SPOOL_LIB_DIALECT_IR_SIZES_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

namespace spool {

/// Follows each size back to where it comes from. Upstream's value bounds
/// would also take a cast or a kernel as proof, and are not linear in time.
class Sizes {
public:
  /// A static size, an index with `kWhole`, or else a dimension of a tensor.
  using Size = std::pair<mlir::Value, int64_t>;
  static constexpr int64_t kWhole = -1;

  /// Sees through guards. Equal results mean equal sizes.
  Size get(mlir::Value shaped, int64_t dim);

private:
  llvm::DenseMap<Size, Size> origins;
};

} // namespace spool

#endif // SPOOL_LIB_DIALECT_IR_SIZES_H
