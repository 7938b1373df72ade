//===- Prepare.h - Bring a function to forms that have rules ----*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_PREPARE_H
#define SPOOL_LIB_DIFFERENTIATION_PREPARE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Takes the fixed parts of weights before the loops that use them. Each part's
/// gradient is then a total of its own, which can be summed after the loop.
void hoistFixedViews(mlir::func::FuncOp function);

/// Rewrites the `active` ops that have no rule as they are into ones that do.
/// Returns whether there were any, after which `active` is out of date.
bool prepareActiveOps(mlir::func::FuncOp function,
                      const llvm::DenseSet<mlir::Value> &active);

/// Replaces `loop` by one whose head only passes on what it gets, of which the
/// first is the condition.
mlir::scf::WhileOp emptyHead(mlir::scf::WhileOp loop);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_PREPARE_H
