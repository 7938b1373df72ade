//===- ScalarCounters.cpp - Take counters out of their tensors ------------===//
//
// StableHLO and TOSA have no scalars, so a loop's counter, its condition and
// its indices are tensors of one element. This works back from where those are
// read, so that integers which only kernels use stay with the kernels.
//
//===----------------------------------------------------------------------===//

#include "ScalarCounters.h"

#include "PassDetail.h"

#include "spool/Dialect/Transforms/LoopEdits.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace spool;

static bool holdsOneInteger(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() == 1 &&
         tensor.getElementType().isSignlessIntOrIndex();
}

/// Wraps a scalar in a tensor of `type`, or unwraps it.
static Value convert(OpBuilder &builder, Location loc, Value value, Type type) {
  if (isa<TensorType>(type))
    return tensor::FromElementsOp::create(builder, loc, type, value);
  SmallVector<Value> origin(cast<ShapedType>(value.getType()).getRank(),
                            arith::ConstantIndexOp::create(builder, loc, 0));
  return tensor::ExtractOp::create(builder, loc, value, origin);
}

static LogicalResult inlineKernel(PatternRewriter &rewriter,
                                  linalg::GenericOp kernel) {
  if (!llvm::all_of(kernel->getOperandTypes(), holdsOneInteger) ||
      kernel.hasIndexSemantics())
    return failure();
  Location loc = kernel.getLoc();
  rewriter.setInsertionPoint(kernel);
  IRMapping scalars;
  for (auto [operand, argument] :
       llvm::zip_equal(kernel->getOperands(), kernel.getBody()->getArguments()))
    if (!argument.use_empty())
      scalars.map(argument,
                  convert(rewriter, loc, operand, argument.getType()));
  for (Operation &op : kernel.getBody()->without_terminator())
    rewriter.clone(op, scalars);
  SmallVector<Value> results;
  for (auto [result, type] :
       llvm::zip_equal(kernel.getBody()->getTerminator()->getOperands(),
                       kernel.getResultTypes()))
    results.push_back(
        convert(rewriter, loc, scalars.lookupOrDefault(result), type));
  rewriter.replaceOp(kernel, results);
  return success();
}

static bool readsOneInteger(tensor::ExtractOp read) {
  return holdsOneInteger(read.getTensor().getType()) &&
         !read->getParentOfType<linalg::LinalgOp>();
}

static LogicalResult unwrap(tensor::ExtractOp read, PatternRewriter &rewriter) {
  if (!readsOneInteger(read))
    return failure();
  Value tensor = read.getTensor();
  if (auto carried = dyn_cast<BlockArgument>(tensor))
    return success(carryAs(rewriter, carried, read.getType(), convert));
  Operation *source = tensor.getDefiningOp();
  if (auto kernel = dyn_cast<linalg::GenericOp>(source))
    return inlineKernel(rewriter, kernel);
  if (!isa<linalg::FillOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
           tensor::ReshapeOp>(source))
    return failure();
  Value inner = source->getOperand(0);
  if (holdsOneInteger(inner.getType()))
    inner = convert(rewriter, read.getLoc(), inner, read.getType());
  if (inner.getType() != read.getType())
    return failure();
  rewriter.replaceOp(read, inner);
  return success();
}

void spool::unwrapScalarCounters(Operation *root) {
  if (!containsOp(root, [](Operation *op) {
        auto read = dyn_cast<tensor::ExtractOp>(op);
        return read && readsOneInteger(read) &&
               read->getParentOfType<LoopLikeOpInterface>();
      }))
    return;
  RewritePatternSet patterns(root->getContext());
  patterns.add(unwrap);
  // These turn a negated comparison and a chain of additions into one op.
  arith::XOrIOp::getCanonicalizationPatterns(patterns, root->getContext());
  arith::AddIOp::getCanonicalizationPatterns(patterns, root->getContext());
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(root, std::move(patterns), config);
}
