//===- PromoteLists.cpp - Replace lists by tensors ------------------------===//

#include "PassDetail.h"

#include "spool/Analysis/Storage.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

namespace spool {
#define GEN_PASS_DEF_PROMOTELISTSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-promote-lists"
ALWAYS_ENABLED_STATISTIC(numZeros, "Lists of zeros promoted");
ALWAYS_ENABLED_STATISTIC(numRead, "Read lists promoted");
ALWAYS_ENABLED_STATISTIC(numFilled, "Filled lists promoted");

template <typename OpT>
static bool hasFullShape(OpT op) {
  return op.getHasShape() && llvm::all_of(op.getShape(), [](Value dim) {
           return getConstantIntValue(dim).value_or(-1) >= 0;
         });
}

/// Stops a loop from carrying `init` if it only overwrites slots that it has
/// read and will not read again, as the gradient of a write does.
static void dropDeadSet(IRRewriter &rewriter, OpOperand &init) {
  auto loop = dyn_cast<scf::ForOp>(init.getOwner());
  if (!loop || !loop.getTiedLoopResult(&init).use_empty())
    return;
  BlockArgument list = loop.getTiedLoopRegionIterArg(&init);
  auto set =
      loop.getTiedLoopYieldedValue(list)->get().getDefiningOp<ListSetOp>();
  if (!set || set.getList() != list || !set->hasOneUse() || set.getGrow() ||
      set.getValue().getType() != getItemType(list.getType()) ||
      !cast<ShapedType>(set.getValue().getType()).hasStaticShape() ||
      !countsFromZero(loop) || !stepsByOne(set.getIndex(), loop))
    return;
  // The read checks the index in the write's place.
  bool isRead = false;
  for (Operation *user : list.getUsers()) {
    auto get = dyn_cast<ListGetOp>(user);
    if (get && get.getIndex() == set.getIndex())
      isRead |= get->getParentOp() == loop;
    else if (user != set && !isa<ListLengthOp>(user))
      return;
  }
  if (!isRead)
    return;
  rewriter.replaceOp(set, list);
  eraseUnchangedCarried(rewriter, loop);
}

static bool promoteRows(IRRewriter &rewriter, ListFromTensorOp source) {
  Value rows = source.getValue();
  RankedTensorType rowType = getRowType(rows.getType());
  if (rowType != source.getType().getItemType())
    return false;
  if (source->hasOneUse())
    dropDeadSet(rewriter, *source->use_begin());
  else if (source->use_empty() && !alwaysFits(rowType, source))
    return false;
  for (Operation *user : llvm::make_early_inc_range(source->getUsers())) {
    rewriter.setInsertionPoint(user);
    Location loc = user->getLoc();
    if (auto get = dyn_cast<ListGetOp>(user))
      rewriter.replaceOp(get, buildCheckedCast(rewriter, loc,
                                               buildRowRead(rewriter, loc, rows,
                                                            get.getIndex()),
                                               get.getType()));
    else if (isa<ListLengthOp>(user))
      rewriter.replaceOp(user,
                         rewriter.createOrFold<tensor::DimOp>(loc, rows, 0));
  }
  if (!source->use_empty())
    return false;
  explain(source.getLoc(), "storage",
          "promoted: only read, as rows of a tensor");
  // Otherwise it stays to check its shape, at the cost of one call.
  if (alwaysFits(rowType, source))
    rewriter.eraseOp(source);
  return true;
}

namespace {
/// The versions of a reserved list that goes through sets and loops, each
/// taking the place of the one before, and is stacked in the end.
class FilledList {
public:
  explicit FilledList(ListReserveOp reserve) : reserve(reserve) {}

  bool analyze();
  void promote(IRRewriter &rewriter);

private:
  /// Follows `version` to the last that comes from it in its block.
  Value follow(Value version);
  /// The loop whose every step sets the next slot, if that is the only set.
  scf::ForOp getFillingLoop();
  bool hasKnownZeros(ListStackOp stack);
  static Value getIndex(Operation *set) { return set->getOperand(1); }

  ListReserveOp reserve;
  RankedTensorType itemType;
  SmallVector<Value> versions;
  /// Each is a `list_set` or a `list_accumulate`.
  SmallVector<Operation *> sets;
  SmallVector<Operation *> lengths, stacks;
};
} // namespace

Value FilledList::follow(Value version) {
  while (true) {
    versions.push_back(version);
    SmallVector<OpOperand *> uses;
    for (OpOperand &use : version.getUses()) {
      if (isa<ListLengthOp>(use.getOwner()))
        lengths.push_back(use.getOwner());
      else
        uses.push_back(&use);
    }
    if (uses.size() != 1 ||
        uses[0]->getOwner()->getBlock() != version.getParentBlock())
      return version;

    Operation *user = uses[0]->getOwner();
    if (auto set = dyn_cast<ListSetOp>(user);
        set ? !set.getGrow() : isa<ListAccumulateOp>(user)) {
      sets.push_back(user);
      version = user->getResult(0);
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(user);
    if (!loop)
      return version;
    BlockArgument carried = loop.getTiedLoopRegionIterArg(uses[0]);
    Value last = follow(carried);
    auto isYieldOrLength = [&](OpOperand &use) {
      return &use == loop.getTiedLoopYieldedValue(carried) ||
             isa<ListLengthOp>(use.getOwner());
    };
    if (!last || last != loop.getTiedLoopYieldedValue(carried)->get() ||
        !llvm::all_of(last.getUses(), isYieldOrLength))
      return {};
    version = loop.getTiedLoopResult(carried);
  }
}

scf::ForOp FilledList::getFillingLoop() {
  scf::ForOp loop = sets.size() == 1 ? getCountedParent(sets[0]) : nullptr;
  if (!loop || loop->getBlock() != reserve->getBlock() ||
      !stepsByOne(getIndex(sets[0]), loop))
    return {};
  return loop;
}

/// Unset slots take their shape from an operand, or else from a set slot.
bool FilledList::hasKnownZeros(ListStackOp stack) {
  if (hasFullShape(reserve) || hasFullShape(stack))
    return true;
  return llvm::any_of(sets, [&](Operation *set) {
    scf::ForOp loop = getCountedParent(set);
    return set->getBlock() == reserve->getBlock() ||
           (loop && loop->getBlock() == reserve->getBlock() &&
            getConstantIntValue(loop.getUpperBound()).value_or(0) > 0);
  });
}

bool FilledList::analyze() {
  itemType = dyn_cast<RankedTensorType>(reserve.getType().getItemType());
  if (!itemType || !itemType.hasStaticShape() || !alwaysFits(itemType, reserve))
    return false;
  Value last = follow(reserve);
  // Adding to a slot sets it, if that happens only once.
  if (!last || (llvm::any_of(sets, llvm::IsaPred<ListAccumulateOp>) &&
                !getFillingLoop()))
    return false;
  for (Operation *user : last.getUsers()) {
    if (isa<ListLengthOp>(user))
      continue;
    auto stack = dyn_cast<ListStackOp>(user);
    if (!stack || !alwaysFits(itemType, stack) || !hasKnownZeros(stack))
      return false;
    // A tensor of another constant length cannot even be cast.
    std::optional<int64_t> size = getConstantIntValue(reserve.getSize());
    TensorType stacked = stack.getType();
    if (size && stacked.hasRank() && !stacked.isDynamicDim(0) &&
        stacked.getDimSize(0) != *size)
      return false;
    stacks.push_back(stack);
  }
  return !stacks.empty();
}

void FilledList::promote(IRRewriter &rewriter) {
  Location loc = reserve.getLoc();
  Value size = reserve.getSize();
  scf::ForOp filling = getFillingLoop();
  rewriter.setInsertionPoint(reserve);
  Value rows = buildBlankRows(rewriter, loc, size, itemType);
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  RowRange filled{zero, zero};
  if (filling) {
    rewriter.setInsertionPoint(filling);
    filled = buildVisitedRows(rewriter, rows, getIndex(sets[0]), filling);
  }
  rows = buildZerosAround(rewriter, loc, rows, filled);

  for (Operation *length : lengths)
    rewriter.replaceOp(length, size);
  for (Value version : versions)
    version.setType(rows.getType());
  rewriter.replaceOp(reserve, rows);
  for (Operation *set : sets) {
    rewriter.setInsertionPoint(set);
    rewriter.replaceOp(set, buildRowWrite(rewriter, set->getLoc(),
                                          set->getOperand(0), getIndex(set),
                                          set->getOperand(2)));
  }
  for (Operation *stack : stacks) {
    rewriter.setInsertionPoint(stack);
    if (IntegerAttr wanted = cast<ListStackOp>(stack).getNumElementsAttr())
      buildCheckEqual(
          rewriter, stack->getLoc(), size,
          arith::ConstantIndexOp::create(rewriter, loc, wanted.getInt()),
          "the list has {} slots, but num_elements is {}");
    rewriter.replaceOp(stack, buildCheckedCast(rewriter, stack->getLoc(),
                                               stack->getOperand(0),
                                               stack->getResult(0).getType()));
  }
  explain(loc, "storage", "promoted: fixed length, only set and then stacked");
}

/// Zeros like the rows of a tensor stack as the unset slots of a reserved list
/// do.
static bool promoteZeros(IRRewriter &rewriter, ListZerosLikeOp zeros) {
  auto source = zeros.getList().getDefiningOp<ListFromTensorOp>();
  if (!source ||
      getRowType(source.getValue().getType()) != source.getType().getItemType())
    return false;
  Location loc = zeros.getLoc();
  rewriter.setInsertionPoint(zeros);
  auto reserve = ListReserveOp::create(
      rewriter, loc, zeros.getType(),
      rewriter.createOrFold<tensor::DimOp>(loc, source.getValue(), 0),
      source.getShape(), source.getHasShape(), /*slab=*/false);
  zeros.replaceAllUsesWith(reserve.getList());
  FilledList list(reserve);
  if (!list.analyze()) {
    rewriter.replaceOp(reserve, zeros);
    return false;
  }
  list.promote(rewriter);
  rewriter.eraseOp(zeros);
  return true;
}

namespace {
struct PromoteLists : spool::impl::PromoteListsPassBase<PromoteLists> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    for (ListZerosLikeOp zeros : collectOps<ListZerosLikeOp>(getOperation()))
      if (promoteZeros(rewriter, zeros))
        ++numZeros;

    SmallVector<Operation *> sources;
    getOperation().walk([&](Operation *op) {
      if (isa<ListFromTensorOp, ListReserveOp>(op))
        sources.push_back(op);
    });
    for (Operation *source : sources) {
      if (auto rows = dyn_cast<ListFromTensorOp>(source)) {
        if (promoteRows(rewriter, rows))
          ++numRead;
      } else if (FilledList list(cast<ListReserveOp>(source)); list.analyze()) {
        list.promote(rewriter);
        ++numFilled;
      }
    }
  }
};
} // namespace
