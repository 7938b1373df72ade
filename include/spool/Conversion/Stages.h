//===- Stages.h - The stages that all targets share -------------*- C++ -*-===//

#ifndef SPOOL_CONVERSION_STAGES_H
#define SPOOL_CONVERSION_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace spool {

void addNormalizeStage(mlir::OpPassManager &module);
void addStorageStage(mlir::OpPassManager &module, bool optimize);
void addFuseStage(mlir::OpPassManager &module, bool optimize, bool hasFloat64);

/// If `optimize`, the target's passes on functions run once kernels are merged,
/// and before references are counted. `updateInPlace` is for a target that
/// works on the memory of the caller's variables.
void addBufferizeStage(
    mlir::OpPassManager &module, bool optimize, bool updateInPlace,
    llvm::function_ref<void(mlir::OpPassManager &)> addTargetPasses);

} // namespace spool

#endif // SPOOL_CONVERSION_STAGES_H
