//===- Cost.h - What arithmetic costs ---------------------------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_COST_H
#define SPOOL_ANALYSIS_COST_H

#include "mlir/IR/Block.h"

namespace spool {

/// Roughly how many additions take as long as one run of a kernel's `body`.
double getBodyCost(mlir::Block &body);

} // namespace spool

#endif // SPOOL_ANALYSIS_COST_H
