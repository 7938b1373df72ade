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

/// Gives `value` as `type`.
using Conversion = llvm::function_ref<mlir::Value(
    mlir::OpBuilder &, mlir::Location, mlir::Value value, mlir::Type type)>;

/// Has a loop pass its argument `carried` as `type`, with conversions on all
/// sides. Gives false if that is no argument of an `scf.for` or `scf.while`.
bool carryAs(mlir::RewriterBase &rewriter, mlir::BlockArgument carried,
             mlir::Type type, Conversion convert);

/// `count - 1 - step`.
mlir::Value buildStepFromEnd(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value step, mlir::Value count);

/// What `value` is when the counter of `loop` is `step`. It must come from that
/// and from invariants through a few ops without effects.
mlir::Value buildValueAt(mlir::OpBuilder &builder, mlir::Value value,
                         mlir::scf::ForOp loop, mlir::Value step);

/// What `value`, which has a constant step in `loop`, is on the first step.
mlir::Value buildFirstValueOf(mlir::OpBuilder &builder, mlir::Value value,
                              mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_LOOPEDITS_H
