//===- Replay.h - Get back the values of a loop's steps ---------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_REPLAY_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_REPLAY_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace spool {

/// Makes tensors of a counted loop's body available after the loop, for any one
/// step. Each is stored on every step, or computed again if that is cheaper.
class Replay {
public:
  /// `wanted` have static shapes. Replaces `loop` by one that records what it
  /// must, and that has the same body.
  Replay(mlir::RewriterBase &rewriter, mlir::scf::ForOp &loop,
         llvm::ArrayRef<mlir::Value> wanted);

  bool isStored(mlir::Value value) const { return stored.contains(value); }

  /// What `value` was on `step`, which the loop has run. All calls are for one
  /// step, and go forward through one block.
  mlir::Value build(mlir::OpBuilder &builder, mlir::Value value,
                    mlir::Value step);

private:
  void findRows();
  void plan(llvm::ArrayRef<mlir::Value> wanted);
  mlir::Value buildCarried(mlir::OpBuilder &builder, mlir::BlockArgument state,
                           mlir::Value step);

  mlir::scf::ForOp loop;
  /// For a value, the loop's result that has it for each step.
  llvm::DenseMap<mlir::Value, mlir::Value> rows;
  llvm::SetVector<mlir::Value> stored;
  mlir::IRMapping built;
};

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_REPLAY_H
