//===- LU.cpp - The LU decomposition --------------------------------------===//

#include "UseEigen.h"

#include <Eigen/LU>

namespace spool::runtime {

template <typename Scalar>
static Status decompose(const RoutineCall &call) {
  MatrixBatch matrices(call);
  int64_t size = matrices.rows;
  SPOOL_TRY(matrices.requireSquare());
  SPOOL_TRY(matrices.makeOutput(0, matrices.element, {size, size}));
  SPOOL_TRY(matrices.makeOutput(1, Element::I64, {size}));
  SPOOL_TRY(matrices.makeOutput(2, Element::Bool, {}));
  return matrices.forEach([&](int64_t index) {
    bool &isOdd = getData<bool>(call.outputs[2])[index];
    isOdd = false;
    if (size == 0)
      return true;
    Eigen::PartialPivLU<Matrix<Scalar>> lu(readMatrix<Scalar>(matrices, index));
    writeMatrix(call.outputs[0], index, lu.matrixLU());
    int64_t *order = getData<int64_t>(call.outputs[1]) + index * size;
    for (int64_t row = 0; row < size; ++row)
      order[lu.permutationP().indices()[row]] = row;
    isOdd = lu.permutationP().determinant() < 0;
    return true;
  });
}

SPOOL_DEFINE_ROUTINE(LU) { return decompose<double>(call); }
SPOOL_DEFINE_ROUTINE(ComplexLU) { return decompose<Complex>(call); }

} // namespace spool::runtime
