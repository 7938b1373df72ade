//===- PollCancellation.cpp - Let a call be cancelled between steps -------===//

#include "PassDetail.h"

namespace spool {
#define GEN_PASS_DEF_POLLCANCELLATIONPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static void checkRunning(OpBuilder builder, Location loc) {
  CheckOp::create(builder, loc, rt::RunningOp::create(builder, loc),
                  ErrorCode::Cancelled, "the call was cancelled", ValueRange());
}

/// A thread cannot fail, so it leaves the loop.
static void leaveIfCancelled(scf::ForOp loop) {
  IRRewriter rewriter(loop);
  SmallVector<Value> inits{loop.getLowerBound()};
  llvm::append_range(inits, loop.getInitArgs());
  auto buildCondition = [&](OpBuilder &builder, Location loc,
                            ValueRange carried) {
    Value isLeft =
        arith::CmpIOp::create(builder, loc,
                              loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                    : arith::CmpIPredicate::slt,
                              carried[0], loop.getUpperBound());
    Value running = rt::RunningOp::create(builder, loc);
    scf::ConditionOp::create(
        builder, loc, arith::AndIOp::create(builder, loc, isLeft, running),
        carried);
  };
  auto polling = scf::WhileOp::create(rewriter, loop.getLoc(),
                                      ValueRange(inits).getTypes(), inits,
                                      buildCondition, /*afterBuilder=*/nullptr);
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  Value next = arith::AddIOp::create(rewriter, loop.getLoc(),
                                     loop.getInductionVar(), loop.getStep());
  yield->insertOperands(0, next);
  polling.getAfter().takeBody(loop.getRegion());
  rewriter.replaceOp(loop, polling.getResults().drop_front());
}

namespace {
struct PollCancellation
    : spool::impl::PollCancellationPassBase<PollCancellation> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isa<rt::ParallelOp>(op))
        return checkRunning(OpBuilder(op->getNextNode()), op->getLoc());
      // A kernel may run on any thread, and cannot fail.
      if (!isa<scf::ForOp, scf::WhileOp>(op) ||
          op->getParentOfType<linalg::LinalgOp>())
        return;
      if (op->getParentOfType<rt::ParallelOp>())
        return leaveIfCancelled(cast<scf::ForOp>(op));
      checkRunning(OpBuilder::atBlockBegin(&op->getRegion(0).front()),
                   op->getLoc());
    });
  }
};
} // namespace
