//===- Tapes.h - Take values out of loops and branches ----------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_TAPES_H
#define SPOOL_LIB_DIFFERENTIATION_TAPES_H

#include "Derivation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Makes `block`, a step of the way back, pop the values that it uses of the
/// body of `loop`, which is replaced by one that pushes them. The tapes become
/// further arguments of `block` and operands of its terminator. Gives them as
/// the loop leaves them. `counter` stands for that of an `scf.for`.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
recordSteps(Derivation &derivation, mlir::Operation *loop, mlir::Block &block,
            mlir::Value counter);

/// Makes each of `blocks` get the values that it uses of that side of `branch`
/// from further results.
mlir::LogicalResult recordBranches(Derivation &derivation,
                                   mlir::scf::IfOp branch,
                                   llvm::ArrayRef<mlir::Block *> blocks);

/// Replaces `op` by a twin with further operands and results, which takes its
/// regions.
mlir::Operation *extend(Derivation &derivation, mlir::Operation *op,
                        mlir::ValueRange operands, mlir::TypeRange types);

/// Replaces a loop by one that also carries `initial`. `next` gives the values
/// for the next step, at the end of the body. Gives the last values.
mlir::ValueRange
carryMore(Derivation &derivation, mlir::Operation *&loop,
          mlir::ValueRange initial,
          llvm::function_ref<mlir::Value(mlir::OpBuilder &, size_t index,
                                         mlir::Value current)>
              next);

/// The block that an `scf.for` or `scf.while` repeats.
inline mlir::Block *getLoopBody(mlir::Operation *loop) {
  return &loop->getRegions().back().front();
}

/// The number of steps of `loop`, and its counter at one of them.
mlir::Value countSteps(mlir::ImplicitLocOpBuilder &builder,
                       mlir::scf::ForOp loop);
mlir::Value buildCounter(mlir::ImplicitLocOpBuilder &builder,
                         mlir::scf::ForOp loop, mlir::Value step);

/// Adds the record of a value of `type`.
void countBytes(Storage &storage, mlir::Type type);

bool canBePlaceholder(mlir::Type type);
/// A value of `type` that nothing may look at.
mlir::Value buildPlaceholder(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Type type);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_TAPES_H
