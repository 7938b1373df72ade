//===- Aliasing.cpp - Which buffers may be the same memory ----------------===//
//
// `LocalAliasAnalysis` and `BufferOriginAnalysis` know neither the runtime's
// objects nor disjoint slices. With either, test/Cases/workloads.tar.xz has 15
// kernels merged, not 26. With the first, 1 loop becomes a GPU kernel, not 10.
//
//===----------------------------------------------------------------------===//

#include "spool/Analysis/Aliasing.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace spool;

/// What a loop or a branch passes on may be any buffer that was given to one.
/// The runtime never lets compiled code write to what another object shows.
static bool hasKnownOrigin(Value buffer) {
  Value root = getViewRoot(buffer);
  return isa<rt::RefType>(root.getType()) ||
         isa_and_present<memref::AllocOp, memref::AllocaOp,
                         memref::GetGlobalOp>(root.getDefiningOp());
}

static bool areDisjointSlices(Value lhs, Value rhs) {
  auto left = lhs.getDefiningOp<memref::SubViewOp>();
  auto right = rhs.getDefiningOp<memref::SubViewOp>();
  if (!left || !right || left.getSource() != right.getSource() ||
      !left.hasUnitStride() || !right.hasUnitStride())
    return false;
  auto endsBefore = [](memref::SubViewOp low, memref::SubViewOp high,
                       unsigned dim) {
    return !low.isDynamicOffset(dim) && !low.isDynamicSize(dim) &&
           !high.isDynamicOffset(dim) &&
           low.getStaticOffset(dim) + low.getStaticSize(dim) <=
               high.getStaticOffset(dim);
  };
  return llvm::any_of(
      llvm::seq<unsigned>(left.getSourceType().getRank()), [&](unsigned dim) {
        return endsBefore(left, right, dim) || endsBefore(right, left, dim);
      });
}

bool spool::areApart(Value lhs, Value rhs) {
  return getViewRoot(lhs) == getViewRoot(rhs)
             ? areDisjointSlices(lhs, rhs)
             : hasKnownOrigin(lhs) && hasKnownOrigin(rhs);
}

static bool isPassedOn(Value base) {
  return !hasKnownOrigin(base) ||
         llvm::any_of(getUsesThroughViews(base), [](OpOperand *use) {
           return !isPlainAccess(*use) &&
                  !isa<rt::WrapOp, rt::ReleaseOp, rt::RetainOp,
                       memref::ExtractAlignedPointerAsIndexOp>(use->getOwner());
         });
}

/// A buffer that is still in use cannot be one that was allocated after it.
static bool isAllocatedAfter(Value buffer, Value older) {
  auto alloc = buffer.getDefiningOp<memref::AllocOp>();
  return alloc && isDefinedBefore(older, alloc);
}

bool spool::mayHaveAliases(ArrayRef<BufferAccess> accesses) {
  llvm::SmallMapVector<Value, bool, 16> isWritten;
  for (const BufferAccess &access : accesses)
    isWritten[access.base] |= access.writes;
  for (auto [unknown, writes] : isWritten) {
    if (hasKnownOrigin(unknown))
      continue;
    for (auto [other, otherWrites] : isWritten)
      if (other != unknown && (writes || otherWrites) &&
          !isAllocatedAfter(other, unknown) && isPassedOn(other))
        return true;
  }
  return false;
}

/// Whether `kernel` writes all of `output`, and uses it only as its output.
static bool isOnlyOutput(linalg::LinalgOp kernel, Value output) {
  if (kernel.getNumDpsInits() != 1 || kernel.getDpsInits()[0] != output ||
      !kernel.getIndexingMapsArray().back().isProjectedPermutation())
    return false;
  // No other operand or load may reach that memory.
  SmallVector<BufferAccess> accesses = collectAccesses(kernel);
  return llvm::count_if(accesses,
                        [&](const BufferAccess &access) {
                          return access.base == getViewBase(output);
                        }) == 1 &&
         !mayHaveAliases(accesses);
}

bool spool::canAbsorb(linalg::LinalgOp kernel, linalg::FillOp fill) {
  Value output = fill.getOutputs()[0];
  return fill.getInputs()[0].getType() == getElementTypeOrSelf(output) &&
         isOnlyOutput(kernel, output);
}

Operation *spool::findAbsorbed(linalg::LinalgOp kernel) {
  if (auto fill = dyn_cast_if_present<linalg::FillOp>(kernel->getPrevNode()))
    return canAbsorb(kernel, fill) ? fill : nullptr;
  auto copy = dyn_cast_if_present<memref::CopyOp>(kernel->getPrevNode());
  if (!copy || kernel.getNumReductionLoops() == 0 ||
      !isOnlyOutput(kernel, copy.getTarget()) ||
      !areApart(copy.getSource(), copy.getTarget()))
    return nullptr;
  auto source = dyn_cast<MemRefType>(copy.getSource().getType());
  auto target = cast<MemRefType>(copy.getTarget().getType());
  if (!source || !source.isStrided() || !target.isStrided())
    return nullptr;
  SmallVector<int64_t> strides = source.getStridesAndOffset().first;
  return ShapedType::isStaticShape(strides) &&
                 strides == target.getStridesAndOffset().first
             ? copy
             : nullptr;
}

bool spool::mayReach(Operation *op, rt::SlotOp slot) {
  Value container = slot.getContainer(), updated = slot.getUpdated();
  return hasOperandWithin(op, [&](OpOperand &use) {
    Value operand = use.get();
    if (operand == container || operand == updated)
      return true;
    // A list that was just updated has no other name.
    if (updated || !isa<rt::CallOp, rt::SlotOp>(use.getOwner()) ||
        !isa<rt::RefType>(operand.getType()))
      return false;
    auto other = dyn_cast<rt::SlotOp>(use.getOwner());
    if (other && other.getView().getType() != slot.getView().getType())
      return false;
    return !rt::isNewContainer(operand) || !rt::isNewContainer(container);
  });
}

bool spool::canGoBefore(rt::SlotOp slot, Operation *op) {
  return !hasOperandWithin(op, [&](OpOperand &use) {
    Value base = getViewBase(use.get());
    auto source = base.getDefiningOp<rt::SlotOp>();
    return source && base == source.getView() && mayReach(slot, source);
  });
}
