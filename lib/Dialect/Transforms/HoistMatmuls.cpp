//===- HoistMatmuls.cpp - Multiply all steps' inputs at once --------------===//

#include "PassDetail.h"

#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/Rows.h"

namespace spool {
#define GEN_PASS_DEF_HOISTMATMULSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-hoist-matmuls"
ALWAYS_ENABLED_STATISTIC(numHoisted, "Products hoisted");

/// With this many rows a step's product is no longer bound by loading weights,
/// and storing all the steps' results would only add traffic.
constexpr int64_t kEnoughRows = 12;

/// Multiplies all the rows that `input` visits before `loop`, and gives this
/// step's share where `rewriter` is.
static Value hoistProduct(IRRewriter &rewriter, const Matmul &matmul,
                          tensor::ExtractSliceOp input,
                          const MatmulOperand &weights, scf::ForOp loop) {
  Location loc = matmul.op->getLoc();
  Value index = input.getOffsets()[0];
  RowRange visited;
  Value products;
  {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPoint(loop);
    visited = buildVisitedRows(rewriter, input.getSource(), index, loop);
    Value inputs = buildRowsRead(rewriter, loc, input.getSource(), visited);
    OpFoldResult steps = tensor::getMixedSize(rewriter, loc, inputs, 0);
    SmallVector<ReassociationIndices> groups{{0, 1}, {2}};
    inputs = tensor::CollapseShapeOp::create(rewriter, loc, inputs, groups);
    OpFoldResult columns = rewriter.getIndexAttr(matmul.columns);
    Value zeros =
        buildSplat(rewriter, loc,
                   {tensor::getMixedSize(rewriter, loc, inputs, 0), columns},
                   buildZero(rewriter, loc, getElementTypeOrSelf(inputs)));
    products = buildMatmul(rewriter, loc, {inputs, false}, weights, zeros);
    SmallVector<OpFoldResult> sizes{steps, rewriter.getIndexAttr(matmul.rows),
                                    columns};
    products = tensor::ExpandShapeOp::create(
        rewriter, loc, input.getType().clone(decomposeMixedValues(sizes).first),
        products, groups, sizes);
  }
  return buildRowRead(
      rewriter, loc, products,
      rewriter.createOrFold<arith::SubIOp>(loc, index, visited.begin));
}

static bool hoist(IRRewriter &rewriter, const Matmul &matmul) {
  linalg::GenericOp op = matmul.op;
  scf::ForOp loop = getCountedParent(op);
  if (!loop || matmul.left.isTransposed ||
      !isDefinedOutside(matmul.right.tensor, loop) || op.hasDynamicShape() ||
      matmul.rows < 1 || matmul.rows >= kEnoughRows || !matmul.startsFromZero())
    return false;

  SmallVector<Value> parts{matmul.left.tensor};
  if (auto concat = parts[0].getDefiningOp<tensor::ConcatOp>())
    if (concat.getDim() == 1)
      parts = concat.getInputs();
  auto *input = llvm::find_if(
      parts, [&](Value part) { return matchStepInput(part, loop); });
  auto getWidth = [](Value part) {
    return cast<ShapedType>(part.getType()).getDimSize(1);
  };
  if (input == parts.end() || llvm::any_of(parts, [&](Value part) {
        return !cast<ShapedType>(part.getType()).hasStaticShape() ||
               getWidth(part) == 0;
      }))
    return false;

  Location loc = op.getLoc();
  rewriter.setInsertionPoint(loop);
  SmallVector<MatmulOperand> weights;
  int64_t first = 0;
  for (Value part : parts) {
    MatmulOperand &share = weights.emplace_back(matmul.right);
    share.tensor = buildSlice(rewriter, loc, share.tensor, share.isTransposed,
                              rewriter.getIndexAttr(first),
                              rewriter.getIndexAttr(getWidth(part)));
    first += getWidth(part);
  }
  rewriter.setInsertionPoint(op);
  Value sum = hoistProduct(rewriter, matmul, matchStepInput(*input, loop),
                           weights[input - parts.begin()], loop);
  for (auto [part, share] : llvm::zip_equal(parts, weights))
    if (&part != input)
      sum = buildMatmul(rewriter, loc, {part, false}, share, sum);
  rewriter.replaceOp(op, sum);
  explain(loc, "hoist", "hoisted: one product for the inputs of all steps");
  return true;
}

namespace {
struct HoistMatmuls : spool::impl::HoistMatmulsPassBase<HoistMatmuls> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::GenericOp op) {
      if (std::optional<Matmul> matmul = Matmul::match(op))
        if (hoist(rewriter, *matmul))
          ++numHoisted;
    });
  }
};
} // namespace
