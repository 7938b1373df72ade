//===- Shape.cpp - Shapes, and tensors made from them ---------------------===//

#include "Ops/Shared.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

static void requireFits(OpContext &op, Index size, DType dtype) {
  if (dtype == DType::Int32)
    op.require(size <= INT32_MAX, "the size ", size, " does not fit int32");
}

static void importShape(OpContext &op) {
  DType dtype = op.getIndexDType("out_type");
  for (const Tensor &x : op.getInputs()) {
    for (Index size : x.shape)
      requireFits(op, size, dtype);
    op.yield(Tensor::fromIndices(op, dtype, x.shape));
  }
}

static void importVariableShape(OpContext &op) {
  Tensor value = op.getImporter().variables.read(*op[0].variable);
  op.yield(Tensor::fromIndices(op, op.getIndexDType("out_type"),
                               op.getRanked(value).shape));
}

static void importSize(OpContext &op) {
  DType dtype = op.getIndexDType("out_type");
  requireFits(op, op[0].getNumElements(), dtype);
  op.yield(Tensor::fromIndex(op, dtype, op[0].getNumElements()));
}

/// The size that makes `others` hold the elements of `shape`. Sizes on both
/// sides cancel, so a dimension that is only moved stays the same value. Where
/// `others` has a zero, the zeros on both sides are left out.
static Index inferSize(Indices shape, Indices others) {
  Shape rest(shape), divisors;
  Condition hasZero = false;
  for (Index size : others) {
    hasZero = hasZero || size == 0;
    auto *same = llvm::find_if(
        rest, [&](Index other) { return other.isKnownEqualTo(size); });
    if (same != rest.end())
      rest.erase(same);
    else
      divisors.push_back(max(size, 1));
  }
  Index fixed = 1, varying = 1, divisor = product(divisors);
  for (Index size : rest) {
    Index &factor = size.isStatic() ? fixed : varying;
    factor = factor * select(hasZero, max(size, 1), size);
  }
  if ((fixed % divisor).is(0))
    return varying * (fixed / divisor);
  return varying * fixed / divisor;
}

static void importReshape(OpContext &op) {
  const Tensor &x = op[0];
  Shape asked = op.getIndices(op[1]);
  Index numOpen = 0;
  Shape shape;
  for (Index size : asked) {
    op.require(size.isKnownNonNegative() || size >= -1, "the shape ", asked,
               " has a size below -1");
    numOpen = numOpen + select(size < 0, Index(1), 0);
    shape.push_back(select(size < 0, 1, max(size, 0)));
  }
  op.require(numOpen <= 1, "the shape ", asked, " has more than one -1");
  if (!llvm::all_of(asked, std::mem_fn(&Index::isKnownNonNegative)) ||
      llvm::all_of(asked, std::mem_fn(&Index::isStatic)))
    op.requireAddressable(shape);
  if (!numOpen.is(0)) {
    Index inferred = inferSize(x.shape, shape);
    for (auto [size, askedSize] : llvm::zip_equal(shape, asked))
      size = select(askedSize < 0, inferred, size);
  }
  op.require(product(shape) == x.getNumElements(), "a tensor of shape ",
             x.shape, " cannot be reshaped to ", asked);
  op.yield(reshape(x, shape));
}

static void importExpandDims(OpContext &op) {
  if (!op.require(op[1].getNumElements() == 1, "expects one axis, but got ",
                  op[1].getNumElements()))
    return;
  if (auto axis = op.getAxis(op[1].getIndex(), op[0].getRank() + 1))
    op.yield(reshape(op[0], insertDim(op[0].shape, *axis, 1)));
}

static void importSqueeze(OpContext &op) {
  const Tensor &x = op[0];
  SmallVector<int64_t> axes = op.getInts("squeeze_dims");
  for (int64_t &axis : axes)
    axis = op.getAxis(axis, x.getRank()).value_or(0);
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(x.shape)) {
    if (llvm::is_contained(axes, static_cast<int64_t>(dim)))
      op.requireEqual(size, 1, "axis ", dim, " of shape ", x.shape,
                      " cannot be squeezed");
    else if (!axes.empty() || !op.chooseWhether(size == 1))
      shape.push_back(size);
  }
  op.yield(reshape(x, shape));
}

static void importFill(OpContext &op) {
  if (op.require(op[1].getNumElements() == 1,
                 "expects one value, but got shape ", op[1].shape))
    op.yield(fill(op, op[1].dtype, op.getShape(op[0]), op[1].getScalar()));
}

static void importZerosLike(OpContext &op) {
  if (!op.require(op[0].kind != Kind::Batch, "expects variants to be scalars"))
    return;
  if (op[0].kind == Kind::List)
    return op.yield(getZerosLikeList(op, op[0]));
  if (op[0].kind != Kind::Data)
    return op.refuseUnsupported("ZerosLike of " + describe(op[0].kind));
  op.yield(zeros(op, op[0].dtype, op.getRanked(op[0]).shape));
}

static Index getRangeSize(OpContext &op, Scalar start, Scalar limit,
                          Scalar delta) {
  if (isFloat(start.getDType())) {
    op.require(delta != 0, "the step must not be zero");
    op.require((delta > 0 && start <= limit) || (delta < 0 && start >= limit),
               "the step leads away from the limit");
    Scalar count = apply<mlir::math::CeilOp>(abs((limit - start) / delta));
    op.require(count.widen() <= static_cast<double>(kMaxElements),
               "the range has too many elements");
    return max(count.to(DType::Int64).toIndex(), 0);
  }
  Index from = start.toIndex(), to = limit.toIndex(), step = delta.toIndex();
  op.require(step != 0, "the step must not be zero");
  op.require((step > 0 && to >= from) || (step < 0 && from >= to), "steps of ",
             step, " do not lead from ", from, " to ", to);
  if (start.getDType() != DType::Int64 || (step == 1).isTrue()) {
    Index distance = select(step > 0, to - from, from - to);
    op.require(distance >= 0, "the range has too many elements");
    return ceilDiv(max(distance, 0), max(max(step, 0 - step), 1));
  }
  // With long steps, a short range may have a distance that needs all 64 bits.
  auto getMagnitude = [&](Scalar x) {
    return select(step > 0, x, -x).to(DType::UInt64);
  };
  Scalar distance = getMagnitude(limit - start),
         stride = max(getMagnitude(delta), 1);
  Index count = select(distance == 0, 0, (distance - 1) / stride + 1).toIndex();
  op.require(count >= 0, "the range has too many elements");
  return max(count, 0);
}

static void importRange(OpContext &op) {
  Scalar start = op[0].getScalar(), delta = op[2].getScalar();
  Index size = getRangeSize(op, start, op[1].getScalar(), delta);
  if (size.isStatic())
    op.requireAddressable({size});
  op.yield(generate(op, op[0].dtype, {size}, [&](Indices at) {
    return start + Scalar::fromIndex(op, op[0].dtype, at[0]) * delta;
  }));
}

static void importLinSpace(OpContext &op) {
  DType dtype = op[0].dtype;
  Scalar start = op[0].getScalar(), stop = op[1].getScalar();
  Index count = op[2].getIndex();
  op.require(count > 0, "expects at least one point, but got ", count);
  Scalar step = (stop - start) / Scalar::fromIndex(op, dtype, count - 1);
  op.yield(generate(op, dtype, {max(count, 0)}, [&](Indices at) {
    Scalar between = start + step * Scalar::fromIndex(op, dtype, at[0]);
    return select(at[0] == 0, start, select(at[0] == count - 1, stop, between));
  }));
}

static void importOneHot(OpContext &op) {
  const Tensor &indices = op[0];
  op.require(isInteger(indices.dtype), "indices cannot be of ", indices.dtype);
  int64_t asked = op.getInt("axis", -1);
  op.require(asked >= -1, "the axis must be -1 or more, but is ", asked);
  std::optional<int64_t> axis = op.getAxis(asked, indices.getRank() + 1);
  if (!axis)
    return;
  Shape shape = insertDim(indices.shape, *axis,
                          op.getSize(op[1].getIndex(), "the depth"));
  op.yield(generate(op, op[2].dtype, shape, [&](Indices at) {
    return select(indices.at(removeDim(at, *axis)).toIndex() == at[*axis],
                  op[2].getScalar(), op[3].getScalar());
  }));
}

static void importBroadcastArgs(OpContext &op) {
  Shape lhs = op.getShape(op[0]), rhs = op.getShape(op[1]);
  op.yield(Tensor::fromIndices(op, op[0].dtype, op.broadcast(lhs, rhs)));
}

/// Unless the shapes are equal, the axes at which each has size 1.
static void importBroadcastGradientArgs(OpContext &op) {
  Shape shapes[] = {op.getShape(op[0]), op.getShape(op[1])};
  Shape result = op.broadcast(shapes[0], shapes[1]);
  Condition areEqual = shapes[0].size() == shapes[1].size();
  for (auto [left, right] : llvm::zip(shapes[0], shapes[1]))
    areEqual = areEqual && left == right;

  for (const Shape &own : shapes) {
    SmallVector<BroadcastAxis, 0> described;
    SmallVector<Value> flags;
    for (auto [size, full] : llvm::zip_equal(
             join(Shape(result.size() - own.size(), 1), own), result)) {
      Condition isListed = !areEqual && size == 1;
      described.push_back(
          {isListed, full, size.is(1) || (size == 1 && size != full)});
      flags.push_back(isListed.materialize(op));
    }
    Tensor listed = Tensor::fromElements(
        op, DType::Bool, {static_cast<int64_t>(flags.size())}, flags);
    Tensor axes = convert(
        findOffsets(op, listed.shape,
                    [&](Indices at) { return listed.at(at).isNonZero(); }),
        op[0].dtype);
    axes.broadcastAxes = described;
    op.yield(axes);
  }
}

static void importConcatOffset(OpContext &op) {
  SmallVector<Shape> shapes;
  for (const Tensor &shape : op.getInputs().drop_front())
    shapes.push_back(op.getIndices(shape));
  std::optional<int64_t> axis =
      op.getAxis(op[0].getIndex(), static_cast<int64_t>(shapes[0].size()));
  if (!axis)
    return;
  Shape offset(shapes[0].size(), 0);
  for (const Shape &shape : shapes) {
    if (!op.require(shape.size() == offset.size(), "the shapes ", shapes[0],
                    " and ", shape, " differ in rank"))
      return;
    op.requireShape(shape, replaceDim(shapes[0], *axis, shape[*axis]),
                    "every part");
    op.yield(Tensor::fromIndices(op, op[1].dtype, offset));
    offset[*axis] = offset[*axis] + shape[*axis];
  }
}

static void importInvertPermutation(OpContext &op) {
  const Tensor &x = op[0];
  op.requireInRange(x, x.shape[0], "entry");
  auto place = [&](Indices at, const Tensor &inverse) {
    Index target = x.at(at).toIndex();
    op.require(inverse.at({target}) < 0, "entry ", target, " appears twice");
    return inverse.with({target}, Scalar::fromIndex(op, x.dtype, at[0]));
  };
  op.yield(updateEach(x.shape, fill(op, x.dtype, x.shape, -1), place));
}

void tf::addShapeOps(OpTable &table) {
  table.add("Shape", "T", kAnyDType, importShape);
  table.add("ShapeN", "T*", kAnyDType, importShape);
  table.add("VariableShape", "resource", kAnyDType, importVariableShape);
  table.add("Size", "T", kAnyDType, importSize);
  table.add("Rank", "T", kAnyDType, [](OpContext &op) {
    op.yield(Tensor::fromIndex(op, DType::Int32, op[0].getRank()));
  });
  table.add("Reshape", "T int:1-", kAnyDType, importReshape);
  table.add("ExpandDims", "T int", kAnyDType, importExpandDims);
  table.add("Squeeze", "T", kAnyDType, importSqueeze);

  table.add("Fill", "int:1- T:1-", kAnyDType, importFill);
  table.add("Empty", "i32:1", kAnyDType, [](OpContext &op) {
    op.yield(zeros(op, op.getDType("dtype"), op.getShape(op[0])));
  });
  table.add("ZerosLike", "value", kAnyDType, importZerosLike);
  table.add("OnesLike", "T", kAnyDType, [](OpContext &op) {
    op.yield(fill(op, op[0].dtype, op[0].shape, 1));
  });
  table.add("Range", "T:0 T:0 T:0", kReals, importRange);
  table.add("LinSpace", "T:0 T:0 int:0", kFloats, importLinSpace);
  table.add("OneHot", "any i32:0 T:0 T:0", kAnyDType, importOneHot);

  table.add("BroadcastTo", "T int:1", kAnyDType, [](OpContext &op) {
    op.yield(op.broadcastTo(op[0], op.getShape(op[1])));
  });
  table.add("BroadcastArgs", "T:1 T:1", kIndices, importBroadcastArgs);
  table.add("BroadcastGradientArgs", "T:1 T:1 -> r0 r1", kIndices,
            importBroadcastGradientArgs);
  table.add("ConcatOffset", "i32:0 T:1*", kIndices, importConcatOffset);
  table.add("InvertPermutation", "T:1", kIndices, importInvertPermutation);
}
