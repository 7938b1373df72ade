//===- Passes.h - Code generation for CPUs ----------------------*- C++ -*-===//

#ifndef SPOOL_TARGET_CPU_PASSES_H
#define SPOOL_TARGET_CPU_PASSES_H

#include "spool/Target/Common/Target.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassOptions.h"

namespace spool {

struct CPUPipelineOptions : mlir::PassPipelineOptions<CPUPipelineOptions> {
  Option<bool> optimize{
      *this, "optimize", llvm::cl::init(true),
      llvm::cl::desc("False gives ragged arrays and plain loops")};
  Option<std::string> triple{
      *this, "triple", llvm::cl::desc("Target triple, if not the host's")};
  Option<std::string> cpu{*this, "cpu",
                          llvm::cl::desc("Target CPU, if not the host's")};
  Option<std::string> from{*this, "from",
                           llvm::cl::desc("The first stage to run")};
  Option<std::string> to{*this, "to", llvm::cl::desc("The last stage to run")};
};

TargetOrError createCPUTarget(const TargetRequest &request);

/// Adds the passes that take a module to the LLVM dialect. Fails if `from` or
/// `to` names no stage.
llvm::LogicalResult buildCPUPipeline(mlir::OpPassManager &manager,
                                     const CPUPipelineOptions &options);

/// Registers that pipeline as `spool-cpu-pipeline`.
void registerCPUPipeline();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Target/CPU/Passes.h.inc"

} // namespace spool

#endif // SPOOL_TARGET_CPU_PASSES_H
