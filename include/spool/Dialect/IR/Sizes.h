//===- Sizes.h - Sizes that are equal whatever checks say -------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_SIZES_H
#define SPOOL_DIALECT_IR_SIZES_H

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace spool {

/// Internal. Follows each size back to where it comes from. Upstream's value
/// bounds would also take a cast or a kernel as proof, and are not linear in
/// time.
class Sizes {
public:
  /// A static size, an index with `kWhole`, or else a dimension of a tensor.
  using Size = std::pair<mlir::Value, int64_t>;
  static constexpr int64_t kWhole = -1;

  /// Sees through guards, and through the loops and branches that keep a size.
  /// Equal results mean equal sizes.
  Size get(mlir::Value shaped, int64_t dim);
  Size get(mlir::OpFoldResult size);
  /// What `size` may be, seen through the selects that a broadcast leaves.
  llvm::SmallVector<Size> getChoices(Size size);
  /// Whether two ranked values are sure to have one shape.
  bool agree(mlir::Value lhs, mlir::Value rhs);

  static mlir::Value build(mlir::OpBuilder &builder, mlir::Location loc,
                           Size size);

private:
  Size follow(Size size);
  /// Finds the origins of what a loop or a branch passes on.
  void settle(mlir::Operation *op);

  llvm::DenseMap<Size, Size> origins;
  llvm::DenseSet<mlir::Operation *> settled;
  unsigned depth = 0;
};

} // namespace spool

#endif // SPOOL_DIALECT_IR_SIZES_H
