//===- Stages.cpp - The stages that all targets share ---------------------===//

#include "spool/Conversion/Stages.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Transforms/Buffers/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

void spool::addNormalizeStage(OpPassManager &module) {
  module.addPass(createCheckCallsPass());
  // The inliner would run `canonicalize` if it were given no pipeline.
  module.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  module.addPass(createSymbolDCEPass());
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createLowerAffinePass());
  functions.addPass(createNormalizePass());
  addCleanUp(functions);
  // By now nothing is refused that the model does not need.
  module.addPass(createCheckTypesPass());
  module.addPass(createReadResourcesPass());
}

void spool::addStorageStage(OpPassManager &module, bool optimize) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createOrderListUpdatesPass());
  if (!optimize)
    return;
  functions.addPass(createCountLoopsPass());
  functions.addPass(createSimplifyPass());
  functions.addPass(createKeepOnlySizesPass());
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
  functions.addPass(createPromoteTapesPass());
  // Now the indices that came off tapes are known to follow the step.
  addCleanUp(functions);
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
  functions.addPass(createSelectStoragePass());
}

void spool::addFuseStage(OpPassManager &module, bool optimize,
                         bool hasFloat64) {
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createConvertSpoolToLinalgPass());
  if (!optimize)
    return;
  addCleanUp(functions);
  functions.addPass(createAddSparseTermsPass({hasFloat64}));
  functions.addPass(createHoistInvariantsPass());
  functions.addPass(createTabulateMatmulsPass());
  functions.addPass(createHoistMatmulsPass());
  functions.addPass(createFuseKernelsPass());
  functions.addPass(createSinkSumsPass());
}

void spool::addBufferizeStage(
    OpPassManager &module, bool optimize, bool updateInPlace,
    function_ref<void(OpPassManager &)> addTargetPasses) {
  OpPassManager &tensors = module.nest<func::FuncOp>();
  if (optimize)
    tensors.addPass(createCarryWindowsPass());
  tensors.addPass(
      createConvertSpoolToRuntimePass({optimize, optimize && updateInPlace}));
  tensors.addPass(createAssignDestinationsPass());
  tensors.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  tensors.addPass(createCutChainsPass());
  module.addPass(createBufferizePass());
  OpPassManager &buffers = module.nest<func::FuncOp>();
  addCleanUp(buffers);
  if (optimize) {
    buffers.addPass(createUseSlotsInPlacePass());
    buffers.addPass(createMergeKernelsPass());
    buffers.addPass(createJournalWritesPass());
    addTargetPasses(buffers);
  }
  buffers.addPass(createCountReferencesPass());
  buffers.addPass(createPollCancellationPass());
}
