//===- Formulas.h - Element-wise functions of several steps -----*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_FORMULAS_H
#define SPOOL_IMPORT_BUILD_FORMULAS_H

#include "spool/Import/Build/Scalar.h"

namespace spool::build {

/// Whether rounding a quotient down differs from rounding it toward zero.
Condition roundsAway(Scalar remainder, Scalar divisor);
/// Has the sign of `y`.
Scalar floorMod(Scalar x, Scalar y);
/// An integer exponent is taken as unsigned.
Scalar power(Scalar base, Scalar exponent);
Scalar logGamma(Scalar original);

int getBitWidth(Scalar x);
/// The number of `dtype`, which is as wide, that has the same bits.
Scalar reinterpret(Scalar x, DType dtype);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_FORMULAS_H
