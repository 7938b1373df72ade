//===- Matrix.h - The shapes of batches of matrices -------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H

#include "OpContext.h"

#include "spool/Import/Build/Matrices.h"

namespace spool::tf {

/// Gives the number of rows.
inline Index requireSquare(OpContext &op, const Tensor &matrices) {
  op.requireEqual(getRow(matrices.shape), matrices.shape.back(),
                  "expects square matrices, but got shape ", matrices.shape);
  return matrices.shape.back();
}

void addSolveOps(OpTable &table);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H
