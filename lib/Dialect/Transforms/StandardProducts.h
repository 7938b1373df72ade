//===- StandardProducts.h - One spelling for a step's products --*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_STANDARDPRODUCTS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_STANDARDPRODUCTS_H

#include "mlir/IR/PatternMatch.h"

namespace spool {

/// Patterns that turn a loop's contractions into what `Matmul` matches, and put
/// them next to the totals that they are added to.
void populateStandardProductPatterns(mlir::RewritePatternSet &patterns);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_STANDARDPRODUCTS_H
