//===- PlainTarget.cpp - An example of a target ---------------------------===//
//
// Runs each kernel as plain loops on the host, with no vectors or threads.
//
//===----------------------------------------------------------------------===//

#include "Examples.h"

#include "spool/Conversion/Passes.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"

using namespace mlir;
using namespace spool;

namespace {
class PlainTarget : public Target {
public:
  using Target::Target;

private:
  bool hasFastFloat64() const override { return true; }
  bool updatesInPlace() const override { return true; }
  void addPackStage(OpPassManager &module) const override {}
  void addBufferPasses(OpPassManager &functions) const override {}

  void addKernelsStage(OpPassManager &module) const override {
    module.addPass(createConvertCopiesToLinalgPass());
    module.addPass(createConvertLinalgToLoopsPass());
  }

  void addLLVMStage(OpPassManager &module) const override {
    module.addPass(memref::createExpandStridedMetadataPass());
    addScalarLowering(module, /*approximate=*/false);
    module.addPass(createConvertSpoolToLLVMPass());
  }
};
} // namespace

TargetOrError spool::createPlainTarget(const TargetRequest &request) {
  return std::make_unique<PlainTarget>(request);
}
