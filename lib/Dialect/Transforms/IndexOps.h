//===- IndexOps.h - Spell the index dialect in arith ------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_INDEXOPS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_INDEXOPS_H

#include "mlir/IR/PatternMatch.h"

namespace spool {

/// If `op` is one of the `index` dialect's that loops count with, replaces it
/// by its twin in `arith`, which is the one that the passes know.
void replaceIndexOp(mlir::RewriterBase &rewriter, mlir::Operation *op);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_INDEXOPS_H
