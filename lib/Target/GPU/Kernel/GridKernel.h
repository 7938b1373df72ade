//===- GridKernel.h - A linalg op with a launch of its own ------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_GRIDKERNEL_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_GRIDKERNEL_H

#include "Nest.h"

#include "spool/Target/GPU/Machine.h"

namespace spool::device {

/// Puts before the op of `nest` the launches that do its work and its fill's.
void launchNest(const Nest &nest, const GPUMachine &machine, bool optimize,
                KernelLibrary &library);

/// Launches `nest` as a product in tiles, if it is one and is large enough.
bool tryLaunchMatmul(const Nest &nest, KernelLibrary &library, int64_t threads,
                     int64_t sharedBytes);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_GRIDKERNEL_H
