//===- Cost.h - What arithmetic costs ---------------------------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_COST_H
#define SPOOL_ANALYSIS_COST_H

#include "mlir/IR/Block.h"

namespace spool {

/// Roughly how many additions take as long as one run of a kernel's `body`.
double getBodyCost(mlir::Block &body);
double getCost(mlir::Operation &op);

/// The size of a value of `type`, if each dynamic dimension is a usual batch.
int64_t guessByteSize(mlir::Type type);

} // namespace spool

#endif // SPOOL_ANALYSIS_COST_H
