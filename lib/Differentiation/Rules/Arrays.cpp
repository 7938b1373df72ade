//===- Arrays.cpp - Gradients of the ops on arrays and stacks -------------===//
//
// An array's cotangent is its gradient array. A stack has none, and neither has
// a gradient array. Each of those gets a cell: a stack that holds one list.
//
//===----------------------------------------------------------------------===//

#include "Rules/Lists.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Gradients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace spool;

/// Lets `update` change the list of cotangents that stands for `handle`. It has
/// `countSlots` slots at first.
static void updateCell(Backward &backward, Value handle,
                       function_ref<Value(OpBuilder &)> countSlots,
                       function_ref<Value(Value)> update) {
  Location loc = handle.getLoc();
  Type type = ListType::get(getItemType(handle.getType()));
  Value cell = backward.getShadow(handle, [&](OpBuilder &early) {
    Value stack =
        StackCreateOp::create(early, loc, StackType::get(type),
                              arith::ConstantIndexOp::create(early, loc, -1));
    StackPushOp::create(early, loc, stack,
                        ListReserveOp::create(early, loc, type,
                                              countSlots(early), ValueRange()));
    return stack;
  });
  Value slots = update(StackPopOp::create(backward.builder, type, cell));
  StackPushOp::create(backward.builder, cell, slots);
}

/// Whether no other value can be the accumulator that `lookup` gives.
static bool isOnlyLookup(Backward &backward, ArrayGradOp lookup) {
  return !containsOp(
      backward.derivation.entry->getParentOp(), [&](Operation *op) {
        auto other = dyn_cast<ArrayGradOp>(op);
        return other && other.getSource() == lookup.getSource() &&
               (!other.getArray().getDefiningOp<ArrayCreateOp>() ||
                (other != lookup && other.getArray() == lookup.getArray()));
      });
}

static LogicalResult differentiateAccumulator(AccessOpInterface op,
                                              ArrayGradOp lookup,
                                              Backward &backward) {
  if (!isOnlyLookup(backward, lookup))
    return emitError(op.getLoc(),
                     "a gradient array has a gradient only if each array of "
                     "its source is looked up once, where it is made");
  auto countSlots = [&](OpBuilder &early) {
    return ArraySizeOp::create(early, op.getLoc(), lookup);
  };
  updateCell(backward, lookup, countSlots, [&](Value slots) {
    if (auto read = dyn_cast<ReadOpInterface>(*op))
      return addRead(backward, slots, read);
    backward.add(op.getValue(),
                 getWritten(backward, slots, cast<WriteOpInterface>(*op)));
    return slots;
  });
  return success();
}

static void addToAccumulator(AccessOpInterface op, Value accumulator,
                             Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value g = backward.get(op.getValue());
  if (op.getIndex())
    ArrayWriteOp::create(builder, accumulator, op.getIndex(), g);
  else if (op.getIndices())
    ArrayScatterOp::create(builder, accumulator, op.getIndices(), g);
  else
    ArraySplitOp::create(builder, accumulator, g, op->getResult(1));
}

static Value readAccumulator(AccessOpInterface op, Value accumulator,
                             Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Type type = op.getValue().getType();
  if (op.getIndex())
    return ArrayReadOp::create(builder, type, accumulator, op.getIndex());
  return takeUnlessEmpty(backward, op.getValue(), [&]() -> Value {
    if (op.getIndices())
      return ArrayGatherOp::create(builder, type, accumulator, op.getIndices(),
                                   DenseI64ArrayAttr());
    auto lengths =
        RankedTensorType::get(ShapedType::kDynamic, builder.getI64Type());
    return ArrayConcatOp::create(builder, type, lengths, accumulator,
                                 DenseI64ArrayAttr())
        .getValue();
  });
}

static LogicalResult differentiateAccess(AccessOpInterface op,
                                         Backward &backward) {
  Value array = op.getContainer(), value = op.getValue();
  bool isRead = isa<ReadOpInterface>(*op);
  if (isRead ? !backward.get(value) : !backward.isActive(value))
    return success();
  if (auto lookup = array.getDefiningOp<ArrayGradOp>())
    return differentiateAccumulator(op, lookup, backward);
  Value accumulator = backward.getShadow(array, [&](OpBuilder &early) {
    return ArrayGradOp::create(early, array.getLoc(), array.getType(), array,
                               backward.derivation.source, Value());
  });
  if (isRead)
    addToAccumulator(op, accumulator, backward);
  else
    backward.add(value, readAccumulator(op, accumulator, backward));
  return success();
}

/// What is left on the stack at the end has no cotangent.
static Value popIfAny(Backward &backward, Value slots, Value like) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value hasAny = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ne, ListLengthOp::create(builder, slots),
      arith::ConstantIndexOp::create(builder, 0));
  slots = buildChoice(
      backward, hasAny, slots.getType(), [&] { return slots; },
      [&] {
        return ListPushOp::create(builder, slots, backward.buildZeros(like));
      });
  auto pop = ListPopOp::create(builder, slots.getType(), like.getType(), slots,
                               ValueRange());
  backward.add(like, pop.getValue());
  return pop.getUpdated();
}

static LogicalResult differentiateStack(AccessOpInterface op,
                                        Backward &backward) {
  Value stack = op.getContainer(), value = op.getValue();
  if (!hasGradient(value.getType()) && !isa<ListType>(value.getType()))
    return success();
  if (!stack.getDefiningOp<StackCreateOp>())
    return emitError(op.getLoc(), "a stack has a gradient only if no loop, "
                                  "branch or caller passes it on");
  auto countSlots = [&](OpBuilder &early) {
    return arith::ConstantIndexOp::create(early, op.getLoc(), 0);
  };
  updateCell(backward, stack, countSlots, [&](Value slots) -> Value {
    if (isa<StackPushOp>(op))
      return popIfAny(backward, slots, value);
    return ListPushOp::create(backward.builder, slots,
                              backward.getOrZeros(value));
  });
  return success();
}

void spool::attachArrayRules(MLIRContext &context) {
  attach<ArrayConcatOp, ArrayGatherOp, ArrayReadOp, ArrayScatterOp,
         ArraySplitOp, ArrayWriteOp>(context, differentiateAccess);
  attach<StackPopOp, StackPushOp>(context, differentiateStack);
  attach<ArrayGradOp, ArraySizeOp, StackCloseOp>(
      context, [](Operation *, Backward &) {});
  // The way back needs the array.
  attach<ArrayCloseOp>(context,
                       [](ArrayCloseOp op, Backward &) { op.erase(); });
}
