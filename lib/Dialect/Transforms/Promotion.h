//===- Promotion.h - What keeps a container from being a tensor -*- C++ -*-===//
//
// The promotions run more than once, so none of them says why it declined.
// Whoever comes after the last asks again.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_PROMOTION_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_PROMOTION_H

#include "spool/Dialect/IR/Containers.h"

namespace spool {

/// The op that stops a promotion, and why. False if nothing does.
struct Obstacle {
  explicit operator bool() const { return op != nullptr; }

  mlir::Operation *op = nullptr;
  std::string reason;
};

/// For a `user` of the container that has no place in the promotion.
inline Obstacle isUsedBy(mlir::Operation *user) {
  return {user, (llvm::isa<ContainerOpInterface>(user) ? "it is also used by "
                                                       : "it is passed to ") +
                    user->getName().getStringRef().str()};
}

/// For a container whose items a tensor cannot have as its rows.
inline Obstacle checkStaticItems(MakeOpInterface make) {
  auto item = llvm::dyn_cast<mlir::RankedTensorType>(
      getItemType(make.getContainer().getType()));
  if (item && item.hasStaticShape())
    return {};
  return {make, "its items are not tensors of one static shape"};
}

/// For an `op` that may refuse an item of `type`.
inline Obstacle checkFits(mlir::Type type, ContainerOpInterface op) {
  if (alwaysFits(type, op))
    return {};
  return {op, "an item may not fit the element shape that is asked for"};
}

Obstacle findArrayObstacle(ArrayCreateOp create);
/// For a list that starts with slots.
Obstacle findListObstacle(MakeOpInterface make);
/// For a stack, or a list that starts empty.
Obstacle findTapeObstacle(MakeOpInterface make);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_PROMOTION_H
