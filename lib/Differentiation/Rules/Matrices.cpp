//===- Matrices.cpp - Gradients of solves and decompositions --------------===//

#include "Rules/Matrices.h"

#include "spool/Import/Build/Gradients.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Matrices.h"
#include "spool/Import/Build/Products.h"
#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Views.h"

using namespace spool;
using namespace spool::build;

/// Matrices like `model`, from a formula of each position.
static Tensor generateLike(const Tensor &model,
                           function_ref<Scalar(Indices)> formula) {
  return generate(*model.emitter, model.dtype, model.shape, formula);
}

static Shape mirror(Indices at) {
  return join(getBatch(at), {at.back(), getRow(at)});
}

static Tensor adjoin(const Tensor &x) {
  return generate(*x.emitter, x.dtype, mirror(x.shape),
                  [&](Indices at) { return conjugate(x.at(mirror(at))); });
}

static Tensor operator*(const Tensor &lhs, const Tensor &rhs) {
  Indices batch = getBatch(lhs.shape);
  for (auto [left, right] : llvm::zip(batch, rhs.shape))
    assumeEqual(left, right);
  assumeEqual(lhs.shape.back(), getRow(rhs.shape));
  return sumWidened(
      *lhs.emitter, lhs.dtype,
      join(batch, {getRow(lhs.shape), rhs.shape.back()}), lhs.shape.back(),
      [&](Indices at, Indices k) {
        Scalar left = lhs.at(join(at.drop_back(), k)).widen();
        return left * rhs.at(join(getBatch(at), {k[0], at.back()})).widen();
      });
}

static Tensor operator+(const Tensor &lhs, const Tensor &rhs) {
  return generateLike(lhs, [&](Indices at) { return lhs.at(at) + rhs.at(at); });
}

static Tensor operator-(const Tensor &lhs, const Tensor &rhs) {
  return generateLike(lhs, [&](Indices at) { return lhs.at(at) - rhs.at(at); });
}

/// The lower triangle, with the diagonal times `share`.
static Tensor keepLowerPart(const Tensor &x, double share) {
  return generateLike(x, [&](Indices at) {
    Scalar entry = x.at(at);
    return select(getRow(at) > at.back(), entry,
                  select(getRow(at) == at.back(), entry * share, 0));
  });
}

/// X in A X = B, by `rule`, and marked so that it can be differentiated again.
static Tensor solve(StringRef rule, const Tensor &a, const Tensor &b) {
  Tensor matrices = convert(a, widen(a.dtype)),
         rhs = convert(b, matrices.dtype);
  auto read = [](const Tensor &x) {
    return [&x](Indices batch, Index row, Index column) {
      return x.at(join(batch, {row, column}));
    };
  };
  Tensor x = rule == "solve"
                 ? solveSystems(rhs, read(matrices))
                 : substitute(*a.emitter, rhs.dtype, rhs.shape,
                              rule == "lower_solve", read(matrices), read(rhs));
  return convert(withRule(x, rule, {matrices, rhs}), b.dtype);
}

/// B U^-H for an upper triangular U.
static Tensor divideByAdjoint(const Tensor &b, const Tensor &upper) {
  return adjoin(solve("upper_solve", upper, adjoin(b)));
}

void spool::differentiateSolution(CustomGradientOp op, Backward &backward) {
  Formula formula(backward);
  StringRef rule = *op.getRule();
  Value input = op.getInputs().front();
  Tensor x = formula.getTensor(op.getResult(0)),
         g = formula.getCotangent(op.getResult(0));
  if (rule == "cholesky") {
    // As in TensorFlow, the two triangles share the gradient.
    Tensor upper = adjoin(x);
    Tensor half = divideByAdjoint(
        solve("upper_solve", upper, keepLowerPart(upper * g, 0.5)), upper);
    return formula.add(input, generateLike(half, [&](Indices at) {
                                return 0.5 * (half.at(at) +
                                              conjugate(half.at(mirror(at))));
                              }).value);
  }
  bool isLower = rule == "lower_solve", isFull = rule == "solve";
  Tensor byTarget = solve(isFull    ? rule
                          : isLower ? "upper_solve"
                                    : "lower_solve",
                          adjoin(formula.getTensor(input)), g);
  formula.add(op.getInputs().back(), byTarget.value);
  if (!backward.isActive(input))
    return;
  Tensor outer = byTarget * adjoin(x);
  formula.add(input, generateLike(outer, [&](Indices at) {
                       Condition counts = isFull    ? Condition(true)
                                          : isLower ? getRow(at) >= at.back()
                                                    : getRow(at) <= at.back();
                       return select(counts, -outer.at(at), 0);
                     }).value);
}

/// Stays finite where two values are equal, as in TensorFlow.
static Scalar invertSafely(Scalar x) { return x / (x * x + 1e-20); }

/// The entries of a batch of vectors that belong to a row and to a column.
static Scalar atRow(const Tensor &vectors, Indices at) {
  return vectors.at(at.drop_back());
}
static Scalar atColumn(const Tensor &vectors, Indices at) {
  return vectors.at(join(getBatch(at), at.back()));
}

static Tensor narrow(const Tensor &x, int64_t fromEnd, Index first,
                     Index count) {
  return extract(x,
                 Window(x.shape).narrow(x.getRank() - fromEnd, first, count));
}

/// The results of `op` with its vectors, which it may not have been asked for.
static Tensors getWithVectors(RoutineOp op, Formula &formula,
                              ArrayRef<Shape> shapes) {
  Tensors results;
  for (Value result : op.getResults())
    results.push_back(formula.getTensor(result));
  auto isSet = [&](Value flag) {
    return formula.getTensor(flag).getScalar().isNonZero().isTrue();
  };
  if (isSet(op.getOperand(1)))
    return results;
  Tensors inputs = {formula.getTensor(op.getOperand(0)),
                    getFlagOperand(formula.emitter, true)};
  inputs.resize(op.getNumOperands(), getFlagOperand(formula.emitter, false));
  SmallVector<Outline, 3> outlines = {
      getOutline(results[0].dtype, results[0].shape)};
  for (const Shape &shape : shapes)
    outlines.push_back(getOutline(inputs[0].dtype, shape));
  return callRoutine(formula.emitter, op.getCallee(), inputs, outlines);
}

/// The cotangent of the first columns of a result, which are `thin`.
static Tensor getThinCotangent(Formula &formula, Value result,
                               const Tensor &thin) {
  Value g = formula.backward.get(result);
  if (!g)
    return zeros(formula.emitter, thin.dtype, thin.shape);
  Tensor whole = formula.getTensor(g);
  // The other columns of a full basis are not unique.
  check(formula.emitter, whole.shape.back() == thin.shape.back(),
        ErrorCode::Unimplemented,
        Message("only the thin factors of a matrix have a gradient"));
  formula.emitter.resume();
  return narrow(whole, 1, 0, thin.shape.back());
}

void spool::differentiateEigh(RoutineOp op, Formula &formula) {
  Tensor a = formula.getTensor(op.getOperand(0));
  Tensors found = getWithVectors(op, formula, a.shape);
  const Tensor &values = found[0], &vectors = found[1];
  Tensor g = formula.getCotangent(op.getResult(0));
  Tensor turn =
      adjoin(vectors) * getThinCotangent(formula, op.getResult(1), vectors);
  Tensor inner = generateLike(a, [&](Indices at) {
    Scalar gap = invertSafely(atColumn(values, at) - atRow(values, at));
    return select(getRow(at) == at.back(), atRow(g, at).to(a.dtype),
                  gap.to(a.dtype) * turn.at(at));
  });
  // Only the lower triangle was read.
  Tensor whole = vectors * inner * adjoin(vectors);
  formula.add(op.getOperand(0),
              keepLowerPart(whole + adjoin(whole), 0.5).value);
}

void spool::differentiateSVD(RoutineOp op, Formula &formula) {
  Tensor a = formula.getTensor(op.getOperand(0));
  Indices batch = getBatch(a.shape);
  Index rows = getRow(a.shape), columns = a.shape.back();
  Index count = min(rows, columns);
  Tensors found = getWithVectors(
      op, formula, {join(batch, {rows, count}), join(batch, {columns, count})});
  const Tensor &s = found[0];
  Tensor u = narrow(found[1], 1, 0, count), v = narrow(found[2], 1, 0, count);
  Tensor gs = formula.getCotangent(op.getResult(0)),
         gu = getThinCotangent(formula, op.getResult(1), u),
         gv = getThinCotangent(formula, op.getResult(2), v);
  Tensor left = adjoin(u) * gu, right = adjoin(v) * gv;
  auto skew = [](const Tensor &x, Indices at) {
    return x.at(at) - conjugate(x.at(mirror(at)));
  };
  Tensor inner = generateLike(left, [&](Indices at) {
    Scalar own = atRow(s, at), other = atColumn(s, at);
    Scalar gap = invertSafely(other * other - own * own);
    Scalar phase = (0.5 * invertSafely(own)).to(a.dtype) * skew(right, at);
    return select(getRow(at) == at.back(), atRow(gs, at).to(a.dtype) - phase,
                  (gap * other).to(a.dtype) * skew(left, at) +
                      (gap * own).to(a.dtype) * skew(right, at));
  });
  // What leaves the span of the vectors.
  auto divide = [&](const Tensor &x) {
    return generateLike(x, [&](Indices at) {
      return x.at(at) * invertSafely(atColumn(s, at)).to(a.dtype);
    });
  };
  Tensor total = (u * inner + divide(gu - u * left)) * adjoin(v) +
                 u * adjoin(divide(gv - v * right));
  formula.add(op.getOperand(0), total.value);
}

void spool::differentiateQR(RoutineOp op, Formula &formula) {
  Tensor a = formula.getTensor(op.getOperand(0));
  Index count = min(getRow(a.shape), a.shape.back());
  Index extra = max(a.shape.back() - count, 0);
  Tensor q = narrow(formula.getTensor(op.getResult(0)), 1, 0, count);
  auto getSquare = [&](const Tensor &x) {
    return narrow(narrow(x, 2, 0, count), 1, 0, count);
  };
  Tensor r = getSquare(formula.getTensor(op.getResult(1)));
  Tensor gr = formula.getCotangent(op.getResult(1));
  // The columns past a square are Q^H times those of the input.
  Tensor rest = narrow(narrow(gr, 2, 0, count), 1, count, extra);
  Tensor gq = getThinCotangent(formula, op.getResult(0), q) +
              narrow(a, 1, count, extra) * adjoin(rest);
  Tensor lower = keepLowerPart(r * adjoin(getSquare(gr)) - adjoin(gq) * q, 0.5);
  Tensor square = divideByAdjoint(gq + q * (lower + adjoin(lower)), r);
  formula.add(op.getOperand(0),
              concatenate({square, q * rest}, a.getRank() - 1).value);
}

void spool::differentiateLU(RoutineOp op, Formula &formula) {
  Tensor packed = formula.getTensor(op.getResult(0)),
         order = formula.getTensor(op.getResult(1)),
         g = formula.getCotangent(op.getResult(0));
  auto toNumber = [&](Condition truth) {
    return Scalar::fromCondition(formula.emitter, truth).to(packed.dtype);
  };
  Tensor below = keepLowerPart(packed, 0), upper = packed - below;
  Tensor turned = adjoin(generateLike(below, [&](Indices at) {
    return below.at(at) + toNumber(getRow(at) == at.back());
  }));
  Tensor byLower = keepLowerPart(g, 0), byUpper = (g - byLower) * adjoin(upper);
  Tensor inner = keepLowerPart(turned * byLower, 0) +
                 (byUpper - keepLowerPart(byUpper, 0));
  Tensor restore = generateLike(packed, [&](Indices at) {
    return toNumber(atColumn(order, at).toIndex() == getRow(at));
  });
  formula.add(
      op.getOperand(0),
      (restore * divideByAdjoint(solve("upper_solve", turned, inner), upper))
          .value);
}

void spool::differentiateTridiagonal(RoutineOp op, Formula &formula) {
  Tensors inputs;
  for (Value operand : op.getOperands())
    inputs.push_back(formula.getTensor(operand));
  Tensor bands = inputs[0], x = formula.getTensor(op.getResult(0));
  Index size = bands.shape.back();
  // The column of the matrix that an entry of the bands is in.
  auto locate = [&](Indices at) { return at.back() + 1 - getRow(at); };
  auto clampTo = [&](Indices at) { return clamp(locate(at), 0, size - 1); };
  inputs[0] = generateLike(bands, [&](Indices at) {
    Scalar entry = bands.at(join(getBatch(at), {2 - getRow(at), clampTo(at)}));
    return select(isInRange(locate(at), size), conjugate(entry), 0);
  });
  inputs[1] = formula.getCotangent(op.getResult(0));
  Tensor byTarget = callRoutine(formula.emitter, op.getCallee(), inputs,
                                getOutline(x.dtype, x.shape))
                        .front();
  formula.add(op.getOperand(1), byTarget.value);
  Tensor byBands =
      sumWidened(formula.emitter, x.dtype, bands.shape, x.shape.back(),
                 [&](Indices at, Indices k) {
                   Scalar term =
                       byTarget.at(join(getBatch(at), {at.back(), k[0]})) *
                       conjugate(x.at(join(getBatch(at), {clampTo(at), k[0]})));
                   return select(isInRange(locate(at), size), -term, 0);
                 });
  formula.add(op.getOperand(0), byBands.value);
}
