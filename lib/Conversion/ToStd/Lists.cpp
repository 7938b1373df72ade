//===- Lists.cpp - The rules of lists -------------------------------------===//

#include "Lowerings.h"
#include "Slots.h"

#include "spool/Analysis/Storage.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace spool::standard {

static void checkIndex(Object list, Expr index) {
  require(contains(list, index), "a slot is out of range for the list");
}

/// A new list like `list`, with `getItem(item)` for each set slot's item.
static Object mapSlots(Object list, function_ref<Expr(Object)> getItem) {
  Object result = makeContainerLike(list, list.getShape());
  Expr size = list.get(kSize);
  resize(result, size);
  forEach(0, size, [&](Expr index) {
    Object item = getSlot(list, index);
    when(item.isSet(), [&] { setSlot(result, index, {getItem(item)}); });
  });
  return result;
}

/// Takes over `list`, and gives an equal one that nothing else refers to.
static Object makeSole(Object list) {
  return outlineObject("list_make_sole", {list}, [&] {
    return choose(
        list.get(kReferences) == 1, [&] { return list; },
        [&] {
          Object copy = mapSlots(list, retain);
          copy.set(kLimit, list.get(kLimit));
          release(list);
          return copy;
        });
  });
}

/// Stores an item, which need not fit the element shape.
static void put(Object list, Expr index, Object item, Expr grows) {
  outline("list_put", {list, index, item, grows}, [&] {
    checkBound(list, getItemShape(item));
    when(grows != 0, [&] { growToHold(list, index); });
    checkIndex(list, index);
    setSlot(list, index, item);
  });
}

static void set(Object list, Expr index, Object item, Expr grows) {
  outline("list_set", {list, index, item, grows}, [&] {
    checkFits(list, getItemShape(item));
    put(list, index, item, grows);
  });
}

static void accumulate(Object list, Expr index, Object item) {
  outline("list_accumulate", {list, index, item}, [&] {
    checkFits(list, item.getShape());
    checkIndex(list, index);
    addToSlot(list, index, item);
  });
}

static void push(Object list, Object item) {
  outline("list_push", {list, item}, [&] {
    checkFits(list, getItemShape(item));
    append(list, item);
  });
}

/// Completes `shape` with the shapes of the set slots.
static Shape borrowShape(Object list, Shape shape) {
  Expr size = list.get(kSize);
  // One slot tells all if the item type leaves no choice.
  Expr count = choose(
      list.getBound().isFullyKnown(),
      [&] {
        auto isSet = [&](Expr index) { return getSlot(list, index).isSet(); };
        return min(findFirst(size, isSet) + 1, size);
      },
      [&] { return size; });
  return mergeSetSlots(list, count, shape);
}

/// The item in a slot, or zeros if that is unset.
static Object getItem(Object list, Expr index, Shape asked,
                      bool mayBorrowShape) {
  checkIndex(list, index);
  Object item = getSlot(list, index);
  auto makeZeros = [&] {
    require(!holdsContainers(list), "a slot holds no list");
    Shape shape = mergeAsked(list, asked);
    if (mayBorrowShape)
      shape = {choose(
          shape.isFullyKnown(), [&] { return shape; },
          [&] { return borrowShape(list, shape); })};
    require(shape.isFullyKnown(), "a slot is not set, and the element shape is "
                                  "not known well enough to make zeros");
    return Object::makeItem(kZeros, shape);
  };
  return {choose(item.isSet(), [&] { return retain(item); }, makeZeros)};
}

static Object get(Object list, Expr index, Shape asked) {
  return outlineObject("list_get", {list, index, asked}, [&] {
    return getItem(list, index, asked, /*mayBorrowShape=*/true);
  });
}

static Object pop(Object list, Shape asked) {
  return outlineObject("list_pop", {list, asked}, [&] {
    Expr last = list.get(kSize) - 1;
    require(last >= 0, "cannot pop an empty list");
    Object item = getItem(list, last, asked, /*mayBorrowShape=*/false);
    resize(list, last);
    return item;
  });
}

static Object gather(Object list, Object indices, Shape asked) {
  return outlineObject("list_gather", {list, indices, asked}, [&] {
    Shape shape = list.getShape();
    Object parts = makeContainerLike(list, shape);
    Expr count = indices.getShape()[0];
    resize(parts, count);
    // TensorFlow never looks at the indices of a result known to be empty.
    Expr isEmpty = shape.countElements() == 0;
    when(!(isEmpty & shape.isFullyKnown()), [&] {
      Expr slots = indices.viewFlat(list.code->getI32Type());
      forEach(0, count, [&](Expr position) {
        Expr index = toIndex(load(slots, position));
        checkIndex(list, index);
        setSlot(parts, position, retain(getSlot(list, index)));
      });
    });
    Object rows = stackSlots(parts, asked);
    release(parts);
    release(indices);
    return rows;
  });
}

/// Adds `other` to `sum`, to which nothing else refers.
static void add(Object sum, Object other) {
  outline("list_add", {sum, other}, [&] {
    for (Field field : {kElement, kSize}) {
      Expr own = sum.get(field);
      require(own == other.get(field),
              Twine("cannot add lists of different ") +
                  (field == kSize ? "lengths" : "element types"));
    }
    sum.setShape(mergeAsked(sum, other.getShape()));
    sum.set(kLimit, -1);
    forEach(0, other.get(kSize), [&](Expr index) {
      Object own = getSlot(sum, index), term = getSlot(other, index);
      auto addInner = [&] {
        // The slot gives up its reference, so an unshared list is not copied.
        Object inner = makeSole(own);
        sum.getLink(kTable).initLink(index, inner);
        add(inner, term);
      };
      when(term.isSet(), [&] {
        when(own.is(kContainer), addInner, [&] {
          checkBound(sum, getItemShape(term));
          addToSlot(sum, index, retain(term));
        });
      });
    });
  });
}

static Object makeZerosLike(Object list) {
  return outlineObject("list_zeros_like", {list}, [&] {
    return mapSlots(list, [](Object item) {
      return choose(
          item.is(kContainer), [&] { return makeZerosLike(item); },
          [&] { return Object::makeItem(kZeros, item.getShape()); });
    });
  });
}

/// An item that is the element shape, or the scalar -1 if that has no rank.
static Object getElementShape(Object list) {
  return outlineObject("list_element_shape", {list}, [&] {
    Code &code = *list.code;
    Shape shape = list.getShape();
    Expr rank = shape.getRank();
    Shape scalar = Shape::get(code, {}), vector = Shape::get(code, rank.value);
    Shape layout{select(rank < 0, scalar, vector)};
    Object item = Object::makeData(layout, code.word(sizeof(int64_t)));
    Expr entries = item.viewFlat(code.getI64Type());
    forEach(0, layout.countElements(), [&](Expr dim) {
      store(castIndex(shape[dim], code.getI64Type()), entries, dim);
    });
    return item;
  });
}

template <typename OpT>
static Shape getShapeOperands(Code &code, OpT op) {
  return op.getHasShape() ? Shape::get(code, op.getShape())
                          : Shape::getUnranked(code);
}

static void putRows(Object list, Value rows, Value indices, Expr grows) {
  forEachRow(*list.code, rows, indices,
             [&](Expr index, Object item) { put(list, index, item, grows); });
}

/// Fills the new `list` as `op` says.
static void fillNewList(Object list, Operation *op) {
  Code &code = *list.code;
  auto getRow = [&](Value rows) {
    return Shape::ofTensor(code.wrap(rows)).getRow();
  };
  auto checkShape = [&](Shape shape) {
    require(shape.fits(list.getShape()),
            "a value's rows do not fit the element shape");
  };
  Expr grows = code.word(1);
  TypeSwitch<Operation *>(op)
      .Case(
          [&](ListEmptyOp op) { list.set(kLimit, code.wrap(op.getMaxSize())); })
      .Case([&](ListReserveOp op) { resize(list, code.wrap(op.getSize())); })
      .Case([&](ListFromTensorOp op) {
        checkShape(getRow(op.getValue()));
        putRows(list, op.getValue(), {}, grows);
      })
      .Case([&](ListScatterOp op) {
        checkShape(getRow(op.getValue()));
        Expr size = code.wrap(op.getSize());
        Expr isOpen = size == -1;
        when(!isOpen, [&] { resize(list, size); });
        putRows(list, op.getValue(), op.getIndices(), select(isOpen, grows, 0));
      })
      .Case([&](ListSplitOp op) {
        // TensorFlow does not hold the parts to the shape's first dimension.
        checkShape(getRow(op.getValue()).withRows(code.word(-1)));
        forEachPart(
            code, op.getValue(), op.getLengths(),
            [&](Expr index, Object item) { put(list, index, item, grows); });
      });
}

/// Does what `op` says to `list`. Gives the results other than an updated list.
static SmallVector<Expr> applyToList(Object list, Operation *op) {
  Code &code = *list.code;
  SmallVector<Expr> results;
  TypeSwitch<Operation *>(op)
      .Case([&](ListSetOp op) {
        Object item = toObject(code, op.getValue());
        set(list, code.wrap(op.getIndex()), item, code.word(op.getGrow()));
      })
      .Case([&](ListAccumulateOp op) {
        accumulate(list, code.wrap(op.getIndex()),
                   toObject(code, op.getValue()));
      })
      .Case([&](ListPushOp op) { push(list, toObject(code, op.getValue())); })
      .Case([&](ListPopOp op) {
        results = {pop(list, getShapeOperands(code, op))};
      })
      .Case([&](ListResizeOp op) { resize(list, code.wrap(op.getSize())); })
      .Case([&](ListScatterIntoOp op) {
        putRows(list, op.getValue(), op.getIndices(), code.word(1));
      })
      .Case([&](ListAddOp op) { add(list, toObject(code, op.getOther())); })
      .Case([&](ListZerosLikeOp) { results = {makeZerosLike(list)}; })
      .Case([&](ListGetOp op) {
        results = {
            get(list, code.wrap(op.getIndex()), getShapeOperands(code, op))};
      })
      .Case([&](ListGatherOp op) {
        Shape asked = getShapeOperands(code, op);
        results = {gather(list, toObject(code, op.getIndices()), asked)};
      })
      .Case([&](ListStackOp op) {
        if (IntegerAttr count = op.getNumElementsAttr())
          require(list.get(kSize) == count.getInt(),
                  "the list's length is not num_elements");
        results = {stackSlots(list, getShapeOperands(code, op))};
      })
      .Case([&](ListConcatOp op) {
        Shape asked = getShapeOperands(code, op);
        Object lengths =
            measureSlots(list, asked, toObject(code, op.getLeadingDims()));
        results = {concatSlots(list, asked, lengths), lengths};
      })
      .Case([&](ListLengthOp) { results = {list.get(kSize)}; })
      .Case([&](ListIsSetOp op) {
        Expr index = code.wrap(op.getIndex());
        Expr isInside = contains(list, index);
        results = {choose(
            isInside, [&] { return getSlot(list, index).isSet(); },
            [&] { return isInside; })};
      })
      .Case([&](ListElementShapeOp) { results = {getElementShape(list)}; });
  return results;
}

bool lowerListOp(Code &code, Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<ListEmptyOp, ListReserveOp, ListFromTensorOp, ListScatterOp,
            ListSplitOp>([&](auto source) {
        Object list =
            makeContainer(source.getType(), getShapeOperands(code, source));
        fillNewList(list, op);
        replaceOp(code, op, {list});
        return true;
      })
      .Default([&](Operation *) {
        if (op->getNumOperands() == 0 ||
            !isa<ListType>(op->getOperand(0).getType()))
          return false;
        Object list = toObject(code, op->getOperand(0));
        SmallVector<Expr> results;
        if (updatesList(op)) {
          list = makeSole(list);
          results.push_back(list);
        }
        results.append(applyToList(list, op));
        replaceOp(code, op, results);
        return true;
      });
}

} // namespace spool::standard
