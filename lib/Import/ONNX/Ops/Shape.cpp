//===- Shape.cpp - Shapes, and tensors from nothing -----------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Constants.h"
#include "spool/Import/Build/Polynomials.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::onnx;

template <typename Number>
static Tensor makeNumbers(OpContext &op, DType dtype,
                          ArrayRef<Number> numbers) {
  return makeConstant(op, dtype, {static_cast<int64_t>(numbers.size())},
                      {reinterpret_cast<const char *>(numbers.data()),
                       numbers.size() * sizeof(Number)});
}

static void importConstant(OpContext &op) {
  if (op.hasAttribute("value_string") || op.hasAttribute("value_strings"))
    return op.refuseUnsupported("a constant of strings");
  if (op.hasAttribute("value_int"))
    return op.yield(
        Tensor::fromIndex(op, DType::Int64, op.getInt("value_int")));
  if (op.hasAttribute("value_float"))
    return op.yield(Tensor::get(
        Scalar::get(op, DType::Float32, op.getFloat("value_float", 0))));
  if (op.hasAttribute("value_ints"))
    return op.yield(
        makeNumbers<int64_t>(op, DType::Int64, op.getInts("value_ints")));
  if (op.hasAttribute("value_floats"))
    return op.yield(
        makeNumbers<float>(op, DType::Float32, op.getFloats("value_floats")));
  op.yield(
      op.getTensor(op.hasAttribute("sparse_value") ? "sparse_value" : "value"));
}

static void importConstantOfShape(OpContext &op) {
  Tensor value = op.hasAttribute("value") ? op.getTensor("value")
                                          : zeros(op, DType::Float32, {});
  Shape shape = op.getShape(op[0]);
  if (op.require(value.getNumElements() == 1, "expects one value"))
    op.yield(fill(op, value.dtype, shape, value.getScalar()));
}

static void importShape(OpContext &op) {
  int64_t rank = op[0].getRank();
  auto getEnd = [&](StringRef name, int64_t fallback) {
    return clamp(wrap(op.getInt(name, fallback), rank), 0, rank).getStatic();
  };
  int64_t begin = getEnd("start", 0),
          end = std::max(getEnd("end", rank), begin);
  auto sizes = llvm::map_to_vector(
      Indices(op[0].shape).slice(begin, end - begin), [](Index size) {
        return size.resolve().isStatic() ? size.resolve() : size;
      });
  op.yield(Tensor::fromIndices(op, DType::Int64, sizes));
}

static void importReshape(OpContext &op) {
  const Tensor &x = op[0];
  Shape asked = op.getIndices(op[1]), shape, given;
  bool copiesAtZero = !op.getBool("allowzero");
  Index numOpen = 0;
  for (auto [dim, size] : llvm::enumerate(asked)) {
    op.require(size.isKnownNonNegative() || size >= -1, "the shape ", asked,
               " has a size below -1");
    numOpen = numOpen + select(size < 0, Index(1), 0);
    Index taken = select(size < 0, 1, max(size, 0));
    if (copiesAtZero && dim < x.shape.size() && size.is(0))
      taken = x.shape[dim];
    given.push_back(taken);
    if (copiesAtZero && dim < x.shape.size() && !size.isStatic() &&
        !size.isKnownEqualTo(x.shape[dim]) &&
        !(size.isKnownNonNegative() &&
          op.guess(size != 0 || x.shape[dim] == 0)))
      taken = select(size == 0, x.shape[dim], taken);
    shape.push_back(taken);
  }
  op.require(numOpen <= 1, "the shape ", asked, " has more than one -1");
  op.requireAddressable(shape);
  if (!numOpen.is(0)) {
    // Factors that cancel leave a static size static.
    std::optional<Index> open = divideExactly(x.shape, given);
    if (!open || !open->isKnownNonNegative())
      open = x.getNumElements() / max(product(shape), 1);
    for (auto [size, askedSize] : llvm::zip_equal(shape, asked))
      size = select(askedSize < 0, *open, size);
  }
  std::optional<Index> ratio = divideExactly(x.shape, shape);
  if (op.require(
          (ratio && ratio->is(1)) || product(shape) == x.getNumElements(),
          "a tensor of shape ", x.shape, " cannot be reshaped to ", asked))
    op.yield(reshape(x, shape));
}

static void importFlatten(OpContext &op) {
  Indices shape = op[0].shape;
  int64_t rank = op[0].getRank(), axis = op.getInt("axis", 1);
  if (!op.require(axis >= -rank && axis <= rank, "axis ", axis, " is not in [",
                  -rank, ", ", rank, "]"))
    return;
  axis = wrap(axis, rank).getStatic();
  op.yield(reshape(op[0], {product(shape.take_front(axis)),
                           product(shape.drop_front(axis))}));
}

/// For each of `rank` dimensions, whether `axes` lists it. No branch is needed
/// if only the running program knows them.
static SmallVector<Condition> markAxes(OpContext &op, Indices axes,
                                       int64_t rank) {
  SmallVector<Condition> isListed(rank);
  for (Index axis : axes) {
    op.require(axis >= -rank && axis < rank, "axis ", axis, " is not in [",
               -rank, ", ", rank, ")");
    for (int64_t dim : llvm::seq(rank)) {
      Condition names = wrap(axis, rank) == dim;
      op.require(!(names && isListed[dim]), "axis ", dim, " is listed twice");
      isListed[dim] = isListed[dim] || names;
    }
  }
  return isListed;
}

static void importUnsqueeze(OpContext &op) {
  const Tensor &x = op[0];
  std::optional<Shape> axes = op.getList("axes", 1);
  if (!op.require(axes.has_value(), "expects axes") ||
      !checkShape(op, join(Shape(x.getRank(), 1), Shape(axes->size(), 1))))
    return;
  Shape shape;
  Index next = 0;
  for (Condition isNew :
       markAxes(op, *axes, x.getRank() + static_cast<int64_t>(axes->size()))) {
    shape.push_back(select(isNew, 1, pick(join(x.shape, Index(1)), next)));
    next = select(isNew, next, next + 1);
  }
  op.yield(reshape(x, shape));
}

static void importSqueeze(OpContext &op) {
  const Tensor &x = op[0];
  Shape axes = op.getList("axes", 1).value_or(Shape());
  if (axes.empty())
    for (auto [dim, size] : llvm::enumerate(x.shape))
      if (size.isStatic() ? size.is(1)
                          : !op.guess(size != 1) && op.chooseWhether(size == 1))
        axes.push_back(static_cast<int64_t>(dim));
  if (!op.require(axes.size() <= x.shape.size(), "shape ", x.shape,
                  " has too few axes"))
    return;
  Shape shape(x.shape.size() - axes.size(), 1);
  Index next = 0;
  for (auto [size, isDropped] :
       llvm::zip_equal(x.shape, markAxes(op, axes, x.getRank()))) {
    op.require(!isDropped || size == 1, "cannot squeeze the axes ", axes,
               " of shape ", x.shape);
    for (auto [place, kept] : llvm::enumerate(shape))
      kept =
          select(!isDropped && next == static_cast<int64_t>(place), size, kept);
    next = select(isDropped, next, next + 1);
  }
  op.yield(reshape(x, shape));
}

static void importExpand(OpContext &op) {
  const Tensor &x = op[0];
  Shape asked = op.getShape(op[1]);
  // To stretch a size is this op's purpose, so no guess is made that it is not.
  Shape shape = op.broadcast(x.shape, asked);
  for (auto [size, own, wanted] : llvm::zip(
           llvm::reverse(shape), llvm::reverse(x.shape), llvm::reverse(asked)))
    if (!own.isStatic() && !wanted.isStatic() && !own.isKnownEqualTo(wanted) &&
        op.guess(size == wanted))
      size = wanted;
  if (op.requireAddressable(shape))
    op.yield(generate(op, x.dtype, shape,
                      [&](Indices at) { return atBroadcast(x, at, shape); }));
}

static void importRange(OpContext &op) {
  DType dtype = widen(op[0].dtype);
  Scalar start = op.getScalar(0, dtype), limit = op.getScalar(1, dtype),
         delta = op.getScalar(2, dtype);
  op.require(delta != 0, "delta must not be zero");
  Index count;
  if (isInteger(dtype) && (delta == 1).isTrue()) {
    Index end = limit.toIndex();
    count = end - start.toIndex();
  } else {
    Scalar span = limit.to(DType::Float64);
    span = span - start.to(DType::Float64);
    Scalar steps = apply<mlir::math::CeilOp>(span / delta.to(DType::Float64));
    op.require(steps < static_cast<double>(kMaxElements),
               "the range is too long");
    count = max(steps, 0).toIndex();
  }
  Shape shape = {max(count, 0)};
  if (op.requireAddressable(shape))
    op.yield(generate(op, op[0].dtype, shape, [&](Indices at) {
      return (start + Scalar::fromIndex(op, dtype, at[0]) * delta)
          .to(op[0].dtype);
    }));
}

static void importEyeLike(OpContext &op) {
  DType dtype = op.getDType("dtype", op[0].dtype);
  int64_t diagonal = op.getInt("k", 0);
  op.yield(generate(op, dtype, op[0].shape, [&](Indices at) {
    return Scalar::fromCondition(op, at[1] - at[0] == diagonal).to(dtype);
  }));
}

static void importOneHot(OpContext &op) {
  const Tensor &indices = op[0], &values = op[2];
  int64_t axis = op.readAxis(indices.getRank() + 1, -1);
  Index depth = op.getSize(op.getIndex(1), "the depth");
  Shape shape = insertDim(indices.shape, axis, depth);
  if (!op.requireShape(values.shape, {2}, "the values") ||
      !op.requireAddressable(shape))
    return;
  Scalar off = values.at({0}), on = values.at({1});
  op.yield(generate(op, values.dtype, shape, [&](Indices at) {
    return select(wrap(indices.at(removeDim(at, axis)).toIndex(), depth) ==
                      at[axis],
                  on, off);
  }));
}

void onnx::addShapeOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(name, signature, kAnyDType, import);
  };
  add("Identity", "value", [](OpContext &op) { op.yield(op.getInputs()[0]); });
  add("Constant", "", importConstant);
  add("ConstantOfShape", "int:1", importConstantOfShape);
  add("Shape", "any", importShape);
  add("Size", "any", [](OpContext &op) {
    op.yield(Tensor::fromIndex(op, DType::Int64, op[0].getNumElements()));
  });
  add("Reshape", "any int:1", importReshape);
  add("Flatten", "any", importFlatten);
  add("Unsqueeze", "any int:1-?", importUnsqueeze);
  add("Squeeze", "any int:1-?", importSqueeze);
  add("Expand", "any int:1-", importExpand);
  add("EyeLike", "any:2", importEyeLike);
  add("OneHot", "real real any:1", importOneHot);
  table.add("Range", "T T T", kReals, importRange);
}
