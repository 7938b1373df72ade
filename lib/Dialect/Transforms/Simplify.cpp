//===- Simplify.cpp - Canonicalize without assuming sizes -----------------===//

#include "PassDetail.h"
#include "Selects.h"

#include "spool/Dialect/IR/FaultyPatterns.h"
#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Gives all the sizes that have one origin one value. Checks that they agree
/// then fold, and a loop is seen to keep its shapes.
static void unifySizes(Operation *function) {
  Sizes sizes;
  DenseMap<Sizes::Size, Value> values;
  SmallVector<std::pair<tensor::DimOp, Sizes::Size>> copies;
  function->walk([&](tensor::DimOp dim) {
    Sizes::Size origin = sizes.get(dim.getResult());
    if (origin.first && origin.first != dim.getResult())
      copies.emplace_back(dim, origin);
  });
  OpBuilder builder(function);
  for (auto [dim, origin] : copies) {
    Value &value = values[origin];
    // Any later, and the tensor would be kept for its size.
    builder.setInsertionPointAfterValue(origin.first);
    if (!value)
      value = Sizes::build(builder, dim.getLoc(), origin);
    dim.replaceAllUsesWith(value);
  }
}

namespace {
/// A kernel's result is shaped like its destination. Upstream also consults the
/// inputs, whose sizes may not have been checked yet.
struct DimOfDestination : OpRewritePattern<tensor::DimOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(tensor::DimOp dim,
                                PatternRewriter &rewriter) const override {
    auto result = dyn_cast<OpResult>(dim.getSource());
    auto update = dim.getSource().getDefiningOp<DestinationStyleOpInterface>();
    if (!update)
      return failure();
    rewriter.modifyOpInPlace(dim, [&] {
      dim.getSourceMutable().set(update.getTiedOpOperand(result)->get());
    });
    return success();
  }
};

/// Upstream folds this only for a slice that keeps its rank.
struct DimOfSlice : OpRewritePattern<tensor::DimOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(tensor::DimOp dim,
                                PatternRewriter &rewriter) const override {
    auto slice = dim.getSource().getDefiningOp<tensor::ExtractSliceOp>();
    std::optional<int64_t> index = dim.getConstantIndex();
    if (!slice || !index || *index < 0 || *index >= slice.getType().getRank() ||
        !slice.getType().isDynamicDim(*index))
      return failure();
    rewriter.replaceOp(
        dim, slice.getSizes()[slice.getType().getDynamicDimIndex(*index)]);
    return success();
  }
};

/// A loop over a tensor's rows clamps their number, which is never negative.
struct ClampOfDim : OpRewritePattern<arith::SelectOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(arith::SelectOp clamp,
                                PatternRewriter &rewriter) const override {
    Value size = clamp.getTrueValue();
    auto test = clamp.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::sgt ||
        test.getLhs() != size || !size.getDefiningOp<tensor::DimOp>() ||
        !isZeroInteger(test.getRhs()) || !isZeroInteger(clamp.getFalseValue()))
      return failure();
    rewriter.replaceOp(clamp, size);
    return success();
  }
};

/// Computes the few elements that are read of a tensor such as a range, which
/// a loop would otherwise fill on every step.
struct ExtractOfRange : OpRewritePattern<tensor::ExtractOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(tensor::ExtractOp read,
                                PatternRewriter &rewriter) const override {
    auto range = read.getTensor().getDefiningOp<linalg::GenericOp>();
    if (!range || range->getNumOperands() != 1 ||
        read.getTensor().getType().hasStaticShape() ||
        !range.getIndexingMapsArray()[0].isIdentity() ||
        !range.getBody()->getArgument(0).use_empty())
      return failure();
    auto isRead = [&](Operation *user) {
      return isa<tensor::ExtractOp>(user) &&
             user->getBlock() == range->getBlock();
    };
    auto isArithmetic = [](Operation &op) {
      return isa<linalg::IndexOp>(op) ||
             isa_and_present<arith::ArithDialect>(op.getDialect());
    };
    if (!llvm::all_of(range->getUsers(), isRead) ||
        !llvm::all_of(range.getBody()->without_terminator(), isArithmetic))
      return failure();
    IRMapping values;
    for (Operation &op : range.getBody()->without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(op))
        values.map(index.getResult(), read.getIndices()[index.getDim()]);
      else
        rewriter.clone(op, values);
    }
    rewriter.replaceOp(read,
                       values.lookupOrDefault(
                           range.getBody()->getTerminator()->getOperand(0)));
    return success();
  }
};

/// A kernel on buffers folds the casts of its operands, and is invalid if that
/// shows sizes to differ. Their check then always fails, and it never runs.
struct EraseKernelsAfterFailure : OpRewritePattern<CheckOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(CheckOp check,
                                PatternRewriter &rewriter) const override {
    if (!matchPattern(check.getCondition(), m_Zero()))
      return failure();
    SmallVector<Operation *> kernels;
    // The next such check sees to the rest, which keeps this linear.
    for (Operation *op = check->getNextNode();
         op && !(isa<CheckOp>(op) && op->getOperand(0) == check.getCondition());
         op = op->getNextNode())
      op->walk([&](linalg::LinalgOp kernel) {
        if (kernel->getNumResults() == 0)
          kernels.push_back(kernel);
      });
    for (Operation *kernel : kernels)
      rewriter.eraseOp(kernel);
    return success(!kernels.empty());
  }
};

struct Simplify : spool::impl::SimplifyPassBase<Simplify> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (RegisteredOperationName op : context->getRegisteredOperations())
      if (isa<affine::AffineDialect, arith::ArithDialect,
              complex::ComplexDialect, scf::SCFDialect, SpoolDialect>(
              op.getDialect()))
        op.getCanonicalizationPatterns(all, context);
    tensor::DimOp::getCanonicalizationPatterns(all, context);
    tensor::EmptyOp::getCanonicalizationPatterns(all, context);
    tensor::ExtractOp::getCanonicalizationPatterns(all, context);
    tensor::FromElementsOp::getCanonicalizationPatterns(all, context);
    all.add<ClampOfDim, DimOfDestination, DimOfSlice, EraseKernelsAfterFailure,
            ExtractOfRange>(context);
    // A cast proves nothing about its source.
    OperationName cast(tensor::CastOp::getOperationName(), context);
    llvm::erase_if(all.getNativePatterns(), [&](const auto &pattern) {
      return pattern->getRootKind() == cast;
    });
    patterns = FrozenRewritePatternSet(std::move(all));
    return success();
  }

  bool takesBranches() override { return true; }

  void rewriteFunction() override {
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(true).setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    unifySizes(getOperation());
    guardLoops(getOperation());
    // Like upstream's pass, this is only an optimisation and need not converge.
    (void)applyPatternsGreedily(getOperation(), patterns, config);
    dropGuards(getOperation());
    replaceSelectsWithBranches(getOperation());
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
