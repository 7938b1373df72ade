//===- FlatLists.h - Choose the lists that become tensors -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_FLATLISTS_H
#define SPOOL_LIB_TARGET_GPU_FLATLISTS_H

#include "spool/Dialect/IR/Spool.h"

namespace spool::device {

/// Whether `op` may need slots that its list does not have yet.
bool mayGrow(mlir::Operation *op);

/// The makers of the lists in `function` that must be tensors for a loop to be
/// one kernel, or for indices to stay on the device, and that can be.
llvm::SmallVector<MakeOpInterface> chooseFlatLists(mlir::Operation *function);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_FLATLISTS_H
