//===- Groups.h - Fewer launches and waits outside loop kernels -*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_GROUPS_H
#define SPOOL_LIB_TARGET_GPU_GROUPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool::device {

/// Moves neighbouring small kernels into an `scf.execute_region`, with the
/// scalars that are computed from their results. A float leaves such a group in
/// a buffer, so that later kernels can use it without the host's reading it.
void groupSmallKernels(mlir::Block &block);

/// Has `loop` keep in a buffer each float that it carries from a kernel's
/// result, such as a running loss. Gives the fills that it adds before the
/// loop.
llvm::SmallVector<mlir::Operation *>
carryResultsInBuffers(mlir::scf::ForOp loop);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_GROUPS_H
