//===- Walks.h - Search an op and all that is in it -------------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_WALKS_H
#define SPOOL_ANALYSIS_WALKS_H

#include "mlir/Transforms/RegionUtils.h"

namespace spool {

/// Whether `root`, or anything in it, `matches`.
inline bool containsOp(mlir::Operation *root,
                       llvm::function_ref<bool(mlir::Operation *)> matches) {
  auto visit = [&](mlir::Operation *op) {
    return matches(op) ? mlir::WalkResult::interrupt()
                       : mlir::WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

/// The `OpT`s in `root`, inner ones first, for a rewrite that a walk would not
/// survive.
template <typename OpT>
llvm::SmallVector<OpT> collectOps(mlir::Operation *root) {
  llvm::SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The operands of `op`, and what its regions use from outside.
inline llvm::SetVector<mlir::Value> getUsedValues(mlir::Operation *op) {
  llvm::SetVector<mlir::Value> used(llvm::from_range, op->getOperands());
  mlir::getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

/// The first op that uses one of the `values` of `block`, or else its last.
inline mlir::Operation *findFirstUser(mlir::ValueRange values,
                                      mlir::Block *block) {
  mlir::Operation *first = block->getTerminator();
  for (mlir::Value value : values)
    for (mlir::Operation *user : value.getUsers())
      if (user = block->findAncestorOpInBlock(*user);
          user->isBeforeInBlock(first))
        first = user;
  return first;
}

} // namespace spool

#endif // SPOOL_ANALYSIS_WALKS_H
