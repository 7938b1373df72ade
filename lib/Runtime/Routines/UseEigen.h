//===- UseEigen.h - Eigen as the routines need it ---------------*- C++ -*-===//
//
// Include this before any of Eigen's headers. Eigen is slow to compile, so most
// routines instantiate it only for double precision.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_RUNTIME_ROUTINES_USEEIGEN_H
#define SPOOL_LIB_RUNTIME_ROUTINES_USEEIGEN_H

// A program that links Spool may have an Eigen of its own.
#define Eigen SpoolEigen
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_DEBUG
#define EIGEN_DONT_PARALLELIZE
// The caller's thread may have a small stack.
#define EIGEN_STACK_ALLOCATION_LIMIT 16384

#include "Batches.h"

#include <Eigen/Core>

SPOOL_NOTICE("Contains Eigen " EIGEN_MAKESTRING(EIGEN_WORLD_VERSION) "." //
             EIGEN_MAKESTRING(EIGEN_MAJOR_VERSION) "."                   //
             EIGEN_MAKESTRING(EIGEN_MINOR_VERSION)                       //
             ", under the Mozilla Public License 2.0 "
             "(https://mozilla.org/MPL/2.0/). Its source is at "
             "https://eigen.tuxfamily.org.");

namespace spool::runtime {

template <typename Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

template <typename Scalar>
Matrix<Scalar> readMatrix(const MatrixBatch &matrices, int64_t index) {
  int64_t rows = matrices.rows, columns = matrices.columns;
  Matrix<Scalar> matrix(rows, columns);
  for (int64_t column = 0; rows > 0 && column < columns; ++column)
    Line{matrices.call[0], index * rows * columns + column, rows, columns}.read(
        &matrix(0, column));
  return matrix;
}

/// Fills item `index` of `output` with a plain matrix or vector of its size.
template <typename Plain>
void writeMatrix(Tensor *output, int64_t index, const Plain &matrix) {
  int64_t rows = matrix.rows(), columns = matrix.cols();
  for (int64_t column = 0; rows > 0 && column < columns; ++column)
    Line{output, index * rows * columns + column, rows, columns}.write(
        matrix.data() + column * rows);
}

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_ROUTINES_USEEIGEN_H
