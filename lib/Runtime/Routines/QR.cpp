//===- QR.cpp - The QR decomposition --------------------------------------===//

#include "UseEigen.h"

#include <Eigen/QR>

namespace spool::runtime {

template <typename Scalar>
static Status decompose(const RoutineCall &call) {
  MatrixBatch matrices(call);
  int64_t rows = matrices.rows, columns = matrices.columns;
  int64_t inner = getFlag(call[1]) ? rows : std::min(rows, columns);
  SPOOL_TRY(matrices.makeOutput(0, matrices.element, {rows, inner}));
  SPOOL_TRY(matrices.makeOutput(1, matrices.element, {inner, columns}));
  return matrices.forEach([&](int64_t index) {
    Eigen::HouseholderQR<Matrix<Scalar>> qr(
        readMatrix<Scalar>(matrices, index));
    Matrix<Scalar> factor = Matrix<Scalar>::Identity(rows, inner);
    qr.householderQ().applyThisOnTheLeft(factor);
    writeMatrix(call.outputs[0], index, factor);
    factor =
        qr.matrixQR().topRows(inner).template triangularView<Eigen::Upper>();
    writeMatrix(call.outputs[1], index, factor);
    return true;
  });
}

SPOOL_DEFINE_ROUTINE(QR) { return decompose<double>(call); }
SPOOL_DEFINE_ROUTINE(ComplexQR) { return decompose<Complex>(call); }

} // namespace spool::runtime
