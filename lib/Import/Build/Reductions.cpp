//===- Reductions.cpp - Reductions and scans along axes -------------------===//

#include "spool/Import/Build/Reductions.h"

#include "spool/Import/Build/Gradients.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Rows.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::build;

Tensor build::reduceDims(Emitter &emitter, Reducer reducer, DType dtype,
                         Indices shape, ArrayRef<bool> isReduced,
                         function_ref<Scalar(Indices)> formula) {
  Shape kept, reduced;
  for (auto [size, drops] : llvm::zip_equal(shape, isReduced))
    (drops ? reduced : kept).push_back(size);
  return reduce(emitter, reducer, dtype, kept, reduced,
                [&](Indices outer, Indices inner) {
                  Shape at;
                  for (bool drops : isReduced)
                    at.push_back(drops ? inner.consume_front()
                                       : outer.consume_front());
                  return formula(at);
                });
}

Tensor build::findExtreme(const Tensor &x, int64_t axis, Reducer reducer,
                          DType dtype, bool takesInfinity) {
  Emitter &emitter = *x.emitter;
  Index size = x.shape[axis];
  Shape shape = removeDim(x.shape, axis);
  auto read = [&](Indices outer, Indices inner) {
    return x.at(insertDim(outer, axis, inner[0]));
  };
  Scalar worst = reducer == Reducer::Max
                     ? Scalar::getLowest(emitter, x.dtype, !takesInfinity)
                     : Scalar::getHighest(emitter, x.dtype, !takesInfinity);
  Tensor best = reduce(
      emitter, reducer, x.dtype, shape, {size},
      [&](Indices outer, Indices inner) {
        Scalar element = read(outer, inner);
        return select(isNaN(element), worst, element);
      },
      worst);

  bool isShort = size.isStatic() && size.getStatic() <= INT32_MAX;
  DType counter = isShort ? DType::Int32 : DType::Int64;
  Scalar none = Scalar::getHighest(emitter, counter);
  Tensor first =
      reduce(emitter, Reducer::Min, counter, shape, {size},
             [&](Indices outer, Indices inner) {
               Condition isBest = read(outer, inner) == best.at(outer);
               return select(
                   isBest, Scalar::fromIndex(emitter, counter, inner[0]), none);
             });
  return generate(emitter, dtype, shape, [&](Indices at) {
    return select(best.at(at) == worst, 0, first.at(at)).to(dtype);
  });
}

Tensor build::scan(const Tensor &x, int64_t axis,
                   Scalar (*combine)(Scalar, Scalar), double neutral,
                   bool isExclusive, bool isReversed) {
  Emitter &emitter = *x.emitter;
  // Along the last axis the total is a scalar, and along any other a row.
  Indices outer = Indices(x.shape).take_front(axis),
          inner = Indices(x.shape).drop_front(axis + 1);
  Index length = x.shape[axis];
  auto scanLine = [&](Indices line, const Tensor &result) {
    auto step = [&](Index count, const Tensors &state) -> Tensors {
      Shape here = join(line, isReversed ? length - 1 - count : count);
      Tensor total = generate(emitter, x.dtype, inner, [&](Indices at) {
        Scalar term = x.at(join(here, at));
        return select(count == 0, term, combine(state[1].at(at), term));
      });
      return {insert(isExclusive ? state[1] : total, state[0],
                     getRowWindow(x.shape, here)),
              total};
    };
    return buildFor(emitter, 0, length,
                    {result, fill(emitter, x.dtype, inner, neutral)}, step)
        .front();
  };
  Tensor none = zeros(emitter, x.dtype, x.shape);
  return updateIf(
             emitter, x.getNumElements() > 0, {none},
             [&]() -> Tensors { return {updateEach(outer, none, scanLine)}; })
      .front();
}

Scalar build::addExponents(Scalar x, Scalar y) {
  Scalar low = min(x, y).widen(), high = max(x, y).widen();
  Scalar sum = high + apply<mlir::math::Log1pOp>(exp(low - high));
  return select(high == -INFINITY, high, sum).to(x.getDType());
}

Softmax::Softmax(const Tensor &logits, int64_t axis, bool allowsEmpty)
    : logits(logits), axis(axis) {
  Emitter &emitter = *logits.emitter;
  DType dtype = widen(logits.dtype);
  SmallVector<bool> isReduced(logits.getRank());
  isReduced[axis] = true;
  highest = reduceDims(emitter, Reducer::Max, dtype, logits.shape, isReduced,
                       [&](Indices at) { return logits.at(at).widen(); });
  // The shift cancels out.
  highest = stopGradient(highest);
  if (allowsEmpty)
    highest = map(highest, dtype,
                  [](Scalar x) { return select(x == -INFINITY, 0, x); });
  powers = generate(emitter, dtype, logits.shape,
                    [&](Indices at) { return exp(getShifted(at)); });
  totals = reduceDims(emitter, Reducer::Sum, dtype, logits.shape, isReduced,
                      [&](Indices at) { return powers.at(at); });
  if (allowsEmpty)
    totals = map(totals, dtype, [](Scalar x) { return select(x == 0, 1, x); });
  logTotals = map(totals, dtype, [](Scalar total) { return log(total); });
}

Scalar Softmax::getProbability(Indices at) const {
  Scalar power = powers.at(at);
  return power / totals.at(removeDim(at, axis));
}

Scalar Softmax::getLogProbability(Indices at) const {
  Scalar shifted = getShifted(at);
  return shifted - logTotals.at(removeDim(at, axis));
}

Scalar Softmax::getShifted(Indices at) const {
  Scalar logit = logits.at(at).widen();
  return logit - highest.at(removeDim(at, axis));
}
