//===- CPUTarget.cpp - The stages for a CPU -------------------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Support/Error.h"
#include "spool/Target/CPU/Machine.h"
#include "spool/Target/CPU/Passes.h"
#include "spool/Transforms/Buffers/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

namespace {
class CPUTarget : public Target {
public:
  using Target::Target;

private:
  std::optional<std::string> describeForCache() const override {
    Machine host = cantFail(Machine::get("", ""));
    return (Twine(host.level1Bytes) + " " + Twine(host.level2Bytes)).str();
  }
  bool hasFastFloat64() const override { return true; }
  bool updatesInPlace() const override { return true; }

  void addPackStage(OpPassManager &module) const override {
    OpPassManager &functions = module.nest<func::FuncOp>();
    if (!optimizes())
      return functions.addPass(createWidenSumsPass());
    functions.addPass(createHoistInvariantsPass());
    functions.addPass(createLiftWindowsPass());
    functions.addPass(createPackMatmulsPass({request.triple, request.cpu}));
    functions.addPass(createSplitReductionsPass());
    functions.addPass(createTileChainsPass());
    addCleanUp(functions);
  }

  void addBufferPasses(OpPassManager &functions) const override {
    functions.addPass(createThreadRowsPass());
    functions.addPass(createPlanBuffersPass());
  }

  void addKernelsStage(OpPassManager &module) const override {
    module.addPass(createLowerAffinePass());
    module.addNestedPass<func::FuncOp>(createSkipEmptyKernelsPass());
    module.addPass(
        optimizes() ? createGenerateKernelsPass({request.triple, request.cpu})
                    : createConvertCopiesToLinalgPass());
    module.addPass(createConvertLinalgToLoopsPass());
    module.addPass(createCSEPass());
  }

  void addLLVMStage(OpPassManager &module) const override {
    module.addPass(memref::createExpandStridedMetadataPass());
    addScalarLowering(module, /*approximate=*/optimizes());
    module.addPass(createConvertSpoolToLLVMPass());
  }
};
} // namespace

TargetOrError spool::createCPUTarget(const TargetRequest &request) {
  if (!request.target.gpuArch.empty() || request.target.device != 0)
    return makeError(
        ErrorCode::InvalidArgument,
        "a GPU architecture or device needs the target cuda or opencl");
  return std::make_unique<CPUTarget>(request);
}

static TargetOrError createTarget(const CPUPipelineOptions &options) {
  TargetRequest request{{}, {}, options.triple, options.cpu};
  request.code.optimize = options.optimize;
  return createCPUTarget(request);
}

LogicalResult spool::buildCPUPipeline(OpPassManager &manager,
                                      const CPUPipelineOptions &options) {
  return cantFail(createTarget(options))
      ->addStages(manager, options.from, options.to);
}

void spool::registerCPUPipeline() {
  registerTargetPipeline("spool-cpu-pipeline",
                         "Compile a module to the LLVM dialect for a CPU",
                         createTarget);
}
