//===- Gather.cpp - Gathering and scattering ------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

bool onnx::requireIndices(OpContext &op, Indices shape,
                          function_ref<Scalar(Indices)> formula, Index size) {
  if (shape.empty()) {
    Index index = formula({}).toIndex();
    return op.require((index.isKnownNonNegative() || index >= 0 - size) &&
                          index < size,
                      "index ", index, " is out of range for size ", size);
  }
  // Flipping the bits of a negative index puts it in the same range as others.
  auto fold = [&](Indices at) {
    Scalar index = formula(at).to(DType::Int64);
    return (max(index, index ^ -1).to(DType::UInt64) << 1) |
           Scalar::fromCondition(op, index < 0).to(DType::UInt64);
  };
  Scalar worst = reduceAll(op, Reducer::Max, DType::UInt64, shape, fold);
  Index distance = (worst >> 1).toIndex();
  return op.require(distance < size || product(shape) == 0, "index ",
                    select((worst & 1) != 0, -1 - distance, distance),
                    " is out of range for size ", size);
}

static bool requireAllIndices(OpContext &op, const Tensor &indices,
                              Index size) {
  if (indices.getNumElements().is(1))
    return requireIndices(
        op, {}, [&](Indices) { return indices.getScalar(); }, size);
  return requireIndices(
      op, indices.shape, [&](Indices at) { return indices.at(at); }, size);
}

static void importGather(OpContext &op) {
  const Tensor &x = op[0], &indices = op[1];
  int64_t axis = op.readAxis(x.getRank(), 0);
  Index size = x.shape[axis];
  if (!requireAllIndices(op, indices, size))
    return;
  Indices sizes = x.shape;
  Shape shape = join(join(sizes.take_front(axis), indices.shape),
                     sizes.drop_front(axis + 1));
  if (indices.getNumElements().is(1)) {
    Index index = wrap(indices.getIndex(), size);
    if (indices.getRank() == 1)
      return op.yield(slice(x, Window(sizes).narrow(axis, index, 1)));
    return op.yield(
        reshape(extract(x, Window(sizes).pick(axis, index)), shape));
  }
  op.requireAddressable(shape);
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Index index =
        wrap(indices.at(at.slice(axis, indices.getRank())).toIndex(), size);
    return x.at(join(join(at.take_front(axis), index),
                     at.drop_front(axis + indices.getRank())));
  }));
}

/// Checks input 1, which has an index along the axis for each of some elements
/// of input 0.
static int64_t checkElementIndices(OpContext &op) {
  const Tensor &x = op[0], &indices = op[1];
  int64_t axis = op.readAxis(x.getRank(), 0);
  Condition fits = x.getRank() == indices.getRank();
  for (auto [dim, size] :
       llvm::enumerate(Indices(indices.shape).take_front(x.getRank())))
    fits = fits && (static_cast<int64_t>(dim) == axis || size <= x.shape[dim]);
  op.require(fits, "indices of shape ", indices.shape, " do not fit shape ",
             x.shape);
  requireAllIndices(op, indices, x.shape[axis]);
  return axis;
}

static Shape locateElement(OpContext &op, int64_t axis, Indices at) {
  return replaceDim(at, axis, wrap(op[1].at(at).toIndex(), op[0].shape[axis]));
}

static void importGatherElements(OpContext &op) {
  int64_t axis = checkElementIndices(op);
  op.yield(generate(op, op[0].dtype, op[1].shape, [&](Indices at) {
    return op[0].at(locateElement(op, axis, at));
  }));
}

/// Checks input 1, whose last dimension holds positions in `target`, and gives
/// how many dimensions those have.
static int64_t checkPositions(OpContext &op, Indices target) {
  const Tensor &indices = op[1];
  auto rank = static_cast<int64_t>(target.size());
  op.require(indices.shape.back() <= rank, "indices of shape ", indices.shape,
             " are too deep for shape ", op[0].shape);
  int64_t depth = op.chooseInRange(indices.shape.back(), 0, rank + 1);
  for (int64_t dim = 0; dim < depth && !op.isHalted(); ++dim)
    requireIndices(
        op, Indices(indices.shape).drop_back(),
        [&](Indices at) { return indices.at(join(at, Index(dim))); },
        target[dim]);
  return op.isHalted() ? 0 : depth;
}

static Shape readPosition(const Tensor &indices, Indices outer,
                          Indices target) {
  Shape position;
  for (auto [dim, size] : llvm::enumerate(target))
    position.push_back(
        wrap(indices.at(join(outer, Index(dim))).toIndex(), size));
  return position;
}

static void importGatherND(OpContext &op) {
  const Tensor &x = op[0], &indices = op[1];
  int64_t batchRank = op.getInt("batch_dims", 0);
  if (!op.require(batchRank >= 0 &&
                      batchRank < std::min(x.getRank(), indices.getRank()),
                  "batch_dims cannot be ", batchRank))
    return;
  Indices outer = Indices(indices.shape).drop_back(),
          target = Indices(x.shape).drop_front(batchRank);
  op.requireShape(outer.take_front(batchRank),
                  Indices(x.shape).take_front(batchRank),
                  "the batch of indices");
  int64_t depth = checkPositions(op, target);
  op.yield(generate(
      op, x.dtype, join(outer, target.drop_front(depth)), [&](Indices at) {
        Shape position = readPosition(indices, at.take_front(outer.size()),
                                      target.take_front(depth));
        return x.at(join(join(at.take_front(batchRank), position),
                         at.drop_front(outer.size())));
      }));
}

/// Combines input 2 into input 0, as the attribute `reduction` says.
static void yieldScattered(OpContext &op, Indices outer,
                           function_ref<Shape(Indices)> locate) {
  constexpr size_t kMean = 5;
  constexpr Combiner kCombiners[] = {nullptr, build::operator+,
                                     build::operator*, build::max, build::min,
                                     build::operator+ };
  size_t reduction =
      op.getChoice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction == kMean && op[0].dtype == DType::Bool)
    op.refuseUnsupported("a mean of bools");
  if (reduction != 0 && isComplex(op[0].dtype))
    op.refuseUnsupported("a reduction of complex numbers");
  if (op.isHalted())
    return;
  auto scatter = [&](const Tensor &target, const Tensor &updates) {
    return scatterRows(
        target, updates, outer, kCombiners[reduction],
        [&](Indices at) { return std::pair(locate(at), Condition(true)); });
  };
  if (reduction != kMean)
    return op.yield(scatter(op[0], op[2]));
  DType dtype = isInteger(op[0].dtype) && op[0].dtype != DType::UInt64
                    ? DType::Int64
                    : widen(op[0].dtype);
  Tensor totals = convert(op[0], dtype),
         counts = fill(op, dtype, op[0].shape, 1);
  totals = scatter(totals, convert(op[2], dtype));
  counts = scatter(counts, fill(op, dtype, op[2].shape, 1));
  op.yield(op.combine({totals, counts}, op[0].dtype, [&](ArrayRef<Scalar> x) {
    return (isFloat(dtype) ? x[0] : x[0] - floorMod(x[0], x[1])) / x[1];
  }));
}

static void importScatterElements(OpContext &op) {
  int64_t axis = checkElementIndices(op);
  op.requireShape(op[2].shape, op[1].shape, "the updates");
  yieldScattered(op, op[1].shape,
                 [&](Indices at) { return locateElement(op, axis, at); });
}

static void importScatterND(OpContext &op) {
  Indices outer = Indices(op[1].shape).drop_back(), target = op[0].shape;
  int64_t depth = checkPositions(op, target);
  op.requireShape(op[2].shape, join(outer, target.drop_front(depth)),
                  "the updates");
  yieldScattered(op, outer, [&](Indices at) {
    return readPosition(op[1], at, target.take_front(depth));
  });
}

static void importTensorScatter(OpContext &op) {
  const Tensor &cache = op[0], &update = op[1];
  int64_t axis = op.readAxis(cache.getRank(), -2);
  bool isCircular = op.getChoice("mode", {"linear", "circular"});
  if (!op.require(axis > 0 && update.getRank() == cache.getRank(),
                  "the update of shape ", update.shape, " does not fit axis ",
                  axis, " of shape ", cache.shape))
    return;
  Index room = cache.shape[axis], count = update.shape[axis];
  Tensor starts = op[2] ? op[2] : zeros(op, DType::Int64, {cache.shape[0]});
  op.requireShape(update.shape, replaceDim(cache.shape, axis, count),
                  "the update");
  op.require(count <= room, "cannot write ", count, " steps to a cache of ",
             room);
  if (!op.requireShape(starts.shape, {cache.shape[0]}, "the write indices") ||
      !op.requireInRange(starts, isCircular ? kMaxElements : room - count + 1,
                         "write index"))
    return;
  op.yield(scatterRows(
      cache, update, Indices(update.shape).take_front(axis + 1), nullptr,
      [&](Indices at) {
        Index step = starts.at({at[0]}).toIndex() + at[axis];
        return std::pair(
            replaceDim(at, axis, isCircular ? step % max(room, 1) : step),
            Condition(true));
      }));
}

void onnx::addGatherOps(OpTable &table) {
  table.add("Gather", "T:1+ int", kAnyDType, importGather);
  table.add("GatherElements", "T:1+ int", kAnyDType, importGatherElements);
  table.add("GatherND", "T:1+ int:1+", kAnyDType, importGatherND);
  table.add("Scatter ScatterElements", "T:1+ int T", kAnyDType,
            importScatterElements);
  table.add("ScatterND", "T:1+ int:1+ T", kAnyDType, importScatterND);
  table.add("TensorScatter", "T:2+ T int:1?", kAnyDType, importTensorScatter);
}
