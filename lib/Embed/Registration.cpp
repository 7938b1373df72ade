//===- Registration.cpp - Make all of Spool known to MLIR -----------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Differentiation/Passes.h"
#include "spool/Embed/Passes.h"
#include "spool/Target/CPU/Passes.h"
#include "spool/Target/Common/Target.h"
#include "spool/Target/GPU/Passes.h"
#include "spool/Transforms/Buffers/Passes.h"

#include <mutex>

void spool::registerSpoolDialects(mlir::DialectRegistry &registry) {
  registerPipelineDialects(registry);
}

void spool::registerSpoolPasses() {
  // MLIR aborts if a pipeline is registered twice.
  static std::once_flag once;
  std::call_once(once, [] {
    registerTransformsPasses();
    registerDifferentiationPasses();
    registerBufferPasses();
    registerConversionPasses();
    registerCPUPasses();
    registerCPUPipeline();
    registerGPUPasses();
    registerGPUPipeline();
    registerInPlacePasses();
  });
}
