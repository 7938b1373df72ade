//===- ListReads.cpp - Read TensorLists -----------------------------------===//
//
// The ops differ mostly in where the zeros of an unset slot get their shape.
//
//===----------------------------------------------------------------------===//

#include "List.h"

namespace spool::runtime {

/// Merges the shape that an op asks for with the list's.
static Status mergeAsked(const List &list, ShapeRef asked, Shape &shape) {
  SPOOL_TRY(checkPartialShape(list.getContext(), asked));
  shape = list.getElementShape();
  if (shape.mergeWith(asked))
    return kOk;
  return list.getContext().refuse(
      "shape ", asked, " is incompatible with the element shape ", shape);
}

/// Merges into `shape` those of the set slots among `count` of `indices`, where
/// null counts up from zero.
static Status mergeSetSlots(const List &list, const int32_t *indices,
                            int64_t count, Shape &shape) {
  bool hasOneShape = list.getBound().isFullyKnown();
  for (int64_t position = 0; position < count; ++position) {
    int64_t index = indices ? indices[position] : position;
    if (!list.isSet(index))
      continue;
    if (!shape.mergeWith(list.getSlotShape(index)))
      return list.getContext().refuse("slot ", index, " has shape ",
                                      list.getSlotShape(index),
                                      ", but expected ", shape);
    if (hasOneShape)
      break;
  }
  return kOk;
}

static Status checkFullyKnown(const List &list, ShapeRef shape) {
  if (shape.isFullyKnown())
    return kOk;
  return list.getContext().refuse("the element shape ", shape,
                                  " is not fully known, and no slot that is "
                                  "set completes it");
}

/// Calls `use` with the value of a slot. Zeros take the shape of the other
/// slots only if `mayBorrowShape`.
template <typename User>
static Status withValue(const List &list, int64_t index, ShapeRef asked,
                        bool mayBorrowShape, User use) {
  SPOOL_TRY(checkListIndex(list, index));
  if (list.isSet(index))
    return use(list.getValue(index));
  if (list.getElement() == Element::List)
    return list.getContext().refuse("slot ", index, " holds no list");
  Shape shape;
  SPOOL_TRY(mergeAsked(list, asked, shape));
  if (mayBorrowShape && !shape.ref().isFullyKnown())
    SPOOL_TRY(mergeSetSlots(list, nullptr, list.size, shape));
  if (!shape.ref().isFullyKnown())
    return list.getContext().refuse(
        "slot ", index, " is not set, and the element shape ", shape,
        " is not known well enough to make zeros");
  return use(Value{shape});
}

template <typename User>
static Status pop(List &list, ShapeRef asked, User use) {
  if (list.size == 0)
    return list.getContext().refuse("cannot pop an empty list");
  SPOOL_TRY(
      withValue(list, list.size - 1, asked, /*mayBorrowShape=*/false, use));
  return list.resize(list.size - 1);
}

static Status checkHoldsTensors(const List &list) {
  if (list.getElement() != Element::List)
    return kOk;
  return list.getContext().fail(kUnimplemented,
                                "lists cannot be joined into a tensor");
}

/// Stacks `count` slots that are in range; null `indices` count up from zero.
static Status stack(List &list, const int32_t *indices, int64_t count,
                    ShapeRef asked, Tensor *&result) {
  SPOOL_TRY(checkHoldsTensors(list));
  Shape row;
  SPOOL_TRY(mergeAsked(list, asked, row));
  SPOOL_TRY(mergeSetSlots(list, indices, count, row));
  SPOOL_TRY(checkFullyKnown(list, row));

  Joiner joiner(list.getContext());
  if (!indices && list.areAllInSlab(0, count)) {
    SPOOL_TRY(joiner.reserve(1));
    list.appendTo(joiner, 0, count);
  } else {
    SPOOL_TRY(joiner.reserve(count));
    int64_t rowBytes = row.ref().countElements(getByteWidth(list.getElement()));
    for (int64_t position = 0; position < count; ++position) {
      int64_t index = indices ? indices[position] : position;
      if (list.isSet(index))
        list.appendTo(joiner, index);
      else
        joiner.append(nullptr, nullptr, rowBytes);
    }
  }
  SPOOL_TRY(
      joiner.finish(list.getElement(), Shape::withRows(count, row), result));
  list.noteSlabMayBeShared();
  return kOk;
}

/// Finds the shape of a concatenation's rows, and how many of them an unset
/// slot has by default: as `shape` says, or else as all the set slots agree, or
/// else -1.
static Status inferConcatShape(const List &list, ShapeRef shape, Shape &row,
                               int64_t &defaultLength) {
  Context &context = list.getContext();
  if (shape.getRank() == 0)
    return context.refuse("cannot concatenate scalars");
  row = Shape::getRow(shape);
  defaultLength = shape.hasRank() ? shape[0] : -1;
  // A split list's parts may disagree with a fully known element shape.
  bool mustMatch = defaultLength >= 0 && !list.getElementShape().isFullyKnown();
  bool isInferring = defaultLength < 0;
  for (int64_t index = 0; index < list.size; ++index) {
    if (!list.isSet(index))
      continue;
    ShapeRef part = list.getSlotShape(index);
    if (part.getRank() == 0 || !row.mergeWith(Shape::getRow(part)) ||
        (mustMatch && part[0] != defaultLength))
      return context.refuse(
          "cannot concatenate slot ", index, " of shape ", part,
          " with parts of shape ",
          Shape::withRows(mustMatch ? defaultLength : -1, row));
    if (isInferring) {
      isInferring = defaultLength < 0 || defaultLength == part[0];
      defaultLength = isInferring ? part[0] : -1;
    }
  }
  return checkFullyKnown(list, row);
}

static Status concat(List &list, const Tensor *leadingDims, ShapeRef asked,
                     Tensor *&result, Tensor *&lengths) {
  Context &context = list.getContext();
  SPOOL_TRY(checkHoldsTensors(list));
  Shape shape;
  SPOOL_TRY(mergeAsked(list, asked, shape));
  Shape row;
  int64_t defaultLength = 0;
  SPOOL_TRY(inferConcatShape(list, shape, row, defaultLength));

  SPOOL_TRY(bringToHost(context, leadingDims));
  SPOOL_TRY(makeVector(context, Element::I64, list.size, lengths));
  Joiner joiner(context);
  SPOOL_TRY(joiner.reserve(list.size));
  int64_t total = 0;
  for (int64_t index = 0; index < list.size; ++index) {
    int64_t length = defaultLength;
    if (list.isSet(index))
      length = list.getSlotShape(index)[0];
    else if (index < countElements(leadingDims))
      length = getData<int64_t>(leadingDims)[index];
    if (length < 0 || __builtin_add_overflow(total, length, &total))
      return context.refuse("slot ", index,
                            " is not set, and leading_dims gives it no valid "
                            "number of rows");
    getData<int64_t>(lengths)[index] = length;
    if (list.isSet(index))
      list.appendTo(joiner, index);
    else
      joiner.append(nullptr, nullptr,
                    Shape::withRows(length, row)
                        .ref()
                        .countElements(getByteWidth(list.getElement())));
  }
  SPOOL_TRY(
      joiner.finish(list.getElement(), Shape::withRows(total, row), result));
  list.noteSlabMayBeShared();
  return kOk;
}

extern "C" {

int32_t spoolListGet(abi::Context *call, const char *node, abi::Container *list,
                     int64_t index, abi::Shape asked, Object **item) {
  List &self = List::enter(call, node, list);
  return withValue(
      self, index, asked, /*mayBorrowShape=*/true,
      [&](const Value &value) { return self.materialize(value, *item); });
}

int32_t spoolListGetSlot(abi::Context *call, const char *node,
                         abi::Container *list, int64_t index, abi::Shape asked,
                         abi::Shape shape, void **slot) {
  List &self = List::enter(call, node, list);
  return withValue(
      self, index, asked, /*mayBorrowShape=*/true,
      [&](const Value &value) { return self.expose(value, shape, *slot); });
}

int32_t spoolListPop(abi::Context *call, const char *node,
                     abi::Container *consumed, abi::Shape asked,
                     abi::Container **result, Object **item) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  return pop(*list, asked, [&](const Value &value) {
    return list->materialize(value, *item);
  });
}

int32_t spoolListPopSlot(abi::Context *call, const char *node,
                         abi::Container *consumed, abi::Shape asked,
                         abi::Shape shape, abi::Container **result,
                         void **slot) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  return pop(*list, asked, [&](const Value &value) {
    return list->expose(value, shape, *slot);
  });
}

int32_t spoolListGather(abi::Context *call, const char *node,
                        abi::Container *list, Tensor *indices, abi::Shape asked,
                        Tensor **result) {
  List &self = List::enter(call, node, list);
  SPOOL_TRY(bringToHost(self.getContext(), indices));
  const auto *slots = getData<int32_t>(indices);
  int64_t count = countElements(indices);
  // TensorFlow never looks at the indices of a result known to be empty.
  ShapeRef shape = self.getElementShape();
  if (shape.isFullyKnown() && shape.countElements() == 0 &&
      shape.isCompatibleWith(asked))
    return makeUninitialized(self.getContext(), self.getElement(),
                             Shape::withRows(count, shape), *result);
  for (int64_t position = 0; position < count; ++position)
    SPOOL_TRY(checkListIndex(self, slots[position]));
  return stack(self, slots, count, asked, *result);
}

int32_t spoolListStack(abi::Context *call, const char *node,
                       abi::Container *list, abi::Shape asked,
                       int64_t numElements, Tensor **result) {
  List &self = List::enter(call, node, list);
  if (numElements != -1 && numElements != self.size)
    return self.getContext().refuse("expected a list of length ", numElements,
                                    ", but got one of length ", self.size);
  return stack(self, nullptr, self.size, asked, *result);
}

int32_t spoolListConcat(abi::Context *call, const char *node,
                        abi::Container *list, Tensor *leadingDims,
                        abi::Shape asked, Tensor **result, Tensor **lengths) {
  return concat(List::enter(call, node, list), leadingDims, asked, *result,
                *lengths);
}

int32_t spoolListIsSet(abi::Context *call, const char *node,
                       abi::Container *list, int64_t index, int64_t *result) {
  const List &self = List::enter(call, node, list);
  *result = self.contains(index) && self.isSet(index);
  return kOk;
}

int32_t spoolListElementShape(abi::Context *call, const char *node,
                              abi::Container *list, Tensor **result) {
  const List &self = List::enter(call, node, list);
  Context &context = self.getContext();
  ShapeRef shape = self.getElementShape();
  if (shape.hasRank()) {
    SPOOL_TRY(makeVector(context, Element::I64, shape.getRank(), *result));
    std::copy(shape.begin(), shape.end(), getData<int64_t>(*result));
  } else {
    SPOOL_TRY(
        makeOnHost(context, Element::I64, ShapeRef::getScalar(), *result));
    *getData<int64_t>(*result) = -1;
  }
  return kOk;
}

} // extern "C"
} // namespace spool::runtime
