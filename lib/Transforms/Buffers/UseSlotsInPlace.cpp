//===- UseSlotsInPlace.cpp - Compute in a slot instead of a copy ----------===//

#include "PassDetail.h"

#include "spool/Analysis/Aliasing.h"

#include "mlir/IR/Dominance.h"

namespace spool {
#define GEN_PASS_DEF_USESLOTSINPLACEPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-use-slots-in-place"
ALWAYS_ENABLED_STATISTIC(numElided, "Copies removed");

static bool useInPlace(rt::SlotOp slot, DominanceInfo &dominance) {
  Value view = slot.getView();
  auto copy =
      view.hasOneUse() ? dyn_cast<memref::CopyOp>(*view.user_begin()) : nullptr;
  if (!copy || getByteSize(view.getType()) <= kMaxRegisterBytes)
    return false;
  bool writes = copy.getTarget() == view;
  auto buffer = (writes ? copy.getSource() : copy.getTarget())
                    .getDefiningOp<memref::AllocOp>();
  Block *block = slot->getBlock();
  if (!buffer || buffer->getBlock() != block ||
      buffer.getType() != view.getType())
    return false;

  Operation *last = copy;
  for (OpOperand *use : getUsesThroughViews(buffer)) {
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    bool changesItem = user != copy && isWrite(*use) &&
                       (!writes || copy->isBeforeInBlock(user));
    if (!isPlainAccess(*use) || changesItem)
      return false;
    if (last->isBeforeInBlock(user))
      last = user;
  }
  // A write has to find its slot as early as the buffer was made.
  Operation *first =
      buffer->isBeforeInBlock(slot) ? buffer : slot.getOperation();
  if (!llvm::all_of(slot->getOperands(), [&](Value operand) {
        return dominance.properlyDominates(operand, first);
      }))
    return false;
  for (Operation &op :
       llvm::make_range(first->getIterator(), std::next(last->getIterator())))
    if (&op != slot && mayReach(&op, slot))
      return false;
  for (Operation &op :
       llvm::make_range(first->getIterator(), slot->getIterator()))
    if (!canGoBefore(slot, &op))
      return false;

  if (first != slot)
    slot->moveBefore(first);
  copy.erase();
  buffer.getResult().replaceAllUsesWith(view);
  buffer.erase();
  return true;
}

namespace {
struct UseSlotsInPlace : spool::impl::UseSlotsInPlacePassBase<UseSlotsInPlace> {
  void runOnOperation() override {
    SmallVector<rt::SlotOp> slots;
    getOperation().walk([&](rt::SlotOp slot) {
      // Outside loops the search would cost more than the copy.
      if (slot->getParentOfType<LoopLikeOpInterface>())
        slots.push_back(slot);
    });
    for (rt::SlotOp slot : slots)
      if (useInPlace(slot, getAnalysis<DominanceInfo>()))
        ++numElided;
  }
};
} // namespace
