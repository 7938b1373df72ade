//===- SVD.cpp - The singular value decomposition -------------------------===//

#include "UseEigen.h"

#include <Eigen/SVD>

namespace spool::runtime {

template <typename Scalar>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;
template <typename Scalar>
using Solver = Eigen::BDCSVD<Matrix<Scalar>>;

/// With fewer columns, `Solver` uses Jacobi's method.
static constexpr int64_t kLeastToDivide = 16;

/// Numbers between 1 and 2 that follow no pattern which a matrix might share.
template <typename Scalar>
static Vector<Scalar> getProbe(int64_t size) {
  Vector<Scalar> probe(size);
  for (int64_t index = 0; index < size; ++index)
    probe[index] = 1.5 + 0.5 * std::sin(1.0 + index * (index + 0.5));
  return probe;
}

/// Tries the factors on one vector, which takes only quadratic time.
template <typename Scalar>
static bool isRight(const Solver<Scalar> &svd, const Matrix<Scalar> &matrix) {
  if (svd.info() != Eigen::Success)
    return false;
  double tolerance = 1e-14 * (matrix.rows() + matrix.cols());
  auto isWithin = [](const Vector<Scalar> &error, double limit) {
    return std::all_of(error.begin(), error.end(),
                       [&](Scalar entry) { return std::abs(entry) <= limit; });
  };
  for (const Matrix<Scalar> *vectors : {&svd.matrixU(), &svd.matrixV()}) {
    Vector<Scalar> probe = getProbe<Scalar>(vectors->cols());
    Vector<Scalar> image = *vectors * probe;
    if (!isWithin(vectors->adjoint() * image - probe, tolerance))
      return false;
  }
  const Eigen::VectorXd &values = svd.singularValues();
  Vector<Scalar> probe = getProbe<Scalar>(matrix.cols());
  Vector<Scalar> inner = svd.matrixV().adjoint() * probe;
  Vector<Scalar> scaled = Vector<Scalar>::Zero(svd.matrixU().cols());
  for (int64_t index = 0; index < values.size(); ++index)
    scaled[index] = values[index] * inner[index];
  return std::is_sorted(values.begin(), values.end(), std::greater()) &&
         isWithin(matrix * probe - svd.matrixU() * scaled,
                  tolerance * values[0]);
}

/// Eigen 3.4.0's divide and conquer often goes wrong, and does not say so, if
/// singular values are equal. Scaling the rows by a few roundings usually parts
/// them. Jacobi's method is sure, but far slower.
template <typename Scalar>
static void solve(Solver<Scalar> &svd, const Matrix<Scalar> &matrix,
                  unsigned options) {
  if (matrix.cols() >= kLeastToDivide && matrix.allFinite()) {
    for (double spread : {0.0, 2e-14, 1e-13}) {
      Matrix<Scalar> scaled = matrix;
      scaled.array().colwise() *=
          1 + spread * getProbe<Scalar>(matrix.rows()).array();
      svd.compute(scaled, options ? options
                                  : Eigen::ComputeThinU | Eigen::ComputeThinV);
      if (isRight(svd, matrix))
        return;
    }
    svd.setSwitchSize(std::numeric_limits<int>::max());
  }
  svd.compute(matrix, options);
}

template <typename Scalar>
static Status decompose(const RoutineCall &call) {
  MatrixBatch matrices(call);
  int64_t rows = matrices.rows, columns = matrices.columns;
  int64_t count = std::min(rows, columns);
  bool hasVectors = getFlag(call[1]), isFull = getFlag(call[2]);
  int64_t numLeft = !hasVectors ? 0 : isFull ? rows : count;
  int64_t numRight = !hasVectors ? 0 : isFull ? columns : count;
  unsigned options = !hasVectors ? 0
                     : isFull    ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                 : Eigen::ComputeThinU | Eigen::ComputeThinV;
  SPOOL_TRY(matrices.makeOutput(0, getRealType(matrices.element), {count}));
  SPOOL_TRY(matrices.makeOutput(1, matrices.element, {rows, numLeft}));
  SPOOL_TRY(matrices.makeOutput(2, matrices.element, {columns, numRight}));
  return matrices.forEach([&](int64_t index) {
    auto write = [&](const Eigen::VectorXd &values, const Matrix<Scalar> &left,
                     const Matrix<Scalar> &right) {
      writeMatrix(call.outputs[0], index, values);
      writeMatrix(call.outputs[1], index, left);
      writeMatrix(call.outputs[2], index, right);
      return true;
    };
    if (count == 0)
      return write({}, Matrix<Scalar>::Identity(rows, numLeft),
                   Matrix<Scalar>::Identity(columns, numRight));
    Solver<Scalar> svd;
    solve(svd, readMatrix<Scalar>(matrices, index), options);
    if (svd.info() != Eigen::Success)
      return write(Eigen::VectorXd::Constant(count, NAN),
                   Matrix<Scalar>::Constant(rows, numLeft, NAN),
                   Matrix<Scalar>::Constant(columns, numRight, NAN));
    if (!hasVectors)
      return write(svd.singularValues(), {}, {});
    return write(svd.singularValues(), svd.matrixU(), svd.matrixV());
  });
}

SPOOL_DEFINE_ROUTINE(SVD) { return decompose<double>(call); }
SPOOL_DEFINE_ROUTINE(ComplexSVD) { return decompose<Complex>(call); }

} // namespace spool::runtime
