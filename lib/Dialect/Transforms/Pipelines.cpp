//===- Pipelines.cpp - Passes that run together ---------------------------===//

#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void spool::addCleanUp(OpPassManager &functions) {
  functions.addPass(createSimplifyPass());
  functions.addPass(createCSEPass());
}

void spool::addPromotion(OpPassManager &functions, bool matchesSizes) {
  functions.addPass(createCountLoopsPass());
  functions.addPass(createSimplifyPass());
  functions.addPass(createKeepOnlySizesPass());
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
  if (matchesSizes)
    functions.addPass(createMatchSizesPass());
  functions.addPass(createPromoteTapesPass());
  // Now the indices that came off tapes are known to follow the step.
  addCleanUp(functions);
  functions.addPass(createPromoteArraysPass());
  functions.addPass(createPromoteListsPass());
}
