//===- ListFolds.cpp - Fold and canonicalize lists ------------------------===//
//
// No fold makes a list live past its update, which would then have to copy it.
//
//===----------------------------------------------------------------------===//

#include "Folds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

//===----------------------------------------------------------------------===//
// Lengths
//===----------------------------------------------------------------------===//

/// The tensor that has a row or an entry for each slot of the new `list`.
static TypedValue<RankedTensorType> getOnePerSlot(Value list) {
  if (auto split = list.getDefiningOp<ListSplitOp>())
    return split.getLengths();
  if (auto rows = list.getDefiningOp<ListFromTensorOp>())
    return dyn_cast<TypedValue<RankedTensorType>>(Value(rows.getValue()));
  return {};
}

/// The length of `list`, if the op that gives it says so.
static OpFoldResult getStatedLength(Value list) {
  Builder builder(list.getContext());
  if (auto reserve = list.getDefiningOp<ListReserveOp>())
    return reserve.getSize();
  if (auto resize = list.getDefiningOp<ListResizeOp>())
    return resize.getSize();
  if (list.getDefiningOp<ListEmptyOp>())
    return builder.getIndexAttr(0);
  if (auto scatter = list.getDefiningOp<ListScatterOp>();
      scatter && isValidLength(scatter.getSize()))
    return scatter.getSize();
  if (auto slots = getOnePerSlot(list);
      slots && !slots.getType().isDynamicDim(0))
    return builder.getIndexAttr(slots.getType().getDimSize(0));
  return {};
}

namespace {
/// The length of `list` plus `extra`.
struct Length {
  Value list;
  int64_t extra = 0;
};
} // namespace

static bool keepsLength(scf::ForOp loop, BlockArgument carried);

/// The length of `list` in terms of the earliest version that decides it. Does
/// not look out of `within`.
static Length traceLength(Value list, Block *within = nullptr) {
  for (int64_t extra = 0;;) {
    auto carried = dyn_cast<BlockArgument>(list);
    Operation *op =
        carried ? carried.getOwner()->getParentOp() : list.getDefiningOp();
    if (within && (carried || list.getParentBlock() != within))
      return {list, extra};
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      if (!carried)
        carried = loop.getRegionIterArg(cast<OpResult>(list).getResultNumber());
      if (!keepsLength(loop, carried))
        return {list, extra};
      list = loop.getTiedLoopInit(carried)->get();
      continue;
    }
    auto update = dyn_cast<ContainerOpInterface>(op);
    std::optional<int64_t> change = update && list == op->getResult(0)
                                        ? update.getLengthChange()
                                        : std::nullopt;
    if (!change)
      return {list, extra};
    extra += *change;
    list = update.getContainer();
  }
}

static bool keepsLength(scf::ForOp loop, BlockArgument carried) {
  Value next = loop.getTiedLoopYieldedValue(carried)->get();
  Length length = traceLength(next, loop.getBody());
  return length.list == carried && length.extra == 0;
}

/// The `list_length`s of all that `first` decides the length of, each with how
/// much longer its list is.
static SmallVector<std::pair<ListLengthOp, int64_t>> findLengths(Value first) {
  SmallVector<std::pair<ListLengthOp, int64_t>> found;
  SmallVector<Length> pending{{first}};
  while (!pending.empty()) {
    auto [list, extra] = pending.pop_back_val();
    for (OpOperand &use : list.getUses()) {
      Operation *user = use.getOwner();
      if (auto length = dyn_cast<ListLengthOp>(user)) {
        found.emplace_back(length, extra);
      } else if (auto loop = dyn_cast<scf::ForOp>(user)) {
        BlockArgument carried = loop.getTiedLoopRegionIterArg(&use);
        if (keepsLength(loop, carried))
          pending.append(
              {{carried, extra}, {loop.getTiedLoopResult(&use), extra}});
      } else if (ContainerOpInterface update = matchContainerUse(use)) {
        if (std::optional<int64_t> change = update.getLengthChange())
          pending.push_back({user->getResult(0), extra + *change});
      }
    }
  }
  return found;
}

OpFoldResult ListLengthOp::fold(FoldAdaptor) {
  return getStatedLength(getList());
}

/// Rewrites all the lengths of a chain at once, so that it is followed once.
LogicalResult ListLengthOp::canonicalize(ListLengthOp op,
                                         PatternRewriter &rewriter) {
  Value first = traceLength(op.getList()).list;
  Value slots = getOnePerSlot(first);
  if (first == op.getList() && !slots)
    return failure();
  auto lengths = findLengths(first);
  Location loc = op.getLoc();
  rewriter.setInsertionPointAfterValue(first);
  Value base = slots ? rewriter.createOrFold<tensor::DimOp>(loc, slots, 0)
                     : rewriter.createOrFold<ListLengthOp>(
                           loc, rewriter.getIndexType(), first);
  for (auto [length, extra] : lengths) {
    rewriter.setInsertionPoint(length);
    rewriter.replaceOp(length,
                       extra == 0 ? base
                                  : rewriter.createOrFold<arith::AddIOp>(
                                        length.getLoc(), base,
                                        arith::ConstantIndexOp::create(
                                            rewriter, length.getLoc(), extra)));
  }
  return success();
}

//===----------------------------------------------------------------------===//
// What a short chain of updates tells
//===----------------------------------------------------------------------===//

namespace {
struct History {
  /// The op that made the first version, whose shape and limit still hold.
  MakeOpInterface make;
  std::optional<int64_t> length;
};
} // namespace

static History findHistory(Value list) {
  int64_t extra = 0;
  for (unsigned numSeen = 0; numSeen < kFoldWindow; ++numSeen) {
    if (auto make = list.getDefiningOp<MakeOpInterface>()) {
      OpFoldResult stated = getStatedLength(list);
      int64_t length = stated ? getConstantIntValue(stated).value_or(-1) : -1;
      if (length < 0 || length > INT32_MAX)
        return {make, std::nullopt};
      return {make, length + extra};
    }
    auto update = list.getDefiningOp<AccessOpInterface>();
    std::optional<int64_t> change = update && list == update.getUpdated()
                                        ? update.getLengthChange()
                                        : std::nullopt;
    if (!change)
      break;
    extra += *change;
    list = update.getContainer();
  }
  return {};
}

/// The item that a set or a push is known to have put in slot `index`.
static Value findItem(Value list, OpFoldResult index) {
  std::optional<int64_t> wanted = getConstantIntValue(index);
  std::optional<int64_t> length = findHistory(list).length;
  for (unsigned numSeen = 0; numSeen < kFoldWindow; ++numSeen) {
    if (auto set = list.getDefiningOp<ListSetOp>()) {
      if (isEqualConstantIntOrValue(set.getIndex(), index))
        return set.getValue();
      if (!wanted || !getConstantIntValue(set.getIndex()))
        break;
      list = set.getList();
    } else if (auto push = list.getDefiningOp<ListPushOp>()) {
      list = push.getList();
      auto value = dyn_cast<Value>(index);
      auto end = value ? value.getDefiningOp<ListLengthOp>() : nullptr;
      if ((end && end.getList() == list) || (length && wanted == --*length))
        return push.getValue();
      if (!wanted || !length)
        break;
    } else {
      break;
    }
  }
  return {};
}

/// The item that a set or a push is known to have put in the last slot.
static Value findLastItem(Value list) {
  unsigned numAbove = 0, numSeen = 0;
  for (Value version = list; numSeen++ < kFoldWindow;) {
    if (auto pop = version.getDefiningOp<ListPopOp>();
        pop && version == pop.getUpdated())
      ++numAbove;
    else if (auto push = version.getDefiningOp<ListPushOp>(); !push)
      break;
    else if (numAbove-- == 0)
      return push.getValue();
    version = version.getDefiningOp()->getOperand(0);
  }
  if (std::optional<int64_t> length = findHistory(list).length)
    return findItem(list, Builder(list.getContext()).getIndexAttr(*length - 1));
  return {};
}

static bool cannotFail(ListPushOp push) {
  auto [make, length] = findHistory(push.getList());
  if (!make || !alwaysTakes(make, push.getValue().getType()))
    return false;
  std::optional<int64_t> limit =
      make.getMaxSize() ? getConstantIntValue(make.getMaxSize()) : -1;
  return limit && (*limit < 0 || (length && *length < *limit));
}

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

/// Replaces a read that cannot fail, unless it also checks the shape.
static LogicalResult replaceRead(PatternRewriter &rewriter,
                                 ReadOpInterface read, Value known) {
  if (!known || !isWithin(known.getType(), read.getValue().getType()))
    return failure();
  (void)forwardToUsers(rewriter, read, known);
  rewriter.eraseOp(read);
  return success();
}

// A read of a slot that is set ignores the shape that it asks for.
LogicalResult ListGetOp::canonicalize(ListGetOp get,
                                      PatternRewriter &rewriter) {
  return replaceRead(rewriter, get, findItem(get.getList(), get.getIndex()));
}

LogicalResult ListPopOp::canonicalize(ListPopOp pop,
                                      PatternRewriter &rewriter) {
  Value item = findLastItem(pop.getList());
  if (!item || !isWithin(item.getType(), pop.getValue().getType()))
    return failure();
  if (pop.getUpdated().use_empty())
    return replaceRead(rewriter, pop, item);
  auto push = pop.getList().getDefiningOp<ListPushOp>();
  if (!push || !push->hasOneUse() || !cannotFail(push))
    return forwardToUsers(rewriter, pop, item);
  rewriter.replaceAllUsesWith(pop.getUpdated(), push.getList());
  (void)replaceRead(rewriter, pop, item);
  rewriter.eraseOp(push);
  return success();
}

/// The type of the rows of `source`, or null if it has no rank.
static Type getRowType(ListFromTensorOp source) {
  auto type = dyn_cast<RankedTensorType>(source.getValue().getType());
  return type ? type.clone(type.getShape().drop_front()) : Type();
}

LogicalResult ListStackOp::canonicalize(ListStackOp stack,
                                        PatternRewriter &rewriter) {
  auto source = stack.getList().getDefiningOp<ListFromTensorOp>();
  Type rowType = source ? getRowType(source) : Type();
  if (!rowType || !alwaysFits(rowType, stack))
    return failure();
  int64_t count = source.getValue().getType().getDimSize(0);
  IntegerAttr wanted = stack.getNumElementsAttr();
  // With no row, the shape has to come from an operand.
  if ((wanted && wanted.getInt() != count) ||
      (count <= 0 && !hasFullShape(source) && !hasFullShape(stack)))
    return failure();
  return replaceRead(rewriter, stack, source.getValue());
}

OpFoldResult ListIsSetOp::fold(FoldAdaptor) {
  if (findItem(getList(), getIndex()))
    return BoolAttr::get(getContext(), true);
  if (isa_and_present<ListEmptyOp, ListReserveOp>(getList().getDefiningOp()))
    return BoolAttr::get(getContext(), false);
  return {};
}

LogicalResult ListElementShapeOp::canonicalize(ListElementShapeOp op,
                                               PatternRewriter &rewriter) {
  MakeOpInterface make = findHistory(op.getList()).make;
  if (!make)
    return failure();
  MixedShape shape = make.getDeclaredShape();
  std::optional<SmallVector<int64_t>> sizes =
      shape ? getConstantIntValues(*shape) : SmallVector<int64_t>{-1};
  if (!sizes)
    return failure();
  auto type = RankedTensorType::get(
      SmallVector<int64_t>(shape.has_value(), llvm::range_size(*sizes)),
      rewriter.getI64Type());
  if (!isWithin(type, op.getType()))
    return failure();
  Value known = arith::ConstantOp::create(
      rewriter, op.getLoc(), DenseElementsAttr::get(type, ArrayRef(*sizes)));
  // Upstream looks through the cast for sizes, but not for the rank. A branch
  // for the other rank would be left asking for a size that there is not.
  for (Operation *user : llvm::make_early_inc_range(op->getUsers()))
    if (isa<tensor::RankOp>(user))
      rewriter.replaceOp(user, arith::ConstantIndexOp::create(
                                   rewriter, op.getLoc(), type.getRank()));
  rewriter.replaceOp(op, buildCast(rewriter, op.getLoc(), known, op.getType()));
  return success();
}

OpFoldResult ListZerosLikeOp::fold(FoldAdaptor) {
  return getList().getDefiningOp<ListZerosLikeOp>() ? getList() : Value();
}

//===----------------------------------------------------------------------===//
// Unused lists
//===----------------------------------------------------------------------===//

static LogicalResult eraseIfUnused(PatternRewriter &rewriter, Operation *op,
                                   function_ref<bool()> isSafe) {
  if (!op->use_empty() || !isSafe())
    return failure();
  rewriter.eraseOp(op);
  return success();
}

/// Whether `indices` is a constant whose entries are from 0 and below `end`.
static bool areBelow(Value indices, int64_t end) {
  DenseIntElementsAttr known;
  return matchPattern(indices, m_Constant(&known)) &&
         llvm::all_of(known.getValues<int32_t>(),
                      [&](int32_t index) { return index >= 0 && index < end; });
}

LogicalResult ListEmptyOp::canonicalize(ListEmptyOp op,
                                        PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] { return hasValidShapes(op); });
}

LogicalResult ListReserveOp::canonicalize(ListReserveOp op,
                                          PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] {
    return hasValidShapes(op) && isValidLength(op.getSize());
  });
}

LogicalResult ListFromTensorOp::canonicalize(ListFromTensorOp op,
                                             PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] {
    return hasValidShapes(op) && getRowType(op) &&
           alwaysTakes(op, getRowType(op));
  });
}

LogicalResult ListScatterOp::canonicalize(ListScatterOp op,
                                          PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] {
    TensorType rows = op.getValue().getType();
    int64_t end = getConstantIntValue(op.getSize()).value_or(-2);
    return hasValidShapes(op) && rows.hasRank() && !rows.isDynamicDim(0) &&
           alwaysTakes(op, rows.clone(rows.getShape().drop_front())) &&
           end >= -1 && end <= INT32_MAX &&
           areBelow(op.getIndices(), end == -1 ? INT32_MAX : end);
  });
}

LogicalResult ListSplitOp::canonicalize(ListSplitOp op,
                                        PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] {
    TensorType whole = op.getValue().getType();
    DenseIntElementsAttr lengths;
    if (!hasValidShapes(op) || !whole.hasRank() || whole.isDynamicDim(0) ||
        !matchPattern(op.getLengths(), m_Constant(&lengths)))
      return false;
    SmallVector<int64_t> part(whole.getShape());
    int64_t left = std::exchange(part[0], ShapedType::kDynamic);
    for (int64_t length : lengths.getValues<int64_t>()) {
      if (length < 0 || length > left)
        return false;
      left -= length;
    }
    return left == 0 && alwaysTakes(op, whole.clone(part));
  });
}

LogicalResult ListSetOp::canonicalize(ListSetOp op, PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] {
    auto [make, length] = findHistory(op.getList());
    int64_t index = getConstantIntValue(op.getIndex()).value_or(-1);
    return length && index >= 0 && index < *length &&
           alwaysTakes(make, op.getValue().getType());
  });
}

LogicalResult ListPushOp::canonicalize(ListPushOp op,
                                       PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op, [&] { return cannotFail(op); });
}

LogicalResult ListResizeOp::canonicalize(ListResizeOp op,
                                         PatternRewriter &rewriter) {
  return eraseIfUnused(rewriter, op,
                       [&] { return isValidLength(op.getSize()); });
}
