//===- OrderListUpdates.cpp - Keep list updates in place ------------------===//

#include "PassDetail.h"

#include "spool/Dialect/IR/Containers.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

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
  if (!set || set.getGrow() || !list.hasOneUse() || !set.getList().hasOneUse())
    return {};
  auto reserve = set.getList().getDefiningOp<ListReserveOp>();
  auto itemType = dyn_cast<RankedTensorType>(getItemType(list.getType()));
  // A sum takes the merge of both lists' shapes, so this one must add nothing.
  if (isa<ListType>(set.getValue().getType()))
    return reserve && reserve.getShape().empty() ? set : nullptr;
  return reserve && itemType && alwaysFits(itemType, reserve) ? set : nullptr;
}

/// `total` with the item of `set` added to its slot.
static Value buildAccumulation(OpBuilder &builder, Value total, ListSetOp set) {
  Location loc = set.getLoc();
  Value index = set.getIndex(), item = set.getValue();
  if (isa<TensorType>(item.getType()))
    return ListAccumulateOp::create(builder, loc, total.getType(), total, index,
                                    item);
  Value isSet =
      ListIsSetOp::create(builder, loc, builder.getI1Type(), total, index);
  auto sum = scf::IfOp::create(
      builder, loc, isSet,
      [&](OpBuilder &inner, Location) {
        Value old = ListGetOp::create(inner, loc, item.getType(), total, index,
                                      ValueRange());
        Value added = ListAddOp::create(inner, loc, item.getType(), old, item);
        scf::YieldOp::create(inner, loc, added);
      },
      [&](OpBuilder &inner, Location) {
        scf::YieldOp::create(inner, loc, item);
      });
  return ListSetOp::create(builder, loc, total.getType(), total, index,
                           sum.getResult(0));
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
  rewriter.replaceOp(add, buildAccumulation(rewriter, total, set));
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
