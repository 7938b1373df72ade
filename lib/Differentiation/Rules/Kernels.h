//===- Kernels.h - The kernels that have a rule -----------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_KERNELS_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_KERNELS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// Whether `kernel` computes with scalars alone, and is element-wise or one
/// sum, maximum or minimum. Any other must become loops.
bool hasKernelRule(mlir::linalg::GenericOp kernel);

/// Turns the accesses that `isPlainAccess` refuses into `tensor.extract`.
void spellOutAccesses(mlir::linalg::GenericOp kernel);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_KERNELS_H
