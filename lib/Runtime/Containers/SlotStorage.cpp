//===- SlotStorage.cpp - The slots of an array, stack or list -------------===//

#include "SlotStorage.h"

#include <utility>

using namespace spool;
using namespace spool::runtime;

// While a large slab is shared, the first few writes go beside it. A loop that
// keeps every version of a list then pays for its items and not for its slabs.
static constexpr int64_t kLargeSlabBytes = 4096;
static constexpr int kMaxWritesBesideSlab = 4;

/// The end of this is the states of a container that has none, so that
/// compiled code can read `states[-1]`. Nothing writes to it.
static uint8_t noStates[1] = {abi::kSlotUnset};

SlotStorage::SlotStorage(Context &context, Element element, ShapeRef bound,
                         bool useSlab, ShapeRef elementShape)
    : abi::Container{}, context(context), element(element),
      bound(element == Element::List ? ShapeRef::getScalar() : bound),
      elementShape(elementShape) {
  hasOneShape = getBound().isFullyKnown();
  itemBytes = hasOneShape ? getBound().countElements(getByteWidth(element)) : 0;
  this->useSlab =
      useSlab && hasOneShape && itemBytes >= 0 && element != Element::List;
  states = std::end(noStates);
  stateAfterRead = abi::kSlotInSlab;
}

void SlotStorage::dropContents() {
  for (int64_t index = 0; items && index < capacity; ++index)
    context.release(items[index].holder);
  context.heap.deallocate(std::exchange(items, nullptr));
  if (capacity > 0)
    context.heap.deallocate(states - 1);
  states = std::end(noStates);
  slab = nullptr;
  size = writable = capacity = slabCapacity = 0;
  for (Object **reference : {&slabBuffer, &exposed, &zeros, &shapeOnly})
    replace(*reference, nullptr);
}

Status SlotStorage::replaceWithCopy(SlotStorage *&storage) {
  SlotStorage &source = *storage;
  SPOOL_TRY(create(source.context, source.element, source.bound, source.useSlab,
                   source.elementShape, storage));
  SlotStorage &copy = *storage;
  copy.limit = source.limit;
  SPOOL_TRY(copy.resize(source.size));
  std::copy_n(source.states, source.size, copy.states);
  for (int64_t index = 0; source.items && index < source.size; ++index) {
    SlotState state = source.getState(index);
    const Item &item = source.items[index];
    if (item.holder && state != SlotState::InSlab)
      SPOOL_TRY(copy.setItem(index, state, item.holder, item.data));
  }
  copy.slab = source.slab;
  copy.slabBuffer = retain(source.slabBuffer);
  copy.slabCapacity = source.slabCapacity;
  source.noteSlabMayBeShared();
  source.context.release(&source.object);
  return kOk;
}

//===----------------------------------------------------------------------===//
// Shapes and sizes
//===----------------------------------------------------------------------===//

Status SlotStorage::narrowElementShape(ShapeRef shape) {
  if (!elementShape.mergeWith(shape))
    return context.refuse("shape ", shape,
                          " is incompatible with the element shape ",
                          elementShape);
  narrowsOnWrite = narrowsOnWrite && !getElementShape().isFullyKnown();
  updateWritable();
  return kOk;
}

void SlotStorage::setLimit(int64_t count) {
  limit = count < 0 ? INT64_MAX : count;
  updateWritable();
}

Status SlotStorage::checkBound(ShapeRef shape) const {
  if (shape.isCompatibleWith(bound))
    return kOk;
  return context.refuse("a value of shape ", shape,
                        " does not fit the item type's shape ", bound);
}

Status SlotStorage::checkFits(ShapeRef shape) const {
  if (shape.isCompatibleWith(elementShape))
    return checkBound(shape);
  return context.refuse("a value of shape ", shape,
                        " does not fit the element shape ", elementShape);
}

Status SlotStorage::reserve(int64_t newCapacity) {
  if (newCapacity > INT32_MAX)
    return context.fail(kResourceExhausted, "cannot make ", newCapacity,
                        " slots");
  auto *newStates =
      static_cast<uint8_t *>(context.heap.allocate(newCapacity + 1));
  if (!newStates)
    return context.runOutOfMemory(newCapacity, " slots");
  std::copy_n(states - 1, size + 1, newStates);
  if (capacity > 0)
    context.heap.deallocate(states - 1);
  states = newStates + 1;

  if (Item *oldItems = items) {
    SPOOL_TRY(context.allocate(newCapacity, items));
    std::copy_n(oldItems, capacity, items);
    std::fill(items + capacity, items + newCapacity, Item{});
    context.heap.deallocate(oldItems);
  }
  capacity = newCapacity;
  updateWritable();
  return kOk;
}

Status SlotStorage::growToHold(int64_t index) {
  if (index >= INT32_MAX)
    return context.fail(kResourceExhausted, "cannot make slot ", index,
                        ", as there can be only ", INT32_MAX, " slots");
  return resize(std::max(size, index + 1));
}

Status SlotStorage::resize(int64_t newSize) {
  if (newSize > capacity) {
    // A limit on pushes is mostly a loop's length, and spares the copies of
    // growth. The guess must not use up a limit on memory.
    constexpr int64_t kMaxForeseenBytes = 32 << 20;
    bool isForeseen = useSlab && context.heap.getLimit() == 0 &&
                      limit <= kMaxForeseenBytes / (itemBytes + 1);
    int64_t wanted = isForeseen && newSize <= limit ? limit : 2 * capacity;
    SPOOL_TRY(reserve(std::max(newSize, std::min<int64_t>(wanted, INT32_MAX))));
  }
  // A pop in compiled code leaves its state behind.
  if (newSize == size + 1)
    states[size] = abi::kSlotUnset;
  else if (newSize > size)
    std::fill(states + size, states + newSize, abi::kSlotUnset);
  for (int64_t index = newSize; items && index < size; ++index)
    replace(items[index].holder, nullptr);
  size = newSize;
  return kOk;
}

//===----------------------------------------------------------------------===//
// The slab
//===----------------------------------------------------------------------===//

bool SlotStorage::mayWriteSlab() const {
  return isSole(slabBuffer) || (slabBuffer && isWriteOnce && !isSlabAdopted);
}

void SlotStorage::updateWritable() {
  bool isAllowed = useSlab && mayWriteSlab() && !narrowsOnWrite &&
                   getBound().isCompatibleWith(elementShape);
  writable = isAllowed ? std::min({slabCapacity, capacity, limit}) : 0;
}

void SlotStorage::noteSlabMayBeShared() {
  writesBesideSlab = 0;
  updateWritable();
}

/// Whether slot `index` may now be written at its place in the slab.
bool SlotStorage::claimPlace(int64_t index) {
  if (!useSlab)
    return false;
  if (!mayWriteSlab()) {
    if (slabCapacity * itemBytes >= kLargeSlabBytes &&
        writesBesideSlab < kMaxWritesBesideSlab) {
      ++writesBesideSlab;
      return false;
    }
  } else if (index < slabCapacity) {
    // Whatever shared the slab may have gone.
    if (writable == 0)
      updateWritable();
    return true;
  }
  return moveToNewSlab();
}

bool SlotStorage::moveToNewSlab() {
  Buffer *buffer = Buffer::tryCreate(
      context, Shape(&capacity, 1).ref().countElements(itemBytes));
  if (!buffer) {
    // The slots in use may fit where a place for every slot does not.
    useSlab = false;
    updateWritable();
    return false;
  }
  if (slab)
    copyOrZero(context, buffer->getData(), slab,
               std::min(size, slabCapacity) * itemBytes);
  context.release(std::exchange(slabBuffer, &buffer->object));
  slab = buffer->getData();
  slabCapacity = capacity;
  isSlabAdopted = false;
  for (int64_t index = 0; items && index < size; ++index) {
    if (getState(index) != SlotState::Held)
      continue;
    copyOrZero(context, getPlace(index), items[index].data, itemBytes);
    states[index] = abi::kSlotInSlab;
    replace(items[index].holder, nullptr);
  }
  updateWritable();
  return true;
}

bool SlotStorage::areAllInSlab(int64_t first, int64_t count) const {
  return count > 0 && first >= 0 && first + count <= size &&
         std::count(states + first, states + first + count, abi::kSlotInSlab) ==
             count;
}

bool SlotStorage::tryAdoptRows(Tensor *rows, const Tensor *indices) {
  if (!useSlab || size == 0 || getShape(rows)[0] != size)
    return false;
  if (indices && (*getData<int32_t>(indices) != 0 || !areConsecutive(indices)))
    return false;
  replace(slabBuffer, rows->buffer);
  slab = getData(rows);
  slabCapacity = size;
  isSlabAdopted = true;
  std::fill_n(states, size, abi::kSlotInSlab);
  noteSlabMayBeShared();
  return true;
}

//===----------------------------------------------------------------------===//
// Writes
//===----------------------------------------------------------------------===//

Status SlotStorage::makeItems() {
  SPOOL_TRY(context.allocate(capacity, items));
  std::fill_n(items, capacity, Item{});
  return kOk;
}

Status SlotStorage::setShapeOnly(int64_t index, SlotState state,
                                 ShapeRef shape) {
  if (!hasOneShape && (!shapeOnly || getShape(asTensor(shapeOnly)) != shape)) {
    Tensor *tensor = nullptr;
    SPOOL_TRY(makeView(context, nullptr, nullptr, element, shape, tensor));
    context.release(std::exchange(shapeOnly, &tensor->object));
  }
  return setItem(index, state, shapeOnly, nullptr);
}

Status SlotStorage::prepareWrite(int64_t index, ShapeRef shape, void *&memory) {
  if (claimPlace(index)) {
    memory = getPlace(index);
    return setItem(index, SlotState::InSlab, nullptr, nullptr);
  }
  Tensor *tensor = nullptr;
  SPOOL_TRY(makeUninitialized(context, element, shape, tensor));
  memory = tensor->data;
  SPOOL_TRY(setItem(index, SlotState::Held, &tensor->object, getData(tensor)));
  context.release(&tensor->object);
  return kOk;
}

Status SlotStorage::set(int64_t index, const Value &value) {
  if (value.isZeros())
    return setShapeOnly(index, SlotState::Zeros, value.shape);
  if (value.holder && !claimPlace(index))
    return setItem(index, SlotState::Held, value.holder, value.data);
  void *memory = nullptr;
  SPOOL_TRY(prepareWrite(index, value.shape, memory));
  copyOrZero(context, memory, value.data, countBytes(value.shape));
  return kOk;
}

Status SlotStorage::checkAddend(int64_t index, ShapeRef shape) const {
  if (!isSet(index) || getSlotShape(index) == shape)
    return kOk;
  return context.refuse("cannot add a value of shape ", shape, " to slot ",
                        index, ", which has shape ", getSlotShape(index));
}

Status SlotStorage::prepareAdd(int64_t index, ShapeRef shape, void *&memory) {
  SPOOL_TRY(checkAddend(index, shape));
  replace(exposed, nullptr);
  bool hasPlace = claimPlace(index);
  Value old = isSet(index) ? getValue(index) : Value{shape};
  if (old.holder ? isSole(old.holder) && isSole(asTensor(old.holder)->buffer)
                 : old.data && hasPlace) {
    memory = old.data;
    return kOk;
  }
  // The old value must outlast the write that replaces it.
  Object *owner = retain(old.holder ? old.holder
                         : hasPlace ? nullptr
                                    : slabBuffer);
  SPOOL_TRY(prepareWrite(index, shape, memory));
  copyOrZero(context, memory, old.data, countBytes(shape));
  context.release(owner);
  return kOk;
}

Status SlotStorage::add(int64_t index, const Value &value) {
  SPOOL_TRY(checkAddend(index, value.shape));
  if (!isSet(index) || getState(index) == SlotState::Zeros)
    return set(index, value);
  if (value.isZeros())
    return kOk;
  void *sum = nullptr;
  SPOOL_TRY(prepareAdd(index, value.shape, sum));
  return addInPlace(context, element, value.shape.countElements(), sum,
                    value.data);
}

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

Status SlotStorage::getZeros(ShapeRef shape, Tensor *&result) {
  if (element == Element::List)
    return context.refuse("the slot holds no list");
  if (!zeros || getShape(asTensor(zeros)) != shape) {
    SPOOL_TRY(makeUninitialized(context, element, shape, result));
    copyOrZero(context, result->data, nullptr,
               Buffer::get(result->buffer)->bytes);
    context.release(std::exchange(zeros, &result->object));
  }
  result = asTensor(zeros);
  return kOk;
}

Status SlotStorage::materialize(const Value &value, Object *&item) {
  Tensor *tensor = nullptr;
  if (value.isZeros()) {
    SPOOL_TRY(getZeros(value.shape, tensor));
    retain(&tensor->object);
  } else if (value.holder) {
    if (element == Element::List ||
        asTensor(value.holder)->data == value.data) {
      item = retain(value.holder);
      return kOk;
    }
    SPOOL_TRY(makeView(context, asTensor(value.holder)->buffer, value.data,
                       element, value.shape, tensor));
  } else if (isWriteOnce || !slabBuffer) {
    SPOOL_TRY(makeView(context, slabBuffer, value.data, element, value.shape,
                       tensor));
  } else {
    // A view would make the next write copy the whole slab.
    SPOOL_TRY(makeUninitialized(context, element, value.shape, tensor));
    copyOrZero(context, tensor->data, value.data, itemBytes);
  }
  item = &tensor->object;
  return kOk;
}

Status SlotStorage::expose(const Value &value, ShapeRef expected,
                           void *&memory) {
  if (value.shape != expected)
    return context.refuse("expected a tensor of shape ", expected, ", but got ",
                          value.shape);
  memory = value.data;
  replace(exposed, value.holder);
  if (value.isZeros()) {
    Tensor *tensor = nullptr;
    SPOOL_TRY(getZeros(value.shape, tensor));
    memory = tensor->data;
  }
  return kOk;
}

Status SlotStorage::forgetValue(int64_t index) {
  return setShapeOnly(index, SlotState::Cleared, getSlotShape(index));
}
