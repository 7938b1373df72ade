//===- DecomposeOps.h - Spell out upstream's compound ops -------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_DECOMPOSEOPS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_DECOMPOSEOPS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Replaces the ops on tensors that upstream cannot bufferize, such as
/// `linalg.softmax` and `tensor.gather`, with kernels, views and checks.
void decomposeOps(mlir::Operation *root);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_DECOMPOSEOPS_H
