//===- IndependentRows.cpp - Rows that never meet in a loop ---------------===//

#include "spool/Analysis/IndependentRows.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Cost.h"
#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Reductions.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;

/// The one dimension of `group` whose size is not 1, if there is just one.
static std::optional<unsigned> findOnlyDim(ArrayRef<int64_t> group,
                                           MemRefType type) {
  auto large = llvm::filter_to_vector(
      group, [&](int64_t dim) { return type.getDimSize(dim) != 1; });
  return large.size() == 1 ? std::optional<unsigned>(large[0]) : std::nullopt;
}

std::optional<unsigned> spool::traceDim(Value view, unsigned dim, Value base,
                                        SliceTest suits) {
  for (; view != base; view = getViewSource(view)) {
    Operation *op = view.getDefiningOp();
    std::optional<unsigned> source;
    if (auto slice = dyn_cast<memref::SubViewOp>(op)) {
      llvm::SmallBitVector kept = ~slice.getDroppedDims();
      unsigned at = *std::next(kept.set_bits_begin(), dim);
      if (isOneInteger(slice.getMixedStrides()[at]) && suits(slice, at))
        source = at;
    } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(op)) {
      source = findOnlyDim(collapse.getReassociationIndices()[dim],
                           collapse.getSrcType());
    } else if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
      for (auto [at, group] : llvm::enumerate(expand.getReassociationIndices()))
        if (findOnlyDim(group, expand.getResultType()) == dim)
          source = at;
    } else if (isa<memref::CastOp>(op)) {
      source = dim;
    }
    if (!source)
      return std::nullopt;
    dim = *source;
  }
  return dim;
}

/// The dimension of the base that `dim` of `view` shows in full, and alone.
static std::optional<unsigned> traceToBase(Value view, unsigned dim) {
  return traceDim(view, dim, getViewBase(view),
                  [](memref::SubViewOp slice, unsigned at) {
                    Sizes sizes;
                    return isZeroInteger(slice.getMixedOffsets()[at]) &&
                           sizes.get(slice.getMixedSizes()[at]) ==
                               sizes.get(slice.getSource(), at);
                  });
}

/// The kernel's loop that alone indexes `baseDim` of the operand's base.
static std::optional<unsigned> findLoop(OpOperand &use, unsigned baseDim) {
  AffineMap map = getAccessMap(use);
  for (auto [dim, subscript] : llvm::enumerate(map.getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(subscript);
        loop && traceToBase(use.get(), dim) == baseDim)
      return loop.getPosition();
  return std::nullopt;
}

/// The op that folds terms into the base of `write`, if that is all that
/// happens to it.
static Operation *findCombiner(const BufferAccess &write,
                               ArrayRef<BufferAccess> accesses) {
  auto sum = dyn_cast<linalg::GenericOp>(write.use->getOwner());
  bool isAlone = llvm::all_of(accesses, [&](const BufferAccess &other) {
    return other.base != write.base || other.use == write.use;
  });
  return sum && isAlone ? getCombiner(sum) : nullptr;
}

/// Spreads the choice of rows from one buffer through all that it meets.
/// `accesses` are those of written bases. Gives an op that stops it, or null.
static Operation *spread(IndependentRows &rows,
                         ArrayRef<BufferAccess> accesses) {
  // What scalar code fills, each worker fills whole.
  auto isStoredTo = [&](Value base) {
    return llvm::any_of(accesses, [&](const BufferAccess &access) {
      return access.base == base &&
             isa<memref::StoreOp>(access.use->getOwner());
    });
  };
  for (size_t known = 0; known != rows.dims.size() + rows.loops.size();) {
    known = rows.dims.size() + rows.loops.size();
    for (const BufferAccess &access : accesses) {
      Operation *op = access.use->getOwner();
      if (auto dim = rows.dims.find(access.base); dim != rows.dims.end()) {
        std::optional<unsigned> loop =
            isKernel(op) ? findLoop(*access.use, dim->second) : std::nullopt;
        if (!loop || rows.loops.try_emplace(op, *loop).first->second != *loop)
          return op;
        continue;
      }
      auto loop = rows.loops.find(op);
      if (loop == rows.loops.end() ||
          (!access.writes && isStoredTo(access.base)))
        continue;
      std::optional<unsigned> dim = getAccessMap(*access.use)
                                        .getResultPosition(getAffineDimExpr(
                                            loop->second, op->getContext()));
      if (!dim && access.writes) {
        if (Operation *combiner = findCombiner(access, accesses)) {
          rows.totals[access.base] = combiner;
          continue;
        }
      }
      if (dim)
        dim = traceToBase(access.use->get(), *dim);
      if (dim)
        rows.dims[access.base] = *dim;
      else if (access.writes)
        return op;
    }
  }
  return nullptr;
}

/// Whether what is not shared out can be repeated or left to one worker.
static bool canReplicateRest(const IndependentRows &rows, Operation *loop,
                             ArrayRef<BufferAccess> accesses) {
  for (auto [op, number] : rows.loops)
    if (auto kernel = dyn_cast<linalg::LinalgOp>(op);
        kernel &&
        !rows.totals.contains(getViewBase(op->getOperands().back())) &&
        kernel.getIteratorTypesArray()[number] != utils::IteratorType::parallel)
      return false;
  return llvm::all_of(accesses, [&](const BufferAccess &access) {
    if (rows.totals.contains(access.base))
      return isDefinedOutside(access.base, loop);
    return rows.dims.contains(access.base) || !access.reads ||
           (access.base.getDefiningOp<memref::AllocOp>() &&
            loop->isAncestor(access.base.getDefiningOp()));
  });
}

/// Splits by rows also the work that shares no written buffer with the rest.
static void spreadFurther(IndependentRows &rows, Operation *loop,
                          ArrayRef<BufferAccess> accesses) {
  for (const BufferAccess &access : accesses) {
    Value view = access.use->get();
    int64_t rank = cast<MemRefType>(view.getType()).getRank(), dim = 0;
    while (dim < rank && Sizes().get(view, dim) != rows.size)
      ++dim;
    if (rows.dims.contains(access.base) || rows.totals.contains(access.base) ||
        dim == rank)
      continue;
    if (std::optional<unsigned> baseDim = traceToBase(view, dim)) {
      IndependentRows more = rows;
      more.dims[access.base] = *baseDim;
      if (!spread(more, accesses) && more.totals.size() == rows.totals.size() &&
          canReplicateRest(more, loop, accesses))
        rows = std::move(more);
    }
  }
}

std::optional<IndependentRows>
IndependentRows::find(Operation *loop, bool allowTotals, Operation **mixer) {
  SmallVector<BufferAccess> accesses = collectAccesses(loop);
  if (mayHaveAliases(accesses))
    return std::nullopt;
  DenseSet<Value> written = findWrittenBases(accesses);
  llvm::erase_if(accesses, [&](const BufferAccess &access) {
    return !written.contains(access.base);
  });

  // The rows are a dimension of the largest result that is read again, or else
  // of the largest of all.
  DenseSet<Value> read;
  for (const BufferAccess &access : accesses)
    if (access.reads)
      read.insert(access.base);
  const BufferAccess *largest = nullptr;
  std::pair<bool, int64_t> best;
  for (const BufferAccess &access : accesses) {
    auto type = cast<MemRefType>(access.use->get().getType());
    if (!access.writes || (allowTotals && findCombiner(access, accesses)))
      continue;
    std::pair rank(read.contains(access.base),
                   guessByteSize(type) / getByteSize(type.getElementType()));
    if (rank > best) {
      best = rank;
      largest = &access;
    }
  }
  if (!largest)
    return std::nullopt;
  Value view = largest->use->get();
  for (int64_t dim : llvm::seq(cast<MemRefType>(view.getType()).getRank())) {
    std::optional<unsigned> baseDim = traceToBase(view, dim);
    IndependentRows rows;
    rows.size = Sizes().get(view, dim);
    rows.count = rows.size.first ? ShapedType::kDynamic : rows.size.second;
    if (!baseDim || (rows.size.first ? !isDefinedOutside(rows.size.first, loop)
                                     : rows.count <= 1))
      continue;
    rows.dims[largest->base] = *baseDim;
    Operation *obstacle = spread(rows, accesses);
    if (mixer && !*mixer)
      *mixer = obstacle;
    if (!obstacle && (allowTotals || rows.totals.empty()) &&
        canReplicateRest(rows, loop, accesses)) {
      spreadFurther(rows, loop, accesses);
      return rows;
    }
  }
  return std::nullopt;
}
