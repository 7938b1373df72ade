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

namespace {
struct PollCancellation
    : spool::impl::PollCancellationPassBase<PollCancellation> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      // A kernel may run on any thread, and cannot fail.
      if (!isa<scf::ForOp, scf::WhileOp>(op) ||
          op->getParentOfType<linalg::LinalgOp>())
        return;
      auto builder = OpBuilder::atBlockBegin(&op->getRegion(0).front());
      Value running = rt::RunningOp::create(builder, op->getLoc());
      CheckOp::create(builder, op->getLoc(), running, ErrorCode::Cancelled,
                      "the call was cancelled", ValueRange());
    });
  }
};
} // namespace
