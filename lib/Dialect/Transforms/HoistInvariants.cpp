//===- HoistInvariants.cpp - Move invariant work out of loops -------------===//

#include "PassDetail.h"

#include "spool/Dialect/IR/Guards.h"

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

/// Upstream calls an op pure even if a check in the loop is all that keeps it
/// within bounds.
static bool isAlwaysSafe(Operation *op) {
  if (!canSpeculate(op) || isa<LoopLikeOpInterface>(op))
    return false;
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return dim.getSource().getType().hasRank();
  return hasStaticShapes(op) && !reliesOnChecks(op);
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
