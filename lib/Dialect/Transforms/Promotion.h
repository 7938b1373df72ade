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

/// For a container whose `items` a tensor that is made before `place` cannot
/// have as its rows.
Obstacle checkOneShape(MakeOpInterface make, mlir::ValueRange items,
                       mlir::Operation *place);

/// For an `op` that may refuse items of `type`. If given, `item` is one of them
/// and says what their dynamic sizes are.
Obstacle checkFits(mlir::Type type, ContainerOpInterface op,
                   mlir::Value item = {});

/// `buildBlankRows` for items of `type`, for which `checkOneShape` has passed.
mlir::Value buildBlankItems(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value count, mlir::RankedTensorType type,
                            mlir::Value item);

Obstacle findArrayObstacle(ArrayCreateOp create);
/// For a list that starts with slots.
Obstacle findListObstacle(MakeOpInterface make);
/// For a stack, or a list that starts empty.
Obstacle findTapeObstacle(MakeOpInterface make);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_PROMOTION_H
