//===- PlanBuffers.cpp - Take allocations out of loops --------------------===//
//
// `buffer-loop-hoisting` and `promote-buffers-to-stack` do not see that the
// runtime keeps a wrapped buffer, and move it too: %escaping in
// test/Transforms/Buffers/plan-buffers.mlir. Nor do they limit the frame.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace spool {
#define GEN_PASS_DEF_PLANBUFFERSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-plan-buffers"
ALWAYS_ENABLED_STATISTIC(numReused, "Buffers reused");
ALWAYS_ENABLED_STATISTIC(numOnStack, "Buffers put on the stack");
ALWAYS_ENABLED_STATISTIC(numHoisted, "Buffers hoisted");

constexpr int64_t kMaxStackBufferBytes = 2 << 10;
/// Small enough for the stack of any thread that may call a model.
constexpr int64_t kMaxFrameBytes = 96 << 10;

static Operation *getOutermostLoop(Operation *op) {
  Operation *outermost = nullptr;
  while ((op = op->getParentOfType<LoopLikeOpInterface>()))
    outermost = op;
  return outermost;
}

static bool isLocal(memref::AllocOp alloc) {
  return alloc.getType().hasStaticShape() &&
         llvm::all_of(getUsesThroughViews(alloc),
                      [](OpOperand *use) { return isPlainAccess(*use); });
}

/// Lets a local buffer take the place of a dead one of its type, which keeps
/// the frame small and a step's data in cache.
static void reuseBuffers(Block *block) {
  bool isInLoop = !block->empty() && getOutermostLoop(&block->front());
  DenseMap<Operation *, SmallVector<Value, 1>> dyingAt;
  DenseMap<Type, SmallVector<Value>> dead;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    for (Value buffer : dyingAt.lookup(&op))
      dead[buffer.getType()].push_back(buffer);
    auto alloc = dyn_cast<memref::AllocOp>(op);
    if (!alloc || !isLocal(alloc))
      continue;
    Operation *last = alloc->getNextNode();
    bool isUsedInLoop = isInLoop;
    for (OpOperand *use : getUsesThroughViews(alloc)) {
      isUsedInLoop |= getOutermostLoop(use->getOwner()) != nullptr;
      Operation *user = block->findAncestorOpInBlock(*use->getOwner());
      if (last->isBeforeInBlock(user))
        last = user;
    }
    // A loop's tiny buffers become registers if they stay apart. Outside loops,
    // large ones are better freed.
    int64_t bytes = getByteSize(alloc.getType());
    if ((isUsedInLoop && bytes <= kMaxRegisterBytes) ||
        (!isInLoop && bytes > kMaxStackBufferBytes))
      continue;
    Value buffer = alloc;
    if (SmallVector<Value> &spares = dead[alloc.getType()]; !spares.empty()) {
      buffer = spares.pop_back_val();
      alloc.getResult().replaceAllUsesWith(buffer);
      alloc.erase();
      ++numReused;
    }
    dyingAt[last].push_back(buffer);
  }
}

namespace {
struct PlanBuffers : spool::impl::PlanBuffersPassBase<PlanBuffers> {
  void runOnOperation() override {
    SmallVector<memref::AllocOp> local;
    getOperation().walk(reuseBuffers);
    getOperation().walk([&](memref::AllocOp alloc) {
      if (isLocal(alloc))
        local.push_back(alloc);
    });
    // Buffers in loops have first claim on the stack.
    SetVector<memref::AllocOp> ordered(
        llvm::from_range, llvm::make_filter_range(local, getOutermostLoop));
    ordered.insert_range(local);

    IRRewriter rewriter(&getContext());
    int64_t frameBytes = 0;
    for (memref::AllocOp alloc : ordered) {
      int64_t bytes = getByteSize(alloc.getType());
      int64_t alignment = std::min<int64_t>(
          static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(bytes, 1))),
          64);
      if (bytes <= kMaxStackBufferBytes && frameBytes < kMaxFrameBytes) {
        frameBytes += bytes + alignment;
        rewriter.setInsertionPointToStart(&getOperation().front());
        rewriter.replaceOpWithNewOp<memref::AllocaOp>(
            alloc, alloc.getType(), rewriter.getI64IntegerAttr(alignment));
        ++numOnStack;
      } else if (Operation *loop = getOutermostLoop(alloc)) {
        alloc->moveBefore(loop);
        ++numHoisted;
      }
    }
  }
};
} // namespace
