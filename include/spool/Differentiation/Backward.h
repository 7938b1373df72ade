//===- Backward.h - What the rule of an op works with -----------*- C++ -*-===//

#ifndef SPOOL_DIFFERENTIATION_BACKWARD_H
#define SPOOL_DIFFERENTIATION_BACKWARD_H

#include "spool/Dialect/IR/Spool.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace spool {

struct Derivation;

/// The way back through one block. A rule may use any value of the forward
/// program as it is: what a loop or a branch must record is worked out later.
///
/// A cotangent has the type and the shape of its value. That of a list is as
/// long, and an unset slot counts as zero.
class Backward {
public:
  /// Appends to `block` the way back through `forward`.
  Backward(Derivation &derivation, Backward *parent, mlir::Block *forward,
           mlir::Block *block, mlir::Location loc);

  /// Whether `value` needs a cotangent.
  bool isActive(mlir::Value value) const;

  /// The cotangent so far, or null if it is zero.
  mlir::Value get(mlir::Value value);
  /// For a rule that has dealt with another op's result as well.
  void forget(mlir::Value value) { totals.erase(value); }
  mlir::Value getOrZeros(mlir::Value value);
  /// These do nothing if `value` is not active.
  void add(mlir::Value value, mlir::Value term);
  void set(mlir::Value value, mlir::Value total);
  /// For a scalar. Unless `condition` holds, nothing comes of `term`, even
  /// where a derivative is infinite.
  void addIf(mlir::Value value, mlir::Value term, mlir::Value condition);

  /// These ask the forward program, so that only the answer is recorded.
  llvm::SmallVector<mlir::OpFoldResult> getSizes(mlir::Value tensor);
  mlir::Value getLength(mlir::Value list);
  mlir::Value buildZeros(mlir::Value like);

  mlir::Value buildSum(mlir::Value lhs, mlir::Value rhs);

  /// Internal. Applies the rules of the forward block's ops, from the last.
  mlir::LogicalResult run();
  mlir::LogicalResult run(mlir::Operation *op);
  /// Internal. What stands for the mutable container `handle`. It is made once,
  /// where the way back enters the block that defines the handle.
  mlir::Value
  getShadow(mlir::Value handle,
            llvm::function_ref<mlir::Value(mlir::OpBuilder &)> make);

  mlir::ImplicitLocOpBuilder builder;
  /// Internal.
  Derivation &derivation;

private:
  /// Zero unless the mask holds, if there is one.
  struct Term {
    mlir::Value value, mask;
  };

  Term lookUp(mlir::Value value) const;
  mlir::Value applyMask(Term term);
  void add(mlir::Value value, Term term);

  Backward *parent;
  mlir::Block *forward, *block;
  llvm::DenseMap<mlir::Value, Term> totals;
  llvm::DenseMap<mlir::Value, mlir::Value> shadows;
  /// Of the cotangent that the running rule got.
  mlir::Value mask;
};

} // namespace spool

#endif // SPOOL_DIFFERENTIATION_BACKWARD_H
