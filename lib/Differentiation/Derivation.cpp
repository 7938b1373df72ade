//===- Derivation.cpp - What one differentiation shares -------------------===//

#include "Derivation.h"

#include "Activity.h"

#include "spool/Analysis/Walks.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace spool;

bool spool::isActive(Operation *op, const DenseSet<Value> &active) {
  return llvm::any_of(op->getResults(),
                      [&](Value result) { return active.contains(result); }) ||
         llvm::any_of(getUsedValues(op), [&](Value used) {
           return isHandle(used.getType()) && active.contains(used);
         });
}

SetVector<Value> spool::findCaptured(Operation *op) {
  SetVector<Value> captured;
  for (Region &region : op->getRegions())
    region.walk([&](Operation *user) {
      for (Value value : user->getOperands())
        if (!region.isAncestor(value.getParentRegion()))
          captured.insert(value);
    });
  return captured;
}

void spool::eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      llvm::for_each(region, eraseDeadOps);
  }
}
