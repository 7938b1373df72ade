//===- Machine.h - What code generation knows of a GPU ----------*- C++ -*-===//

#ifndef SPOOL_TARGET_GPU_MACHINE_H
#define SPOOL_TARGET_GPU_MACHINE_H

#include "spool/Target/Common/Target.h"

namespace spool {

/// Internal.
struct GPUMachine {
  static llvm::Expected<GPUMachine> get(const TargetOptions &target);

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
