//===- Outline.cpp - What several values have in common -------------------===//

#include "spool/Import/Build/Outline.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Import/Build/Kernels.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Outline::Outline(DType dtype, const PartialShape &dims)
    : kind(Kind::Data), dtype(dtype), dims(dims),
      ranks(getRankSet(static_cast<int64_t>(dims.size()))) {
  if (dims.size() == 1 && dims[0] && dims[0]->isStatic())
    lengths = getRankSet(dims[0]->getStatic());
  else if (dims.size() == 1)
    lengths.set();
}

Outline::Outline(const Tensor &tensor) {
  if (tensor.kind == Kind::Data && tensor.isRanked()) {
    *this = Outline(tensor.dtype,
                    PartialShape(tensor.shape.begin(), tensor.shape.end()));
    lengths &= tensor.lengths;
  } else {
    ranks = tensor.ranks;
    lengths = tensor.lengths;
  }
  kind = tensor.kind;
  dtype = tensor.dtype;
  only = tensor;
  elements = tensor.elements;
  container = tensor.container;
  length = tensor.length;
}

static bool joinSize(std::optional<Index> &size, std::optional<Index> other) {
  if (!size || (other && size->isKnownEqualTo(*other)))
    return false;
  size.reset();
  return true;
}

static bool joinSet(RankSet &set, RankSet other) {
  RankSet before = set;
  return (set |= other) != before;
}

/// Refuses what no single type can hold.
static bool canMeet(Emitter &emitter, const Outline &lhs, const Outline &rhs) {
  if (lhs.kind != rhs.kind)
    emitter.refuse(ErrorCode::InvalidArgument,
                   "one value is " + describe(lhs.kind) + " or " +
                       describe(rhs.kind) + ", depending on the path taken");
  else if (lhs.kind == Kind::Data && lhs.dtype != rhs.dtype)
    emitter.refuse(ErrorCode::InvalidArgument,
                   "one value is " + getName(lhs.dtype) + " or " +
                       getName(rhs.dtype) + ", depending on the path taken");
  else if (lhs.only && rhs.only && lhs.only->variable != rhs.only->variable)
    emitter.refuse(ErrorCode::Unimplemented,
                   "a variable that is chosen at run time is not supported");
  else
    return true;
  return false;
}

bool Outline::join(Emitter &emitter, const Outline &other) {
  if (!other)
    return false;
  if (!*this) {
    *this = other;
    return true;
  }
  if (!canMeet(emitter, *this, other))
    return false;

  bool changed = false;
  if (only && !(other.only && only->isIdenticalTo(*other.only))) {
    only.reset();
    changed = true;
  }
  if (container)
    container->unite(emitter, *other.container);
  changed |= joinSize(length, other.length);
  changed |= joinSet(ranks, other.ranks);
  changed |= joinSet(lengths, other.lengths);

  bool shapeChanged = false;
  if (dims && other.dims && dims->size() == other.dims->size()) {
    for (auto [size, otherSize] : llvm::zip_equal(*dims, *other.dims))
      shapeChanged |= joinSize(size, otherSize);
  } else if (dims) {
    dims.reset();
    shapeChanged = true;
  }
  if (!elements.empty() &&
      (shapeChanged || elements.size() != other.elements.size())) {
    elements.clear();
    changed = true;
  }
  for (auto [element, otherElement] : llvm::zip(elements, other.elements)) {
    if (element && element != otherElement) {
      element = nullptr;
      changed = true;
    }
  }
  return changed || shapeChanged;
}

void Outline::forget(function_ref<bool(Value)> predicate) {
  auto forgetSize = [&](std::optional<Index> &size) {
    if (size && !size->isStatic() && predicate(size->getDynamic()))
      size.reset();
  };
  if (only && only->uses(predicate))
    only.reset();
  if (dims)
    llvm::for_each(*dims, forgetSize);
  forgetSize(length);
  for (Value &element : elements)
    if (element && predicate(element))
      element = nullptr;
}

void Outline::forgetContents() {
  if (only && only->variable)
    return;
  only.reset();
  elements.clear();
}

/// For an outline whose rank varies.
static Outline withRanks(DType dtype, RankSet ranks) {
  Outline outline(dtype, {});
  outline.dims.reset();
  outline.ranks = ranks;
  outline.lengths.set();
  return outline;
}

Outline Outline::prepend(std::optional<Index> size) const {
  if (!dims) {
    RankSet higher = ranks & getRankSet(kMaxDynamicRank + 1);
    return withRanks(dtype, ranks << 1 | higher);
  }
  PartialShape stacked = {size};
  stacked.append(*dims);
  return {dtype, stacked};
}

Outline Outline::getRows() const {
  if (!dims) {
    RankSet higher = ranks & getRankSet(kMaxDynamicRank + 1);
    return withRanks(dtype, ranks >> 1 | higher);
  }
  return {dtype, PartialShape(llvm::drop_begin(*dims))};
}

Type Outline::getType(Emitter &emitter) const {
  if (container)
    return container->getType(emitter);
  if (!dims)
    return UnrankedTensorType::get(emitter.getType(dtype));
  auto sizes = llvm::map_to_vector(*dims, [](std::optional<Index> size) {
    return size && size->isStatic() ? size->getStatic() : ShapedType::kDynamic;
  });
  return RankedTensorType::get(sizes, emitter.getType(dtype));
}

Tensor Outline::describe(Emitter &emitter, Value value) const {
  Tensor tensor;
  if (dims) {
    Shape shape;
    for (auto [dim, size] : llvm::enumerate(*dims))
      shape.push_back(size ? *size : askSize(emitter, value, dim));
    tensor = Tensor::get(emitter, value, dtype, shape);
    for (auto [element, known] : llvm::zip(tensor.elements, elements))
      if (known)
        element = known;
  } else {
    tensor.kind = kind;
    tensor.dtype = dtype;
    tensor.emitter = &emitter;
    tensor.value = value;
    tensor.ranks = ranks;
    tensor.container = container;
    tensor.length = length;
  }
  if (lengths.any())
    tensor.lengths = lengths;
  return tensor;
}

bool Outline::travels() const {
  bool isGiven = !elements.empty() && !llvm::is_contained(elements, nullptr);
  return *this && !only && !isGiven;
}

Type Outline::getTravelType(Emitter &emitter) const {
  return dims && dims->empty() ? emitter.getType(dtype) : getType(emitter);
}

Value Outline::send(Emitter &emitter, const Tensor &tensor) const {
  if (dims && dims->empty())
    return (tensor ? tensor.getScalar() : Scalar::get(emitter, dtype, 0))
        .getValue();
  Type type = getType(emitter);
  if (tensor)
    return container
               ? tensor.value
               : buildCast(emitter.builder, emitter.loc, tensor.value, type);
  if (!dims)
    return emitter.create<ub::PoisonOp>(type);
  Shape sizes(cast<RankedTensorType>(type).getNumDynamicDims(), 0);
  return emitter.create<tensor::EmptyOp>(type, materialize(emitter, sizes));
}

Tensor Outline::receive(Emitter &emitter, Value value) const {
  if (!*this || only)
    return only.value_or(Tensor());
  if (!travels()) {
    auto shape = llvm::map_to_vector(
        *dims, [](std::optional<Index> size) { return *size; });
    return Tensor::fromElements(emitter, dtype, shape, elements);
  }
  if (dims && dims->empty())
    return Tensor::get({emitter, value, dtype});
  return describe(emitter, value);
}
