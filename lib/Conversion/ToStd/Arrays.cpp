//===- Arrays.cpp - The rules of arrays, accumulators and stacks ----------===//

#include "Lowerings.h"
#include "Slots.h"

#include "spool/Dialect/IR/Spool.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace spool::standard {

namespace {
enum Flag : uint8_t {
  kDynamicSize = 1,
  kClearAfterRead = 2,
  kIdenticalShapes = 4,
  kClosed = 8,
};
} // namespace

constexpr StringLiteral kOutOfRange = "a slot is out of range for the array";

static Expr has(Object array, Flag flag) {
  return (array.get(kFlags) & flag) != 0;
}

static Expr isAccumulator(Object array) { return array.get(kSource) != 0; }

static void checkOpen(Object container) {
  require(!has(container, kClosed), "the array or stack has been closed");
}

static void close(Object container) {
  container.set(kFlags, container.get(kFlags) | kClosed);
  resize(container, container.code->word(0));
}

/// Gives zeros to slot `index`, and to any that the array grows by to hold it.
static void fillWithZeros(Object array, Expr index) {
  Shape shape = array.getShape();
  require(shape.isFullyKnown(), "a slot has not been written, and the element "
                                "shape is not known well enough to make zeros");
  checkBound(array, shape);
  Expr first = min(index, array.get(kSize));
  growToHold(array, index);
  forEach(first, index + 1, [&](Expr slot) {
    setSlot(array, slot, Object::makeItem(kZeros, shape));
  });
}

static Object read(Object array, Expr index) {
  return outlineObject("array_read", {array, index}, [&] {
    checkOpen(array);
    Expr isInside = contains(array, index);
    Expr hasValue = choose(
        isInside, [&] { return getSlot(array, index).isSet(); },
        [&] {
          Expr isNatural = index >= 0;
          require(isNatural & isAccumulator(array), kOutOfRange);
          return isInside;
        });
    when(!hasValue, [&] { fillWithZeros(array, index); });
    Object item = retain(getSlot(array, index));
    require(!item.is(kCleared), "a slot was cleared by an earlier read");
    // The shape stays for the array's gradient.
    when(has(array, kClearAfterRead), [&] {
      setSlot(array, index, Object::makeItem(kCleared, item.getShape()));
    });
    return item;
  });
}

static void write(Object array, Expr index, Object item) {
  outline("array_write", {array, index, item}, [&] {
    checkOpen(array);
    when(has(array, kDynamicSize), [&] { growToHold(array, index); });
    require(contains(array, index), kOutOfRange);
    Shape shape = item.getShape();
    checkFits(array, shape);
    when(has(array, kIdenticalShapes), [&] { array.setShape(shape); });
    Object old = getSlot(array, index);
    require(!old.is(kCleared), "cannot write a slot that has been read");
    Expr isFree = !old.isSet();
    require(isFree | isAccumulator(array),
            "cannot write a slot that has been written or read");
    addToSlot(array, index, item);
  });
}

/// A new container of the slots that are read at `getIndex(position)`.
static Object readSlots(Object array, Expr count,
                        function_ref<Expr(Expr)> getIndex) {
  Object parts = makeContainerLike(array, Shape::getUnranked(*array.code));
  forEach(0, count, [&](Expr position) {
    append(parts, read(array, getIndex(position)));
  });
  return parts;
}

static void checkCanJoin(Expr count, Shape asked) {
  Expr hasSlots = count > 0;
  require(hasSlots | asked.isFullyKnown(),
          "joining nothing needs a fully known shape",
          ErrorCode::Unimplemented);
}

static Object gather(Object array, Object indices, Shape asked) {
  return outlineObject("array_gather", {array, indices, asked}, [&] {
    array.setShape(mergeAsked(array, asked));
    Expr count = indices.getShape()[0];
    checkCanJoin(count, asked);
    Expr slots = indices.viewFlat(array.code->getI32Type());
    Object parts = readSlots(array, count, [&](Expr position) {
      return toIndex(load(slots, position));
    });
    Object rows = stackSlots(parts, asked);
    release(parts);
    release(indices);
    return rows;
  });
}

static SmallVector<Expr> concat(Object array, Shape row) {
  Code &code = *array.code;
  Object parts = outlineObject("array_read_all", {array, row}, [&] {
    checkOpen(array);
    Expr splitSize = array.get(kLimit), size = array.get(kSize);
    Expr count = select(isAccumulator(array), splitSize, size);
    require(count >= 0, "cannot concatenate the gradient of an array that has "
                        "not been split");
    checkCanJoin(count, row);
    return readSlots(array, count, [](Expr position) { return position; });
  });
  Shape asked = row.withRows(code.word(-1));
  Object lengths = measureSlots(parts, asked, Object::getUnset(code));
  Object rows = concatSlots(parts, asked, lengths);
  release(parts);
  return {rows, lengths};
}

static void beginSplit(Object array, Expr count) {
  outline("array_begin_split", {array, count}, [&] {
    checkOpen(array);
    when(has(array, kDynamicSize), [&] { growToHold(array, count - 1); });
    require(count == array.get(kSize),
            "there must be one length for each slot");
    when(!isAccumulator(array), [&] { array.set(kLimit, count); });
  });
}

/// `shape` after the sizes in the borrowed item `prefix`, if that is set.
static Shape prepend(Object prefix, Shape shape) {
  Expr count = prefix.getShape()[0];
  Expr sizes = prefix.viewFlat(prefix.code->getI32Type());
  return {fold(count, shape, [&](Expr step, Expr longer) {
    Expr size = toIndex(load(sizes, count - step - 1));
    require(size >= 0, "cannot prepend a negative size");
    return Shape{longer}.withRows(size);
  })};
}

static Object makeAccumulator(Object array, Shape bound, Object prefix) {
  Shape elementShape = prepend(prefix, array.getShape());
  Object sums = makeContainer(array.get(kElement), bound, elementShape);
  sums.set(kFlags, (array.get(kFlags) & kIdenticalShapes) | kClearAfterRead);
  sums.set(kLimit, array.get(kLimit));
  Expr size = array.get(kSize);
  resize(sums, size);
  forEach(0, size, [&](Expr index) {
    Object item = getSlot(array, index);
    when(item.isSet(), [&] {
      Shape shape = prepend(prefix, item.getShape());
      checkBound(sums, shape);
      setSlot(sums, index, Object::makeItem(kZeros, shape));
    });
  });
  return sums;
}

/// The last of `array` and its accumulators that comes before the one for
/// `source`. It is only borrowed.
static Object findPlace(Object array, Expr source) {
  return outlineObject("array_find_place", {array, source}, [&] {
    Object next = array.getLink(kNextAccumulator);
    Expr isOther = next.get(kSource) != source;
    return choose(
        isOther & next.isSet(), [&] { return findPlace(next, source); },
        [&] { return array; });
  });
}

static Object getAccumulator(Object array, Expr source, Shape bound,
                             Object prefix) {
  return outlineObject("array_grad", {array, source, bound, prefix}, [&] {
    require(!isAccumulator(array),
            "a gradient accumulator has no gradient of its own");
    checkOpen(array);
    array.set(kFlags, array.get(kFlags) & ~kDynamicSize);
    // Even a lookup that has no use for its prefix checks it.
    prepend(prefix, bound);
    Object place = findPlace(array, source);
    when(!place.getLink(kNextAccumulator).isSet(), [&] {
      Object sums = makeAccumulator(array, bound, prefix);
      sums.set(kSource, source);
      place.setLink(kNextAccumulator, sums);
    });
    release(prefix);
    Object sums = place.getLink(kNextAccumulator);
    require(bound.fits(sums.getBound()),
            "the first lookup gave the accumulator another shape");
    return retain(sums);
  });
}

static Object lowerGrad(Code &code, ArrayGradOp op) {
  Object prefix =
      op.getPrefix() ? toObject(code, op.getPrefix()) : Object::getUnset(code);
  Shape bound = Shape::ofType(code, op.getType().getItemType());
  Expr source =
      code.word(static_cast<int64_t>(llvm::xxh3_64bits(op.getSource()) | 1));
  return getAccumulator(toObject(code, op.getArray()), source, bound, prefix);
}

static void push(Object stack, Object item) {
  outline("stack_push", {stack, item}, [&] {
    checkOpen(stack);
    checkBound(stack, getItemShape(item));
    append(stack, item);
  });
}

static Object pop(Object stack) {
  return outlineObject("stack_pop", {stack}, [&] {
    checkOpen(stack);
    Expr last = stack.get(kSize) - 1;
    require(last >= 0, "cannot pop an empty stack");
    Object item = retain(getSlot(stack, last));
    resize(stack, last);
    return item;
  });
}

bool lowerArrayOp(Code &code, Operation *op) {
  SmallVector<Expr> results;
  if (auto create = dyn_cast<ArrayCreateOp>(op)) {
    Object array = makeContainer(
        create.getType(), Shape::ofAttribute(code, create.getElementShape()));
    array.set(kFlags,
              (create.getDynamicSize() ? kDynamicSize : 0) |
                  (create.getClearAfterRead() ? kClearAfterRead : 0) |
                  (create.getIdenticalElementShapes() ? kIdenticalShapes : 0));
    resize(array, code.wrap(create.getSize()));
    results = {array};
  } else if (auto create = dyn_cast<StackCreateOp>(op)) {
    Object stack = makeContainer(create.getType(), Shape::getUnranked(code));
    stack.set(kLimit, code.wrap(create.getMaxSize()));
    results = {stack};
  } else if (op->getNumOperands() == 0 ||
             !isa<ArrayType, StackType>(op->getOperand(0).getType())) {
    return false;
  } else {
    Object self = toObject(code, op->getOperand(0));
    auto writeSelf = [&](Expr index, Object item) { write(self, index, item); };
    TypeSwitch<Operation *>(op)
        .Case([&](ArrayReadOp op) {
          results = {read(self, code.wrap(op.getIndex()))};
        })
        .Case([&](ArrayWriteOp op) {
          write(self, code.wrap(op.getIndex()), toObject(code, op.getValue()));
        })
        .Case([&](ArrayScatterOp op) {
          checkOpen(self);
          forEachRow(code, op.getValue(), op.getIndices(), writeSelf);
        })
        .Case([&](ArrayGatherOp op) {
          Shape asked = Shape::ofAttribute(code, op.getElementShape());
          results = {gather(self, toObject(code, op.getIndices()), asked)};
        })
        .Case([&](ArrayConcatOp op) {
          results = concat(
              self, Shape::ofAttribute(code, op.getElementShapeExcept0()));
        })
        .Case([&](ArraySplitOp op) {
          beginSplit(self, getSize(code.wrap(op.getLengths()), 0));
          forEachPart(code, op.getValue(), op.getLengths(), writeSelf);
        })
        .Case([&](ArraySizeOp) {
          checkOpen(self);
          results = {self.get(kSize)};
        })
        .Case([&](ArrayGradOp op) { results = {lowerGrad(code, op)}; })
        .Case(
            [&](StackPushOp op) { push(self, toObject(code, op.getValue())); })
        .Case([&](StackPopOp) { results = {pop(self)}; })
        .Case<ArrayCloseOp, StackCloseOp>([&](Operation *) { close(self); });
  }
  replaceOp(code, op, results);
  return true;
}

} // namespace spool::standard
