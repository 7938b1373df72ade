//===- Reduction.cpp - Reductions and scans -------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Reductions.h"

using namespace spool;
using namespace spool::onnx;

namespace {
/// The dimensions that a node reduces, in the order in which its input is
/// stored.
class Reduction {
public:
  explicit Reduction(OpContext &op)
      : op(op), stored(op[0]), x(stored.source), isReduced(x.getRank()) {
    Shape listed = op.getList("axes", 1).value_or(Shape());
    if (listed.empty() && !op.getBool("noop_with_empty_axes"))
      isReduced.assign(x.getRank(), true);
    // Each axis that is not yet known multiplies the forms of the node.
    if (llvm::count_if(listed, [](Index each) { return !each.isStatic(); }) >
        x.getRank()) {
      op.require(false, "has more axes than dimensions");
      return;
    }
    for (Index each : listed)
      if (std::optional<int64_t> axis = op.getAxis(each, x.getRank()))
        isReduced[stored.locate(*axis)] = true;
  }

  /// `formula` gets an element, and the position of its result.
  Tensor reduce(Reducer reducer, DType dtype,
                function_ref<Scalar(Scalar, Indices)> formula) const {
    return reduceDims(op, reducer, dtype, x.shape, isReduced, [&](Indices at) {
      return formula(x.at(at).to(dtype), select(at, false));
    });
  }
  Index countTerms() const { return product(select(x.shape, true)); }

  /// Gives `formula` of each total.
  void yield(const Tensor &totals,
             function_ref<Scalar(Scalar, Indices)> formula) const;

private:
  Shape select(Indices all, bool reduced) const {
    Shape chosen;
    for (auto [index, flag] : llvm::zip_equal(all, isReduced))
      if (flag == reduced)
        chosen.push_back(index);
    return chosen;
  }

  OpContext &op;
  Stored stored;
  const Tensor &x;
  SmallVector<bool> isReduced;
};
} // namespace

void Reduction::yield(const Tensor &totals,
                      function_ref<Scalar(Scalar, Indices)> formula) const {
  bool keepsDims = op.getBool("keepdims", true);
  Shape shape;
  // The place in the result of each dimension of the source.
  Order places(x.getRank());
  for (int64_t dim : invert(stored.order)) {
    places[dim] = static_cast<int64_t>(shape.size());
    if (keepsDims || !isReduced[dim])
      shape.push_back(isReduced[dim] ? 1 : x.shape[dim]);
  }
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Shape source;
    for (auto [place, flag] : llvm::zip_equal(places, isReduced))
      if (!flag)
        source.push_back(at[place]);
    return formula(totals.at(source), source).to(x.dtype);
  }));
}

static Scalar keep(Scalar x) { return x; }

static void importReduction(OpContext &op, Reducer reducer,
                            Scalar (*before)(Scalar), Scalar (*after)(Scalar)) {
  Reduction reduction(op);
  DType dtype = after != keep && !isFloat(op[0].dtype) ? DType::Float64
                                                       : widen(op[0].dtype);
  reduction.yield(
      reduction.reduce(reducer, dtype,
                       [&](Scalar x, Indices) { return before(x); }),
      [&](Scalar total, Indices) { return after(total); });
}

static void importMean(OpContext &op) {
  Reduction reduction(op);
  DType dtype = widen(op[0].dtype);
  Index terms = reduction.countTerms();
  Scalar count =
      Scalar::fromIndex(op, dtype, isFloat(dtype) ? terms : max(terms, 1));
  reduction.yield(reduction.reduce(Reducer::Sum, dtype,
                                   [](Scalar x, Indices) { return x; }),
                  [&](Scalar total, Indices) { return total / count; });
}

static void importLogSumExp(OpContext &op) {
  Reduction reduction(op);
  DType dtype = isFloat(op[0].dtype) ? widen(op[0].dtype) : DType::Float64;
  Tensor shifts = map(reduction.reduce(Reducer::Max, dtype,
                                       [](Scalar x, Indices) { return x; }),
                      dtype, [](Scalar highest) {
                        return select(abs(highest) < INFINITY, highest, 0);
                      });
  reduction.yield(
      reduction.reduce(
          Reducer::Sum, dtype,
          [&](Scalar x, Indices at) { return exp(x - shifts.at(at)); }),
      [&](Scalar total, Indices at) { return log(total) + shifts.at(at); });
}

static Tensor findBest(OpContext &op, const Tensor &x, int64_t axis,
                       Reducer reducer) {
  op.require(x.shape[axis] > 0, "axis ", axis, " of shape ", x.shape,
             " is empty");
  return findExtreme(x, axis, reducer, DType::Int64, /*takesInfinity=*/true);
}

static void importArgExtreme(OpContext &op, Reducer reducer) {
  const Tensor &x = op[0];
  int64_t axis = op.readAxis(x.getRank(), 0);
  bool takesLast = op.getBool("select_last_index");
  Tensor best = findBest(op, takesLast ? flip(x, axis) : x, axis, reducer);
  Scalar last = Scalar::fromIndex(op, DType::Int64, x.shape[axis] - 1);
  if (takesLast)
    best = map(best, DType::Int64, [&](Scalar place) { return last - place; });
  op.yield(op.getBool("keepdims", true) ? addDim(best, axis) : best);
}

static void importHardmax(OpContext &op) {
  Tensor x = op[0];
  bool flattens = op.getOpset() < 13;
  int64_t axis = op.readAxis(x.getRank(), flattens ? 1 : -1);
  if (flattens)
    x = reshape(x, join(Indices(x.shape).take_front(axis),
                        product(Indices(x.shape).drop_front(axis))));
  Tensor best =
      findExtreme(x, axis, Reducer::Max, DType::Int64, /*takesInfinity=*/true);
  op.yield(reshape(
      generate(op, x.dtype, x.shape,
               [&](Indices at) {
                 return Scalar::fromCondition(
                            op,
                            best.at(removeDim(at, axis)).toIndex() == at[axis])
                     .to(x.dtype);
               }),
      op[0].shape));
}

static void yieldScan(OpContext &op, Index listed,
                      Scalar (*combine)(Scalar, Scalar), double neutral) {
  DType dtype = op[0].dtype;
  if (std::optional<int64_t> axis = op.getAxis(listed, op[0].getRank()))
    op.yield(convert(scan(convert(op[0], widen(dtype)), *axis, combine, neutral,
                          op.getBool("exclusive"), op.getBool("reverse")),
                     dtype));
}

void onnx::addReductionOps(OpTable &table) {
  auto add = [&](StringRef name, DTypeSet dtypes, Reducer reducer,
                 Scalar (*before)(Scalar) = keep,
                 Scalar(*after)(Scalar) = keep) {
    table.add(name, "T int:1-?", dtypes, [=](OpContext &op) {
      importReduction(op, reducer, before, after);
    });
  };
  auto square = [](Scalar x) { return x * x; };
  add("ReduceSum", kReals, Reducer::Sum);
  add("ReduceProd", kReals, Reducer::Product);
  add("ReduceMin", kReals | kBool, Reducer::Min);
  add("ReduceMax", kReals | kBool, Reducer::Max);
  add("ReduceL1", kReals, Reducer::Sum, build::abs);
  add("ReduceL2", kReals, Reducer::Sum, square, build::sqrt);
  add("ReduceSumSquare", kReals, Reducer::Sum, square);
  add("ReduceLogSum", kReals, Reducer::Sum, keep, build::log);
  table.add("ReduceMean", "T int:1-?", kReals, importMean);
  table.add("ReduceLogSumExp", "T int:1-?", kReals, importLogSumExp);

  table.add("ArgMin", "T:1+", kReals,
            [](OpContext &op) { importArgExtreme(op, Reducer::Min); });
  table.add("ArgMax", "T:1+", kReals,
            [](OpContext &op) { importArgExtreme(op, Reducer::Max); });
  table.add("Hardmax", "T:1+", kFloats, importHardmax);
  table.add("CumSum", "T int", kReals, [](OpContext &op) {
    yieldScan(op, op.getIndex(1), build::operator+, 0);
  });
  table.add("CumProd", "T int", kReals, [](OpContext &op) {
    yieldScan(op, op.getIndex(1), build::operator*, 1);
  });
  table.add("LogCumSumExp", "T", kFloats, [](OpContext &op) {
    auto combine = [](Scalar x, Scalar y) {
      return select(max(x, y) == INFINITY, INFINITY, addExponents(x, y));
    };
    yieldScan(op, op.getInt("axis", 0), combine, -INFINITY);
  });
}
