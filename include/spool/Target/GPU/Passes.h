//===- Passes.h - Code generation for GPUs ----------------------*- C++ -*-===//

#ifndef SPOOL_TARGET_GPU_PASSES_H
#define SPOOL_TARGET_GPU_PASSES_H

#include "spool/Target/CPU/Object.h"
#include "spool/Target/GPU/Machine.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace spool {

/// Internal. If `target` is a GPU, has `object` be the host's side of a program
/// for it, which holds the kernels as data.
llvm::Error selectTarget(const TargetOptions &target, const CPUOptions &options,
                         ObjectOptions &object);

/// Registers the passes for a GPU as `spool-gpu-pipeline`, which is internal.
void registerGPUPipeline();

/// `spool-gpu-embed-kernels`, which also prints the device's code to `stream`.
std::unique_ptr<mlir::Pass> createEmbedKernelsPass(llvm::StringRef arch,
                                                   llvm::raw_ostream *stream);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Target/GPU/Passes.h.inc"

} // namespace spool

#endif // SPOOL_TARGET_GPU_PASSES_H
