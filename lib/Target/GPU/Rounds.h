//===- Rounds.h - Run a loop some steps at a time ---------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_ROUNDS_H
#define SPOOL_LIB_TARGET_GPU_ROUNDS_H

#include "Kernel/Index.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool::device {

/// On a loop that only serves another, and that remarks do not mention.
constexpr llvm::StringLiteral kAuxiliaryAttr = "spool.auxiliary";

/// A loop as an `outer` one whose every step is a round of the `inner`.
struct Rounds {
  /// Both replace `loop`. A condition must be one that can be repeated.
  static Rounds split(mlir::scf::ForOp loop, Index maxSteps);
  static Rounds split(mlir::scf::WhileOp loop, Index maxSteps);

  mlir::Operation *outer;
  mlir::LoopLikeOpInterface inner;
  /// The inner loop's body, and in it the number of the step within its round.
  mlir::Block *body;
  mlir::Value step;
  /// How many steps the round takes, which a `for` knows in advance.
  mlir::Value count;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_ROUNDS_H
