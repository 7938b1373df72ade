//===- Matrices.h - Linear systems ------------------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_MATRICES_H
#define SPOOL_IMPORT_BUILD_MATRICES_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// These take a shape or a position.
inline Indices getBatch(Indices matrices) { return matrices.drop_back(2); }
inline Index getRow(Indices matrices) { return matrices.end()[-2]; }

using Entry = function_ref<Scalar(Indices batch, Index row, Index column)>;

/// A matrix that is not positive definite gives NaN.
Tensor factorCholesky(const Tensor &x);

/// Solves triangular systems row by row, for a solution of `shape`. At most
/// `reach` entries beside a row's diagonal one are not zero.
Tensor substituteRows(Emitter &emitter, DType dtype, Indices shape,
                      bool goesDown, Index reach, Entry getCoefficient,
                      Entry getTarget);
/// The same for full triangles.
Tensor substitute(Emitter &emitter, DType dtype, Indices shape, bool goesDown,
                  Entry getCoefficient, Entry getTarget);

/// Solves square systems, and fails if one is singular.
Tensor solveSystems(const Tensor &rhs, Entry getCoefficient);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_MATRICES_H
