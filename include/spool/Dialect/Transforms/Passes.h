//===- Passes.h - Target-independent passes ---------------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_PASSES_H
#define SPOOL_DIALECT_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace spool {

/// Folds, and merges equal ops.
void addCleanUp(mlir::OpPassManager &functions);

/// Counts loops, and replaces what containers it can by tensors.
/// `matchesSizes` adds `spool-match-sizes`.
void addPromotion(mlir::OpPassManager &functions, bool matchesSizes = false);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Dialect/Transforms/Passes.h.inc"

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_PASSES_H
