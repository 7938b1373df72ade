//===- Formulas.cpp - Element-wise functions of several steps -------------===//

#include "spool/Import/Build/Formulas.h"

#include "spool/Import/Build/Gradients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::build;

namespace math = mlir::math;

Condition build::roundsAway(Scalar remainder, Scalar divisor) {
  return (remainder < 0 && divisor > 0) || (remainder > 0 && divisor < 0);
}

Scalar build::floorMod(Scalar x, Scalar y) {
  Scalar remainder = x % y;
  return select(roundsAway(remainder, y), remainder + y, remainder);
}

/// Stirling's series in float64, after shifting the argument up to where that
/// converges. Negative arguments are reflected.
Scalar build::logGamma(Scalar original) {
  constexpr int kShift = 10;
  constexpr double kPi = llvm::numbers::pi;
  Scalar x = original.to(DType::Float64);
  Condition reflects = x < 0;
  Scalar z = select(reflects, 1 - x, x);
  Condition shifts = z < kShift;
  Scalar rising = z;
  for (int step = 1; step < kShift; ++step)
    rising = rising * (z + step);
  z = select(shifts, z + kShift, z);

  Scalar series = 0;
  for (double coefficient : {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                             1.0 / 1260, -1.0 / 360, 1.0 / 12})
    series = series / (z * z) + coefficient;
  Scalar result = (z - 0.5) * log(z) - z + 0.5 * std::log(2 * kPi) +
                  series / z - select(shifts, log(rising), 0);
  Scalar sine = apply<math::SinOp>(kPi * abs(x - apply<math::RoundEvenOp>(x)));
  result = select(reflects, std::log(kPi) - log(sine) - result, result);
  result = withSlopeOf(select(x == 1 || x == 2, 0, result), result);
  return select(abs(x) == INFINITY, abs(x), result).to(original.getDType());
}

int build::getBitWidth(Scalar x) {
  return 8 * static_cast<int>(getByteWidth(x.getDType()));
}

Scalar build::power(Scalar base, Scalar exponent) {
  if (isComplex(base.getDType()))
    return apply<mlir::complex::PowOp>(base, exponent);
  if (isFloat(base.getDType()))
    return apply<math::PowFOp>(base, exponent);
  Scalar result = 1;
  for (int bit = 0; bit < getBitWidth(base); ++bit, base = base * base)
    result = select(((exponent >> bit) & 1) != 0, result * base, result);
  return result;
}

Scalar build::reinterpret(Scalar x, DType dtype) {
  Emitter &emitter = x.getEmitter();
  return {emitter,
          emitter.fold<mlir::arith::BitcastOp>(emitter.getType(dtype),
                                               x.getValue()),
          dtype};
}
