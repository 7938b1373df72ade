//===- Pipeline.cpp - The order of passes for a CPU -----------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Conversion/Stages.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Target/CPU/Passes.h"
#include "spool/Transforms/Buffers/Passes.h"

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

static void addNormalize(OpPassManager &module, const CPUPipelineOptions &) {
  addNormalizeStage(module);
}

static void addStorage(OpPassManager &module,
                       const CPUPipelineOptions &options) {
  addStorageStage(module, options.optimize);
}

static void addFuse(OpPassManager &module, const CPUPipelineOptions &options) {
  addFuseStage(module, options.optimize, /*hasFloat64=*/true);
}

static void addPack(OpPassManager &module, const CPUPipelineOptions &options) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  if (!options.optimize)
    return functions.addPass(createWidenSumsPass());
  functions.addPass(createHoistInvariantsPass());
  functions.addPass(createPackMatmulsPass({options.triple, options.cpu}));
  functions.addPass(createSplitReductionsPass());
  addCleanUp(functions);
}

static void addBufferize(OpPassManager &module,
                         const CPUPipelineOptions &options) {
  addBufferizeStage(module, options.optimize, /*updateInPlace=*/true,
                    [](OpPassManager &functions) {
                      functions.addPass(createThreadRowsPass());
                      functions.addPass(createPlanBuffersPass());
                    });
}

static void addKernels(OpPassManager &module,
                       const CPUPipelineOptions &options) {
  module.addPass(createLowerAffinePass());
  module.addNestedPass<func::FuncOp>(createSkipEmptyKernelsPass());
  module.addPass(options.optimize
                     ? createGenerateKernelsPass({options.triple, options.cpu})
                     : createConvertCopiesToLinalgPass());
  module.addPass(createConvertLinalgToLoopsPass());
  module.addPass(createCSEPass());
}

static void addLLVM(OpPassManager &module, const CPUPipelineOptions &options) {
  module.addPass(memref::createExpandStridedMetadataPass());
  module.addPass(createLowerAffinePass());
  module.addPass(createConvertComplexToStandardPass());
  module.addPass(createConvertMathToFuncs());
  module.addPass(createExpandMathPass({options.optimize}));
  module.addPass(createSCFToControlFlowPass());
  module.addPass(createConvertSpoolToLLVMPass());
}

// These two lists are in step.
static constexpr StringRef kStageNames[] = {
    "normalize", "storage", "fuse", "pack", "bufferize", "kernels", "llvm"};
static constexpr void (*kStages[])(OpPassManager &,
                                   const CPUPipelineOptions &) = {
    addNormalize, addStorage, addFuse, addPack,
    addBufferize, addKernels, addLLVM};

ArrayRef<StringRef> spool::getCPUPipelineStages() { return kStageNames; }

LogicalResult spool::buildCPUPipeline(OpPassManager &manager,
                                      const CPUPipelineOptions &options) {
  auto find = [](StringRef name, size_t otherwise) -> size_t {
    return name.empty() ? otherwise
                        : llvm::find(kStageNames, name) - kStageNames;
  };
  size_t count = std::size(kStages);
  size_t first = find(options.from, 0), last = find(options.to, count - 1);
  if (first == count || last == count)
    return failure();
  for (size_t stage = first; stage <= last; ++stage)
    kStages[stage](manager, options);
  return success();
}

void spool::registerCPUPipeline() {
  registerPassPipeline(
      "spool-cpu-pipeline", "Compile a module to the LLVM dialect for a CPU",
      [](OpPassManager &manager, StringRef text,
         function_ref<LogicalResult(const Twine &)> reject) -> LogicalResult {
        CPUPipelineOptions options;
        if (failed(options.parseFromString(text)))
          return failure();
        if (failed(buildCPUPipeline(manager, options)))
          return reject("the stages are " +
                        llvm::join(getCPUPipelineStages(), ", "));
        return success();
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(CPUPipelineOptions());
      });
}
