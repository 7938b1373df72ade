//===- Polynomials.h - Exact algebra on sizes -------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_POLYNOMIALS_H
#define SPOOL_IMPORT_BUILD_POLYNOMIALS_H

#include "spool/Import/Build/Scalar.h"

namespace spool::build {

/// `lhs - rhs`, if that is the same whatever the model is given.
std::optional<int64_t> findDifference(Index lhs, Index rhs);

/// The product of `dividend` over that of `divisor`, if the factors cancel.
std::optional<Index> divideExactly(Indices dividend, Indices divisor);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_POLYNOMIALS_H
