//===- SlotStorage.h - The slots of an array, stack or list -----*- C++ -*-===//
//
// Knows where each slot's value is, and nothing of which op may do what.
//
// In the ragged form every value is a reference to a tensor or a list. In the
// slab form values go to their places in one buffer, but a slot may still hold
// a reference where that saves a copy. So the two forms run the same code, and
// cannot differ in their answers or errors.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_RUNTIME_CONTAINERS_SLOTSTORAGE_H
#define SPOOL_LIB_RUNTIME_CONTAINERS_SLOTSTORAGE_H

#include "Joiner.h"

#include <new>
#include <utility>

namespace spool::runtime {

enum class SlotState : uint8_t {
  Unset = abi::kSlotUnset,
  InSlab = abi::kSlotInSlab,
  /// Refers to a tensor, a part of one, or a list.
  Held,
  /// Zeros, which have a shape but no memory.
  Zeros,
  /// A read has taken the value. The shape remains.
  Cleared,
};

/// A borrowed value on its way into or out of a slot.
struct Value {
  ShapeRef shape;
  /// Null for zeros and for a list.
  char *data = nullptr;
  /// A list, or a tensor of this shape that keeps `data` alive. Without one the
  /// value can only be copied.
  Object *holder = nullptr;

  static Value of(Tensor *tensor) {
    return {getShape(tensor), getData(tensor), &tensor->object};
  }
  bool isZeros() const { return !data && !holder; }
};

class SlotStorage : public abi::Container {
public:
  /// Makes an empty `Container`, which is this class or derives from it.
  template <typename Container>
  static Status create(Context &context, Element element, ShapeRef bound,
                       bool useSlab, ShapeRef elementShape,
                       Container *&result) {
    SPOOL_TRY(checkPartialShape(context, bound));
    SPOOL_TRY(checkPartialShape(context, elementShape));
    SPOOL_TRY(context.allocate(1, result));
    new (result) Container(context, element, bound, useSlab, elementShape);
    result->object = Context::makeObject([](Context &context, Object *object) {
      static_cast<Container *>(get(object))->~Container();
      context.heap.deallocate(object);
    });
    return kOk;
  }

  SlotStorage(Context &context, Element element, ShapeRef bound, bool useSlab,
              ShapeRef elementShape);
  SlotStorage(const SlotStorage &) = delete;
  SlotStorage &operator=(const SlotStorage &) = delete;
  ~SlotStorage() { dropContents(); }

  static SlotStorage *get(Object *object) {
    return static_cast<SlotStorage *>(
        reinterpret_cast<abi::Container *>(object));
  }
  /// What an ABI function calls first, so that its errors name `node`.
  template <typename Container = SlotStorage>
  static Container &enter(abi::Context *context, const char *node,
                          abi::Container *container) {
    Context::enter(context, node);
    return *static_cast<Container *>(container);
  }

  /// Gives up one reference to `storage` for one to an equal storage that
  /// nothing else refers to.
  static Status makeSole(SlotStorage *&storage) {
    return storage->object.references == 1 ? kOk : replaceWithCopy(storage);
  }

  Context &getContext() const { return context; }
  Element getElement() const { return element; }
  ShapeRef getBound() const { return bound; }
  bool isSlab() const { return useSlab; }

  /// The shape that TensorFlow keeps for the items, which may be wider or
  /// narrower than the bound.
  ShapeRef getElementShape() const { return elementShape; }
  /// Adds what `shape` knows to the element shape.
  Status narrowElementShape(ShapeRef shape);

  /// How many pushes are allowed. A negative `count` allows any number.
  void setLimit(int64_t count);
  int64_t getLimit() const { return limit; }

  /// Refuses a shape that the container's type rules out.
  Status checkBound(ShapeRef shape) const;
  /// Also refuses one that the element shape rules out.
  Status checkFits(ShapeRef shape) const;

  /// New slots are unset.
  Status resize(int64_t newSize);
  /// Adds slots until there is one at `index`, which is not negative.
  Status growToHold(int64_t index);
  /// Leaves no slots, and frees their memory.
  void dropContents();

  bool contains(int64_t index) const { return index >= 0 && index < size; }
  SlotState getState(int64_t index) const {
    return static_cast<SlotState>(states[index]);
  }
  bool isSet(int64_t index) const {
    return getState(index) != SlotState::Unset;
  }
  bool areAllInSlab(int64_t first, int64_t count) const;
  /// The shape of a slot that is set.
  ShapeRef getSlotShape(int64_t index) const {
    return hasOneShape ? bound.ref() : getShape(asTensor(items[index].holder));
  }
  /// The value of a slot that is set and not cleared.
  Value getValue(int64_t index) const;
  /// `item` is a tensor or a list, as this container holds.
  Value toValue(Object *item) const {
    return element == Element::List ? Value{bound, nullptr, item}
                                    : Value::of(asTensor(item));
  }

  // Writes. Shapes must fit the bound, and indices must be in range.

  Status set(int64_t index, const Value &value);
  /// Like `set` for a row of a larger tensor, which is shared unless small.
  Status setRow(int64_t index, const Value &row);
  /// Shares the memory of `rows` as the slab if `indices`, where null counts up
  /// from zero, name all the slots in order. Otherwise gives false.
  bool tryAdoptRows(Tensor *rows, const Tensor *indices);
  /// Gives memory that the caller must fill.
  Status prepareWrite(int64_t index, ShapeRef shape, void *&memory);
  /// Adds to a slot, where unset counts as zero. `value` is not a list.
  Status add(int64_t index, const Value &value);
  /// Gives memory for the caller to add to.
  Status prepareAdd(int64_t index, ShapeRef shape, void *&memory);

  // Reads, of a value from `getValue` or of zeros.

  /// Gives a reference to a tensor or list that later writes do not change.
  Status materialize(const Value &value, Object *&item);
  /// Gives an address that is valid until the next op on this container.
  Status expose(const Value &value, ShapeRef expected, void *&memory);
  /// Appends `count` slots that are set; more than one must all be in the slab.
  void appendTo(Joiner &joiner, int64_t index, int64_t count = 1) const;
  /// To be called after a joiner may have made a view of the slab.
  void noteSlabMayBeShared();

  /// Marks slots as cleared; more than one must all be in the slab.
  void markCleared(int64_t index, int64_t count = 1);
  /// Frees all but the shape of a cleared slot.
  Status forgetValue(int64_t index);

protected:
  /// Whether a slot is never written after it has been read, so that a view of
  /// it can share the slab with later writes.
  bool isWriteOnce = false;
  /// Whether the next write narrows the element shape, which compiled code
  /// cannot do in line.
  bool narrowsOnWrite = false;

private:
  /// Compiled code can overwrite a slot without releasing its holder, so any
  /// entry, even one past the size, may have one.
  struct Item {
    Object *holder;
    char *data;
  };

  static Status replaceWithCopy(SlotStorage *&storage);
  Status reserve(int64_t newCapacity);
  Status makeItems();
  Status setItem(int64_t index, SlotState state, Object *holder, char *data);
  Status setShapeOnly(int64_t index, SlotState state, ShapeRef shape);
  Status checkAddend(int64_t index, ShapeRef shape) const;
  Status getZeros(ShapeRef shape, Tensor *&result);
  int64_t countBytes(ShapeRef shape) const {
    return hasOneShape ? itemBytes : shape.countElements(getByteWidth(element));
  }
  void replace(Object *&reference, Object *with);

  char *getPlace(int64_t index) const { return slab + index * itemBytes; }
  bool mayWriteSlab() const;
  bool claimPlace(int64_t index);
  bool moveToNewSlab();
  void updateWritable();

  Context &context;
  Element element;
  bool useSlab;
  /// Whether the bound is fully known, so that slots need not record shapes.
  bool hasOneShape;
  bool isSlabAdopted = false;
  int writesBesideSlab = 0;
  int64_t itemBytes;
  int64_t limit = INT64_MAX;
  /// The number of slots that `states` and `items` have room for.
  int64_t capacity = 0;
  /// Null until a slot needs an entry.
  Item *items = nullptr;
  Object *slabBuffer = nullptr;
  int64_t slabCapacity = 0;
  /// Keeps alive the address that `expose` gave last.
  Object *exposed = nullptr;
  /// The latest tensors of zeros and of no data, to share among slots.
  Object *zeros = nullptr;
  Object *shapeOnly = nullptr;
  Shape bound;
  Shape elementShape;
};

// A scatter or gather calls these for every row.

inline void SlotStorage::replace(Object *&reference, Object *with) {
  context.release(std::exchange(reference, retain(with)));
}

inline Status SlotStorage::setItem(int64_t index, SlotState state,
                                   Object *holder, char *data) {
  states[index] = static_cast<uint8_t>(state);
  if (!items) {
    if (!holder)
      return kOk;
    SPOOL_TRY(makeItems());
  }
  replace(items[index].holder, holder);
  items[index].data = data;
  return kOk;
}

inline Status SlotStorage::setRow(int64_t index, const Value &row) {
  // Sharing a row this large saves more than reading it through a call costs.
  constexpr int64_t kMinSharedRowBytes = 512;
  if (itemBytes >= kMinSharedRowBytes && index >= writable)
    return setItem(index, SlotState::Held, row.holder, row.data);
  return set(index, row);
}

inline Value SlotStorage::getValue(int64_t index) const {
  Value value{getSlotShape(index)};
  if (getState(index) == SlotState::InSlab) {
    value.data = getPlace(index);
  } else if (getState(index) == SlotState::Held) {
    value.data = items[index].data;
    value.holder = items[index].holder;
  }
  return value;
}

inline void SlotStorage::appendTo(Joiner &joiner, int64_t index,
                                  int64_t count) const {
  Value value = getValue(index);
  joiner.append(value.holder ? asTensor(value.holder)->buffer : slabBuffer,
                value.data, count * countBytes(value.shape));
}

inline void SlotStorage::markCleared(int64_t index, int64_t count) {
  std::fill_n(states + index, count, static_cast<uint8_t>(SlotState::Cleared));
}

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CONTAINERS_SLOTSTORAGE_H
