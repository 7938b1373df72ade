//===- HoistInvariants.cpp - Move invariant work out of loops -------------===//

#include "PassDetail.h"

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace spool {
#define GEN_PASS_DEF_HOISTINVARIANTSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-hoist-invariants"
ALWAYS_ENABLED_STATISTIC(numHoisted, "Ops hoisted");

static bool hasStaticShapes(Operation *op) {
  auto isStatic = [](Type type) {
    auto shaped = dyn_cast<ShapedType>(type);
    return !shaped || shaped.hasStaticShape();
  };
  return llvm::all_of(op->getOperandTypes(), isStatic) &&
         llvm::all_of(op->getResultTypes(), isStatic);
}

/// Whether `op` indexes a tensor in a way that the verifier has not seen to be
/// within bounds.
static bool mayStray(Operation *op) {
  auto isIndex = [](Type type) { return type.isIndex(); };
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return !llvm::equal(
        extract.getIndices(), extract.getTensor().getType().getShape(),
        [](Value index, int64_t size) {
          int64_t known = getConstantIntValue(index).value_or(-1);
          return known >= 0 && known < size;
        });
  return isa<tensor::InsertOp, OffsetSizeAndStrideOpInterface>(op) &&
         (!hasStaticShapes(op) || llvm::any_of(op->getOperandTypes(), isIndex));
}

/// Upstream calls an op pure even if a check in the loop is all that keeps it
/// within bounds.
static bool isAlwaysSafe(Operation *op) {
  if (!canSpeculate(op) || isa<LoopLikeOpInterface>(op))
    return false;
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return dim.getSource().getType().hasRank();
  return hasStaticShapes(op) && !containsOp(op, mayStray);
}

namespace {
struct HoistInvariants : spool::impl::HoistInvariantsPassBase<HoistInvariants> {
  void rewriteFunction() override {
    getOperation().walk([&](LoopLikeOpInterface loop) {
      numHoisted += moveLoopInvariantCode(
          loop.getLoopRegions(),
          [&](Value value, Region *) {
            return loop.isDefinedOutsideOfLoop(value);
          },
          [](Operation *op, Region *) { return isAlwaysSafe(op); },
          [&](Operation *op, Region *) {
            if (isa<linalg::GenericOp>(op))
              explain(op->getLoc(), "hoist", "hoisted: the same on every step");
            loop.moveOutOfLoop(op);
          });
    });
  }
};
} // namespace
