//===- Indices.h - Compare and follow a loop's indices ----------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_INDICES_H
#define SPOOL_ANALYSIS_INDICES_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Adds the models of upstream's value bounds, which these questions use.
void registerSizeModels(mlir::DialectRegistry &registry);

/// The base of a pass that asks them, in whatever compiler it runs.
template <typename PassBase>
struct WithSizeModels : PassBase {
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    PassBase::getDependentDialects(registry);
    registerSizeModels(registry);
  }
};

/// Whether `low + margin <= high` is certain, for signed integers. With a
/// `loop`, which counts from zero, one of them must move with it, and the
/// answer holds on each of its steps.
bool isKnownAtMost(mlir::OpFoldResult low, mlir::OpFoldResult high,
                   mlir::scf::ForOp loop = {}, int64_t margin = 0);

/// Whether `index` moves by one on each step of `loop`, except where it is
/// clamped or counts from the end. It can then be computed before the loop.
bool followsStep(mlir::Value index, mlir::scf::ForOp loop);

/// Whether the vector `indices` is 0, 1, 2 and so on.
bool countsUp(mlir::Value indices);

/// Whether it also has `size` entries, given that `size` is not negative.
bool countsUpTo(mlir::Value indices, mlir::Value size);

/// Whether `index` is from 0 and below `size` on every step of `loop`, which
/// counts from zero.
bool staysBelow(mlir::Value index, mlir::Value size, mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_ANALYSIS_INDICES_H
