//===- BufferUses.cpp - Who reads, writes and keeps a buffer --------------===//

#include "BufferUses.h"

#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace spool;

Value spool::getViewSource(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isa<MemRefType>(value.getType()))
    return {};
  if (auto slot = dyn_cast<rt::SlotOp>(op))
    return slot.getUpdated() ? slot.getUpdated() : slot.getContainer();
  if (isa<ViewLikeOpInterface, rt::ViewOp, rt::UnownedOp, rt::FlatOp,
          memref::ExtractStridedMetadataOp, memref::TransposeOp>(op))
    return op->getOperand(0);
  return {};
}

Value spool::getViewRoot(Value value) {
  while (Value source = getViewSource(value))
    value = source;
  return value;
}

SmallVector<OpOperand *> spool::getUsesThroughViews(Value buffer) {
  SmallVector<OpOperand *> uses;
  SmallVector<Value> pending{buffer};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (user->getNumResults() != 0 && use.getOperandNumber() == 0 &&
          getViewSource(user->getResult(0)) == value)
        pending.push_back(user->getResult(0));
      else
        uses.push_back(&use);
    }
  }
  return uses;
}

bool spool::isPlainAccess(OpOperand &use) {
  // A reshape's source makes a view, so this use is the shape.
  return isa<linalg::LinalgOp, memref::CopyOp, memref::DimOp, memref::LoadOp,
             memref::StoreOp, memref::ReshapeOp, vector::LoadOp,
             vector::StoreOp>(use.getOwner());
}

bool spool::isWrite(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto kernel = dyn_cast<linalg::LinalgOp>(user))
    return kernel.isDpsInit(&use);
  if (auto copy = dyn_cast<memref::CopyOp>(user))
    return &use == &copy.getTargetMutable();
  return isa<memref::StoreOp, vector::StoreOp>(user);
}

bool spool::isKernel(Operation *op) {
  return isa<linalg::LinalgOp, memref::CopyOp>(op);
}

AffineMap spool::getAccessMap(OpOperand &operand) {
  if (auto kernel = dyn_cast<linalg::LinalgOp>(operand.getOwner()))
    return kernel.getMatchingIndexingMap(&operand);
  return AffineMap::getMultiDimIdentityMap(
      cast<MemRefType>(operand.get().getType()).getRank(),
      operand.get().getContext());
}

static bool isNewContainer(Value container) {
  auto call = container.getDefiningOp<rt::CallOp>();
  return call && call.getFunction().ends_with("Create");
}

bool spool::mayReach(Operation *op, rt::SlotOp slot) {
  Value container = slot.getContainer(), updated = slot.getUpdated();
  auto reaches = [&](Operation *nested, Value operand) {
    if (operand == container || operand == updated)
      return true;
    // A list that was just updated has no other name.
    if (updated || !isa<rt::CallOp, rt::SlotOp>(nested) ||
        !isa<rt::RefType>(operand.getType()))
      return false;
    auto other = dyn_cast<rt::SlotOp>(nested);
    if (other && other.getView().getType() != slot.getView().getType())
      return false;
    return !isNewContainer(operand) || !isNewContainer(container);
  };
  return op
      ->walk([&](Operation *nested) {
        bool found = llvm::any_of(nested->getOperands(), [&](Value operand) {
          return reaches(nested, operand);
        });
        return found ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool spool::canGoBefore(rt::SlotOp slot, Operation *op) {
  auto isEndangered = [&](Value view) {
    while (view && isa<MemRefType>(view.getType())) {
      if (auto source = view.getDefiningOp<rt::SlotOp>())
        return mayReach(slot, source);
      view = getViewSource(view);
    }
    return false;
  };
  return !op->walk([&](Operation *nested) {
              return llvm::any_of(nested->getOperands(), isEndangered)
                         ? WalkResult::interrupt()
                         : WalkResult::advance();
            }).wasInterrupted();
}
