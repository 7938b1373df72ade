//===- GPUTarget.cpp - The stages for CUDA and OpenCL ---------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

namespace {
class GPUTarget : public Target {
public:
  GPUTarget(const TargetRequest &request, GPUMachine machine)
      : Target(request), machine(machine) {}

private:
  bool hasFastFloat64() const override { return false; }
  bool runsLoopsOnChip() const override { return true; }
  bool updatesInPlace() const override { return false; }

  void addPackStage(OpPassManager &module) const override {
    if (!optimizes())
      return;
    OpPassManager &functions = module.nest<func::FuncOp>();
    functions.addPass(createFlattenListsPass());
    functions.addPass(createHoistInvariantsPass());
    addCleanUp(functions);
  }

  /// Buffers stay where they are allocated: a loop's own go on chip, and the
  /// host's stack has no twin on the device.
  void addBufferPasses(OpPassManager &functions) const override {
    functions.addPass(createStageContainersPass(machine));
  }

  void addKernelsStage(OpPassManager &module) const override {
    module.addPass(createLowerAffinePass());
    module.addPass(createOutlineKernelsPass(machine, optimizes()));
    module.addPass(createCSEPass());
    module.addNestedPass<func::FuncOp>(createAnnounceHostAccessesPass());
    module.addPass(createConvertLinalgToLoopsPass());
    module.addPass(createCSEPass());
  }

  void addLLVMStage(OpPassManager &module) const override {
    module.addNestedPass<func::FuncOp>(
        memref::createExpandStridedMetadataPass());
    // Even the reference code expands `exp`, so that it needs no CUDA toolkit.
    addScalarLowering(module, /*approximate=*/true);
    const CodeGenOptions &code = request.code;
    module.addPass(createEmbedKernelsPass(
        machine.getArch(),
        code.printAfter == "ptx" ? code.printStream : nullptr));
    module.addPass(createConvertSpoolToLLVMPass());
  }

  GPUMachine machine;
};

struct GPUPipelineOptions : PassPipelineOptions<GPUPipelineOptions> {
  Option<std::string> arch{*this, "arch", llvm::cl::init("generic"),
                           llvm::cl::desc("As for spool-run's --gpu-arch")};
  Option<bool> optimize{*this, "optimize", llvm::cl::init(true),
                        llvm::cl::desc("False gives the reference code")};
  Option<bool> tf32{*this, "tf32", llvm::cl::desc("As for spool-run's --tf32")};
  Option<std::string> from{*this, "from",
                           llvm::cl::desc("The first stage to run")};
  Option<std::string> to{*this, "to", llvm::cl::desc("The last stage to run")};
};
} // namespace

TargetOrError spool::createGPUTarget(const TargetRequest &request) {
  auto machine = GPUMachine::get(request.target);
  if (!machine)
    return machine.takeError();
  return std::make_unique<GPUTarget>(request, *machine);
}

void spool::registerGPUPipeline() {
  registerTargetPipeline<GPUPipelineOptions>(
      "spool-gpu-pipeline",
      "Internal: compile a module to the LLVM dialect, with kernels as data",
      [](const GPUPipelineOptions &options) {
        TargetRequest request;
        request.target = {options.arch == "generic" ? "opencl" : "cuda",
                          options.arch};
        request.target.allowsTF32 = options.tf32;
        request.code.optimize = options.optimize;
        return createGPUTarget(request);
      });
}
