//===- Nest.cpp - A linalg op as points and terms -------------------------===//

#include "Nest.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Reductions.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// Calls `visit` with each buffer dimension whose subscript is one loop.
static void
forEachLoopSize(linalg::LinalgOp op,
                function_ref<void(unsigned loop, Value, unsigned dim)> visit) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, subscript] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(subscript))
        visit(loop.getPosition(), operand.get(), dim);
  }
}

static linalg::FillOp findFill(linalg::LinalgOp op) {
  if (isa<linalg::FillOp>(op))
    return {};
  Operation *previous = op->getPrevNode();
  while (previous && (isa<rt::ReleaseOp, memref::AllocOp>(previous) ||
                      isMemoryEffectFree(previous)))
    previous = previous->getPrevNode();
  auto fill = dyn_cast_if_present<linalg::FillOp>(previous);
  return fill && canAbsorb(op, fill) ? fill : nullptr;
}

Nest::Nest(linalg::LinalgOp op)
    : op(op), extents(op.getNumLoops(), ShapedType::kDynamic) {
  forEachLoopSize(op, [&](unsigned loop, Value buffer, unsigned dim) {
    if (ShapedType::isDynamic(extents[loop]))
      extents[loop] = cast<MemRefType>(buffer.getType()).getDimSize(dim);
  });
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ArrayRef<AffineMap> outputs = ArrayRef(maps).take_back(op.getNumDpsInits());
  for (auto [number, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    auto isIndexed = [loop = number](AffineMap map) {
      return map.isFunctionOfDim(loop);
    };
    if (kind == utils::IteratorType::parallel &&
        llvm::all_of(outputs, isIndexed)) {
      pointLoops.push_back(number);
    } else {
      termLoops.push_back(number);
      accumulates &= llvm::none_of(outputs, isIndexed);
    }
  }
  if (!accumulates)
    return;
  fill = findFill(op);
  if (termLoops.empty())
    return;
  combiner = getAssociativeUpdate(op);
  if (!isa_and_present<arith::AddFOp>(combiner) ||
      getByteSize(combiner->getResult(0).getType()) < 4)
    return;
  for (Value term : combiner->getOperands())
    if (term.getDefiningOp<arith::MulFOp>() &&
        term.getParentBlock() == op.getBlock())
      product = term.getDefiningOp();
}

bool Nest::isSupported(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return map.getNumSymbols() == 0; }) &&
         !containsOp(op, [&](Operation *nested) {
           return !canCopyToKernel(nested) ||
                  (nested != op && isa<linalg::LinalgOp>(nested));
         });
}

bool Nest::isPlainCopy(linalg::LinalgOp op) {
  Operation *first = &op.getBlock()->front();
  return op->getNumOperands() == 2 && isa<linalg::YieldOp>(first) &&
         first->getNumOperands() == 1 &&
         first->getOperand(0) == op.getBlock()->getArgument(0) &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           auto type = dyn_cast<MemRefType>(operand.get().getType());
           return type && op.getMatchingIndexingMap(&operand).isIdentity() &&
                  type.areTrailingDimsContiguous(type.getRank());
         });
}

bool Nest::onlyListsSlots(linalg::LinalgOp op) {
  SmallVector<BufferAccess> accesses = collectAccesses(op);
  if (accesses.size() != 1 ||
      !accesses[0].base.getDefiningOp<memref::AllocOp>())
    return false;
  auto namesSlots = [](OpOperand &use) {
    auto call = dyn_cast<rt::CallOp>(use.getOwner());
    if (!call)
      return isa<rt::ReleaseOp>(use.getOwner());
    using rt::Function;
    if (call.getCallee() == Function::ListScatter)
      return use.getOperandNumber() == 4;
    return use.getOperandNumber() == 1 &&
           llvm::is_contained({Function::ArrayScatter, Function::ArrayGather,
                               Function::ListScatterInto, Function::ListGather},
                              call.getCallee());
  };
  return llvm::all_of(accesses[0].base.getUsers(), [&](Operation *user) {
    return user == op || isa<rt::ReleaseOp>(user) ||
           (isa<rt::WrapOp>(user) && llvm::all_of(user->getUses(), namesSlots));
  });
}

static int64_t multiplyUpToLimit(int64_t lhs, int64_t rhs) {
  constexpr uint64_t kLimit = uint64_t{1} << 40;
  return std::min(llvm::SaturatingMultiply<uint64_t>(lhs, rhs), kLimit);
}

int64_t Nest::estimate(ArrayRef<unsigned> loops, int64_t guess) const {
  int64_t count = 1;
  for (unsigned loop : loops)
    count = multiplyUpToLimit(
        count, ShapedType::isDynamic(extents[loop]) ? guess : extents[loop]);
  return count;
}

Indices Nest::getExtents(OpBuilder &host) const {
  Indices sizes(extents.begin(), extents.end());
  forEachLoopSize(op, [&](unsigned loop, Value buffer, unsigned dim) {
    if (sizes[loop].is(ShapedType::kDynamic))
      sizes[loop] = {
          host, Value(memref::DimOp::create(host, op.getLoc(), buffer, dim))};
  });
  return sizes;
}

OpOperand *Nest::findLargestInput() const {
  OpOperand *largest = nullptr;
  int64_t most = 0;
  for (OpOperand *input : op.getDpsInputOperands()) {
    int64_t count = op.payloadUsesValueFromOperand(input);
    for (int64_t size : op.getShape(input))
      count = multiplyUpToLimit(count, ShapedType::isDynamic(size) ? 64 : size);
    if (count > std::max<int64_t>(most, 1)) {
      most = count;
      largest = input;
    }
  }
  return largest;
}

bool Nest::hasAdjacentTerms(OpOperand &operand) const {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (unsigned dim : llvm::reverse(llvm::seq(map.getNumResults())))
    if (op.getShape(&operand)[dim] != 1)
      return llvm::any_of(termLoops, [&](unsigned loop) {
        return map.getResult(dim).isFunctionOfDim(loop);
      });
  return false;
}
