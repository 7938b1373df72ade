//===- Sizes.cpp - Sizes that are equal whatever checks say ---------------===//

#include "Sizes.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;

static Sizes::Size getSize(OpFoldResult size) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return {nullptr, *known};
  return {cast<Value>(size), Sizes::kWhole};
}

/// The size that `size` is a copy of, or else itself.
static Sizes::Size getSource(Sizes::Size size) {
  auto [value, dim] = size;
  if (!value)
    return size;
  Operation *op = value.getDefiningOp();
  if (auto guard = dyn_cast_or_null<GuardOp>(op))
    return {guard.getValue(), dim};
  if (dim == Sizes::kWhole) {
    auto query = dyn_cast_or_null<ShapedDimOpInterface>(op);
    if (!query)
      return size;
    auto type = cast<ShapedType>(query.getShapedValue().getType());
    int64_t asked = getConstantIntValue(query.getDimension()).value_or(-1);
    if (!type.hasRank() || asked < 0 || asked >= type.getRank())
      return size;
    return {query.getShapedValue(), asked};
  }
  auto type = cast<ShapedType>(value.getType());
  if (!type.isDynamicDim(dim))
    return {nullptr, type.getDimSize(dim)};
  if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op))
    return getSize(empty.getDynamicSize(dim));
  if (auto alloc = dyn_cast_or_null<memref::AllocOp>(op))
    return getSize(alloc.getDynamicSizes()[type.getDynamicDimIndex(dim)]);
  if (auto slice = dyn_cast_or_null<tensor::ExtractSliceOp>(op))
    return getSize(slice.getSizes()[type.getDynamicDimIndex(dim)]);
  if (auto update = dyn_cast_or_null<DestinationStyleOpInterface>(op))
    return {update.getTiedOpOperand(cast<OpResult>(value))->get(), dim};
  return size;
}

Sizes::Size Sizes::get(Value shaped, int64_t dim) {
  SmallVector<Size> path;
  Size size(shaped, dim);
  for (;;) {
    Size source = origins.lookup_or(size, getSource(size));
    if (source == size)
      break;
    path.push_back(std::exchange(size, source));
  }
  for (Size copy : path)
    origins[copy] = size;
  return size;
}
