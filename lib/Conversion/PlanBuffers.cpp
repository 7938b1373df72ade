//===- PlanBuffers.cpp - Take allocations out of loops --------------------===//

#include "BufferUses.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace spool {
#define GEN_PASS_DEF_PLANBUFFERSPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

constexpr int64_t kMaxStackBufferBytes = 2 << 10;
/// Small enough for the stack of any thread that may call a model.
constexpr int64_t kMaxFrameBytes = 96 << 10;

static Operation *getOutermostLoop(Operation *op) {
  Operation *outermost = nullptr;
  while ((op = op->getParentOfType<LoopLikeOpInterface>()))
    outermost = op;
  return outermost;
}

namespace {
struct PlanBuffers : spool::impl::PlanBuffersPassBase<PlanBuffers> {
  void runOnOperation() override {
    SmallVector<memref::AllocOp> local;
    getOperation().walk([&](memref::AllocOp alloc) {
      if (alloc.getType().hasStaticShape() &&
          llvm::all_of(getUsesThroughViews(alloc),
                       [](OpOperand *use) { return isPlainAccess(*use); }))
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
      } else if (Operation *loop = getOutermostLoop(alloc)) {
        alloc->moveBefore(loop);
      }
    }
  }
};
} // namespace
