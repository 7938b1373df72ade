//===- Passes.h - Code generation for GPUs ----------------------*- C++ -*-===//

#ifndef SPOOL_TARGET_GPU_PASSES_H
#define SPOOL_TARGET_GPU_PASSES_H

#include "spool/Target/GPU/Machine.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace spool {

/// For `cuda` or `opencl`. The code is the host's side of the program, which
/// holds the kernels as data.
TargetOrError createGPUTarget(const TargetRequest &request);

/// Registers the passes for a GPU as `spool-gpu-pipeline`, which is internal.
void registerGPUPipeline();

// These passes, for a device's own limits instead of an architecture's.
std::unique_ptr<mlir::Pass>
createStageContainersPass(const GPUMachine &machine);
std::unique_ptr<mlir::Pass> createOutlineKernelsPass(const GPUMachine &machine,
                                                     bool optimize);

/// `spool-gpu-embed-kernels`, which also prints the device's code to `stream`.
std::unique_ptr<mlir::Pass> createEmbedKernelsPass(llvm::StringRef arch,
                                                   llvm::raw_ostream *stream);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Target/GPU/Passes.h.inc"

} // namespace spool

#endif // SPOOL_TARGET_GPU_PASSES_H
