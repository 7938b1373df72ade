//===- CheckCalls.cpp - Refuse a module that the inliner cannot take ------===//

#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/PostOrderIterator.h"

namespace spool {
#define GEN_PASS_DEF_CHECKCALLSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;

static LogicalResult checkRegions(ModuleOp module) {
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    if (op->isRegistered() || op->getNumRegions() == 0)
      return success();
    return op->emitOpError("has a region, but is of no dialect that Spool "
                           "knows; lower it first");
  });
  return failure(result.wasInterrupted());
}

/// A few functions that each call the next twice would fill any memory.
static LogicalResult checkInlinedSizes(ModuleOp module) {
  constexpr uint64_t kMaxInlinedOps = uint64_t{1} << 22;
  const CallGraph graph(module);
  SymbolTableCollection symbols;
  // Callees come first. A recursive call is not inlined, and counts as nothing.
  DenseMap<const CallGraphNode *, uint64_t> sizes;
  for (const CallGraphNode *node : llvm::post_order(&graph)) {
    if (node->isExternal())
      continue;
    uint64_t own = 0, inlined = 0;
    node->getCallableRegion()->walk([&](Operation *op) {
      ++own;
      if (auto call = dyn_cast<CallOpInterface>(op))
        inlined += sizes.lookup(graph.resolveCallable(call, symbols));
    });
    if (inlined > kMaxInlinedOps)
      return emitError(node->getCallableRegion()->getLoc())
             << "inlining this function's calls would add more than "
             << kMaxInlinedOps << " ops";
    sizes[node] = own + inlined;
  }
  return success();
}

namespace {
struct CheckCalls : spool::impl::CheckCallsPassBase<CheckCalls> {
  void runOnOperation() override {
    if (failed(checkRegions(getOperation())) ||
        failed(checkInlinedSizes(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
