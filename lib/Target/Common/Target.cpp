//===- Target.cpp - The stages that all targets share ---------------------===//

#include "spool/Target/Common/Target.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Differentiation/Passes.h"
#include "spool/Transforms/Buffers/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

static void addNormalizingPasses(OpPassManager &functions) {
  functions.addPass(createNormalizePass());
  addCleanUp(functions);
}

void Target::addNormalizeStage(OpPassManager &module) const {
  module.addPass(createCheckCallsPass());
  // A function with several blocks cannot be inlined in a loop.
  module.addPass(createLiftControlFlowToSCFPass());
  module.addPass(createDifferentiatePass());
  // The inliner would run `canonicalize` if it were given no pipeline.
  module.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  module.addPass(createSymbolDCEPass());
  addNormalizingPasses(module.nest<func::FuncOp>());
  // By now nothing is refused that the model does not need.
  module.addPass(createCheckTypesPass());
  module.addPass(createReadResourcesPass());
}

void Target::addStorageStage(OpPassManager &module) const {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createOrderListUpdatesPass());
  if (!optimizes())
    return;
  addPromotion(functions, /*matchesSizes=*/runsLoopsOnChip());
  functions.addPass(createSelectStoragePass());
}

void Target::addFuseStage(OpPassManager &module) const {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createConvertSpoolToLinalgPass());
  if (!optimizes())
    return;
  addCleanUp(functions);
  functions.addPass(createAddSparseTermsPass({hasFastFloat64()}));
  functions.addPass(createHoistInvariantsPass());
  functions.addPass(createStandardizeStepsPass());
  functions.addPass(createTabulateMatmulsPass());
  functions.addPass(createHoistMatmulsPass({runsLoopsOnChip()}));
  functions.addPass(createFuseKernelsPass());
  SinkSumsPassOptions sinking;
  sinking.anyRows = runsLoopsOnChip();
  functions.addPass(createSinkSumsPass(sinking));
}

void Target::addBufferizeStage(OpPassManager &module) const {
  OpPassManager &tensors = module.nest<func::FuncOp>();
  if (optimizes())
    tensors.addPass(createCarryWindowsPass());
  tensors.addPass(createConvertSpoolToRuntimePass(
      {optimizes(), optimizes() && updatesInPlace(),
       request.target.name == "cpu"}));
  tensors.addPass(createAssignDestinationsPass());
  tensors.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  tensors.addPass(createCutChainsPass());
  module.addPass(createBufferizePass());
  OpPassManager &buffers = module.nest<func::FuncOp>();
  buffers.addPass(createLowerVectorsPass());
  addCleanUp(buffers);
  if (optimizes()) {
    buffers.addPass(createUseSlotsInPlacePass());
    buffers.addPass(createMergeKernelsPass());
    buffers.addPass(createJournalWritesPass());
    addBufferPasses(buffers);
  }
  buffers.addPass(createCountReferencesPass());
  buffers.addPass(createPollCancellationPass());
  if (request.code.timesNodes)
    buffers.addPass(createTimeNodesPass());
}

void Target::addScalarLowering(OpPassManager &module, bool approximate) {
  module.addPass(createLowerCallsPass());
  module.addPass(createLowerAffinePass());
  module.addPass(createConvertComplexToStandardPass());
  module.addPass(createConvertMathToFuncs());
  module.addPass(createExpandMathPass({approximate}));
  module.addPass(createSCFToControlFlowPass());
}

ArrayRef<StringRef> spool::getPipelineStages() {
  static constexpr StringRef kNames[] = {"normalize", "storage", "fuse", "pack",
                                         "bufferize", "kernels", "llvm"};
  return kNames;
}

LogicalResult Target::addStages(OpPassManager &module, StringRef from,
                                StringRef to, bool isOpen) const {
  ArrayRef<StringRef> names = getPipelineStages();
  const StringRef *first =
      llvm::find(names, from.empty() ? names.front() : from);
  const StringRef *last = llvm::find(names, to.empty() ? names.back() : to);
  if (first == names.end() || last == names.end())
    return failure();
  // In the order of their names.
  static constexpr void (Target::*kStages[])(OpPassManager &)
      const = {&Target::addNormalizeStage, &Target::addStorageStage,
               &Target::addFuseStage,      &Target::addPackStage,
               &Target::addBufferizeStage, &Target::addKernelsStage,
               &Target::addLLVMStage};
  module.addPass(createDropGuardsPass());
  // Others may have left forms that the stages on tensors do not expect.
  if (isOpen && first != names.begin() &&
      first <= llvm::find(names, "bufferize"))
    addNormalizingPasses(module.nest<func::FuncOp>());
  for (; first <= last; ++first)
    (this->*kStages[first - names.begin()])(module);
  module.addPass(createAddGuardsPass());
  return success();
}
