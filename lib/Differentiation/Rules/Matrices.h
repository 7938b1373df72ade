//===- Matrices.h - Gradients of solves and decompositions ------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_MATRICES_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_MATRICES_H

#include "Rules/Rules.h"

namespace spool {

/// For the rule of a solve or of Cholesky's factor.
void differentiateSolution(CustomGradientOp op, Backward &backward);

/// These serve the real routine and its complex twin.
void differentiateEigh(RoutineOp op, Formula &formula);
void differentiateLU(RoutineOp op, Formula &formula);
void differentiateQR(RoutineOp op, Formula &formula);
void differentiateSVD(RoutineOp op, Formula &formula);
void differentiateTridiagonal(RoutineOp op, Formula &formula);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_MATRICES_H
