//===- LiftWindows.cpp - Read windows through indexing maps ---------------===//

#include "Kernel/Kernel.h"

#include "spool/Analysis/Loops.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_LIFTWINDOWSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

/// `index` in terms of the loops of `op`, or null if it is not linear in them.
static AffineExpr getSubscript(Value index, GenericOp op, unsigned depth = 8) {
  constexpr int64_t kMaxConstant = INT32_MAX;
  MLIRContext *context = op.getContext();
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return *constant > kMaxConstant || *constant < -kMaxConstant
               ? nullptr
               : getAffineConstantExpr(*constant, context);
  Operation *source = index.getDefiningOp();
  if (!source || source->getBlock() != op.getBody() || depth == 0)
    return nullptr;
  if (auto loop = dyn_cast<linalg::IndexOp>(source))
    return op.getStaticLoopRanges()[loop.getDim()] == 1
               ? getAffineConstantExpr(0, context)
               : getAffineDimExpr(loop.getDim(), context);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(source))
    return nullptr;
  AffineExpr lhs = getSubscript(source->getOperand(0), op, depth - 1);
  AffineExpr rhs = getSubscript(source->getOperand(1), op, depth - 1);
  if (!lhs || !rhs)
    return nullptr;
  if (isa<arith::MulIOp>(source))
    return isa<AffineDimExpr>(lhs) && isa<AffineConstantExpr>(rhs) ? lhs * rhs
                                                                   : nullptr;
  return isa<arith::AddIOp>(source) ? lhs + rhs : lhs - rhs;
}

/// The verifier would refuse a read that a check keeps from ever running.
static bool mayStayInside(AffineMap map, ArrayRef<int64_t> shape,
                          GenericOp op) {
  SmallVector<int64_t> last = op.getStaticLoopRanges();
  if (llvm::is_contained(last, 0))
    return false;
  for (int64_t &size : last)
    size = ShapedType::isDynamic(size) ? 0 : size - 1;
  for (ArrayRef<int64_t> corner : {last, SmallVector<int64_t>(last.size())})
    for (auto [index, size] : llvm::zip_equal(map.compose(corner), shape))
      if (index < 0 || (ShapedType::isStatic(size) && index >= size))
        return false;
  return true;
}

static LogicalResult lift(tensor::ExtractOp read, PatternRewriter &rewriter) {
  auto op = dyn_cast<GenericOp>(read->getParentOp());
  if (!op || op.getNumReductionLoops() == 0 || !op.hasPureTensorSemantics() ||
      !isDefinedOutside(read.getTensor(), op))
    return failure();
  SmallVector<AffineExpr> subscripts;
  for (Value index : read.getIndices())
    if (!subscripts.emplace_back(getSubscript(index, op)))
      return failure();
  auto map = AffineMap::get(op.getNumLoops(), 0, subscripts, op.getContext());
  if (map.isConstant() ||
      !mayStayInside(map, read.getTensor().getType().getShape(), op))
    return failure();

  // A plain subscript says that the dimension is as long as its loop.
  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  Value tensor = read.getTensor();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(rewriter, loc, tensor);
  for (auto [size, subscript] : llvm::zip_equal(sizes, subscripts)) {
    if (auto loop = dyn_cast<AffineDimExpr>(subscript)) {
      auto [source, dim] = findExtent(op, loop.getPosition());
      size = tensor::getMixedSize(rewriter, loc, source, dim);
    }
  }
  SmallVector<OpFoldResult> zeros(sizes.size(), rewriter.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), rewriter.getIndexAttr(1));
  tensor = rewriter.createOrFold<tensor::ExtractSliceOp>(loc, tensor, zeros,
                                                         sizes, ones);

  unsigned position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, map);
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputsMutable().append(tensor);
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
    rewriter.replaceOp(
        read, op.getBody()->insertArgument(position, read.getType(), loc));
  });
  return success();
}

namespace {
struct LiftWindows : spool::impl::LiftWindowsPassBase<LiftWindows> {
  void runOnOperation() override {
    SmallVector<Operation *> reads;
    getOperation().walk([&](tensor::ExtractOp read) {
      if (isa<GenericOp>(read->getParentOp()))
        reads.push_back(read);
    });
    RewritePatternSet patterns(&getContext());
    patterns.add(lift);
    (void)applyOpPatternsGreedily(reads, std::move(patterns),
                                  GreedyRewriteConfig().setStrictness(
                                      GreedyRewriteStrictness::ExistingOps));
  }
};
} // namespace
