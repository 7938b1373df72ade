//===- Eigenvalues.cpp - Eigenvalues and eigenvectors ---------------------===//

#include "UseEigen.h"

#include <Eigen/Eigenvalues>

namespace spool::runtime {

/// Of the solvers, only the self-adjoint one has real eigenvalues.
template <typename Solver>
static Status decompose(const RoutineCall &call) {
  using Scalar = typename Solver::Scalar;
  constexpr bool kIsSelfAdjoint =
      std::is_same_v<Solver, Eigen::SelfAdjointEigenSolver<Matrix<Scalar>>>;
  MatrixBatch matrices(call);
  int64_t size = matrices.rows;
  bool hasVectors = getFlag(call[1]);
  Element element =
      kIsSelfAdjoint ? matrices.element : getComplexType(matrices.element);
  SPOOL_TRY(matrices.requireSquare());
  SPOOL_TRY(matrices.makeOutput(
      0, kIsSelfAdjoint ? getRealType(element) : element, {size}));
  SPOOL_TRY(matrices.makeOutput(1, element, {size, hasVectors ? size : 0}));
  int option = !kIsSelfAdjoint ? hasVectors
               : hasVectors    ? Eigen::ComputeEigenvectors
                               : Eigen::EigenvaluesOnly;
  auto solve = [&](int64_t index) {
    Solver solver(readMatrix<Scalar>(matrices, index), option);
    if (solver.info() != Eigen::Success)
      return false;
    writeMatrix(call.outputs[0], index, solver.eigenvalues());
    if (hasVectors)
      writeMatrix(call.outputs[1], index, solver.eigenvectors());
    return true;
  };
  return matrices.forEach(
      solve, "the eigenvalues do not converge; is the matrix finite?");
}

SPOOL_DEFINE_ROUTINE(Eigh) {
  // The vectors' signs depend on the number of steps, and so on the precision.
  if (isSingle(call[0]->element))
    return decompose<Eigen::SelfAdjointEigenSolver<Matrix<float>>>(call);
  return decompose<Eigen::SelfAdjointEigenSolver<Matrix<double>>>(call);
}
SPOOL_DEFINE_ROUTINE(ComplexEigh) {
  return decompose<Eigen::SelfAdjointEigenSolver<Matrix<Complex>>>(call);
}
SPOOL_DEFINE_ROUTINE(Eig) {
  return decompose<Eigen::EigenSolver<Matrix<double>>>(call);
}
SPOOL_DEFINE_ROUTINE(ComplexEig) {
  return decompose<Eigen::ComplexEigenSolver<Matrix<Complex>>>(call);
}

} // namespace spool::runtime
