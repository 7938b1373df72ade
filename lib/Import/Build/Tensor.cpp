//===- Tensor.cpp - What flows along an edge of a graph -------------------===//

#include "spool/Import/Build/Tensor.h"
#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

RankSet build::getRankSet(int64_t rank) {
  return RankSet().set(std::clamp<int64_t>(rank, 0, kMaxDynamicRank + 1));
}

StringRef build::describe(Kind kind) {
  switch (kind) {
  case Kind::Absent:
    return "nothing";
  case Kind::Data:
    return "a tensor";
  case Kind::Array:
    return "a TensorArray";
  case Kind::Stack:
    return "a stack";
  case Kind::List:
    return "a TensorList";
  case Kind::Batch:
    return "a tensor of variants";
  case Kind::Resource:
    return "a resource variable";
  case Kind::Reference:
    return "a reference variable";
  }
  llvm_unreachable("unknown kind");
}

RankedTensorType build::getTensorType(Emitter &emitter, DType dtype,
                                      Indices shape) {
  // A size is negative only in code that a failed check cuts off.
  auto sizes = llvm::map_to_vector(shape, [](Index size) {
    return size.isStatic() ? std::max<int64_t>(size.getStatic(), 0)
                           : ShapedType::kDynamic;
  });
  return RankedTensorType::get(sizes, emitter.getType(dtype));
}

SmallVector<OpFoldResult> build::getMixed(Emitter &emitter, Indices indices) {
  return llvm::map_to_vector(indices, [&](Index index) -> OpFoldResult {
    if (!index.isStatic())
      return index.getDynamic();
    return emitter.builder.getIndexAttr(
        std::max<int64_t>(index.getStatic(), 0));
  });
}

SmallVector<Value> build::materialize(Emitter &emitter, Indices indices) {
  return llvm::map_to_vector(
      indices, [&](Index index) { return index.materialize(emitter); });
}

std::optional<int64_t> build::countUpTo(Indices shape, int64_t limit) {
  int64_t count = 1;
  for (Index size : shape)
    if (!size.isStatic() || size.getStatic() < 0 ||
        llvm::MulOverflow(count, size.getStatic(), count))
      return std::nullopt;
  return count <= limit ? std::optional(count) : std::nullopt;
}

bool Tensor::isSmall(DType dtype, Indices shape) {
  if (shape.empty())
    return true;
  return (isInteger(dtype) || dtype == DType::Bool) &&
         countUpTo(shape, kMaxUnrolled);
}

static Tensor makeData(Emitter &emitter, Value value, DType dtype,
                       Indices shape) {
  Tensor tensor;
  tensor.kind = Kind::Data;
  tensor.dtype = dtype;
  tensor.emitter = &emitter;
  tensor.value = value;
  tensor.shape.assign(shape);
  return tensor;
}

Tensor Tensor::get(Scalar scalar) {
  return fromElements(scalar.getEmitter(), scalar.getDType(), {},
                      scalar.getValue());
}

Tensor Tensor::get(Emitter &emitter, Value value, DType dtype, Indices shape) {
  Value cast = buildCast(emitter.builder, emitter.loc, value,
                         getTensorType(emitter, dtype, shape));
  Tensor tensor = makeData(emitter, cast, dtype, shape);
  if (isSmall(dtype, shape)) {
    SmallVector<Value, 1> elements;
    for (int64_t offset : llvm::seq(product(shape).getStatic()))
      elements.push_back(tensor.at(delinearize(offset, shape)).getValue());
    tensor.elements = std::move(elements);
  }
  return tensor;
}

Tensor Tensor::get(Emitter &emitter, Value value, DType dtype) {
  Shape shape;
  for (auto [dim, size] :
       llvm::enumerate(cast<RankedTensorType>(value.getType()).getShape()))
    shape.push_back(ShapedType::isStatic(size) ? Index(size)
                                               : askSize(emitter, value, dim));
  return get(emitter, value, dtype, shape);
}

Tensor Tensor::fromElements(Emitter &emitter, DType dtype, Indices shape,
                            ArrayRef<Value> elements) {
  RankedTensorType type = getTensorType(emitter, dtype, shape);
  SmallVector<Attribute> constants;
  for (Value element : elements)
    if (Attribute constant; matchPattern(element, m_Constant(&constant)))
      constants.push_back(constant);

  Value value;
  if (elements.empty())
    value = emitter.create<tensor::EmptyOp>(type, ValueRange());
  else if (constants.size() == elements.size())
    value = emitter.getConstant(DenseElementsAttr::get(type, constants));
  else
    value = emitter.create<tensor::FromElementsOp>(type, elements);
  Tensor tensor = makeData(emitter, value, dtype, shape);
  tensor.elements.assign(elements);
  return tensor;
}

Tensor Tensor::fromIndices(Emitter &emitter, DType dtype, Indices indices) {
  auto elements = llvm::map_to_vector(indices, [&](Index index) {
    return Scalar::fromIndex(emitter, dtype, index).getValue();
  });
  return fromElements(emitter, dtype, {static_cast<int64_t>(indices.size())},
                      elements);
}

Tensor Tensor::fromIndex(Emitter &emitter, DType dtype, Index index) {
  return get(Scalar::fromIndex(emitter, dtype, index));
}

/// Where `position` is among the known elements of `tensor`, if it is.
static std::optional<int64_t> findElement(const Tensor &tensor,
                                          Indices position) {
  if (tensor.elements.size() == 1)
    return 0;
  if (tensor.elements.empty() ||
      !llvm::all_of(position, std::mem_fn(&Index::isStatic)))
    return std::nullopt;
  int64_t offset = linearize(position, tensor.shape).getStatic();
  if (offset < 0 || offset >= static_cast<int64_t>(tensor.elements.size()))
    return std::nullopt;
  return offset;
}

Scalar Tensor::at(Indices position) const {
  assert(position.size() == shape.size() && "one index for each dimension");
  if (splat)
    return {*emitter, splat, dtype};
  if (std::optional<int64_t> offset = findElement(*this, position))
    return {*emitter, elements[*offset], dtype};
  // No code that runs can read an empty tensor.
  if (isKnownEmpty(shape))
    return Scalar::get(*emitter, dtype, 0);
  Value element;
  if (emitter->readInKernel)
    element = emitter->readInKernel(*this, position);
  if (!element)
    element = emitter->fold<tensor::ExtractOp>(value,
                                               materialize(*emitter, position));
  return {*emitter, element, dtype};
}

Tensor Tensor::with(Indices position, Scalar element) const {
  Value scalar = element.materialize(*emitter, dtype).getValue();
  if (std::optional<int64_t> offset = findElement(*this, position)) {
    SmallVector<Value> updated(elements.begin(), elements.end());
    updated[*offset] = scalar;
    return fromElements(*emitter, dtype, shape, updated);
  }
  if (isKnownEmpty(shape))
    return *this;
  Value updated = emitter->create<tensor::InsertOp>(
      scalar, value, materialize(*emitter, position));
  return makeData(*emitter, updated, dtype, shape);
}

bool Tensor::isIdenticalTo(const Tensor &other) const {
  if (kind != other.kind || dtype != other.dtype || variable != other.variable)
    return false;
  return value == other.value ||
         (!elements.empty() && elements == other.elements &&
          value.getType() == other.value.getType());
}

bool Tensor::uses(function_ref<bool(Value)> predicate) const {
  auto holds = [&](Value used) { return used && predicate(used); };
  auto holdsFor = [&](const auto &used) { return holds(used.getDynamic()); };
  return holds(value) || holds(splat) || (length && holdsFor(*length)) ||
         llvm::any_of(elements, holds) || llvm::any_of(shape, holdsFor) ||
         llvm::any_of(broadcastAxes, [&](const BroadcastAxis &axis) {
           return holdsFor(axis.isListed) || holdsFor(axis.size) ||
                  holdsFor(axis.isStretched);
         });
}

bool build::isKnownEmpty(Indices shape) {
  return llvm::any_of(shape, [](Index size) {
    return size.isStatic() && size.getStatic() <= 0;
  });
}

Index build::askSize(Emitter &emitter, Value tensor, size_t dim) {
  Value size = emitter.create<tensor::DimOp>(
      tensor, Index(static_cast<int64_t>(dim)).materialize(emitter));
  emitter.markNonNegative(size);
  return {emitter, size};
}
