//===- Pipeline.cpp - The order of passes for a CPU -----------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Target/CPU/Executable.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/AllInterfaces.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

static void addCleanUp(OpPassManager &functions) {
  functions.addPass(createSimplifyPass());
  functions.addPass(createCSEPass());
}

static void addNormalize(OpPassManager &module, const CPUPipelineOptions &) {
  // The inliner would run `canonicalize` if it were given no pipeline.
  module.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  module.addPass(createSymbolDCEPass());
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createNormalizePass());
  addCleanUp(functions);
}

static void addStorage(OpPassManager &module,
                       const CPUPipelineOptions &options) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createOrderListUpdatesPass());
  if (!options.optimize)
    return;
  functions.addPass(createCountLoopsPass());
  functions.addPass(createSimplifyPass());
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
  functions.addPass(createPromoteTapesPass());
  // Now the indices that came off tapes are known to follow the step.
  addCleanUp(functions);
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
  functions.addPass(createSelectStoragePass());
}

static void addFuse(OpPassManager &module, const CPUPipelineOptions &options) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createConvertSpoolToLinalgPass());
  if (!options.optimize)
    return;
  addCleanUp(functions);
  functions.addPass(createHoistInvariantsPass());
  functions.addPass(createTabulateMatmulsPass());
  functions.addPass(createHoistMatmulsPass());
  functions.addPass(createFuseKernelsPass());
  functions.addPass(createSinkSumsPass());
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
  OpPassManager &tensors = module.nest<func::FuncOp>();
  tensors.addPass(createConvertSpoolToRuntimePass({options.optimize}));
  tensors.addPass(createAssignDestinationsPass());
  tensors.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  module.addPass(createBufferizePass());
  OpPassManager &buffers = module.nest<func::FuncOp>();
  addCleanUp(buffers);
  if (options.optimize) {
    buffers.addPass(createUseSlotsInPlacePass());
    buffers.addPass(createMergeKernelsPass());
    buffers.addPass(createThreadRowsPass());
    buffers.addPass(createPlanBuffersPass());
  }
  buffers.addPass(createCountReferencesPass());
  buffers.addPass(createPollCancellationPass());
}

static void addKernels(OpPassManager &module,
                       const CPUPipelineOptions &options) {
  module.addPass(createLowerAffinePass());
  module.addPass(createGenerateKernelsPass(
      {options.triple, options.cpu, options.optimize}));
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

void spool::registerCPUDialects(DialectRegistry &registry) {
  registry
      .insert<affine::AffineDialect, arith::ArithDialect,
              bufferization::BufferizationDialect, cf::ControlFlowDialect,
              complex::ComplexDialect, func::FuncDialect, index::IndexDialect,
              linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect,
              rt::RuntimeDialect, scf::SCFDialect, SpoolDialect,
              tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  func::registerInlinerExtension(registry);
  linalg::registerAllDialectInterfaceImplementations(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  tensor::registerSubsetOpInterfaceExternalModels(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}
