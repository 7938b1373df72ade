//===- Join.cpp - Make one tensor of a container's slots ------------------===//

#include "Slots.h"

#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace spool::standard {

constexpr StringLiteral kUnknownShape =
    "the element shape is not fully known, and no slot that is set completes "
    "it";

void copyInto(Object target, Expr offset, Expr bytes, Object item) {
  outline("copy_into", {target, offset, bytes, item}, [&] {
    Code &code = *target.code;
    MemRefType type = Object::getType(code.getContext());
    Value part = target.view(type, bytes.value, offset);
    when(
        item.is(kData),
        [&] {
          require(item.get(kSize) == bytes, "an item has another element type");
          memref::CopyOp::create(code, code.loc, item.view(type, bytes.value),
                                 part);
        },
        [&] {
          linalg::FillOp::create(code, code.loc,
                                 buildZero(code, code.loc, code.getI8Type()),
                                 part);
        });
  });
}

Shape mergeAsked(Object container, Shape asked) {
  require(asked.isValid(), "a shape has a size below -1");
  return container.getShape().merge(
      asked, "a shape is incompatible with the element shape");
}

/// Like `fold`, over the set slots below `count`.
static Expr foldSetSlots(Object container, Expr count, Expr state,
                         function_ref<Expr(Shape, Expr)> step) {
  return fold(count, state, [&](Expr index, Expr carried) {
    Object item = getSlot(container, index);
    return choose(
        item.isSet(), [&] { return step(item.getShape(), carried); },
        [&] { return carried; });
  });
}

Shape mergeSetSlots(Object container, Expr count, Shape shape) {
  return {foldSetSlots(container, count, shape, [](Shape slot, Expr merged) {
    return slot.merge({merged}, "the slots differ in shape");
  })};
}

static void checkHoldsTensors(Object container) {
  require(!holdsContainers(container), "lists cannot be joined into a tensor",
          ErrorCode::Unimplemented);
}

Object stackSlots(Object container, Shape asked) {
  return outlineObject("stack_slots", {container, asked}, [&] {
    checkHoldsTensors(container);
    Expr count = container.get(kSize);
    Shape row = mergeSetSlots(container, count, mergeAsked(container, asked));
    require(row.isFullyKnown(), kUnknownShape);
    Expr width = getElementWidth(container);
    Object rows = Object::makeData(row.withRows(count), width);
    Expr bytes = row.countElements() * width;
    forEach(0, count, [&](Expr index) {
      Expr offset = index * bytes;
      copyInto(rows, offset, bytes, getSlot(container, index));
    });
    return rows;
  });
}

/// The shape of the rows of all slots.
static Shape getCommonRow(Object container, Shape asked) {
  auto getRow = [](Shape part) {
    require(part.getRank() != 0, "cannot concatenate scalars");
    return part.getRow();
  };
  Shape wanted = getRow(mergeAsked(container, asked));
  Shape row{foldSetSlots(
      container, container.get(kSize), wanted, [&](Shape part, Expr merged) {
        return getRow(part).merge({merged}, "the slots' rows differ in shape");
      })};
  require(row.isFullyKnown(), kUnknownShape);
  return row;
}

/// The rows of an unset slot: as the shape says, or else as all the set slots
/// agree, or else a negative number.
static Expr getDefaultLength(Object container, Shape asked) {
  constexpr int64_t kUnknown = -1, kVaries = -2;
  Expr given = mergeAsked(container, asked)[0];
  Expr agreed = foldSetSlots(
      container, container.get(kSize), given, [](Shape part, Expr soFar) {
        Expr length = part[0];
        Expr isFirst = soFar == kUnknown;
        return select(isFirst | (soFar == length), length, kVaries);
      });
  // A split list's parts may disagree with a fully known element shape.
  when(given >= 0, [&] {
    Expr isExempt = container.getShape().isFullyKnown();
    require(isExempt | (agreed == given),
            "a slot does not have as many rows as the shape says");
  });
  return select(given >= 0, given, agreed);
}

Object measureSlots(Object container, Shape asked, Object leadingDims) {
  return outlineObject("measure_slots", {container, asked, leadingDims}, [&] {
    Code &code = *container.code;
    checkHoldsTensors(container);
    Type i64 = code.getI64Type();
    Expr usual = getDefaultLength(container, asked);
    Expr count = container.get(kSize);
    Shape shape = Shape::get(code, count.value);
    Object lengths = Object::makeData(shape, code.word(sizeof(int64_t)));
    forEach(0, count, [&](Expr index) {
      Object item = getSlot(container, index);
      auto getGiven = [&] {
        return toIndex(load(leadingDims.viewFlat(i64), index));
      };
      Expr length = choose(
          item.isSet(), [&] { return item.getShape()[0]; },
          [&] {
            return choose(index < leadingDims.getShape()[0], getGiven,
                          [&] { return usual; });
          });
      require(length >= 0, "a slot is not set, and leading_dims gives it no "
                           "valid number of rows");
      Expr entry = castIndex(length, i64);
      store(entry, lengths.viewFlat(i64), index);
    });
    release(leadingDims);
    return lengths;
  });
}

Object concatSlots(Object container, Shape asked, Object lengths) {
  return outlineObject("concat_slots", {container, asked, lengths}, [&] {
    Code &code = *container.code;
    Shape row = getCommonRow(container, asked);
    Expr count = container.get(kSize);
    Expr entries = lengths.viewFlat(code.getI64Type());
    Expr zero = code.word(0);
    Expr total = fold(count, zero, [&](Expr index, Expr sum) {
      Expr next = sum + toIndex(load(entries, index));
      require(next >= 0, "the slots have too many rows");
      return next;
    });
    Expr width = getElementWidth(container);
    Object rows = Object::makeData(row.withRows(total), width);
    Expr rowBytes = row.countElements() * width;
    fold(count, zero, [&](Expr index, Expr offset) {
      Expr bytes = toIndex(load(entries, index)) * rowBytes;
      copyInto(rows, offset, bytes, getSlot(container, index));
      return offset + bytes;
    });
    return rows;
  });
}

} // namespace spool::standard
