//===- CheckTypes.cpp - Refuse the types that no target can hold ----------===//

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace spool {
#define GEN_PASS_DEF_CHECKTYPESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Says nothing of the types that `type` is made of.
static bool isSupported(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return !vector.isScalable();
  if (auto tensor = dyn_cast<UnrankedTensorType>(type))
    return tensor.getElementType().isIndex() ||
           isElementType(tensor.getElementType());
  if (auto shaped = dyn_cast<ShapedType>(type))
    return isa<IntegerType, IndexType, FloatType, ComplexType, VectorType>(
        shaped.getElementType());
  return !type.isInteger(0) && !type.isTF32();
}

namespace {
struct CheckTypes : spool::impl::CheckTypesPassBase<CheckTypes> {
  void runOnOperation() override {
    // This remembers what it has seen.
    AttrTypeWalker walker;
    walker.addWalk([](Type type) {
      return isSupported(type) ? WalkResult::advance()
                               : WalkResult::interrupt();
    });
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      if (isa<vector::VectorScaleOp>(op))
        return op->emitError("scalable vectors are not supported");
      if (isa<memref::AllocOp, memref::AllocaOp>(op) &&
          !cast<MemRefType>(op->getResult(0).getType())
               .getLayout()
               .isIdentity())
        return op->emitError("a new buffer cannot have a layout");
      for (Type type : op->getResultTypes())
        if (walker.walk(type).wasInterrupted())
          return op->emitError("the type ") << type << " is not supported";
      return success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
