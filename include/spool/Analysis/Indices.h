//===- Indices.h - Compare and follow a loop's indices ----------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_INDICES_H
#define SPOOL_ANALYSIS_INDICES_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Whether `low + margin <= high` is certain, for signed integers. With a
/// `loop`, which counts from zero, one of them must move with it, and the
/// answer holds on each of its steps.
bool isKnownAtMost(mlir::OpFoldResult low, mlir::OpFoldResult high,
                   mlir::scf::ForOp loop = {}, int64_t margin = 0);

/// Whether `index` moves by one on each step of `loop`, except where it is
/// clamped or counts from the end. It can then be computed before the loop.
bool followsStep(mlir::Value index, mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_ANALYSIS_INDICES_H
