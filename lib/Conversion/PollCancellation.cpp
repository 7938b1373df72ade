//===- PollCancellation.cpp - Let a call be cancelled between steps -------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {
#define GEN_PASS_DEF_POLLCANCELLATIONPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static void checkRunning(OpBuilder builder, Location loc) {
  CheckOp::create(builder, loc, rt::RunningOp::create(builder, loc),
                  ErrorCode::Cancelled, "the call was cancelled", ValueRange());
}

/// A thread cannot fail, so it skips the steps that are left.
static void skipIfCancelled(scf::ForOp loop) {
  Block *body = loop.getBody();
  auto builder = OpBuilder::atBlockBegin(body);
  Value running = rt::RunningOp::create(builder, loop.getLoc());
  auto branch =
      scf::IfOp::create(builder, loop.getLoc(), loop.getResultTypes(), running,
                        /*addThenBlock=*/true, /*addElseBlock=*/true);
  branch.thenBlock()->getOperations().splice(
      branch.thenBlock()->end(), body->getOperations(),
      std::next(branch->getIterator()), body->end());
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, loop.getLoc(), loop.getRegionIterArgs());
  builder.setInsertionPointToEnd(body);
  scf::YieldOp::create(builder, loop.getLoc(), branch.getResults());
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
        return skipIfCancelled(cast<scf::ForOp>(op));
      checkRunning(OpBuilder::atBlockBegin(&op->getRegion(0).front()),
                   op->getLoc());
    });
  }
};
} // namespace
