//===- SplitReductions.cpp - Reduce in two stages -------------------------===//

#include "Kernel/Kernel.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-cpu-split-reductions"
ALWAYS_ENABLED_STATISTIC(numSplit, "Reductions split");

using linalg::GenericOp;
using utils::IteratorType;

constexpr int64_t kMinPoints = 1 << 17;
/// More results than this in a row can be shared out as they are.
constexpr int64_t kMaxResults = 512;
constexpr int64_t kMinParts = 8, kMaxParts = 64;
/// Each part must be long enough that the second stage costs little.
constexpr int64_t kMinPartLength = 64;

/// Keeps one partial result for each step of the first loop.
static void keepFirstLoop(IRRewriter &rewriter, GenericOp op,
                          Operation *combiner) {
  Location loc = op.getLoc();
  Value init = op.getOutputs()[0];
  auto [source, dim] = findExtent(op, 0);
  SmallVector<OpFoldResult> sizes{
      tensor::getMixedSize(rewriter, loc, source, dim)};
  sizes.append(tensor::getMixedSizes(rewriter, loc, init));
  Value neutral = buildNeutral(rewriter, loc, combiner);

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.back() = maps.back().insertResult(rewriter.getAffineDimExpr(0), 0);
  SmallVector<IteratorType> iterators = op.getIteratorTypesArray();
  iterators[0] = IteratorType::parallel;
  Value blank = buildSplat(rewriter, loc, sizes, neutral);
  auto parts = GenericOp::create(rewriter, loc, blank.getType(), op.getInputs(),
                                 blank, maps, iterators);
  parts.getRegion().takeBody(op.getRegion());

  rewriter.replaceOp(
      op, buildFoldOfParts(rewriter, loc, combiner, parts.getResult(0), init));
}

static bool split(IRRewriter &rewriter, GenericOp op) {
  Operation *combiner = getCombiner(op);
  if (!combiner || op.getNumResults() != 1 || op.getNumLoops() == 0)
    return false;
  SmallVector<IteratorType> iterators = op.getIteratorTypesArray();
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  if (iterators[0] != IteratorType::reduction ||
      ShapedType::isDynamicShape(ArrayRef(sizes).drop_front()))
    return false;
  int64_t results = 1, length = 1;
  for (unsigned loop : llvm::seq(1U, op.getNumLoops())) {
    bool isParallel = iterators[loop] == IteratorType::parallel;
    if (isParallel && sizes[loop] != 1 && loop + 1 != op.getNumLoops())
      return false;
    (isParallel ? results : length) *= sizes[loop];
  }
  int64_t first = sizes[0];
  if (results > kMaxResults ||
      (ShapedType::isStatic(first) && first * length * results < kMinPoints))
    return false;

  rewriter.setInsertionPoint(op);
  if (length >= kMinPartLength && first != 1) {
    keepFirstLoop(rewriter, op, combiner);
    return true;
  }
  // Upstream reads every subscript as a plain loop index.
  if (ShapedType::isDynamic(first) || op.getNumReductionLoops() != 1 ||
      op.hasIndexSemantics() || op.hasDynamicShape() ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return false;
  for (int64_t parts = kMaxParts; parts >= kMinParts; --parts)
    if (first % parts == 0 && first / parts >= kMinPartLength)
      return succeeded(
          linalg::splitReduction(rewriter, op, [&](linalg::LinalgOp) {
            return linalg::SplitReductionOptions{parts, 0, false};
          }));
  return false;
}

namespace {
struct SplitReductions : spool::impl::SplitReductionsPassBase<SplitReductions> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](GenericOp op) {
      Location loc = op.getLoc();
      if (!split(rewriter, op))
        return;
      explain(loc, "split", "split: reduced in two stages");
      ++numSplit;
    });
  }
};
} // namespace
