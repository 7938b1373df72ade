//===- PromoteLists.cpp - Replace lists by tensors ------------------------===//

#include "PassDetail.h"
#include "Promotion.h"

#include "spool/Analysis/Indices.h"
#include "spool/Dialect/IR/Sizes.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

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

/// Whether `scatter` gives a list that has its rows in order, and no more.
static bool onlyUnstacks(WriteOpInterface scatter, MakeOpInterface make) {
  Type rowType = getRowType(scatter.getValue().getType());
  if (rowType != getItemType(make.getContainer().getType()))
    return false;
  Value indices = scatter.getIndices();
  if (auto fresh = dyn_cast<ListScatterOp>(*make);
      fresh && fresh.getOperation() == scatter.getOperation())
    return isConstantIntValue(fresh.getSize(), -1)
               ? countsUp(indices)
               : countsUpTo(indices, fresh.getSize());
  auto reserve = dyn_cast<ListReserveOp>(*make);
  return reserve && reserve->hasOneUse() &&
         reserve->getBlock() == scatter->getBlock() &&
         alwaysFits(rowType, reserve) && countsUpTo(indices, reserve.getSize());
}

/// Spells a scatter to 0, 1, 2 and so on as `list_from_tensor`.
static void simplifyScatter(IRRewriter &rewriter, WriteOpInterface scatter) {
  auto make = scatter.getContainer().getDefiningOp<MakeOpInterface>();
  if (!scatter.getIndices() || !make ||
      !isa<ListType>(make.getContainer().getType()) ||
      !onlyUnstacks(scatter, make))
    return;
  Location loc = scatter.getLoc();
  rewriter.setInsertionPoint(scatter);
  Value rows = scatter.getValue();
  auto reserve = dyn_cast<ListReserveOp>(*make);
  Value count =
      reserve ? reserve.getSize() : cast<ListScatterOp>(*make).getSize();
  if (!reserve) {
    // A size of -1 asks for as many slots as it takes, and a lower one fails.
    Value open = arith::ConstantIndexOp::create(rewriter, loc, -1);
    count = rewriter.createOrFold<arith::SelectOp>(
        loc,
        rewriter.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::eq,
                                             count, open),
        rewriter.createOrFold<tensor::DimOp>(loc, scatter.getIndices(), 0),
        count);
  }
  buildCheckEqual(rewriter, loc, count,
                  rewriter.createOrFold<tensor::DimOp>(loc, rows, 0),
                  "there are {} indices for {} rows");
  MixedShape shape = make.getDeclaredShape();
  auto list = ListFromTensorOp::create(
      rewriter, make.getLoc(), make.getContainer().getType(), rows,
      getValueOrCreateConstantIndexOp(
          rewriter, loc, shape.value_or(SmallVector<OpFoldResult>())),
      shape.has_value(), make.getSlab());
  rewriter.replaceOp(scatter, list);
  if (reserve)
    rewriter.eraseOp(reserve);
}

/// Stops a loop from carrying the list of `source` if it only overwrites slots
/// that it has read and will not read again, as the gradient of a write does.
static void dropDeadSet(IRRewriter &rewriter, ListFromTensorOp source) {
  OpOperand &init = *source->use_begin();
  auto loop = dyn_cast<scf::ForOp>(init.getOwner());
  if (!loop || !loop.getTiedLoopResult(&init).use_empty())
    return;
  BlockArgument list = loop.getTiedLoopRegionIterArg(&init);
  auto set =
      loop.getTiedLoopYieldedValue(list)->get().getDefiningOp<ListSetOp>();
  if (!set || set.getList() != list || !set->hasOneUse() || set.getGrow() ||
      set.getValue().getType() != getItemType(list.getType()) ||
      (!cast<ShapedType>(set.getValue().getType()).hasStaticShape() &&
       checkFits(set.getValue().getType(), source, set.getValue())) ||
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
    dropDeadSet(rewriter, source);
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
  /// With `model`, each slot starts as zeros like a row of that.
  explicit FilledList(ListReserveOp reserve, Value model = {})
      : reserve(reserve), model(model) {}

  Obstacle analyze();
  void promote(IRRewriter &rewriter);

private:
  /// Advances `version` to the last that comes from it in its block.
  Obstacle follow(Value &version);
  Obstacle checkStack(Operation *user);
  /// The loop whose every step sets the next slot, if that is the only set.
  scf::ForOp getFillingLoop();
  bool hasKnownZeros(ReadOpInterface stack);
  Value countSetSlots();

  ListReserveOp reserve;
  Value model;
  RankedTensorType itemType;
  /// One that is set, if there is any.
  Value item;
  SmallVector<Value> versions;
  /// Each is a `list_set` or a `list_accumulate`.
  SmallVector<WriteOpInterface> sets;
  SmallVector<ReadOpInterface> stacks;
  SmallVector<Operation *> lengths;
};
} // namespace

/// Finds a use of `list` that neither is `expected` nor asks for the length.
static Obstacle checkUses(Value list,
                          function_ref<bool(OpOperand &)> expected) {
  Operation *update = nullptr;
  for (OpOperand &use : list.getUses()) {
    Operation *user = use.getOwner();
    if (expected(use) || isa<ListLengthOp>(user))
      continue;
    if (!updatesList(user) && !isa<scf::ForOp>(user))
      return isUsedBy(user);
    update = user;
  }
  if (!update)
    return {};
  if (update->getBlock() != list.getParentBlock())
    return {update, "it is updated in a branch, or in a loop that does not "
                    "carry it"};
  auto access = dyn_cast<ContainerOpInterface>(update);
  if (access && access.getLengthChange() != 0)
    return {update, "its length may change"};
  if (isa<ListAddOp>(update))
    return isUsedBy(update);
  return {update, "the version before this update is used again"};
}

Obstacle FilledList::follow(Value &version) {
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
      return {};

    Operation *user = uses[0]->getOwner();
    if (auto set = dyn_cast<WriteOpInterface>(user);
        set && set.getContainer() == version && set.getLengthChange() == 0) {
      sets.push_back(set);
      version = set.getUpdated();
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(user);
    if (!loop)
      return {};
    BlockArgument carried = loop.getTiedLoopRegionIterArg(uses[0]);
    Value last = carried;
    if (Obstacle found = follow(last))
      return found;
    OpOperand *next = loop.getTiedLoopYieldedValue(carried);
    if (Obstacle found =
            checkUses(last, [&](OpOperand &use) { return &use == next; }))
      return found;
    if (last != next->get())
      return {loop, "a step passes on another list in its place"};
    version = loop.getTiedLoopResult(carried);
  }
}

scf::ForOp FilledList::getFillingLoop() {
  scf::ForOp loop = sets.size() == 1 ? getCountedParent(sets[0]) : nullptr;
  if (!loop || loop->getBlock() != reserve->getBlock() ||
      !stepsByOne(sets[0].getIndex(), loop))
    return {};
  return loop;
}

/// Unset slots take their shape from an operand, or else from a set slot.
bool FilledList::hasKnownZeros(ReadOpInterface stack) {
  // Whatever size is declared is that of the items, or else `checkFits`
  // objects.
  auto declares = [](ContainerOpInterface op, int64_t dim) {
    MixedShape shape = op.getDeclaredShape();
    return shape && dim < static_cast<int64_t>(shape->size()) &&
           !isConstantIntValue((*shape)[dim], -1);
  };
  if ((reserve.getHasShape() || stack.getDeclaredShape()) &&
      llvm::all_of(llvm::seq(itemType.getRank()), [&](int64_t dim) {
        return declares(reserve, dim) || declares(stack, dim);
      }))
    return true;
  return llvm::any_of(sets, [&](Operation *set) {
    scf::ForOp loop = getCountedParent(set);
    return set->getBlock() == reserve->getBlock() ||
           (loop && loop->getBlock() == reserve->getBlock() &&
            getConstantIntValue(loop.getUpperBound()).value_or(0) > 0);
  });
}

/// A number that is positive just if a slot is set in the end, or null.
Value FilledList::countSetSlots() {
  if (model)
    return reserve.getSize();
  scf::ForOp loop = getFillingLoop();
  return loop ? loop.getUpperBound() : Value();
}

Obstacle FilledList::checkStack(Operation *user) {
  auto stack = cast<ReadOpInterface>(user);
  if (stack.getIndices() && !countsUpTo(stack.getIndices(), reserve.getSize()))
    return {user, "the indices are not known to count from 0 to its length"};
  if (!hasKnownZeros(stack) && !countSetSlots())
    return {user, "no shape is known for its zeros if no slot is set"};
  // A tensor of another constant length cannot even be cast.
  std::optional<int64_t> size = getConstantIntValue(reserve.getSize());
  auto stacked = cast<TensorType>(stack.getValue().getType());
  if (size && stacked.hasRank() && !stacked.isDynamicDim(0) &&
      stacked.getDimSize(0) != *size)
    return {user, "it is stacked into a tensor of another length"};
  stacks.push_back(stack);
  return checkFits(itemType, stack, item);
}

Obstacle FilledList::analyze() {
  Value last = reserve;
  if (Obstacle found = follow(last))
    return found;
  auto items = llvm::map_to_vector(
      sets, [](WriteOpInterface set) -> Value { return set.getValue(); });
  if (Obstacle found = checkOneShape(reserve, items, reserve))
    return found;
  itemType = cast<RankedTensorType>(reserve.getType().getItemType());
  item = items.empty() ? Value() : items[0];
  Sizes sizes;
  for (int64_t dim : llvm::seq(itemType.getRank()))
    if (model && itemType.isDynamicDim(dim) &&
        sizes.get(model, dim + 1) != sizes.get(item, dim))
      return {reserve, "its items may differ in shape from its zeros"};
  auto isStack = [](OpOperand &use) {
    auto read = dyn_cast<ReadOpInterface>(use.getOwner());
    return read && read.getValueForm() == ValueForm::Rows;
  };
  if (Obstacle found = checkUses(last, isStack))
    return found;
  // Adding to a slot sets it, if that happens only once.
  for (Operation *set : sets)
    if (isa<ListAccumulateOp>(set) && !getFillingLoop())
      return {set, "a slot may be added to more than once"};
  for (OpOperand &use : llvm::make_filter_range(last.getUses(), isStack))
    if (Obstacle found = checkStack(use.getOwner()))
      return found;
  if (stacks.empty())
    return {reserve, "it is never stacked"};
  return checkFits(itemType, reserve, item);
}

void FilledList::promote(IRRewriter &rewriter) {
  Location loc = reserve.getLoc();
  Value size = reserve.getSize();
  scf::ForOp filling = getFillingLoop();
  rewriter.setInsertionPoint(reserve);
  Value rows = buildBlankItems(rewriter, loc, size, itemType, item);
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  RowRange filled{zero, zero};
  if (filling) {
    rewriter.setInsertionPoint(filling);
    filled = buildVisitedRows(rewriter, rows, sets[0].getIndex(), filling);
  }
  rows = buildZerosAround(rewriter, loc, rows, filled);

  for (ReadOpInterface stack : stacks) {
    if (hasKnownZeros(stack))
      continue;
    rewriter.setInsertionPoint(stack);
    Value isShaped = rewriter.createOrFold<arith::CmpIOp>(
        loc, arith::CmpIPredicate::sgt, countSetSlots(), zero);
    CheckOp::create(rewriter, stack.getLoc(), isShaped,
                    ErrorCode::InvalidArgument,
                    "the element shape is not fully known, and no slot that is "
                    "set completes it",
                    ValueRange());
  }
  for (Operation *length : lengths)
    rewriter.replaceOp(length, size);
  for (Value version : versions)
    version.setType(rows.getType());
  rewriter.replaceOp(reserve, rows);
  // These ops now take tensors, so they are not asked for their containers.
  for (WriteOpInterface set : sets) {
    rewriter.setInsertionPoint(set);
    rewriter.replaceOp(set,
                       buildRowWrite(rewriter, set.getLoc(), set->getOperand(0),
                                     set.getIndex(), set.getValue()));
  }
  for (ReadOpInterface stack : stacks) {
    rewriter.setInsertionPoint(stack);
    if (auto whole = dyn_cast<ListStackOp>(*stack);
        whole && whole.getNumElementsAttr())
      buildCheckEqual(rewriter, stack.getLoc(), size,
                      arith::ConstantIndexOp::create(
                          rewriter, loc, whole.getNumElementsAttr().getInt()),
                      "the list has {} slots, but num_elements is {}");
    rewriter.replaceOp(stack, buildCheckedCast(rewriter, stack.getLoc(),
                                               stack->getOperand(0),
                                               stack.getValue().getType()));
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
  FilledList list(reserve, source.getValue());
  if (list.analyze()) {
    rewriter.replaceOp(reserve, zeros);
    return false;
  }
  list.promote(rewriter);
  rewriter.eraseOp(zeros);
  return true;
}

Obstacle spool::findListObstacle(MakeOpInterface make) {
  if (auto reserve = dyn_cast<ListReserveOp>(*make))
    return FilledList(reserve).analyze();
  auto source = cast<WriteOpInterface>(*make);
  if (source.getValueForm() == ValueForm::Joined)
    return {make, "its items may differ in length"};
  if (getRowType(source.getValue().getType()) !=
      getItemType(make.getContainer().getType()))
    return {make, "the rows do not have the type of its items"};
  if (source.getIndices())
    return {make, "the indices are not known to count from 0 to its length"};
  for (Operation *user : make->getUsers())
    if (!isa<ListGetOp, ListLengthOp>(user))
      return isUsedBy(user);
  return {};
}

namespace {
struct PromoteLists
    : WithSizeModels<spool::impl::PromoteListsPassBase<PromoteLists>> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    for (WriteOpInterface write : collectOps<WriteOpInterface>(getOperation()))
      simplifyScatter(rewriter, write);
    for (ListZerosLikeOp zeros : collectOps<ListZerosLikeOp>(getOperation()))
      if (promoteZeros(rewriter, zeros))
        ++numZeros;

    for (MakeOpInterface make : collectOps<MakeOpInterface>(getOperation())) {
      if (auto rows = dyn_cast<ListFromTensorOp>(*make);
          rows && promoteRows(rewriter, rows)) {
        ++numRead;
      } else if (auto reserve = dyn_cast<ListReserveOp>(*make)) {
        FilledList list(reserve);
        if (list.analyze())
          continue;
        list.promote(rewriter);
        ++numFilled;
      }
    }
  }
};
} // namespace
