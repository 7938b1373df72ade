//===- Pipeline.cpp - The order of passes for a GPU -----------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Conversion/Stages.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Support/Error.h"
#include "spool/Target/CPU/Passes.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

static void addPack(OpPassManager &module) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  // Whatever the size of the batch, this leaves its rows independent.
  functions.addPass(createSinkSumsPass({/*maxRows=*/INT32_MAX}));
  functions.addPass(createHoistInvariantsPass());
  addCleanUp(functions);
}

/// Buffers stay where they are allocated: a loop's own go on chip, and the
/// host's stack has no twin on the device.
static void addBufferize(OpPassManager &module, const GPUMachine &machine,
                         bool optimize) {
  addBufferizeStage(
      module, optimize, /*updateInPlace=*/false, [&](OpPassManager &functions) {
        functions.addPass(
            createStageContainersPass({machine.threads, machine.argumentWords,
                                       machine.branches, machine.sharedBytes}));
      });
}

static void addKernels(OpPassManager &module, const GPUMachine &machine,
                       bool optimize) {
  module.addPass(createLowerAffinePass());
  module.addPass(createOutlineKernelsPass(
      {machine.threads, machine.argumentWords, machine.branches,
       machine.sharedBytes, optimize}));
  module.addPass(createCSEPass());
  module.addNestedPass<func::FuncOp>(createAnnounceHostAccessesPass());
  module.addPass(createConvertLinalgToLoopsPass());
  module.addPass(createCSEPass());
}

static void addLLVM(OpPassManager &module, const GPUMachine &machine,
                    raw_ostream *codeStream) {
  module.addNestedPass<func::FuncOp>(memref::createExpandStridedMetadataPass());
  module.addPass(createLowerAffinePass());
  module.addPass(createConvertComplexToStandardPass());
  module.addPass(createConvertMathToFuncs());
  // Even the reference code expands `exp`, so that it needs no CUDA toolkit.
  module.addPass(createExpandMathPass());
  module.addPass(createSCFToControlFlowPass());
  module.addPass(createEmbedKernelsPass(machine.arch, codeStream));
  module.addPass(createConvertSpoolToLLVMPass());
}

/// The stages have the names of the CPU's.
static void addStage(OpPassManager &manager, StringRef stage,
                     const GPUMachine &machine, bool optimize,
                     raw_ostream *codeStream = nullptr) {
  if (stage == "normalize") {
    addNormalizeStage(manager);
  } else if (stage == "storage") {
    addStorageStage(manager, optimize);
  } else if (stage == "fuse") {
    addFuseStage(manager, optimize, /*hasFloat64=*/false);
  } else if (stage == "pack") {
    if (optimize)
      addPack(manager);
  } else if (stage == "bufferize") {
    addBufferize(manager, machine, optimize);
  } else if (stage == "kernels") {
    addKernels(manager, machine, optimize);
  } else {
    assert(stage == "llvm" && "every stage of the CPU's needs a twin");
    addLLVM(manager, machine, codeStream);
  }
}

llvm::Error spool::selectTarget(const TargetOptions &target,
                                const CPUOptions &options,
                                ObjectOptions &object) {
  bool printsPTX = options.printAfter == "ptx";
  if (printsPTX && target.name != "cuda")
    return makeError(ErrorCode::InvalidArgument,
                     "only the target cuda has PTX");
  std::optional<GPUMachine> machine;
  if (llvm::Error error = GPUMachine::get(target).moveInto(machine))
    return error;
  if (machine)
    object.buildStage = [=](OpPassManager &manager, StringRef stage) {
      addStage(manager, stage, *machine, options.optimize,
               printsPTX ? options.printStream : nullptr);
    };
  return llvm::Error::success();
}

namespace {
struct GPUPipelineOptions : PassPipelineOptions<GPUPipelineOptions> {
  Option<std::string> arch{*this, "arch", llvm::cl::init("generic"),
                           llvm::cl::desc("As for spool-run's --gpu-arch")};
  Option<bool> optimize{*this, "optimize", llvm::cl::init(true),
                        llvm::cl::desc("False gives the reference code")};
  Option<std::string> to{*this, "to", llvm::cl::init("llvm"),
                         llvm::cl::desc("The last stage to run")};
};
} // namespace

void spool::registerGPUPipeline() {
  registerPassPipeline(
      "spool-gpu-pipeline",
      "Internal: compile a module to the LLVM dialect, with kernels as data",
      [](OpPassManager &manager, StringRef text,
         function_ref<LogicalResult(const Twine &)> reject) -> LogicalResult {
        GPUPipelineOptions options;
        if (failed(options.parseFromString(text)))
          return failure();
        auto machine = GPUMachine::get(
            {options.arch == "generic" ? "opencl" : "cuda", options.arch});
        if (!machine)
          return reject(toString(machine.takeError()));
        for (StringRef stage : getCPUPipelineStages()) {
          addStage(manager, stage, **machine, options.optimize);
          if (stage == options.to)
            return success();
        }
        return reject("the stages are " +
                      llvm::join(getCPUPipelineStages(), ", "));
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(GPUPipelineOptions());
      });
}
