//===- RuntimeKernels.h - The kernels that the runtime launches -*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_RUNTIMEKERNELS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_RUNTIMEKERNELS_H

#include "KernelBuilder.h"

namespace spool::device {

/// Adds those that the calls in `module` can lead to. They are compiled with
/// the model, so that the runtime needs no compiler.
void addRuntimeKernels(mlir::ModuleOp module, KernelLibrary &library);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_RUNTIMEKERNELS_H
