//===- Slots.cpp - The slots of an array, stack or list -------------------===//

#include "Slots.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace spool::standard {

/// The low bits of an element's code are its width.
constexpr int64_t kWidthMask = 0xff;

/// A number for each element type, and zero for containers.
static int64_t getElementCode(Type type) {
  if (!isElementType(type))
    return 0;
  int64_t family = type.isInteger(1)        ? 1
                   : type.isBF16()          ? 2
                   : isa<FloatType>(type)   ? 3
                   : isa<ComplexType>(type) ? 4
                                            : 0;
  return family * (kWidthMask + 1) + getByteSize(type);
}

Expr getElementWidth(Object container) {
  return container.get(kElement) & kWidthMask;
}

Expr holdsContainers(Object container) { return container.get(kElement) == 0; }

Object makeContainer(Expr element, Shape bound, Shape elementShape) {
  return outlineObject("make", {element, bound, elementShape}, [&] {
    require(elementShape.isValid(), "an element shape has a size below -1");
    Object container =
        Object::makeLinks(element.code->word(kNumContainerLinks));
    for (Field field : {kSize, kFlags, kSource})
      container.set(field, 0);
    container.set(kElement, element);
    container.set(kLimit, -1);
    container.setShape(elementShape);
    container.setBound(bound);
    return container;
  });
}

Object makeContainer(Type type, Shape elementShape) {
  Code &code = *elementShape.code;
  Type item = getItemType(type);
  Expr element = code.word(getElementCode(getElementTypeOrSelf(item)));
  return makeContainer(element, Shape::ofType(code, item), elementShape);
}

Object makeContainerLike(Object other, Shape elementShape) {
  Expr element = other.get(kElement);
  return makeContainer(element, other.getBound(), elementShape);
}

Expr contains(Object container, Expr index) {
  Expr isNatural = index >= 0;
  return isNatural & (index < container.get(kSize));
}

void resize(Object container, Expr size) {
  outline("resize", {container, size}, [&] {
    require(size >= 0, "a container cannot have a negative size");
    require(size <= INT32_MAX, "a container has too many slots",
            ErrorCode::ResourceExhausted);
    Expr oldSize = container.get(kSize);
    forEach(size, oldSize, [&](Expr index) {
      setSlot(container, index, Object::getUnset(*size.code));
    });
    Object table = container.getLink(kTable);
    Expr capacity = table.get(kNumLinks);
    when(size > capacity, [&] {
      // Doubling keeps a run of pushes linear.
      Object larger = Object::makeLinks(max(size, capacity * 2));
      forEach(0, oldSize, [&](Expr index) {
        larger.initLink(index, retain(table.getLink(index)));
      });
      container.setLink(kTable, larger);
    });
    container.set(kSize, size);
  });
}

void growToHold(Object container, Expr index) {
  when(index >= container.get(kSize),
       [&] { resize(container, min(index, INT32_MAX) + 1); });
}

Object getSlot(Object container, Expr index) {
  return container.getLink(kTable).getLink(index);
}

void setSlot(Object container, Expr index, Object item) {
  outline("set_slot", {container, index, item},
          [&] { container.getLink(kTable).setLink(index, item); });
}

void append(Object container, Object item) {
  outline("append", {container, item}, [&] {
    Expr size = container.get(kSize);
    Expr limit = container.get(kLimit);
    Expr hasNoLimit = limit < 0;
    require(hasNoLimit | (size < limit), "cannot push beyond the max_size");
    resize(container, size + 1);
    setSlot(container, size, item);
  });
}

/// A new item that is the sum of two borrowed ones of one shape.
static Object addData(Object container, Object lhs, Object rhs) {
  Code &code = *container.code;
  Shape shape = lhs.getShape();
  Object sum = Object::makeData(shape, getElementWidth(container));
  for (Type element : code.elementTypes) {
    when(container.get(kElement) == getElementCode(element), [&] {
      SmallVector<Value> terms{lhs.viewFlat(element), rhs.viewFlat(element)};
      buildElementwise(code, code.loc, terms, sum.viewFlat(element),
                       [&](OpBuilder &body, ValueRange scalars) {
                         return buildAdd(body, code.loc, scalars[0],
                                         scalars[1]);
                       });
    });
  }
  return sum;
}

void addToSlot(Object container, Expr index, Object item) {
  outline("add_to_slot", {container, index, item}, [&] {
    Object old = getSlot(container, index);
    when(old.isSet(), [&] {
      Shape shape = old.getShape();
      require(shape.fits(item.getShape()),
              "cannot add a value to a slot of another shape");
    });
    when(
        old.is(kData),
        [&] {
          when(item.is(kData), [&] {
            setSlot(container, index, addData(container, old, item));
          });
          release(item);
        },
        [&] { setSlot(container, index, item); });
  });
}

Shape getItemShape(Object item) {
  Shape scalar = Shape::get(*item.code, {});
  Shape shape = item.getShape();
  return {select(item.is(kContainer), scalar, shape)};
}

void checkBound(Object container, Shape shape) {
  require(shape.fits(container.getBound()),
          "a value does not fit the item type");
}

void checkFits(Object container, Shape shape) {
  require(shape.fits(container.getShape()),
          "a value does not fit the element shape");
  checkBound(container, shape);
}

} // namespace spool::standard
