//===- GuardedPass.h - A pass that never sees a guard -----------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_GUARDEDPASS_H
#define SPOOL_DIALECT_TRANSFORMS_GUARDEDPASS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace spool {

/// The base of each public pass on functions. It takes the guards out before
/// the rewrite, so that they hide nothing from it, and afterwards puts in those
/// that the new IR needs. A pipeline does so only once, at its two ends.
class GuardedPass : public mlir::OperationPass<mlir::func::FuncOp> {
protected:
  using OperationPass::OperationPass;

  /// Must not move an op above a check, unless it is safe without it.
  virtual void rewriteFunction() = 0;
  /// Whether a function that had no guard is to get them. One that is wholly
  /// upstream's stays so.
  virtual bool needsGuards();
  /// Whether the rewrite is to run on a function that has `cf` branches.
  virtual bool takesBranches() { return false; }

private:
  void runOnOperation() final;
};

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_GUARDEDPASS_H
