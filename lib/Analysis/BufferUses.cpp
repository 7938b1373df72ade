//===- BufferUses.cpp - Who reads, writes and keeps a buffer --------------===//

#include "spool/Analysis/BufferUses.h"

#include "spool/Analysis/Walks.h"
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

Value spool::getViewBase(Value view) {
  for (Value source = getViewSource(view);
       source && isa<MemRefType>(source.getType());
       source = getViewSource(view))
    view = source;
  return view;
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

DenseSet<Value> spool::findWrittenBases(ArrayRef<BufferAccess> accesses) {
  DenseSet<Value> written;
  for (const BufferAccess &access : accesses)
    if (access.writes)
      written.insert(access.base);
  return written;
}

SmallVector<BufferAccess> spool::collectAccesses(Operation *root) {
  SmallVector<BufferAccess> accesses;
  root->walk([&](Operation *op) {
    if (isa<memref::DimOp, rt::ReleaseOp, rt::RetainOp>(op))
      return;
    bool makesView =
        op->getNumResults() != 0 && getViewSource(op->getResult(0));
    for (OpOperand &use : op->getOpOperands().drop_front(makesView)) {
      if (!isa<MemRefType>(use.get().getType()))
        continue;
      bool isKnown = isPlainAccess(use), writes = isWrite(use);
      auto kernel = dyn_cast<linalg::LinalgOp>(op);
      bool reads = kernel ? kernel.payloadUsesValueFromOperand(&use) : !writes;
      accesses.push_back(
          {&use, getViewBase(use.get()), reads, writes || !isKnown});
    }
  });
  return accesses;
}

bool spool::hasOperandWithin(Operation *op,
                             function_ref<bool(OpOperand &)> matches) {
  return containsOp(op, [&](Operation *nested) {
    return llvm::any_of(nested->getOpOperands(), matches);
  });
}
