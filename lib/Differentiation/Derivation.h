//===- Derivation.h - What one differentiation shares -----------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_DERIVATION_H
#define SPOOL_LIB_DIFFERENTIATION_DERIVATION_H

#include "spool/Dialect/IR/Spool.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

namespace spool {

/// About how many bytes something records.
struct Storage {
  double fixed = 0;
  /// Times a dynamic size.
  double scaled = 0;
};

struct Derivation {
  /// Of the function.
  mlir::Block *entry = nullptr;
  llvm::DenseSet<mlir::Value> active;
  /// Of the gradient arrays.
  std::string source;
  /// The loops that record nothing, and run again on the way back.
  llvm::DenseSet<mlir::Operation *> recomputed;

  /// Since the innermost loop was entered.
  Storage recorded;
  /// What a step records, by the `kLoopNumberAttr` of its loop.
  llvm::DenseMap<mlir::Attribute, Storage> steps;

  /// Ops that were replaced. They stay, so that no new value has the address of
  /// one that a map knows.
  std::vector<mlir::OwningOpRef<mlir::Operation *>> replaced;
  /// What stands for each of their results.
  llvm::DenseMap<mlir::Value, mlir::Value> successors;
};

constexpr llvm::StringLiteral kLoopNumberAttr = "spool.loop_number";

/// Whether `op`, or anything in it, gives an active value or uses an active
/// handle.
bool isActive(mlir::Operation *op, const llvm::DenseSet<mlir::Value> &active);

/// What the regions of `op` use from elsewhere. That need not be from above,
/// while a copy of a loop is on the way back.
llvm::SetVector<mlir::Value> findCaptured(mlir::Operation *op);

/// Erases the ops in `block`, at any depth, that nothing needs.
void eraseDeadOps(mlir::Block &block);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_DERIVATION_H
