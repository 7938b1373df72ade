//===- Lists.cpp - Gradients of the ops on lists --------------------------===//

#include "Rules/Lists.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;

static bool isRanked(Value value) {
  return isa<RankedTensorType>(value.getType());
}

static SmallVector<Value> getShape(Backward &backward, Value tensor) {
  return getValueOrCreateConstantIndexOp(
      backward.builder, backward.builder.getLoc(), backward.getSizes(tensor));
}

/// The cotangent in a slot that holds `like`.
static Value readSlot(Backward &backward, Value slots, Value index,
                      Value like) {
  ImplicitLocOpBuilder &builder = backward.builder;
  if (isRanked(like))
    return ListGetOp::create(builder, like.getType(), slots, index,
                             getShape(backward, like), /*has_shape=*/true);
  return buildChoice(
      backward, ListIsSetOp::create(builder, slots, index), like.getType(),
      [&] {
        return ListGetOp::create(builder, like.getType(), slots, index,
                                 ValueRange());
      },
      [&] { return backward.buildZeros(like); });
}

static Value addToSlot(Backward &backward, Value slots, Value index,
                       Value term) {
  ImplicitLocOpBuilder &builder = backward.builder;
  if (!isa<ListType>(term.getType()))
    return ListAccumulateOp::create(builder, slots, index, term);
  Value sum = buildChoice(
      backward, ListIsSetOp::create(builder, slots, index), term.getType(),
      [&] {
        return backward.buildSum(ListGetOp::create(builder, term.getType(),
                                                   slots, index, ValueRange()),
                                 term);
      },
      [&] { return term; });
  return ListSetOp::create(builder, slots, index, sum);
}

static Value getSlotIndex(ImplicitLocOpBuilder &builder, Value indices,
                          Value row) {
  return arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      tensor::ExtractOp::create(builder, indices, row));
}

static Value resize(Backward &backward, Value slots, OpFoldResult length) {
  ImplicitLocOpBuilder &builder = backward.builder;
  return ListResizeOp::create(
      builder, slots,
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), length));
}

Value spool::takeUnlessEmpty(Backward &backward, Value rows,
                             function_ref<Value()> take) {
  if (!isRanked(rows))
    return take();
  OpFoldResult count = backward.getSizes(rows).front();
  auto zeros = [&] { return backward.buildZeros(rows); };
  if (std::optional<int64_t> known = getConstantIntValue(count))
    return *known == 0 ? zeros() : take();
  ImplicitLocOpBuilder &builder = backward.builder;
  Value hasRows = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ne, cast<Value>(count),
      arith::ConstantIndexOp::create(builder, 0));
  return buildChoice(backward, hasRows, rows.getType(), take, zeros);
}

Value spool::addRead(Backward &backward, Value slots, ReadOpInterface access) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value g = backward.get(access.getValue());
  if (access.getValueForm() == ValueForm::Item)
    return addToSlot(backward, slots, access.getIndex(), g);
  if (access.getValueForm() == ValueForm::Joined) {
    Value terms = ListSplitOp::create(builder, slots.getType(), g,
                                      access->getResult(1), ValueRange());
    Value length = ListLengthOp::create(builder, slots);
    return backward.buildSum(slots, resize(backward, terms, length));
  }
  // A slot may be gathered more than once.
  Value rows =
      ListFromTensorOp::create(builder, slots.getType(), g, ValueRange());
  Value indices = access.getIndices();
  auto step = [&](Value row, ValueRange totals) -> SmallVector<Value> {
    Value term = ListGetOp::create(builder, getItemType(rows.getType()), rows,
                                   row, ValueRange());
    return {addToSlot(backward, totals[0], getSlotIndex(builder, indices, row),
                      term)};
  };
  return buildLoop(backward, backward.getSizes(indices)[0], slots, step)[0];
}

Value spool::getWritten(Backward &backward, Value slots,
                        WriteOpInterface access) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value value = access.getValue();
  if (access.getValueForm() == ValueForm::Item)
    return readSlot(backward, slots, access.getIndex(), value);
  bool hasShape = isRanked(value);
  SmallVector<Value> shape;
  if (hasShape)
    shape = getShape(backward, value);
  if (access.getValueForm() == ValueForm::Joined) {
    Value lengths = access->getOperand(isa<ArraySplitOp>(access) ? 2 : 1);
    if (hasShape)
      shape.front() = arith::ConstantIndexOp::create(builder, -1);
    slots = resize(backward, slots, backward.getSizes(lengths)[0]);
    return takeUnlessEmpty(backward, value, [&] {
      return ListConcatOp::create(builder, value.getType(), lengths.getType(),
                                  slots, lengths, shape, hasShape)
          .getValue();
    });
  }
  ValueRange row = ValueRange(shape).drop_front(hasShape);
  if (Value indices = access.getIndices())
    return ListGatherOp::create(builder, value.getType(), slots, indices, row,
                                hasShape);
  return ListStackOp::create(builder, value.getType(), slots, row, hasShape,
                             IntegerAttr());
}

/// Whether `op` alone fills a new list, in another slot on each step.
static bool replacesNothing(ListSetOp op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  auto list = dyn_cast<BlockArgument>(op.getList());
  return loop && list && list.getOwner() == loop.getBody() &&
         loop.getTiedLoopInit(list)->get().getDefiningOp<ListReserveOp>() &&
         loop.getTiedLoopYieldedValue(list)->get() == op.getResult() &&
         getStepOf(op.getIndex(), loop).value_or(0) != 0;
}

/// Something shaped like the item that `op` replaces.
static Value findReplaced(ListSetOp op) {
  Type type = getItemType(op.getType());
  if (auto tensor = dyn_cast<TensorType>(type);
      tensor && op.getValue().getType() == type &&
      (tensor.hasStaticShape() || replacesNothing(op)))
    return op.getValue();
  ImplicitLocOpBuilder early(op.getLoc(), op);
  auto branch = scf::IfOp::create(
      early, type, ListIsSetOp::create(early, op.getList(), op.getIndex()),
      /*withElseRegion=*/true);
  early.setInsertionPointToStart(branch.thenBlock());
  Value old =
      ListGetOp::create(early, type, op.getList(), op.getIndex(), ValueRange());
  scf::YieldOp::create(early, old);
  early.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(early,
                       buildCast(early, op.getLoc(), op.getValue(), type));
  return branch.getResult(0);
}

static void differentiateSet(ListSetOp op, Backward &backward) {
  Value slots = backward.get(op);
  if (backward.isActive(op.getValue()))
    backward.add(op.getValue(), getWritten(backward, slots, op));
  if (!backward.isActive(op.getList()))
    return;
  slots = ListSetOp::create(backward.builder, slots, op.getIndex(),
                            backward.buildZeros(findReplaced(op)));
  if (op.getGrow())
    slots = resize(backward, slots, backward.getLength(op.getList()));
  backward.add(op.getList(), slots);
}

static void differentiatePush(ListPushOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value slots = backward.get(op), value = op.getValue();
  if (!isRanked(value)) {
    Value last = backward.getLength(op.getList());
    backward.add(value, readSlot(backward, slots, last, value));
    return backward.add(op.getList(), resize(backward, slots, last));
  }
  auto pop = ListPopOp::create(builder, slots.getType(), value.getType(), slots,
                               getShape(backward, value), /*has_shape=*/true);
  backward.add(value, pop.getValue());
  backward.add(op.getList(), pop.getUpdated());
}

static void differentiateScatter(WriteOpInterface op, Backward &backward) {
  Value slots = backward.get(op->getResult(0)), rows = op.getValue();
  if (backward.isActive(rows))
    backward.add(rows, getWritten(backward, slots, op));
  Value old = op.getContainer();
  if (!op.getUpdated() || !backward.isActive(old))
    return;
  slots = ListScatterIntoOp::create(backward.builder, slots, op.getIndices(),
                                    backward.buildZeros(rows));
  backward.add(old, resize(backward, slots, backward.getLength(old)));
}

static LogicalResult differentiateCast(UnrealizedConversionCastOp op,
                                       Backward &backward) {
  if (op.getNumOperands() != 1 || op.getNumResults() != 1 ||
      !isa<ListType>(op.getType(0)) ||
      !isa<ListType>(op.getOperand(0).getType()))
    return emitError(op.getLoc(), "only a cast of a list has a gradient");
  backward.add(op.getOperand(0), UnrealizedConversionCastOp::create(
                                     backward.builder, op.getOperandTypes(),
                                     backward.get(op.getResult(0)))
                                     .getResult(0));
  return success();
}

void spool::attachListRules(MLIRContext &context) {
  attach<UnrealizedConversionCastOp>(context, differentiateCast);
  attach<ListSetOp>(context, differentiateSet);
  attach<ListPushOp>(context, differentiatePush);
  attach<ListFromTensorOp, ListScatterIntoOp, ListScatterOp, ListSplitOp>(
      context, differentiateScatter);
  attach<ListAccumulateOp>(
      context, [](ListAccumulateOp op, Backward &backward) {
        Value slots = backward.get(op);
        if (backward.isActive(op.getValue()))
          backward.add(op.getValue(), getWritten(backward, slots, op));
        backward.add(op.getList(), slots);
      });
  attach<ListPopOp>(context, [](ListPopOp op, Backward &backward) {
    Value slots = backward.getOrZeros(op.getUpdated());
    backward.add(op.getList(),
                 ListPushOp::create(backward.builder, slots,
                                    backward.getOrZeros(op.getValue())));
  });
  attach<ListResizeOp>(context, [](ListResizeOp op, Backward &backward) {
    backward.add(op.getList(), resize(backward, backward.get(op),
                                      backward.getLength(op.getList())));
  });
  attach<ListAddOp>(context, [](ListAddOp op, Backward &backward) {
    for (Value term : op.getOperands())
      backward.add(term, backward.get(op));
  });
  attach<ListConcatOp, ListGatherOp, ListGetOp>(
      context, [](ReadOpInterface op, Backward &backward) {
        Value list = op.getContainer();
        backward.set(list, addRead(backward, backward.getOrZeros(list), op));
      });
  attach<ListStackOp>(context, [](ListStackOp op, Backward &backward) {
    backward.add(op.getList(), ListFromTensorOp::create(
                                   backward.builder, op.getList().getType(),
                                   backward.get(op), ValueRange()));
  });
}
