//===- Reductions.h - Reorder the terms of a reduction ----------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_REDUCTIONS_H
#define SPOOL_ANALYSIS_REDUCTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// The associative op that folds a term into the only output of `op`, or null.
mlir::Operation *getAssociativeUpdate(mlir::linalg::LinalgOp op);

/// The same, unless its type is complex or a 16-bit float.
mlir::Operation *getCombiner(mlir::linalg::GenericOp op);

/// The op that adds a real or complex term to the only output of `op`, if the
/// terms may be reordered. Otherwise null.
mlir::Operation *getAdder(mlir::linalg::GenericOp op);

/// Whether a loop that `output` does not move with may take no step.
bool mayHaveNoTerms(mlir::linalg::LinalgOp op, mlir::OpOperand &output);

} // namespace spool

#endif // SPOOL_ANALYSIS_REDUCTIONS_H
