//===- MatrixFunctions.cpp - Square roots and logarithms of matrices ------===//

#include "UseEigen.h"

#include <unsupported/Eigen/MatrixFunctions>

namespace spool::runtime {

using Square = Matrix<Complex>;

static Square getTriangularRoot(const Square &upper) {
  Square root = Square::Zero(upper.rows(), upper.cols());
  Eigen::matrix_sqrt_triangular(upper, root);
  return root;
}

/// Takes roots until a short series is enough. Eigen's own logarithm does that
/// for ever if the matrix is singular or a root overflows.
static Square getTriangularLogarithm(const Square &upper) {
  constexpr int kMaxRoots = 1100, kNumTerms = 28;
  const Square identity = Square::Identity(upper.rows(), upper.cols());
  if ((upper.diagonal().array() == Complex(0)).any())
    return identity * NAN;
  Square root = upper, rest = identity - root;
  int numRoots = 0;
  for (; numRoots < kMaxRoots && rest.norm() > 0.25; ++numRoots) {
    root = getTriangularRoot(root);
    rest = identity - root;
  }
  Square sum = Square::Zero(upper.rows(), upper.cols());
  for (int term = kNumTerms; term > 0; --term) {
    sum.diagonal().array() -= std::ldexp(1.0 / term, numRoots);
    sum = sum * rest;
  }
  // The roots have rounded away some of these digits.
  sum.diagonal() = upper.diagonal().array().log();
  return sum;
}

/// Applies `function` to the triangular factor of the Schur form.
static Status apply(const RoutineCall &call,
                    Square (*function)(const Square &)) {
  MatrixBatch matrices(call);
  int64_t size = matrices.rows;
  SPOOL_TRY(matrices.requireSquare());
  SPOOL_TRY(matrices.makeOutput(0, matrices.element, {size, size}));
  return matrices.forEach([&](int64_t index) {
    const Square matrix = readMatrix<Complex>(matrices, index);
    Square result = Square::Constant(size, size, Complex(NAN, NAN));
    if (Eigen::ComplexSchur<Square> schur;
        matrix.allFinite() && schur.compute(matrix).info() == Eigen::Success) {
      const Square inverse = schur.matrixU().adjoint();
      result = schur.matrixU() * function(schur.matrixT());
      result = result * inverse;
    }
    writeMatrix(call.outputs[0], index, result);
    return true;
  });
}

SPOOL_DEFINE_ROUTINE(MatrixSqrt) { return apply(call, getTriangularRoot); }
SPOOL_DEFINE_ROUTINE(MatrixLog) { return apply(call, getTriangularLogarithm); }

} // namespace spool::runtime
