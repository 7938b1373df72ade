//===- Array.cpp - TensorArrays and their gradient accumulators -----------===//

#include "Rows.h"

#include <cstring>

namespace spool::runtime {
namespace {

class Array : public SlotStorage {
public:
  using SlotStorage::SlotStorage;
  ~Array() {
    if (next)
      getContext().release(&next->object);
    if (firstAccumulator)
      getContext().release(&firstAccumulator->object);
  }

  Status initialize(int64_t initialSize, int64_t arrayFlags);
  Status checkOpen() const;
  void close();

  /// Applies the rules of a read, after which the slot has a value.
  Status beginRead(int64_t index);
  Status endRead(int64_t index);
  /// Applies the rules of a write, after which the slot exists.
  Status beginWrite(int64_t index, ShapeRef shape);
  Status write(int64_t index, const Value &value);

  Status scatter(Tensor *indices, Tensor *rows);
  Status gather(Tensor *indices, ShapeRef asked, Tensor *&result);
  Status split(Tensor *rows, Tensor *lengths);
  Status concat(ShapeRef exceptFirst, Tensor *&result, Tensor *&lengths);
  Status getAccumulator(const char *source, ShapeRef bound, Tensor *prefix,
                        Array *&result);

private:
  bool isAccumulator() const { return source != nullptr; }
  bool has(abi::ArrayFlags flag) const { return (flags & flag) != 0; }
  Status admit(ShapeRef shape);
  Status fillWithZeros(int64_t index);
  bool holdsNoValues() const;
  void takeForJoin(Joiner &joiner, int64_t index, int64_t count = 1);
  Status makeAccumulator(ShapeRef bound, ShapeRef prefix, Array *&result);

  int64_t flags = 0;
  bool isClosed = false;
  /// How many slots the forward array's split made, or -1.
  int64_t splitSize = -1;
  /// An array owns its first accumulator, and each of those owns the next.
  Array *firstAccumulator = nullptr;
  Array *next = nullptr;
  const char *source = nullptr;
};

} // namespace

Status Array::initialize(int64_t initialSize, int64_t arrayFlags) {
  if (initialSize < 0)
    return getContext().refuse("an array cannot have size ", initialSize);
  flags = arrayFlags;
  isWriteOnce = true;
  narrowsOnWrite =
      has(abi::kIdenticalElementShapes) && !getElementShape().isFullyKnown();
  // A slot that keeps its value refuses writes whether or not it has been read,
  // so it needs no other state, and later reads stay in line.
  if (has(abi::kClearAfterRead))
    stateAfterRead = static_cast<uint8_t>(SlotState::Cleared);
  return resize(initialSize);
}

Status Array::checkOpen() const {
  return isClosed ? getContext().refuse("the array has been closed") : kOk;
}

void Array::close() {
  isClosed = true;
  dropContents();
}

Status Array::fillWithZeros(int64_t index) {
  if (!getElementShape().isFullyKnown())
    return getContext().refuse(
        "slot ", index, " has not been written, and the element shape ",
        getElementShape(), " is not known well enough to make zeros");
  SPOOL_TRY(checkBound(getElementShape()));
  int64_t first = std::min(index, size);
  SPOOL_TRY(growToHold(index));
  for (int64_t slot = first; slot <= index; ++slot)
    SPOOL_TRY(set(slot, Value{getElementShape()}));
  return kOk;
}

Status Array::beginRead(int64_t index) {
  if (!contains(index)) {
    SPOOL_TRY(checkOpen());
    if (!isAccumulator() || index < 0)
      return getContext().refuse(
          "slot ", index, " is out of range for an array of size ", size);
    return fillWithZeros(index);
  }
  if (getState(index) == SlotState::Cleared)
    return getContext().refuse(
        "slot ", index, " was cleared by an earlier read",
        isAccumulator() ? "" : "; set clear_after_read=False to read it again");
  return isSet(index) ? kOk : fillWithZeros(index);
}

Status Array::endRead(int64_t index) {
  return has(abi::kClearAfterRead) ? forgetValue(index) : kOk;
}

Status Array::admit(ShapeRef shape) {
  SPOOL_TRY(checkFits(shape));
  return narrowsOnWrite ? narrowElementShape(shape) : kOk;
}

Status Array::beginWrite(int64_t index, ShapeRef shape) {
  if (!contains(index)) {
    SPOOL_TRY(checkOpen());
    if (index < 0 || !has(abi::kDynamicSize)) {
      const char *hint = "; set dynamic_size=True to let it grow";
      if (firstAccumulator || isAccumulator())
        hint = ", which taking its gradient has locked";
      return getContext().refuse("slot ", index,
                                 " is out of range for an array of size ", size,
                                 index >= 0 && index < INT32_MAX ? hint : "");
    }
    SPOOL_TRY(growToHold(index));
  }
  SPOOL_TRY(admit(shape));
  if (getState(index) == SlotState::Cleared)
    return getContext().refuse("cannot write slot ", index,
                               ", which has already been read");
  if (isSet(index) && !isAccumulator())
    return getContext().refuse("cannot write slot ", index,
                               ", which has already been written or read");
  return kOk;
}

Status Array::write(int64_t index, const Value &value) {
  SPOOL_TRY(beginWrite(index, value.shape));
  return add(index, value);
}

/// Whether a write of the bound's shape to any slot would only store it.
bool Array::holdsNoValues() const {
  auto count = [&](SlotState state) {
    return std::count(states, states + size, static_cast<uint8_t>(state));
  };
  return count(SlotState::Unset) +
             (isAccumulator() ? count(SlotState::Zeros) : 0) ==
         size;
}

Status Array::scatter(Tensor *indices, Tensor *rows) {
  SPOOL_TRY(checkOpen());
  SPOOL_TRY(checkRows(getContext(), rows, indices));
  int64_t count = getShape(rows)[0];
  if (count == 0)
    return kOk;
  SPOOL_TRY(admit(Shape::getRow(getShape(rows))));
  const auto *slots = getData<int32_t>(indices);
  if (has(abi::kDynamicSize))
    SPOOL_TRY(resize(
        std::max(size, int64_t{*std::max_element(slots, slots + count)} + 1)));
  if (count == size && holdsNoValues() && tryAdoptRows(rows, indices))
    return kOk;
  return forEachRow(
      getContext(), rows, [&](int64_t position, const Value &row) {
        int64_t index = slots[position];
        return contains(index) && !isSet(index) ? setRow(index, row)
                                                : write(index, row);
      });
}

Status Array::split(Tensor *rows, Tensor *lengths) {
  SPOOL_TRY(checkOpen());
  SPOOL_TRY(checkLengths(getContext(), rows, lengths));
  int64_t count = countElements(lengths);
  if (count < size || (count > size && !has(abi::kDynamicSize)))
    return getContext().refuse("there are ", count,
                               " lengths for an array of size ", size);
  SPOOL_TRY(resize(count));
  if (!isAccumulator())
    splitSize = count;
  return forEachPart(
      getContext(), rows, lengths,
      [&](int64_t index, const Value &part) { return write(index, part); });
}

/// Reads slots into `joiner`. Their values last until `endRead`.
void Array::takeForJoin(Joiner &joiner, int64_t index, int64_t count) {
  appendTo(joiner, index, count);
  if (has(abi::kClearAfterRead))
    markCleared(index, count);
}

Status Array::gather(Tensor *indices, ShapeRef asked, Tensor *&result) {
  Context &context = getContext();
  SPOOL_TRY(checkPartialShape(context, asked));
  SPOOL_TRY(narrowElementShape(asked));
  int64_t count = countElements(indices);
  if (count == 0 && !asked.isFullyKnown())
    return context.fail(kUnimplemented,
                        "gathering nothing needs a fully known element shape, "
                        "but got ",
                        asked);

  SPOOL_TRY(bringToHost(context, indices));
  const auto *slots = getData<int32_t>(indices);
  bool isOneRun =
      count > 0 && areConsecutive(indices) && areAllInSlab(slots[0], count);
  int64_t numRuns = isOneRun ? 1 : count;
  Joiner joiner(context);
  SPOOL_TRY(joiner.reserve(numRuns));
  ShapeRef row = asked;
  for (int64_t position = 0; position < numRuns; ++position) {
    int64_t index = slots[position];
    SPOOL_TRY(beginRead(index));
    ShapeRef shape = getSlotShape(index);
    if (position == 0 ? !shape.isCompatibleWith(row) : shape != row)
      return context.refuse("cannot gather slot ", index, " of shape ", shape,
                            " into rows of shape ", row);
    row = shape;
    takeForJoin(joiner, index, isOneRun ? count : 1);
  }
  SPOOL_TRY(joiner.finish(getElement(), Shape::withRows(count, row), result));
  noteSlabMayBeShared();
  // If that cleared every slot, going in order is kinder to the cache.
  for (int64_t position = 0; position < numRuns; ++position)
    SPOOL_TRY(endRead(count == size ? position : slots[position]));
  return kOk;
}

Status Array::concat(ShapeRef exceptFirst, Tensor *&result, Tensor *&lengths) {
  Context &context = getContext();
  SPOOL_TRY(checkOpen());
  SPOOL_TRY(checkPartialShape(context, exceptFirst));
  int64_t count = isAccumulator() ? splitSize : size;
  if (count < 0)
    return context.refuse("cannot concatenate the gradient of an array that "
                          "has not been split");
  if (count == 0 && !exceptFirst.isFullyKnown())
    return context.fail(kUnimplemented,
                        "concatenating nothing needs a fully known row shape, "
                        "but got ",
                        exceptFirst);

  SPOOL_TRY(makeVector(context, Element::I64, count, lengths));
  Joiner joiner(context);
  SPOOL_TRY(joiner.reserve(count));
  Shape row = exceptFirst;
  int64_t total = 0;
  for (int64_t index = 0; index < count; ++index) {
    SPOOL_TRY(beginRead(index));
    ShapeRef shape = getSlotShape(index);
    if (shape.getRank() == 0 || !row.mergeWith(Shape::getRow(shape)) ||
        __builtin_add_overflow(total, shape[0], &total))
      return context.refuse("cannot concatenate slot ", index, " of shape ",
                            shape, " with rows of shape ", row);
    getData<int64_t>(lengths)[index] = shape[0];
    takeForJoin(joiner, index);
  }
  SPOOL_TRY(joiner.finish(getElement(), Shape::withRows(total, row), result));
  noteSlabMayBeShared();
  for (int64_t index = 0; index < count; ++index)
    SPOOL_TRY(endRead(index));
  return kOk;
}

Status Array::makeAccumulator(ShapeRef bound, ShapeRef prefix, Array *&result) {
  SPOOL_TRY(create(getContext(), getElement(), bound, isSlab(),
                   Shape::join(prefix, getElementShape()), result));
  SPOOL_TRY(result->initialize(size, (flags & abi::kIdenticalElementShapes) |
                                         abi::kClearAfterRead));
  result->splitSize = splitSize;
  ShapeRef forwardShape = ShapeRef::getUnranked();
  Shape shape;
  for (int64_t index = 0; index < size; ++index) {
    if (!isSet(index))
      continue;
    if (getSlotShape(index) != forwardShape) {
      forwardShape = getSlotShape(index);
      shape = Shape::join(prefix, forwardShape);
      SPOOL_TRY(result->checkBound(shape));
    }
    SPOOL_TRY(result->set(index, Value{shape}));
  }
  return kOk;
}

Status Array::getAccumulator(const char *wantedSource, ShapeRef bound,
                             Tensor *prefix, Array *&result) {
  Context &context = getContext();
  if (isAccumulator())
    return context.refuse("a gradient accumulator has no gradient of its own");
  SPOOL_TRY(checkOpen());
  flags &= ~abi::kDynamicSize;

  Shape front = ShapeRef::getScalar();
  if (prefix) {
    if (countElements(prefix) > abi::kMaxRank)
      return context.fail(kUnimplemented, "cannot prepend ",
                          countElements(prefix), " dimensions");
    SPOOL_TRY(bringToHost(context, prefix));
    front = Shape(getData<int32_t>(prefix), countElements(prefix));
    if (!front.ref().isFullyKnown())
      return context.refuse("cannot prepend the shape ", front);
  }

  result = firstAccumulator;
  while (result && std::strcmp(result->source, wantedSource) != 0)
    result = result->next;
  if (!result) {
    SPOOL_TRY(makeAccumulator(bound, front, result));
    result->source = wantedSource;
    result->next = firstAccumulator;
    firstAccumulator = result;
  }
  // Compiled code finds its way in a slab by the type that it expects.
  if (!bound.isCompatibleWith(result->getBound()))
    return context.refuse("expected an accumulator of shape ", bound,
                          ", but the first lookup gave it ",
                          result->getBound());
  retain(&result->object);
  return kOk;
}

static Array &enter(abi::Context *call, const char *node,
                    abi::Container *array) {
  return SlotStorage::enter<Array>(call, node, array);
}

extern "C" {

int32_t spoolArrayCreate(abi::Context *call, const char *node, Element element,
                         abi::Shape bound, int64_t slab, int64_t size,
                         abi::Shape elementShape, int64_t flags,
                         abi::Container **result) {
  Array *array = nullptr;
  SPOOL_TRY(SlotStorage::create(Context::enter(call, node), element, bound,
                                slab, elementShape, array));
  *result = array;
  return array->initialize(size, flags);
}

int32_t spoolArrayRead(abi::Context *call, const char *node,
                       abi::Container *array, int64_t index, Tensor **result) {
  Array &self = enter(call, node, array);
  SPOOL_TRY(self.beginRead(index));
  Object *item = nullptr;
  SPOOL_TRY(self.materialize(self.getValue(index), item));
  *result = asTensor(item);
  return self.endRead(index);
}

int32_t spoolArrayReadSlot(abi::Context *call, const char *node,
                           abi::Container *array, int64_t index,
                           abi::Shape shape, void **slot) {
  Array &self = enter(call, node, array);
  SPOOL_TRY(self.beginRead(index));
  SPOOL_TRY(self.expose(self.getValue(index), shape, *slot));
  return self.endRead(index);
}

int32_t spoolArrayWrite(abi::Context *call, const char *node,
                        abi::Container *array, int64_t index, Tensor *value) {
  return enter(call, node, array).write(index, Value::of(value));
}

int32_t spoolArrayWriteSlot(abi::Context *call, const char *node,
                            abi::Container *array, int64_t index,
                            abi::Shape shape, void **slot) {
  Array &self = enter(call, node, array);
  SPOOL_TRY(self.beginWrite(index, shape));
  return self.prepareWrite(index, shape, *slot);
}

int32_t spoolArrayAddSlot(abi::Context *call, const char *node,
                          abi::Container *array, int64_t index,
                          abi::Shape shape, void **slot) {
  Array &self = enter(call, node, array);
  SPOOL_TRY(self.beginWrite(index, shape));
  return self.prepareAdd(index, shape, *slot);
}

int32_t spoolArrayScatter(abi::Context *call, const char *node,
                          abi::Container *array, Tensor *indices,
                          Tensor *value) {
  return enter(call, node, array).scatter(indices, value);
}

int32_t spoolArrayGather(abi::Context *call, const char *node,
                         abi::Container *array, Tensor *indices,
                         abi::Shape elementShape, Tensor **result) {
  return enter(call, node, array).gather(indices, elementShape, *result);
}

int32_t spoolArrayConcat(abi::Context *call, const char *node,
                         abi::Container *array, abi::Shape exceptFirst,
                         Tensor **result, Tensor **lengths) {
  return enter(call, node, array).concat(exceptFirst, *result, *lengths);
}

int32_t spoolArraySplit(abi::Context *call, const char *node,
                        abi::Container *array, Tensor *value, Tensor *lengths) {
  return enter(call, node, array).split(value, lengths);
}

int32_t spoolArraySize(abi::Context *call, const char *node,
                       abi::Container *array, int64_t *result) {
  *result = array->size;
  return enter(call, node, array).checkOpen();
}

int32_t spoolArrayClose(abi::Context *call, const char *node,
                        abi::Container *array) {
  enter(call, node, array).close();
  return kOk;
}

int32_t spoolArrayGrad(abi::Context *call, const char *node,
                       abi::Container *array, const char *source,
                       abi::Shape bound, Tensor *prefix,
                       abi::Container **result) {
  Array *accumulator = nullptr;
  SPOOL_TRY(enter(call, node, array)
                .getAccumulator(source, bound, prefix, accumulator));
  *result = accumulator;
  return kOk;
}

} // extern "C"
} // namespace spool::runtime
