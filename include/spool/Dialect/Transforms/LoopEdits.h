//===- LoopEdits.h - Rewrite loops, and compute with their steps *- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_LOOPEDITS_H
#define SPOOL_DIALECT_TRANSFORMS_LOOPEDITS_H

#include "spool/Analysis/Loops.h"

namespace spool {

/// Makes the condition of `loop` pass on all that the loop carries, in order,
/// ahead of anything else. Gives the loop that stands for it.
mlir::scf::WhileOp forwardCarriedValues(mlir::RewriterBase &rewriter,
                                        mlir::scf::WhileOp loop);

/// Stops `loop` from carrying the values that it passes on as they are.
void eraseUnchangedCarried(mlir::RewriterBase &rewriter,
                           mlir::scf::ForOp &loop);

/// `count - 1 - step`.
mlir::Value buildStepFromEnd(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value step, mlir::Value count);

/// What `value`, which has a constant step in `loop`, is on the first step.
mlir::Value buildFirstValueOf(mlir::OpBuilder &builder, mlir::Value value,
                              mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_LOOPEDITS_H
