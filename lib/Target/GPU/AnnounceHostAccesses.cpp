//===- AnnounceHostAccesses.cpp - Say what the host reads and writes ------===//

#include "HostCalls.h"

#include "spool/Analysis/BufferUses.h"
#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Walks.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/MapVector.h"

namespace spool {
#define GEN_PASS_DEF_ANNOUNCEHOSTACCESSESPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// Has `op` read, and perhaps write, the `bytes` from `address` on.
static void announce(Operation *op, OpBuilder &builder, Index address,
                     Index bytes, bool reads, bool writes) {
  Value span[] = {address.materialize(builder), bytes.materialize(builder)};
  if (reads)
    callRuntime(builder, op->getLoc(), rt::Function::DeviceRead, span);
  if (writes) {
    OpBuilder after(op->getNextNode());
    callRuntime(after, op->getLoc(), rt::Function::DeviceWrote, span);
  }
}

static void announceElement(Operation *op, Value buffer, ValueRange position) {
  OpBuilder builder(op);
  HostLayout layout(builder, buffer);
  Index address = layout.address;
  for (auto [index, stride] : llvm::zip_equal(position, layout.strides))
    address = address + Index(builder, index) * stride * layout.elementBytes;
  bool writes = isa<memref::StoreOp>(op);
  announce(op, builder, address, layout.elementBytes, !writes, writes);
}

/// A write counts as a read too, since it may leave gaps.
static void announceBuffer(Operation *op, Value buffer, bool writes) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  HostLayout layout(builder, buffer);
  auto apply = [&](auto kind, Index lhs, Index rhs) {
    Value left = lhs.materialize(builder), right = rhs.materialize(builder);
    return Index(builder, builder.createOrFold<decltype(kind)>(left, right));
  };
  // Strides may be negative, and sizes zero.
  Index low = 0, high = 1, isFilled = 1;
  for (auto [size, stride] : llvm::zip_equal(layout.sizes, layout.strides)) {
    Index reach = (size - 1) * stride;
    low = low + apply(arith::MinSIOp(), reach, 0);
    high = high + apply(arith::MaxSIOp(), reach, 0);
    isFilled = apply(arith::MinSIOp(), isFilled, size);
  }
  announce(op, builder, layout.address + low * layout.elementBytes,
           (high - low) * isFilled * layout.elementBytes, /*reads=*/true,
           writes);
}

/// Whether the runtime sees nothing of `loop`, and no buffer leaves it.
static bool isSelfContained(Operation *loop) {
  return !containsOp(loop, [](Operation *op) {
    bool passesBuffer =
        (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() ||
         isa<arith::SelectOp>(op)) &&
        !isa<linalg::LinalgOp>(op) &&
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>);
    return passesBuffer || isa<rt::CallOp, rt::RoutineOp, rt::SlotOp,
                               rt::WrapOp, rt::ViewOp, memref::GetGlobalOp>(op);
  });
}

/// Announces at once all that `op` uses from outside.
static void announceAll(Operation *op) {
  llvm::SmallMapVector<Value, bool, 4> isWritten;
  for (const BufferAccess &access : collectAccesses(op)) {
    if (!isDefinedOutside(access.base, op))
      continue;
    Value buffer = access.use->get();
    while (!isDefinedOutside(buffer, op))
      buffer = buffer.getDefiningOp()->getOperand(0);
    isWritten[buffer] |= access.writes;
  }
  for (auto [buffer, writes] : isWritten)
    announceBuffer(op, buffer, writes);
}

static void announceConstant(memref::GetGlobalOp constant) {
  OpBuilder builder(constant->getNextNode());
  HostLayout layout(builder, constant);
  callRuntime(builder, constant.getLoc(), rt::Function::DeviceConstant,
              {layout.address.materialize(builder),
               layout.countBytes().materialize(builder)});
}

namespace {
struct AnnounceHostAccesses
    : spool::impl::AnnounceHostAccessesPassBase<AnnounceHostAccesses> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    SmallVector<Operation *> wholes, others;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      bool isWhole = isa<LoopLikeOpInterface>(op)
                         ? isSelfContained(op)
                         : isa<linalg::LinalgOp, memref::ReshapeOp>(op) ||
                               op->getName().getDialectNamespace() == "vector";
      (isWhole ? wholes : others).push_back(op);
      return isWhole ? WalkResult::skip() : WalkResult::advance();
    });
    llvm::for_each(wholes, announceAll);
    for (Operation *op : others) {
      if (auto load = dyn_cast<memref::LoadOp>(op))
        announceElement(op, load.getMemRef(), load.getIndices());
      else if (auto store = dyn_cast<memref::StoreOp>(op))
        announceElement(op, store.getMemRef(), store.getIndices());
      else if (auto constant = dyn_cast<memref::GetGlobalOp>(op))
        announceConstant(constant);
    }
    auto builder = OpBuilder::atBlockBegin(&function.front());
    for (Value input : function.getArguments())
      callRuntime(builder, function.getLoc(), rt::Function::DeviceInput, input);
  }
};
} // namespace
