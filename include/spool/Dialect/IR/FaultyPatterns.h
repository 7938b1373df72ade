//===- FaultyPatterns.h - Write IR that upstream's faults miss --*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_FAULTYPATTERNS_H
#define SPOOL_DIALECT_IR_FAULTYPATTERNS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Guards the loops that upstream's canonicalization would rewrite wrongly.
void guardLoops(mlir::Operation *function);

/// Does that, and rewrites what else upstream is known to get wrong.
void avoidFaultyPatterns(mlir::Operation *function);

} // namespace spool

#endif // SPOOL_DIALECT_IR_FAULTYPATTERNS_H
