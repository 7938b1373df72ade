//===- Selects.h - Choose whole values by a branch --------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_SELECTS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_SELECTS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Replaces each `arith.select` of one of two tensors, buffers or containers by
/// an `scf.if`. A branch can take over what it gives, where a select has to
/// share it. Nor is such a select element-wise: the two may differ in shape.
void replaceSelectsWithBranches(mlir::Operation *root);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_SELECTS_H
