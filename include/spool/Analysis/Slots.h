//===- Slots.h - Which slots an index or a tensor names ---------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_SLOTS_H
#define SPOOL_ANALYSIS_SLOTS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {

/// Adds the models of upstream's value bounds that these questions use.
void registerSizeModels(mlir::DialectRegistry &registry);

/// Whether the vector `indices` is 0, 1, 2 and so on.
bool countsUp(mlir::Value indices);

/// Whether it also has `size` entries, given that `size` is not negative.
bool countsUpTo(mlir::Value indices, mlir::Value size);

/// Whether `index` is from 0 and below `size` on every step of `loop`, which
/// counts from zero.
bool staysBelow(mlir::Value index, mlir::Value size, mlir::scf::ForOp loop);

} // namespace spool

#endif // SPOOL_ANALYSIS_SLOTS_H
