//===- Matrix.h - The shapes of batches of matrices -------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H

#include "OpContext.h"

namespace spool::tf {

/// These take a shape or a position.
inline Indices getBatch(Indices matrices) { return matrices.drop_back(2); }
inline Index getRow(Indices matrices) { return matrices.end()[-2]; }

/// Gives the number of rows.
inline Index requireSquare(OpContext &op, const Tensor &matrices) {
  op.requireEqual(getRow(matrices.shape), matrices.shape.back(),
                  "expects square matrices, but got shape ", matrices.shape);
  return matrices.shape.back();
}

void addSolveOps(OpTable &table);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_MATRIX_H
