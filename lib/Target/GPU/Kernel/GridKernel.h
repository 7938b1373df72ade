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
bool tryLaunchMatmul(const Nest &nest, const GPUMachine &machine,
                     KernelLibrary &library);

/// The multiprocessors to keep busy. OpenCL gets a large GPU's kernels.
inline int64_t countProcessors(const GPUMachine &machine) {
  return machine.isCUDA() ? machine.processors : 128;
}

/// The results of groups that have each had a chunk of a nest's terms.
struct Partials {
  /// Allocates them, if there are several chunks. The chunk is the last of the
  /// loops that `extents` are for.
  Partials(mlir::OpBuilder &host, const Nest &nest, const Indices &extents,
           ArrayRef<unsigned> points);

  /// Launches the kernel that combines them in a fixed order, and frees them.
  void finish(const GPUMachine &machine, KernelLibrary &library) const;

  mlir::OpBuilder &host;
  const Nest &nest;
  const Indices &extents;
  /// The chunk and then the points, as the buffer has them.
  SmallVector<unsigned> loops;
  /// Null if there is known to be one chunk.
  Value buffer;
  /// 1 if there are several chunks, and else 0.
  Index areUsed;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_GRIDKERNEL_H
