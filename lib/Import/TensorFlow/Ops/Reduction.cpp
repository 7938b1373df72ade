//===- Reduction.cpp - Reductions and scans -------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Reductions.h"

using namespace spool;
using namespace spool::tf;

/// For each of `rank` dimensions, whether `axes` lists it.
static SmallVector<Condition> getListedAxes(OpContext &op, const Tensor &axes,
                                            int64_t rank) {
  auto findExtreme = [&](Reducer reducer) {
    auto axis = [&](Indices at) { return axes.at(at); };
    return reduceAll(op, reducer, axes.dtype, axes.shape, axis).toIndex();
  };
  Index lowest = findExtreme(Reducer::Min), highest = findExtreme(Reducer::Max);
  op.require(lowest >= -rank && highest < rank, "axis ",
             select(highest < rank, lowest, highest), " is not in [", -rank,
             ", ", rank, ")");

  SmallVector<Condition> listed;
  for (int64_t dim : llvm::seq(rank)) {
    Scalar count =
        reduceAll(op, Reducer::Sum, DType::Int64, axes.shape, [&](Indices at) {
          Index axis = axes.at(at).toIndex();
          return Scalar::fromCondition(op, axis == dim || axis == dim - rank)
              .to(DType::Int64);
        });
    op.require(count <= 1, "axis ", dim, " is listed twice");
    listed.push_back(count > 0);
  }
  return listed;
}

/// Settles which dimensions are reduced, with a branch for each way that only
/// the running program can tell apart. `count` is their number, if known.
static SmallVector<bool> chooseAxes(OpContext &op, ArrayRef<Condition> listed,
                                    std::optional<int64_t> count) {
  constexpr int kMaxUndecided = 8;
  int numUndecided = 0;
  Index bits = 0;
  for (Condition isListed : listed) {
    if (isListed.isTrue() && count)
      --*count;
    if (!isListed.isStatic() && numUndecided++ < kMaxUndecided)
      bits = bits * 2 + select(isListed, Index(1), 0);
  }
  SmallVector<bool> reduced(listed.size());
  if (numUndecided > kMaxUndecided) {
    op.refuseUnsupported("choosing among so many axes at run time");
    return reduced;
  }

  SmallVector<int64_t> candidates;
  for (unsigned candidate : llvm::seq(1U << numUndecided))
    if (!count || llvm::popcount(candidate) == *count)
      candidates.push_back(candidate);
  int64_t chosen = candidates.empty() ? 0 : op.choose(bits, candidates);
  for (auto [isReduced, isListed] : llvm::zip_equal(reduced, listed))
    isReduced = isListed.isStatic() ? isListed.isTrue()
                                    : (chosen >> --numUndecided & 1) != 0;
  return reduced;
}

static SmallVector<bool> getReducedDims(OpContext &op, bool keepsDims) {
  const Tensor &axes = op[1];
  if (!keepsDims || axes.broadcastAxes.empty() ||
      axes.broadcastAxes.size() != op[0].shape.size())
    return chooseAxes(op, getListedAxes(op, axes, op[0].getRank()),
                      countUpTo(axes.shape, INT64_MAX));

  SmallVector<Condition> listed;
  for (auto [axis, size] : llvm::zip_equal(axes.broadcastAxes, op[0].shape))
    listed.push_back(size.isKnownEqualTo(axis.size)
                         ? axis.isStretched
                         : axis.isListed &&
                               (size != axis.size || axis.isStretched));
  return chooseAxes(op, listed, std::nullopt);
}

static Tensor divideByCount(const Tensor &sum, Index count, DType dtype) {
  Emitter &emitter = *sum.emitter;
  // The mean of nothing is NaN, or zero for integers and complex numbers.
  Scalar divisor = Scalar::fromIndex(emitter, sum.dtype,
                                     isFloat(dtype) ? count : max(count, 1));
  return map(sum, dtype, [&](Scalar x) { return (x / divisor).to(dtype); });
}

static Tensor reduceAxes(OpContext &op, const Tensor &x, Reducer reducer,
                         bool isMean = false) {
  // Keeping dimensions that a Reshape drops anyway keeps the rank static.
  bool keepsDims = op.getBool("keep_dims") || op.getNode().isOnlyReshaped;
  SmallVector<bool> isReduced = getReducedDims(op, keepsDims);
  Shape reduced, shape;
  for (auto [size, drops] : llvm::zip_equal(x.shape, isReduced)) {
    if (drops)
      reduced.push_back(size);
    if (!drops || keepsDims)
      shape.push_back(drops ? 1 : size);
  }
  if (product(reduced).is(1))
    return reshape(x, shape);

  DType working = widen(x.dtype);
  if (isMean && isInteger(x.dtype))
    working = isUnsigned(x.dtype) ? DType::UInt64 : DType::Int64;
  Tensor result = reduceDims(op, reducer, working, x.shape, isReduced,
                             [&](Indices at) { return x.at(at).to(working); });
  return reshape(isMean ? divideByCount(result, product(reduced), x.dtype)
                        : convert(result, x.dtype),
                 shape);
}

static void importEuclideanNorm(OpContext &op) {
  DType dtype = op[0].dtype;
  Tensor squares = map(op[0], widen(dtype), [](Scalar x) {
    return x.widen() * conjugate(x.widen());
  });
  op.yield(map(reduceAxes(op, squares, Reducer::Sum), dtype, [&](Scalar sum) {
    return sqrt(isInteger(dtype) ? sum.to(DType::Float64) : sum).to(dtype);
  }));
}

static void importArgExtreme(OpContext &op, Reducer reducer) {
  const Tensor &x = op[0];
  std::optional<int64_t> axis = op.getAxis(op[1].getIndex(), x.getRank());
  if (!axis)
    return;
  Index size = x.shape[*axis];
  op.require(size > 0, "axis ", *axis, " of shape ", x.shape, " is empty");
  DType dtype = op.getDType("output_type", DType::Int64);
  op.require(isInteger(dtype), "positions cannot be of ", dtype);
  op.yield(findExtreme(x, *axis, reducer, dtype));
}

static void importScan(OpContext &op, Scalar (*combine)(Scalar, Scalar),
                       double neutral) {
  const Tensor &x = op[0];
  std::optional<int64_t> axis = op.getAxis(op[1].getIndex(), x.getRank());
  if (!axis)
    return;
  op.yield(scan(x, *axis, combine, neutral, op.getBool("exclusive"),
                op.getBool("reverse")));
}

void tf::addReductionOps(OpTable &table) {
  auto add = [&](StringRef name, DTypeSet dtypes, Reducer reducer,
                 bool isMean = false) {
    table.add(name, "T int:1-", dtypes, [=](OpContext &op) {
      op.yield(reduceAxes(op, op[0], reducer, isMean));
    });
  };
  add("Sum", kNumbers, Reducer::Sum);
  add("Mean", kNumbers, Reducer::Sum, /*isMean=*/true);
  add("Prod", kNumbers, Reducer::Product);
  add("Min", kReals, Reducer::Min);
  add("Max", kReals, Reducer::Max);
  add("All", kBool, Reducer::Min);
  add("Any", kBool, Reducer::Max);
  table.add("EuclideanNorm", "T int:1-", kNumbers, importEuclideanNorm);

  table.add("ArgMin", "T int:0", kReals | kBool,
            [](OpContext &op) { importArgExtreme(op, Reducer::Min); });
  table.add("ArgMax", "T int:0", kReals | kBool,
            [](OpContext &op) { importArgExtreme(op, Reducer::Max); });
  table.add("Cumsum", "T int:0", kNumbers,
            [](OpContext &op) { importScan(op, tf::operator+, 0); });
  table.add("Cumprod", "T int:0", kNumbers,
            [](OpContext &op) { importScan(op, tf::operator*, 1); });
  table.add("CumulativeLogsumexp", "T int:0", kFloats,
            [](OpContext &op) { importScan(op, addExponents, -INFINITY); });
}
