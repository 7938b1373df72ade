//===- Ownership.h - Which ops of a mixed module are Spool's ----*- C++ -*-===//

#ifndef SPOOL_LIB_INPLACE_OWNERSHIP_H
#define SPOOL_LIB_INPLACE_OWNERSHIP_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace spool::embed {

bool isContainer(mlir::Type type);

/// Whether Spool's pipeline takes values of `type`, other than containers: a
/// scalar, or a dense tensor of them.
bool isPlainType(mlir::Type type);

/// Whether `op` itself is of the Spool dialect, or takes or gives a container.
bool isSpoolOp(mlir::Operation *op);

/// Tells the ops that Spool's pipeline can compile from the rest, which are
/// called foreign.
class Ownership {
public:
  explicit Ownership(mlir::SymbolTable &symbols) : symbols(symbols) {}

  /// A loop or branch of `scf` need not be foreign for holding an op that is.
  bool isForeign(mlir::Operation *op);
  /// Whether neither `op` nor any op in it is foreign.
  bool isWhollyNative(mlir::Operation *op);

  /// Whether a call of `function`, which may be null, is not foreign. The first
  /// answer stands even if the function changes.
  bool canInline(mlir::func::FuncOp function);

  /// Null unless `call` is of a function in this module.
  mlir::func::FuncOp getCallee(mlir::func::CallOp call) const {
    return symbols.lookup<mlir::func::FuncOp>(call.getCallee());
  }

private:
  mlir::SymbolTable &symbols;
  llvm::DenseMap<mlir::Operation *, bool> inlinable;
};

/// Replaces each function that takes or gives a container by its body, at every
/// call, since a container cannot leave Spool's code.
llvm::LogicalResult inlineContainerFunctions(mlir::ModuleOp module);

} // namespace spool::embed

#endif // SPOOL_LIB_INPLACE_OWNERSHIP_H
