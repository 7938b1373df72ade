//===- Formulas.cpp - Element-wise functions of several steps -------------===//

#include "spool/Import/Build/Formulas.h"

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
