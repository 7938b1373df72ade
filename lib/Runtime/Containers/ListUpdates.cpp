//===- ListUpdates.cpp - Make and update TensorLists ----------------------===//

#include "List.h"
#include "Rows.h"

namespace spool::runtime {

static Status makeList(abi::Context *call, const char *node, Element element,
                       ShapeRef bound, int64_t slab, ShapeRef elementShape,
                       abi::Container **result, List *&list) {
  SPOOL_TRY(List::create(Context::enter(call, node), element, bound, slab,
                         elementShape, list));
  *result = list;
  return kOk;
}

static Status setLength(List &list, int64_t length) {
  if (length < 0)
    return list.getContext().refuse("a list cannot have length ", length);
  return list.resize(length);
}

/// Stores `rows` at `indices`, or in order if that is null. The list grows to
/// hold them.
static Status storeRows(List &list, Tensor *rows, const Tensor *indices) {
  int64_t count = getShape(rows)[0];
  if (count == 0)
    return kOk;
  SPOOL_TRY(list.checkBound(Shape::getRow(getShape(rows))));
  const int32_t *slots = indices ? getData<int32_t>(indices) : nullptr;
  int64_t length = count;
  if (slots) {
    auto [lowest, highest] = std::minmax_element(slots, slots + count);
    if (*lowest < 0)
      return checkListIndex(list, *lowest);
    length = int64_t{*highest} + 1;
  }
  SPOOL_TRY(list.resize(std::max(list.size, length)));
  if (list.tryAdoptRows(rows, indices))
    return kOk;
  return forEachRow(
      list.getContext(), rows, [&](int64_t position, const Value &row) {
        return list.setRow(slots ? slots[position] : position, row);
      });
}

/// Checks rows for a new list, whose shape they must fit even if there are
/// none.
static Status checkNewRows(const List &list, const Tensor *rows,
                           const Tensor *indices) {
  SPOOL_TRY(checkRows(list.getContext(), rows, indices));
  if (list.getElementShape().isCompatibleWith(Shape::getRow(getShape(rows))))
    return kOk;
  return list.getContext().refuse(
      "the rows of a value of shape ", getShape(rows),
      " do not fit the element shape ", list.getElementShape());
}

static Status beginSet(List &list, int64_t index, bool grow, ShapeRef shape) {
  SPOOL_TRY(list.checkFits(shape));
  if (grow && index >= list.size)
    return list.growToHold(index);
  return checkListIndex(list, index);
}

static Status beginPush(List &list, ShapeRef shape) {
  SPOOL_TRY(list.checkFits(shape));
  if (list.size >= list.getLimit())
    return list.getContext().refuse(
        "the list is full at its max_num_elements of ", list.getLimit());
  return list.resize(list.size + 1);
}

static Status addLists(List *&sum, List &other);

static Status addNestedList(List &sum, int64_t index, List &other) {
  List *inner = List::get(sum.getValue(index).holder);
  // Take the slot's reference, so that an unshared list is updated in place.
  retain(&inner->object);
  SPOOL_TRY(sum.set(index, Value{sum.getBound()}));
  SPOOL_TRY(addLists(inner, other));
  SPOOL_TRY(sum.set(index, sum.toValue(&inner->object)));
  sum.getContext().release(&inner->object);
  return kOk;
}

/// Consumes `sum` and replaces it with the result.
static Status addLists(List *&sum, List &other) {
  Context &context = other.getContext();
  if (sum->getElement() != other.getElement())
    return context.refuse("cannot add lists of different element types");
  if (sum->size != other.size)
    return context.refuse("cannot add lists of lengths ", sum->size, " and ",
                          other.size);
  // A list that is added to itself must not change while it is read.
  retain(&other.object);
  SPOOL_TRY(List::makeSole(sum));
  SPOOL_TRY(sum->narrowElementShape(other.getElementShape()));
  sum->setLimit(-1);
  for (int64_t index = 0; index < other.size; ++index) {
    if (!other.isSet(index))
      continue;
    Value value = other.getValue(index);
    if (other.getElement() == Element::List && sum->isSet(index)) {
      SPOOL_TRY(addNestedList(*sum, index, *List::get(value.holder)));
    } else {
      SPOOL_TRY(sum->checkBound(value.shape));
      SPOOL_TRY(sum->add(index, value));
    }
  }
  context.release(&other.object);
  return kOk;
}

static Status makeZerosLike(const List &list, List *&zeros) {
  Context &context = list.getContext();
  SPOOL_TRY(List::create(context, list.getElement(), list.getBound(),
                         list.isSlab(), list.getElementShape(), zeros));
  SPOOL_TRY(zeros->resize(list.size));
  for (int64_t index = 0; index < list.size; ++index) {
    if (!list.isSet(index))
      continue;
    if (list.getElement() != Element::List) {
      SPOOL_TRY(zeros->set(index, Value{list.getSlotShape(index)}));
      continue;
    }
    List *inner = nullptr;
    SPOOL_TRY(makeZerosLike(*List::get(list.getValue(index).holder), inner));
    SPOOL_TRY(zeros->set(index, zeros->toValue(&inner->object)));
    context.release(&inner->object);
  }
  return kOk;
}

extern "C" {

int32_t spoolListEmpty(abi::Context *call, const char *node, Element element,
                       abi::Shape bound, int64_t slab, int64_t maxSize,
                       abi::Shape elementShape, abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(
      makeList(call, node, element, bound, slab, elementShape, result, list));
  list->setLimit(maxSize);
  return kOk;
}

int32_t spoolListReserve(abi::Context *call, const char *node, Element element,
                         abi::Shape bound, int64_t slab, int64_t size,
                         abi::Shape elementShape, abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(
      makeList(call, node, element, bound, slab, elementShape, result, list));
  return setLength(*list, size);
}

int32_t spoolListFromTensor(abi::Context *call, const char *node,
                            Element element, abi::Shape bound, int64_t slab,
                            Tensor *value, abi::Shape elementShape,
                            abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(
      makeList(call, node, element, bound, slab, elementShape, result, list));
  SPOOL_TRY(checkNewRows(*list, value, nullptr));
  return storeRows(*list, value, nullptr);
}

int32_t spoolListScatter(abi::Context *call, const char *node, Element element,
                         abi::Shape bound, int64_t slab, Tensor *value,
                         Tensor *indices, int64_t size, abi::Shape elementShape,
                         abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(
      makeList(call, node, element, bound, slab, elementShape, result, list));
  SPOOL_TRY(checkNewRows(*list, value, indices));
  if (size != -1) {
    SPOOL_TRY(setLength(*list, size));
    for (int64_t position = 0; position < getShape(value)[0]; ++position)
      SPOOL_TRY(checkListIndex(*list, getData<int32_t>(indices)[position]));
  }
  return storeRows(*list, value, indices);
}

int32_t spoolListSplit(abi::Context *call, const char *node, Element element,
                       abi::Shape bound, int64_t slab, Tensor *value,
                       Tensor *lengths, abi::Shape elementShape,
                       abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(
      makeList(call, node, element, bound, slab, elementShape, result, list));
  Context &context = list->getContext();
  SPOOL_TRY(checkLengths(context, value, lengths));
  // TensorFlow does not hold the parts to the shape's first dimension.
  ShapeRef shape = elementShape;
  if (!shape.isCompatibleWith(
          Shape::withRows(-1, Shape::getRow(getShape(value)))))
    return context.refuse("cannot split a value of shape ", getShape(value),
                          " into parts of shape ", shape);
  SPOOL_TRY(list->resize(countElements(lengths)));
  return forEachPart(context, value, lengths,
                     [&](int64_t index, const Value &part) {
                       SPOOL_TRY(list->checkBound(part.shape));
                       return list->setRow(index, part);
                     });
}

int32_t spoolListSet(abi::Context *call, const char *node,
                     abi::Container *consumed, int64_t index, Object *item,
                     int64_t grow, abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  Value value = list->toValue(item);
  SPOOL_TRY(beginSet(*list, index, grow, value.shape));
  return list->set(index, value);
}

int32_t spoolListSetSlot(abi::Context *call, const char *node,
                         abi::Container *consumed, int64_t index, int64_t grow,
                         abi::Shape shape, abi::Container **result,
                         void **slot) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  SPOOL_TRY(beginSet(*list, index, grow, shape));
  return list->prepareWrite(index, shape, *slot);
}

int32_t spoolListAccumulate(abi::Context *call, const char *node,
                            abi::Container *consumed, int64_t index,
                            Tensor *value, abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  SPOOL_TRY(beginSet(*list, index, /*grow=*/false, getShape(value)));
  return list->add(index, Value::of(value));
}

int32_t spoolListAddSlot(abi::Context *call, const char *node,
                         abi::Container *consumed, int64_t index,
                         abi::Shape shape, abi::Container **result,
                         void **slot) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  SPOOL_TRY(beginSet(*list, index, /*grow=*/false, shape));
  return list->prepareAdd(index, shape, *slot);
}

int32_t spoolListPush(abi::Context *call, const char *node,
                      abi::Container *consumed, Object *item,
                      abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  Value value = list->toValue(item);
  SPOOL_TRY(beginPush(*list, value.shape));
  return list->set(list->size - 1, value);
}

int32_t spoolListPushSlot(abi::Context *call, const char *node,
                          abi::Container *consumed, abi::Shape shape,
                          abi::Container **result, void **slot) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  SPOOL_TRY(beginPush(*list, shape));
  return list->prepareWrite(list->size - 1, shape, *slot);
}

int32_t spoolListResize(abi::Context *call, const char *node,
                        abi::Container *consumed, int64_t size,
                        abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  return setLength(*list, size);
}

int32_t spoolListScatterInto(abi::Context *call, const char *node,
                             abi::Container *consumed, Tensor *indices,
                             Tensor *value, abi::Container **result) {
  List *list = nullptr;
  SPOOL_TRY(beginUpdate(call, node, consumed, result, list));
  SPOOL_TRY(checkRows(list->getContext(), value, indices));
  return storeRows(*list, value, indices);
}

int32_t spoolListAdd(abi::Context *call, const char *node,
                     abi::Container *consumed, abi::Container *other,
                     abi::Container **result) {
  List *sum = &List::enter(call, node, consumed);
  SPOOL_TRY(addLists(sum, *static_cast<List *>(other)));
  *result = sum;
  return kOk;
}

int32_t spoolListZerosLike(abi::Context *call, const char *node,
                           abi::Container *list, abi::Container **result) {
  List *zeros = nullptr;
  SPOOL_TRY(makeZerosLike(List::enter(call, node, list), zeros));
  *result = zeros;
  return kOk;
}

} // extern "C"
} // namespace spool::runtime
