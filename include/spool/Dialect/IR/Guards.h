//===- Guards.h - Keep ops behind the checks they rely on -------*- C++ -*-===//
//
// Spool's passes keep an op behind the checks that come before it. Upstream's
// follow only operands, so IR that leaves Spool says it with `spool.guard`.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_DIALECT_IR_GUARDS_H
#define SPOOL_DIALECT_IR_GUARDS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Whether `root`, or an op in it, may be right only thanks to a check.
bool reliesOnChecks(mlir::Operation *root);

/// A guard of `value`, just before `user`.
mlir::Value buildGuard(mlir::Value value, mlir::Operation *user);

/// Gives each op that is not plainly safe its operands through guards.
void guardAccesses(mlir::Operation *function);

/// Returns whether there were any.
bool dropGuards(mlir::Operation *root);

/// Whether `root` holds an op of Spool's, and so anything that can fail.
bool usesSpoolDialect(mlir::Operation *root);

} // namespace spool

#endif // SPOOL_DIALECT_IR_GUARDS_H
