//===- Gradients.h - What IR says about its gradient ------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_GRADIENTS_H
#define SPOOL_DIALECT_IR_GRADIENTS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// On a function, a bool: whether it still has all its stops and custom
/// gradients. See `mayHaveLostStops`.
constexpr llvm::StringLiteral kKeepsStopsAttr = "spool.keeps_stops";
/// On a `linalg.generic` that takes a maximum or a minimum, a unit: the first
/// of equal terms gets all of the gradient, instead of each a share.
constexpr llvm::StringLiteral kFirstWinsAttr = "spool.first_wins";
/// Internal. On a custom gradient that changes nothing, an integer: its value
/// is that entry of `ImportOptions::watched`.
constexpr llvm::StringLiteral kWatchedAttr = "spool.watched";

/// Whether `type` is a float or a complex number, or a tensor or a list of
/// those.
bool hasGradient(mlir::Type type);

/// Whether `function` says so, or says nothing and names all its arguments and
/// results, as an import of an earlier release does.
bool mayHaveLostStops(mlir::Operation *function);
constexpr llvm::StringLiteral kLostStopsAdvice =
    "it has lost its stops and custom gradients to an earlier release or to "
    "spool-normalize, so import the model again; if it never had any, give the "
    "function the attribute spool.keeps_stops = true";

/// Replaces stops and custom gradients by their values, and records if there
/// were any.
void dropGradientMarks(mlir::Operation *function);

} // namespace spool

#endif // SPOOL_DIALECT_IR_GRADIENTS_H
