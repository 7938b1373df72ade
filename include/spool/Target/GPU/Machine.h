//===- Machine.h - What code generation knows of a GPU ----------*- C++ -*-===//

#ifndef SPOOL_TARGET_GPU_MACHINE_H
#define SPOOL_TARGET_GPU_MACHINE_H

#include "spool/Target/Common/Target.h"

namespace spool {

/// Internal.
struct GPUMachine {
  static llvm::Expected<GPUMachine> get(const TargetOptions &target);

  /// For an architecture's name, which is `generic` for OpenCL.
  static llvm::Expected<GPUMachine> get(llvm::StringRef arch);

  bool isCUDA() const { return capability != 0; }
  /// Empty for OpenCL.
  std::string getArch() const;

  /// CUDA's compute capability, such as 90, or zero for OpenCL.
  int64_t capability;
  /// The most that a kernel uses.
  int64_t threads;
  int64_t sharedBytes;
  int64_t argumentWords;
  /// That have barriers in them.
  int64_t branches;
  /// How many groups are likely to run at once and be able to wait for each
  /// other. Whether they do is only known at the launch.
  int64_t processors;
  bool allowsTF32 = false;
};

} // namespace spool

#endif // SPOOL_TARGET_GPU_MACHINE_H
