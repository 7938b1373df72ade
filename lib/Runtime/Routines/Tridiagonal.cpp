//===- Tridiagonal.cpp - Solve tridiagonal systems ------------------------===//

#include "Batches.h"

#include <limits>
#include <vector>

namespace spool::runtime {

namespace {
struct Method {
  bool pivots, perturbs;
};
} // namespace

/// Gaussian elimination on `size` rows of `width` right-hand sides, which `x`
/// holds at first. Gives false at a pivot of zero.
template <typename Scalar>
static bool solve(const Scalar *diagonals, Scalar *x, int64_t size,
                  int64_t width, Method method) {
  using Real = decltype(std::abs(Scalar()));
  using Limits = std::numeric_limits<Real>;
  const Scalar *above = diagonals, *main = above + size, *below = main + size;
  auto getAbove = [&](int64_t row) { return row + 1 < size ? above[row] : 0; };

  // The rows of the upper factor, from the diagonal on.
  std::vector<std::array<Scalar, 3>> upper(size);
  upper[0] = {main[0], getAbove(0), 0};
  for (int64_t row = 0; row + 1 < size; ++row) {
    std::array<Scalar, 3> next{below[row + 1], main[row + 1],
                               getAbove(row + 1)};
    std::array<Scalar, 3> &own = upper[row];
    Scalar *values = x + row * width;
    if (method.pivots && std::abs(own[0]) < std::abs(next[0])) {
      std::swap(own, next);
      std::swap_ranges(values, values + width, values + width);
    }
    Scalar factor = own[0] == Scalar(0) ? 0 : next[0] / own[0];
    upper[row + 1] = {next[1] - factor * own[1], next[2] - factor * own[2], 0};
    for (int64_t column = 0; column < width; ++column)
      values[width + column] -= factor * values[column];
  }

  Real leastNudge = Limits::min();
  for (int64_t row = 0; method.perturbs && row < size; ++row)
    for (Scalar entry : upper[row])
      leastNudge = std::max(leastNudge, Limits::epsilon() * std::abs(entry));
  for (int64_t row = size - 1; row >= 0; --row) {
    Scalar *values = x + row * width, pivot = upper[row][0];
    for (int64_t step = 1; step < 3 && row + step < size; ++step)
      for (int64_t column = 0; column < width; ++column)
        values[column] -= upper[row][step] * values[step * width + column];
    auto overflows = [&](Scalar value) {
      return pivot == Scalar(0) ||
             std::abs(value) * Limits::min() > std::abs(pivot);
    };
    for (Real nudge = std::copysign(leastNudge, std::real(pivot));
         method.perturbs && std::abs(pivot) < 1 &&
         std::any_of(values, values + width, overflows);
         nudge *= 2)
      pivot += nudge;
    if (pivot == Scalar(0))
      return false;
    for (int64_t column = 0; column < width; ++column)
      values[column] /= pivot;
  }
  return true;
}

template <typename Scalar>
static Status solveAll(const RoutineCall &call) {
  ShapeRef shape = getShape(call[0]);
  Shape batch(shape.begin(), shape.getRank() - 2);
  const int64_t size = shape.end()[-1], width = getShape(call[1]).end()[-1];
  const int64_t sizes[] = {size, width};
  if (shape.end()[-2] != 3 ||
      getShape(call[1]) != Shape::join(batch, Shape(sizes, 2)))
    return call.context.refuse("diagonals of shape ", shape,
                               " and a right-hand side of shape ",
                               getShape(call[1]), " do not make a system");
  SPOOL_TRY(call.makeOutput(0, call[1]->element, getShape(call[1])));
  if (countElements(call[1]) == 0)
    return kOk;
  Method method{getFlag(call[2]), getFlag(call[3])};
  int64_t count = size * width;
  auto solveSome = [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      Scalar *x = getData<Scalar>(call.outputs[0]) + index * count;
      std::copy_n(getData<Scalar>(call[1]) + index * count, count, x);
      if (!solve(getData<Scalar>(call[0]) + index * 3 * size, x, size, width,
                 method))
        std::fill_n(x, count, Scalar(NAN));
    }
  };
  return runInPieces(call.context, batch.ref().countElements(), 10.0 * count,
                     solveSome);
}

SPOOL_DEFINE_ROUTINE(TridiagonalSolve) {
  if (Element element = call[0]->element; isComplex(element))
    return isSingle(element) ? solveAll<std::complex<float>>(call)
                             : solveAll<Complex>(call);
  return isSingle(call[0]->element) ? solveAll<float>(call)
                                    : solveAll<double>(call);
}

} // namespace spool::runtime
