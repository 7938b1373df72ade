//===- IrregularKernels.h - Kernels that must be plain loops ----*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_IRREGULARKERNELS_H
#define SPOOL_DIALECT_TRANSFORMS_IRREGULARKERNELS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace spool {

/// Whether `kernel` may leave part of a destination as it was, or has a body
/// with effects. Upstream's bufferization and later passes assume neither.
bool isIrregular(mlir::linalg::LinalgOp kernel);

/// Replaces `kernel` with loops that read and write one element at a time.
void replaceWithLoops(mlir::RewriterBase &rewriter,
                      mlir::linalg::LinalgOp kernel);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_IRREGULARKERNELS_H
