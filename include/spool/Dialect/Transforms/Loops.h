//===- Loops.h - Facts about loops ------------------------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_LOOPS_H
#define SPOOL_DIALECT_TRANSFORMS_LOOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Makes the condition of `loop` pass on all that the loop carries, in order,
/// ahead of anything else. Gives the loop that stands for it.
mlir::scf::WhileOp forwardCarriedValues(mlir::RewriterBase &rewriter,
                                        mlir::scf::WhileOp loop);

/// The arguments and results of a loop or a branch that `use` passes its value
/// to. None for any other use.
llvm::SmallVector<mlir::Value, 2> getSuccessorValues(mlir::OpOperand &use);

/// Stops `loop` from carrying the values that it passes on as they are.
void eraseUnchangedCarried(mlir::RewriterBase &rewriter,
                           mlir::scf::ForOp &loop);

/// Whether counters of `type` can be taken not to wrap around. A narrower
/// integer could wrap and still be a valid index.
bool isWideCounter(mlir::Type type);

/// `count - 1 - step`.
mlir::Value buildStepFromEnd(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value step, mlir::Value count);

/// Whether `loop` counts from 0 by 1, so that its bound is its trip count.
bool countsFromZero(mlir::scf::ForOp loop);

/// How much the integer `value` changes from one step of `loop` to the next, if
/// that is a constant.
std::optional<int64_t> getStepOf(mlir::Value value, mlir::scf::ForOp loop);

/// Whether `value` goes up or down by one on each step of `loop`.
bool stepsByOne(mlir::Value value, mlir::scf::ForOp loop);

/// What `value`, which has a constant step in `loop`, is on the first step.
mlir::Value buildFirstValueOf(mlir::OpBuilder &builder, mlir::Value value,
                              mlir::scf::ForOp loop);

/// Whether `value` is computed outside `op`.
bool isDefinedOutside(mlir::Value value, mlir::Operation *op);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_LOOPS_H
