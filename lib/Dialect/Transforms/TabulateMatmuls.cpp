//===- TabulateMatmuls.cpp - Multiply a constant table when compiling -----===//

#include "PassDetail.h"

#include "spool/Dialect/Transforms/BuildLayouts.h"
#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/Rows.h"

namespace spool {
#define GEN_PASS_DEF_TABULATEMATMULSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-tabulate-matmuls"
ALWAYS_ENABLED_STATISTIC(numTabulated, "Products made into tables");

/// These bound the compiler's time, and how much larger the model gets.
constexpr int64_t kMaxMultiplications = int64_t{1} << 27;
constexpr int64_t kMaxGrowth = 4;

static DenseElementsAttr multiply(DenseElementsAttr table,
                                  DenseElementsAttr weights,
                                  const Matmul &matmul) {
  int64_t count = table.getType().getDimSize(0);
  SmallVector<float> left(table.getValues<float>());
  SmallVector<float> right(weights.getValues<float>());
  if (matmul.right.isTransposed)
    for (auto [at, weight] : llvm::enumerate(weights.getValues<float>()))
      right[at % matmul.depth * matmul.columns + at / matmul.depth] = weight;
  SmallVector<float> products(count * matmul.columns);
  for (int64_t row : llvm::seq(count)) {
    float *sums = products.data() + row * matmul.columns;
    for (int64_t k : llvm::seq(matmul.depth)) {
      float factor = left[row * matmul.depth + k];
      const float *terms = right.data() + k * matmul.columns;
      for (int64_t n = 0; n < matmul.columns; ++n)
        sums[n] += factor * terms[n];
    }
  }
  return DenseElementsAttr::get(table.getType().clone({count, matmul.columns}),
                                ArrayRef(products));
}

static bool tabulate(IRRewriter &rewriter, Matmul matmul) {
  linalg::GenericOp op = matmul.op;
  if (matmul.columns == 1 && matmul.rows != 1)
    matmul = matmul.getMirror();
  if (Value source = matchMatrixTranspose(skipReshapes(matmul.right.tensor))) {
    auto shape = cast<ShapedType>(matmul.right.tensor.getType()).getShape();
    if (isMatrixOf(source, shape[1], shape[0]))
      matmul.right = {source, !matmul.right.isTransposed};
  }
  auto row =
      skipReshapes(matmul.left.tensor).getDefiningOp<tensor::ExtractSliceOp>();
  DenseElementsAttr table, weights;
  if (!row || matmul.rows != 1 || op.hasDynamicShape() ||
      !op->getParentOfType<LoopLikeOpInterface>() ||
      !matchPattern(row.getSource(), m_Constant(&table)) ||
      !matchPattern(matmul.right.tensor, m_Constant(&weights)) ||
      !table.getElementType().isF32())
    return false;
  Value index = getRowIndex(row, row.getSourceType(), row.getType());
  int64_t count = table.getType().getDimSize(0);
  if (!index || weights.empty() ||
      count > kMaxMultiplications / weights.size() ||
      count * matmul.columns > kMaxGrowth * (table.size() + weights.size()))
    return false;

  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  Value products = arith::ConstantOp::create(rewriter, loc,
                                             multiply(table, weights, matmul));
  Value start = op.getOutputs()[0];
  Value product = buildStaticReshape(
      rewriter, loc, buildExistingRow(rewriter, loc, products, index),
      cast<ShapedType>(start.getType()).getShape());
  rewriter.replaceOp(op, matmul.startsFromZero()
                             ? product
                             : buildSumOf(rewriter, loc, start, product));
  explain(loc, "hoist",
          "hoisted: multiplied for the whole table when compiling");
  return true;
}

namespace {
struct TabulateMatmuls : spool::impl::TabulateMatmulsPassBase<TabulateMatmuls> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::GenericOp op) {
      if (std::optional<Matmul> matmul = Matmul::match(op))
        if (tabulate(rewriter, *matmul))
          ++numTabulated;
    });
  }
};
} // namespace
