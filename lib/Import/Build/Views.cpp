//===- Views.cpp - Slices, reshapes and concatenations --------------------===//

#include "spool/Import/Build/Views.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Shape build::insertDim(Indices shape, int64_t dim, Index size) {
  Shape result(shape);
  result.insert(result.begin() + dim, size);
  return result;
}

Shape build::removeDim(Indices shape, int64_t dim) {
  return join(shape.take_front(dim), shape.drop_front(dim + 1));
}

Shape build::replaceDim(Indices shape, int64_t dim, Index size) {
  Shape result(shape);
  result[dim] = size;
  return result;
}

Window &Window::narrow(int64_t dim, Index offset, Index size) {
  offsets[dim] = offset;
  sizes[dim] = size;
  return *this;
}

Window &Window::pick(int64_t dim, Index offset) {
  dropped[dim] = true;
  return narrow(dim, offset, 1);
}

Shape Window::getShape() const {
  Shape shape;
  for (auto [size, isDropped] : llvm::zip_equal(sizes, dropped))
    if (!isDropped)
      shape.push_back(size);
  return shape;
}

Shape Window::locate(Indices position) const {
  Shape located = offsets;
  for (size_t dim : llvm::seq(located.size()))
    if (!dropped[dim])
      located[dim] = offsets[dim] + position.consume_front() * strides[dim];
  return located;
}

/// Whether the window holds nothing, by its sizes or by where it starts.
static bool isEmpty(const Window &window, Indices shape) {
  for (auto [offset, size] : llvm::zip_equal(window.offsets, shape))
    if (offset.isStatic() && size.isStatic() &&
        offset.getStatic() >= size.getStatic())
      return true;
  return isKnownEmpty(window.sizes) || isKnownEmpty(shape);
}

static bool isWhole(const Window &window, Indices shape) {
  return llvm::all_of(llvm::seq(shape.size()), [&](size_t dim) {
    return !window.dropped[dim] && window.offsets[dim].is(0) &&
           window.strides[dim].is(1) &&
           window.sizes[dim].isKnownEqualTo(shape[dim]);
  });
}

static bool goesForward(const Window &window) {
  return llvm::all_of(window.strides, [](Index stride) {
    return stride.isStatic() && stride.getStatic() > 0;
  });
}

Tensor build::extract(const Tensor &tensor, const Window &window) {
  Emitter &emitter = *tensor.emitter;
  Shape shape = window.getShape();
  if (isWhole(window, tensor.shape))
    return tensor;
  if (isEmpty(window, tensor.shape) || emitter.isHalted())
    return zeros(emitter, tensor.dtype, shape);

  if (!goesForward(window) || tensor.splat ||
      Tensor::isSmall(tensor.dtype, shape))
    return generate(emitter, tensor.dtype, shape, [&](Indices position) {
      return tensor.at(window.locate(position));
    });
  Value slice = emitter.create<tensor::ExtractSliceOp>(
      getTensorType(emitter, tensor.dtype, shape), tensor.value,
      getMixed(emitter, window.offsets), getMixed(emitter, window.sizes),
      getMixed(emitter, window.strides));
  return Tensor::get(emitter, slice, tensor.dtype, shape);
}

Tensor build::insert(const Tensor &part, const Tensor &tensor,
                     const Window &window) {
  Emitter &emitter = *tensor.emitter;
  Shape shape = window.getShape();
  if (isEmpty(window, tensor.shape) || emitter.isHalted())
    return tensor;
  if (isWhole(window, tensor.shape))
    return Tensor::get(emitter, part.value, part.dtype, tensor.shape);

  if (shape.empty())
    return tensor.with(window.offsets, part.getScalar());
  if (!goesForward(window) || !tensor.elements.empty())
    return updateEach(shape, tensor, [&](Indices at, const Tensor &result) {
      return result.with(window.locate(at), part.at(at));
    });
  Value result = emitter.create<tensor::InsertSliceOp>(
      Tensor::get(emitter, part.value, part.dtype, shape).value, tensor.value,
      getMixed(emitter, window.offsets), getMixed(emitter, window.sizes),
      getMixed(emitter, window.strides));
  return Tensor::get(emitter, result, tensor.dtype, tensor.shape);
}

Tensor build::reshape(const Tensor &tensor, Indices shape) {
  Emitter &emitter = *tensor.emitter;
  if (llvm::equal(tensor.shape, shape, std::mem_fn(&Index::isIdenticalTo)))
    return tensor;
  if (isKnownEmpty(shape) || isKnownEmpty(tensor.shape) || emitter.isHalted())
    return zeros(emitter, tensor.dtype, shape);
  if (tensor.splat || tensor.elements.size() == 1 || shape.empty())
    return fill(emitter, tensor.dtype, shape, tensor.getScalar());
  if (!tensor.elements.empty() && countUpTo(shape, INT64_MAX))
    return Tensor::fromElements(emitter, tensor.dtype, shape, tensor.elements);
  Value view = buildReshape(emitter.builder, emitter.loc, tensor.value,
                            getMixed(emitter, shape));
  return Tensor::get(emitter, view, tensor.dtype, shape);
}

Tensor build::concatenate(ArrayRef<Tensor> parts, int64_t axis) {
  Emitter &emitter = *parts.front().emitter;
  DType dtype = parts.front().dtype;
  Shape shape =
      llvm::map_to_vector<4>(parts.front().shape, std::mem_fn(&Index::resolve));
  shape[axis] = 0;
  for (const Tensor &part : parts) {
    shape[axis] = shape[axis] + part.shape[axis];
    // The whole sum could wrap round to a size that passes.
    checkShape(emitter, shape);
  }
  if (isKnownEmpty(shape) || emitter.isHalted())
    return zeros(emitter, dtype, shape);

  if (Tensor::isSmall(dtype, shape))
    return generate(emitter, dtype, shape, [&](Indices position) {
      int64_t offset = position[axis].getStatic();
      const Tensor *part = parts.begin();
      for (; offset >= part->shape[axis].getStatic(); ++part)
        offset -= part->shape[axis].getStatic();
      return part->at(replaceDim(position, axis, offset));
    });

  SmallVector<Value> values;
  for (const Tensor &part : parts)
    if (!part.shape[axis].is(0))
      values.push_back(
          buildCast(emitter.builder, emitter.loc, part.value,
                    getTensorType(emitter, dtype,
                                  replaceDim(shape, axis, part.shape[axis]))));
  Value joined = values.size() == 1
                     ? values.front()
                     : emitter.create<tensor::ConcatOp>(axis, values);
  return Tensor::get(emitter, joined, dtype, shape);
}

Tensor build::pad(const Tensor &tensor, Indices before, Indices after,
                  Scalar filler) {
  Window window(tensor.shape);
  window.offsets.assign(before);
  Shape shape;
  for (auto [low, size, high] : llvm::zip_equal(before, tensor.shape, after))
    shape.push_back(size + (low + high));
  return insert(tensor, fill(*tensor.emitter, tensor.dtype, shape, filler),
                window);
}
