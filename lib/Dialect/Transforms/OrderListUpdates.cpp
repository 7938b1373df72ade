//===- OrderListUpdates.cpp - Keep list updates in place ------------------===//

#include "PassDetail.h"

#include "spool/Dialect/IR/Containers.h"

namespace spool {
#define GEN_PASS_DEF_ORDERLISTUPDATESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-order-list-updates"
ALWAYS_ENABLED_STATISTIC(numReordered, "Updates moved past a read");
ALWAYS_ENABLED_STATISTIC(numAccumulated, "Sums cut to one slot");

/// Moves `update` past the reads of its list that follow it, as far as the uses
/// of its own results allow.
static bool sinkPastReads(ContainerOpInterface update) {
  Block *block = update->getBlock();
  Operation *firstUse = findFirstUser(update->getResults(), block);
  Operation *lastRead = update;
  for (Operation *user : update.getContainer().getUsers()) {
    user = block->findAncestorOpInBlock(*user);
    if (user && lastRead->isBeforeInBlock(user) &&
        user->isBeforeInBlock(firstUse))
      lastRead = user;
  }
  if (lastRead == update)
    return false;
  update->moveAfter(lastRead);
  return true;
}

/// These need nothing but the list and cannot fail, so they can always go
/// first.
static void raiseQuery(ContainerOpInterface query) {
  Value list = query.getContainer();
  if (Operation *source = list.getDefiningOp())
    query->moveAfter(source);
  else
    query->moveBefore(&list.getParentBlock()->front());
}

/// The write that is the only content of `list`, if that is how it was made.
static ListSetOp matchSingleSlot(Value list) {
  auto set = list.getDefiningOp<ListSetOp>();
  if (!set || set.getGrow() || !list.hasOneUse() ||
      !set.getList().hasOneUse() || !isa<TensorType>(set.getValue().getType()))
    return {};
  auto reserve = set.getList().getDefiningOp<ListReserveOp>();
  auto itemType = dyn_cast<RankedTensorType>(getItemType(list.getType()));
  // A sum takes the merge of both lists' shapes, so this one must add nothing.
  return reserve && itemType && alwaysFits(itemType, reserve) ? set : nullptr;
}

static bool tryAccumulate(IRRewriter &rewriter, ListAddOp add) {
  Value total = add.getList();
  ListSetOp set = matchSingleSlot(add.getOther());
  if (!set) {
    total = add.getOther();
    set = matchSingleSlot(add.getList());
  }
  if (!set || set->getBlock() != add->getBlock())
    return false;
  auto reserve = set.getList().getDefiningOp<ListReserveOp>();
  rewriter.setInsertionPoint(add);
  buildCheckEqual(rewriter, add.getLoc(),
                  ListLengthOp::create(rewriter, add.getLoc(),
                                       rewriter.getIndexType(), total),
                  reserve.getSize(), "cannot add lists of lengths {} and {}");
  rewriter.replaceOp(
      add, ListAccumulateOp::create(rewriter, set.getLoc(), total.getType(),
                                    total, set.getIndex(), set.getValue()));
  rewriter.eraseOp(set);
  rewriter.eraseOp(reserve);
  return true;
}

namespace {
struct OrderListUpdates
    : spool::impl::OrderListUpdatesPassBase<OrderListUpdates> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    for (ListAddOp add : collectOps<ListAddOp>(getOperation()))
      if (tryAccumulate(rewriter, add))
        ++numAccumulated;

    SmallVector<ContainerOpInterface> updates, queries;
    getOperation().walk([&](ContainerOpInterface op) {
      if (op.getUpdated())
        updates.push_back(op);
      else if (isa<ListLengthOp, ListElementShapeOp>(op) &&
               op.getContainer().getParentBlock() == op->getBlock())
        queries.push_back(op);
    });
    llvm::for_each(queries, raiseQuery);
    for (ContainerOpInterface update : llvm::reverse(updates))
      if (sinkPastReads(update))
        ++numReordered;
  }
};
} // namespace
