//===- Machine.h - What code generation knows of a GPU ----------*- C++ -*-===//

#ifndef SPOOL_TARGET_GPU_MACHINE_H
#define SPOOL_TARGET_GPU_MACHINE_H

#include "llvm/Support/Error.h"

#include <optional>

namespace spool {

/// Where a model runs.
struct TargetOptions {
  /// `cpu`, `cuda` or `opencl`.
  std::string name = "cpu";
  /// For `cuda`, an architecture from `sm_75` to `sm_100`; for `opencl`,
  /// `generic`. Compiling then needs no device. If empty, the device is asked.
  std::string gpuArch;
  /// Which of the driver's devices to use.
  unsigned device = 0;
};

/// Internal.
struct GPUMachine {
  /// Gives none for the CPU.
  static llvm::Expected<std::optional<GPUMachine>>
  get(const TargetOptions &target);

  /// Empty for OpenCL.
  std::string arch;
  /// The most that a kernel uses.
  int64_t threads;
  int64_t sharedBytes;
  int64_t argumentWords;
  /// That have barriers in them.
  int64_t branches;
};

} // namespace spool

#endif // SPOOL_TARGET_GPU_MACHINE_H
