//===- FuseKernels.cpp - Merge kernels into their consumers ---------------===//

#include "PassDetail.h"

#include "spool/Analysis/Cost.h"
#include "spool/Analysis/Matmul.h"
#include "spool/Analysis/Reductions.h"
#include "spool/Dialect/Transforms/Rows.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_FUSEKERNELSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-fuse-kernels"
ALWAYS_ENABLED_STATISTIC(numFused, "Kernels fused");
ALWAYS_ENABLED_STATISTIC(numSliced, "Kernels cut into slices");
ALWAYS_ENABLED_STATISTIC(numByRow, "Kernels computed row by row");
ALWAYS_ENABLED_STATISTIC(numAccumulated, "Sums started from a total");

using linalg::GenericOp;

/// Keeps fusion linear in the length of a chain, and a kernel's values near the
/// number of registers.
constexpr size_t kMaxKernelOps = 64;

static size_t countOps(GenericOp kernel) {
  return kernel.getBody()->getOperations().size() - 1;
}

static Value getSplatValue(OpBuilder &builder, Value tensor) {
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>()) {
    Value scalar = fill.getInputs()[0];
    return scalar.getType() == getElementTypeOrSelf(tensor) ? scalar : Value();
  }
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)) ||
      !splat.getElementType().isIntOrIndexOrFloat())
    return {};
  return arith::ConstantOp::create(builder, tensor.getLoc(),
                                   splat.getSplatValue<TypedAttr>());
}

/// The map that reads `reshape`'s source as `map` reads its result, if only
/// dimensions of size 1 come or go.
static AffineMap getMapThroughUnitDims(Operation *reshape, AffineMap map) {
  auto from = cast<ShapedType>(reshape->getOperand(0).getType()).getShape();
  auto to = cast<ShapedType>(reshape->getResult(0).getType()).getShape();
  auto isKept = [](int64_t size) { return size != 1; };
  if (!llvm::equal(llvm::make_filter_range(from, isKept),
                   llvm::make_filter_range(to, isKept)))
    return {};
  SmallVector<AffineExpr> results;
  size_t next = 0;
  for (int64_t size : from) {
    while (size != 1 && to[next] == 1)
      ++next;
    results.push_back(size == 1 ? getAffineConstantExpr(0, map.getContext())
                                : map.getResult(next++));
  }
  return AffineMap::get(map.getNumDims(), 0, results, map.getContext());
}

/// Whether running `kernel` only at `later` would have it gather from a tensor
/// that has been updated by then, which could not be done in place.
static bool gathersAcrossUpdate(GenericOp kernel, Operation *later) {
  Block *block = kernel->getBlock();
  Operation *end = block->findAncestorOpInBlock(*later);
  auto isUpdateBetween = [&](OpOperand &use) {
    auto update = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return (update ? update.isDpsInit(&use)
                   : !getSuccessorValues(use).empty()) &&
           user && kernel->isBeforeInBlock(user) && user->isBeforeInBlock(end);
  };
  return llvm::any_of(
      kernel.getOps<tensor::ExtractOp>(), [&](tensor::ExtractOp read) {
        return !read.getTensor().getDefiningOp<arith::ConstantOp>() &&
               llvm::any_of(read.getTensor().getUses(), isUpdateBetween);
      });
}

namespace {
/// Reads splats as scalars, and skips reshapes that move no element.
struct SimplifyInputs : OpRewritePattern<GenericOp> {
  SimplifyInputs(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(GenericOp kernel,
                                PatternRewriter &rewriter) const override {
    for (OpOperand *input : kernel.getDpsInputOperands()) {
      if (!kernel.payloadUsesValueFromOperand(input))
        continue;
      if (Value scalar = getSplatValue(rewriter, input->get())) {
        rewriter.modifyOpInPlace(kernel, [&] {
          rewriter.replaceAllUsesWith(kernel.getMatchingBlockArgument(input),
                                      scalar);
        });
        return success();
      }
      Operation *reshape = input->get().getDefiningOp();
      // A product keeps its matrices, so that later passes know it.
      if (!isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
              reshape) ||
          Matmul::match(kernel))
        continue;
      SmallVector<AffineMap> maps = kernel.getIndexingMapsArray();
      AffineMap &map = maps[input->getOperandNumber()];
      map = getMapThroughUnitDims(reshape, map);
      // Some operand must still give each loop its size.
      if (!map || !inversePermutation(concatAffineMaps(maps, getContext())))
        continue;
      rewriter.modifyOpInPlace(kernel, [&] {
        input->set(reshape->getOperand(0));
        kernel.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
      });
      return success();
    }
    return failure();
  }
};

struct FuseProducer : OpRewritePattern<GenericOp> {
  FuseProducer(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/0) {}

  static bool readsEachElementOnce(GenericOp consumer, OpOperand *input) {
    AffineMap map = consumer.getMatchingIndexingMap(input);
    auto isCovered = [&](auto loop) {
      return loop.value() == 1 || map.isFunctionOfDim(loop.index());
    };
    return llvm::all_of(map.getResults(),
                        llvm::IsaPred<AffineDimExpr, AffineConstantExpr>) &&
           llvm::all_of(llvm::enumerate(consumer.getStaticLoopRanges()),
                        isCovered);
  }

  /// Whether `producer` only widens weights, and perhaps scales them, for a
  /// product of so few rows that reading them takes longer than doing it anew.
  static bool widensForFewRows(GenericOp producer, GenericOp consumer,
                               OpOperand *input) {
    constexpr int64_t kMaxRows = 8, kMinBytes = 1 << 20;
    std::optional<Matmul> product = Matmul::match(consumer);
    if (!product || product->right.tensor != input->get() ||
        product->rows < 1 || product->rows > kMaxRows ||
        producer.hasDynamicShape() || producer.hasIndexSemantics() ||
        getBodyCost(*producer.getBody()) > 2)
      return false;
    int64_t wide = getByteSize(input->get().getType()), narrow = 0;
    for (Value source : producer.getInputs())
      narrow += getByteSize(source.getType());
    return wide >= kMinBytes && narrow < wide / 3 * 2;
  }

  LogicalResult matchAndRewrite(GenericOp consumer,
                                PatternRewriter &rewriter) const override {
    for (OpOperand *input : consumer.getDpsInputOperands()) {
      auto producer = input->get().getDefiningOp<GenericOp>();
      if (!producer || producer.getNumResults() != 1 ||
          producer.payloadUsesValueFromOperand(producer.getDpsInitOperand(0)) ||
          !linalg::areElementwiseOpsFusable(input))
        continue;
      // A hoisted transpose is cheaper than reading with a stride on each step.
      bool isLocal = producer->getBlock() == consumer->getBlock();
      bool isFree =
          countOps(producer) == 0 && !(Matmul::match(consumer) && !isLocal) &&
          (isLocal ||
           llvm::none_of(producer.getIndexingMapsArray(), isTransposing));
      if (!isFree && !widensForFewRows(producer, consumer, input) &&
          (!isLocal || !producer->hasOneUse() ||
           !readsEachElementOnce(consumer, input) ||
           countOps(producer) + countOps(consumer) > kMaxKernelOps ||
           gathersAcrossUpdate(producer, consumer)))
        continue;
      if (!producer->hasOneUse()) {
        Operation *own = rewriter.clone(*producer);
        rewriter.modifyOpInPlace(consumer,
                                 [&] { input->set(own->getResult(0)); });
      }
      Location loc = consumer.getLoc();
      FailureOr<linalg::ElementwiseOpFusionResult> fusion =
          linalg::fuseElementwiseOps(rewriter, input);
      if (failed(fusion))
        return failure();
      fusion->fusedOp->setLoc(loc);
      rewriter.replaceOp(consumer, fusion->fusedOp->getResults().take_back(
                                       consumer.getNumResults()));
      ++numFused;
      return success();
    }
    return failure();
  }

  static bool isTransposing(AffineMap map) {
    SmallVector<unsigned> loops;
    for (AffineExpr expr : map.getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        loops.push_back(loop.getPosition());
    return !llvm::is_sorted(loops);
  }
};

/// Computes only the slices of a kernel that are used, each on its own, which
/// lets them fuse with what reads them.
struct ComputeSlices : OpRewritePattern<GenericOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(GenericOp kernel,
                                PatternRewriter &rewriter) const override {
    if (kernel.getNumResults() != 1 || kernel->use_empty() ||
        (kernel.getNumReductionLoops() != 0 && !kernel->hasOneUse()) ||
        !llvm::all_of(kernel.getIndexingMapsArray(), [](AffineMap map) {
          return map.isProjectedPermutation();
        }))
      return failure();
    // Upstream's tiling takes a size of zero to mean all of a loop, and
    // crashes.
    if (mayHaveNoTerms(kernel, *kernel.getDpsInitOperand(0)))
      return failure();
    auto whole = cast<RankedTensorType>(kernel->getResult(0).getType());
    SmallVector<tensor::ExtractSliceOp> slices;
    double share = 0;
    for (Operation *user : kernel->getUsers()) {
      auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
      if (!slice || slice->getBlock() != kernel->getBlock() ||
          slice.getType().getRank() != whole.getRank() ||
          !slice.hasUnitStride() ||
          llvm::any_of(slice.getMixedSizes(), isZeroInteger) ||
          gathersAcrossUpdate(kernel, slice))
        return failure();
      double part = 1;
      for (auto [size, all] :
           llvm::zip_equal(slice.getStaticSizes(), whole.getShape()))
        if (size > 0 && all > 0)
          part *= static_cast<double>(size) / static_cast<double>(all);
      share += part;
      slices.push_back(slice);
    }
    if (share > 1.001)
      return failure();

    for (tensor::ExtractSliceOp slice : slices) {
      rewriter.setInsertionPoint(slice);
      FailureOr<TilingResult> tile =
          tensor::replaceExtractSliceWithTiledProducer(rewriter, slice,
                                                       kernel->getResult(0));
      assert(succeeded(tile) && "permutation maps can always be tiled");
      rewriter.replaceOp(slice,
                         buildCast(rewriter, slice.getLoc(),
                                   tile->tiledValues[0], slice.getType()));
    }
    ++numSliced;
    return success();
  }
};

/// Has a loop compute each row of a cheap kernel as it reads it, which saves a
/// pass over memory.
struct ComputeRowInLoop : OpRewritePattern<tensor::ExtractSliceOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(tensor::ExtractSliceOp row,
                                PatternRewriter &rewriter) const override {
    // Narrower rows would leave lanes empty.
    constexpr int64_t kMinRowBytes = 256;
    constexpr double kMaxCost = 4;
    auto loop = dyn_cast<scf::ForOp>(row->getParentOp());
    auto kernel = row.getSource().getDefiningOp<GenericOp>();
    if (!loop || !kernel || !matchStepInput(row, loop) ||
        kernel->getBlock() != loop->getBlock() || !kernel->hasOneUse() ||
        kernel.getNumResults() != 1 || kernel.getNumDpsInputs() > 1 ||
        kernel.hasIndexSemantics() ||
        !kernel.getRegionOutputArgs()[0].use_empty() ||
        guessByteSize(row.getType()) < kMinRowBytes ||
        getBodyCost(*kernel.getBody()) > kMaxCost ||
        !llvm::all_of(kernel.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isIdentity(); }))
      return failure();
    Location loc = kernel.getLoc();
    SmallVector<Value> inputs;
    for (Value input : kernel.getInputs()) {
      if (getRowType(input.getType()).getShape() != row.getType().getShape())
        return failure();
      inputs.push_back(
          buildExistingRow(rewriter, loc, input, row.getOffsets()[0]));
    }
    Value blank =
        tensor::EmptyOp::create(rewriter, loc, row.getType(), row.getSizes());
    Value part = buildElementwise(
        rewriter, loc, inputs, blank, [&](OpBuilder &body, ValueRange scalars) {
          IRMapping mapping;
          mapping.map(kernel.getBody()->getArguments(), scalars);
          for (Operation &op : kernel.getBody()->without_terminator())
            body.clone(op, mapping);
          return mapping.lookupOrDefault(
              kernel.getBody()->getTerminator()->getOperand(0));
        });
    rewriter.replaceOp(row, part);
    ++numByRow;
    explain(loc, "fuse", "fused: each row is computed as a loop reads it");
    return success();
  }
};

/// Turns `total + sum(...)` into a sum that starts from a loop's `total`, which
/// saves writing the sum out and reading it back.
struct SumIntoAccumulator : OpRewritePattern<GenericOp> {
  SumIntoAccumulator(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/2) {}

  /// Whether `kernel` yields the sum of its argument `number` and another
  /// value.
  static bool yieldsSumWith(GenericOp kernel, unsigned number) {
    auto add = kernel.getBody()
                   ->getTerminator()
                   ->getOperand(0)
                   .getDefiningOp<arith::AddFOp>();
    Value argument = kernel.getBody()->getArgument(number);
    return add && argument.hasOneUse() && *argument.user_begin() == add;
  }

  LogicalResult matchAndRewrite(GenericOp add,
                                PatternRewriter &rewriter) const override {
    if (add.getNumDpsInputs() != 2 || add.getNumResults() != 1 ||
        countOps(add) != 1 || !yieldsSumWith(add, 0) ||
        !yieldsSumWith(add, 1) ||
        !llvm::all_of(add.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isIdentity(); }))
      return failure();
    Value total = add.getInputs()[0], term = add.getInputs()[1];
    if (!isa<BlockArgument>(total))
      std::swap(total, term);
    auto sum = term.getDefiningOp<GenericOp>();
    if (!sum || !isa<BlockArgument>(total) || !total.hasOneUse() ||
        total.getParentBlock() != add->getBlock() ||
        !isa<LoopLikeOpInterface>(add->getParentOp()) ||
        sum->getBlock() != add->getBlock() || sum.getNumResults() != 1 ||
        !term.hasOneUse() || term.getType() != total.getType() ||
        term.getType() != add->getResult(0).getType() ||
        !yieldsSumWith(sum, sum.getNumDpsInputs()))
      return failure();
    auto fill = sum.getOutputs()[0].getDefiningOp<linalg::FillOp>();
    if (!fill || !matchPattern(fill.getInputs()[0], m_AnyZeroFloat()))
      return failure();
    rewriter.moveOpBefore(sum, add);
    rewriter.modifyOpInPlace(sum,
                             [&] { sum.getOutputsMutable().assign(total); });
    rewriter.replaceOp(add, term);
    ++numAccumulated;
    return success();
  }
};

struct FuseKernels : spool::impl::FuseKernelsPassBase<FuseKernels> {
  void rewriteFunction() override {
    MLIRContext *context = &getContext();
    RewritePatternSet patterns(context);
    patterns.add<ComputeRowInLoop, ComputeSlices, SimplifyInputs,
                 SumIntoAccumulator, FuseProducer>(context);
    linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
    linalg::populateSwapExtractSliceWithFillPatterns(patterns);
    tensor::populateFoldTensorEmptyPatterns(patterns);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(true).setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
  }
};
} // namespace
