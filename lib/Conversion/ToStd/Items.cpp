//===- Items.cpp - Between an op's values and objects ---------------------===//
//
// A tensor never shares memory with an item. Upstream's bufferization may then
// overwrite or free any tensor's buffer without knowing of containers.
//
//===----------------------------------------------------------------------===//

#include "Slots.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;

namespace spool::standard {

static MemRefType getBufferType(RankedTensorType type) {
  return MemRefType::get(type.getShape(), type.getElementType());
}

/// Stands between a container's old and new type until all ops are lowered.
static Value bridge(Code &code, Value value, Type type) {
  return UnrealizedConversionCastOp::create(code, code.loc, type, value)
      .getResult(0);
}

Object toObject(Code &code, Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return {code.wrap(bridge(code, value, Object::getType(code.getContext())))};
  Shape shape = Shape::ofTensor(code.wrap(value));
  Object item =
      Object::makeData(shape, code.word(getByteSize(type.getElementType())));
  Value elements =
      item.view(getBufferType(type),
                tensor::createDynamicDimValues(code, code.loc, value));
  bufferization::MaterializeInDestinationOp::create(
      code, code.loc, Type(), value, elements, /*restrict=*/false,
      /*writable=*/true);
  return item;
}

/// Takes over `item`, and gives one that has data and fits `shape`.
static Object expose(Object item, Shape shape, Expr width) {
  return outlineObject("expose", {item, shape, width}, [&] {
    require(!item.is(kContainer), "an item is not a tensor");
    Shape found = item.getShape();
    require(found.fits(shape), "an item does not fit the result's type");
    Expr bytes = found.countElements() * width;
    Expr isWhole = item.get(kSize) == bytes;
    return choose(
        isWhole & item.is(kData), [&] { return item; },
        [&] {
          Object data = Object::makeData(found, width);
          copyInto(data, item.code->word(0), bytes, item);
          release(item);
          return data;
        });
  });
}

static Value toTensor(Object stored, RankedTensorType type) {
  Code &code = *stored.code;
  Shape wanted = Shape::ofType(code, type);
  Object item =
      expose(stored, wanted, code.word(getByteSize(type.getElementType())));
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      sizes.push_back(item.getShape()[dim]);
  Value copy = code.make<memref::AllocOp>(getBufferType(type), sizes);
  memref::CopyOp::create(code, code.loc, item.view(getBufferType(type), sizes),
                         copy);
  release(item);
  return code.make<bufferization::ToTensorOp>(type, copy, /*restrict=*/true,
                                              /*writable=*/true);
}

void replaceOp(Code &code, Operation *op, ArrayRef<Expr> results) {
  for (auto [old, result] : llvm::zip_equal(op->getResults(), results)) {
    Value value = result;
    if (getItemType(old.getType()))
      value = bridge(code, value, old.getType());
    else if (auto type = dyn_cast<RankedTensorType>(old.getType()))
      value = toTensor({result}, type);
    else if (isa<UnrankedTensorType>(old.getType()))
      release({result}); // It has no uses, or the op would have been refused.
    old.replaceAllUsesWith(value);
  }
  op->erase();
}

/// An item of `count` rows from `first` on, or of that one row if `count` is
/// null.
static Object cutRows(Code &code, Value rows, Value first, Value count) {
  auto type = cast<RankedTensorType>(rows.getType());
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(code, code.loc, rows);
  SmallVector<OpFoldResult> offsets(sizes.size(), code.getIndexAttr(0)),
      strides(sizes.size(), code.getIndexAttr(1));
  offsets[0] = first;
  sizes[0] = count ? OpFoldResult(count) : code.getIndexAttr(1);
  ArrayRef<OpFoldResult> kept = ArrayRef(sizes).drop_front(count ? 0 : 1);
  // Upstream refuses any constant offset in a dimension of size 0.
  if (llvm::is_contained(type.getShape().drop_front(), 0))
    return toObject(code,
                    code.make<tensor::EmptyOp>(kept, type.getElementType()));
  SmallVector<int64_t> shape(type.getShape().drop_front());
  if (count)
    shape.insert(shape.begin(), ShapedType::kDynamic);
  return toObject(code, code.make<tensor::ExtractSliceOp>(
                            type.clone(shape), rows, offsets, sizes, strides));
}

void forEachRow(Code &code, Value rows, Value indices, ItemVisitor visit) {
  Expr count = getSize(code.wrap(rows), 0);
  if (indices)
    require(getSize(code.wrap(indices), 0) == count,
            "there must be one index for each row");
  forEach(0, count, [&](Expr step) {
    Expr position = guard(step);
    Object item = cutRows(code, rows, position, Value());
    visit(indices ? toIndex(extract(code.wrap(indices), position.value))
                  : position,
          item);
  });
}

void forEachPart(Code &code, Value rows, Value lengths, ItemVisitor visit) {
  constexpr StringLiteral kMessage =
      "the lengths must not be negative, and must add up to the number of rows";
  Expr total = getSize(code.wrap(rows), 0);
  Expr count = getSize(code.wrap(lengths), 0);
  Expr end = fold(count, code.word(0), [&](Expr index, Expr first) {
    Expr length = toIndex(extract(code.wrap(lengths), index.value));
    Expr isNatural = length >= 0;
    require(isNatural & (length <= total - first), kMessage);
    Value size = guard(length);
    visit(index, cutRows(code, rows, guard(first), size));
    return first + length;
  });
  require(end == total, kMessage);
}

} // namespace spool::standard
