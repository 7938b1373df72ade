//===- HoistMatmuls.cpp - Multiply all steps' inputs at once --------------===//

#include "PassDetail.h"

#include "spool/Analysis/Cost.h"
#include "spool/Analysis/Indices.h"
#include "spool/Dialect/Transforms/BuildLayouts.h"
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

/// On a CPU, with this many rows a step's product is no longer bound by loading
/// weights, and storing all the steps' results would only add traffic.
constexpr int64_t kEnoughRows = 12;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

/// The products of `weights` and each row of `inputs`, which is a matrix of
/// `shape`.
static Value multiplyRows(OpBuilder &builder, const Matmul &matmul,
                          Value inputs, ArrayRef<int64_t> shape,
                          const MatmulOperand &weights) {
  Location loc = matmul.op->getLoc();
  bool isTransposed = matmul.left.isTransposed;
  Value zero = buildZero(builder, loc, getElementTypeOrSelf(inputs));
  OpFoldResult steps = tensor::getMixedSize(builder, loc, inputs, 0);
  OpFoldResult columns = builder.getIndexAttr(matmul.columns);
  // Upstream cannot lower the split of one size into two dynamic ones.
  if (ShapedType::isDynamic(matmul.rows)) {
    OpFoldResult rows =
        buildOriginalSizes(builder, loc, inputs)[isTransposed ? 2 : 1];
    AffineExpr t, m, n, k;
    bindDims(builder.getContext(), t, m, n, k);
    return buildContraction(
        builder, loc, inputs, weights.tensor,
        buildSplat(builder, loc, {steps, rows, columns}, zero),
        {{t, isTransposed ? k : m, isTransposed ? m : k},
         {weights.isTransposed ? n : k, weights.isTransposed ? k : n},
         {t, m, n}});
  }
  inputs = buildStackedMatrices(builder, loc, inputs, shape, isTransposed);
  Value zeros = buildSplat(
      builder, loc, {tensor::getMixedSize(builder, loc, inputs, 0), columns},
      zero);
  Value products = buildMatmul(builder, loc, {inputs, false}, weights, zeros);
  SmallVector<OpFoldResult> sizes{steps, builder.getIndexAttr(matmul.rows),
                                  columns};
  return tensor::ExpandShapeOp::create(
      builder, loc,
      RankedTensorType::get(decomposeMixedValues(sizes).first, zero.getType()),
      products, ArrayRef<ReassociationIndices>{{0, 1}, {2}}, sizes);
}

/// Multiplies all the rows that `input` visits before `loop`, and gives this
/// step's share where `rewriter` is.
static Value hoistProduct(IRRewriter &rewriter, const Matmul &matmul,
                          tensor::ExtractSliceOp input, ArrayRef<int64_t> shape,
                          const MatmulOperand &weights, scf::ForOp loop) {
  Location loc = matmul.op->getLoc();
  Value index = input.getOffsets()[0];
  OpBuilder before(loop);
  RowRange visited = buildVisitedRows(before, input.getSource(), index, loop);
  Value inputs = buildRowsRead(before, loc, input.getSource(), visited);
  Value products = multiplyRows(before, matmul, inputs, shape, weights);
  return buildRowRead(
      rewriter, loc, products,
      rewriter.createOrFold<arith::SubIOp>(loc, index, visited.begin));
}

namespace {
/// A left operand as the tensors that it joins along its depth.
struct Parts {
  Parts(const Matmul &matmul) : tensors{matmul.left.tensor} {
    bool isTransposed = matmul.left.isTransposed;
    dim = isTransposed ? 0 : 1;
    auto concat = skipReshapes(tensors[0]).getDefiningOp<tensor::ConcatOp>();
    if (concat &&
        concat.getDim() == (isTransposed ? 0 : getShape(concat).size() - 1) &&
        getShape(concat)[concat.getDim()] == matmul.depth) {
      tensors = concat.getInputs();
      dim = concat.getDim();
    }
  }

  SmallVector<Value> tensors;
  /// The dimension of each that is its share of the depth.
  size_t dim;
};
} // namespace

static bool decline(Location loc, const Twine &reason) {
  explain(loc, "hoist", "not hoisted: " + reason);
  return false;
}

/// The most that the products of all steps may take for each step, when they
/// have many rows: a few times what a step reads and stores anyway.
static int64_t getBytesBudget(scf::ForOp loop) {
  constexpr int64_t kMaxMemoryGrowth = 8;
  int64_t bytes = 0;
  for (Operation &op : *loop.getBody()) {
    if (auto read = dyn_cast<tensor::ExtractSliceOp>(op);
        read && matchRowRead(read, loop))
      bytes += guessByteSize(read.getType());
    else if (auto write = dyn_cast<tensor::InsertSliceOp>(op);
             write && !write.getOffsets().empty())
      bytes += guessByteSize(write.getSourceType());
    else if (auto store = dyn_cast<WriteOpInterface>(op);
             store && isa<RankedTensorType>(store.getValue().getType()))
      bytes += guessByteSize(store.getValue().getType());
  }
  return kMaxMemoryGrowth * bytes;
}

/// Whether the product of `input`, which is a slice of a tensor from outside
/// `scope`, can be hoisted and gains by it.
static bool suitsHoisting(const Matmul &matmul, const Parts &parts, Value input,
                          Operation *scope, bool anyRows) {
  linalg::GenericOp op = matmul.op;
  if (!isDefinedOutside(matmul.right.tensor, scope))
    return decline(matmul.right.tensor.getLoc(),
                   "the weights change from step to step");
  auto loop = dyn_cast<scf::ForOp>(scope);
  if (!loop || !countsFromZero(loop))
    return decline(scope->getLoc(),
                   "the number of steps is not known when the loop starts");
  if (op->getParentOp() != loop)
    return decline(op->getParentOp()->getLoc(),
                   "the product does not run on every step");
  bool hasAnyRows = anyRows && ShapedType::isDynamic(matmul.rows);
  auto hasStaticSizes = [&](Value part) {
    return hasAnyRows ? getShape(part)[parts.dim] > 0 &&
                            getShape(part)[1 - parts.dim] == matmul.rows
                      : llvm::all_of(getShape(part),
                                     [](int64_t size) { return size > 0; });
  };
  if (!llvm::all_of(parts.tensors, hasStaticSizes) ||
      ShapedType::isDynamicShape(getShape(matmul.right.tensor)) ||
      ShapedType::isDynamic(matmul.columns) ||
      (op.hasDynamicShape() && !hasAnyRows))
    return decline(op.getLoc(), "a size in the step is dynamic or zero");
  if (!anyRows && matmul.rows >= kEnoughRows)
    return decline(op.getLoc(), "with " + Twine(matmul.rows) +
                                    " rows, a step uses the weights well");
  tensor::ExtractSliceOp read = matchRowRead(input, loop);
  if (!read)
    return decline(skipReshapes(input).getLoc(),
                   "the step's input is not one whole row of a tensor");
  if (!followsStep(read.getOffsets()[0], loop))
    return decline(read.getOffsets()[0].getLoc(),
                   "the input's index does not move by one on each step");
  if ((hasAnyRows || matmul.rows >= kEnoughRows) &&
      guessByteSize(op->getResult(0).getType()) > getBytesBudget(loop))
    return decline(op.getLoc(), "its results would take far more memory than "
                                "the loop reads and stores");
  return true;
}

/// The part that is most like the next row of a tensor, or null if none is a
/// slice of a tensor from outside `scope`.
static const Value *findInput(const Parts &parts, Operation *scope) {
  auto loop = dyn_cast<scf::ForOp>(scope);
  const Value *found = nullptr;
  for (const Value &part : parts.tensors) {
    auto slice = skipReshapes(part).getDefiningOp<tensor::ExtractSliceOp>();
    if (!slice || isDefinedOutside(slice, scope) ||
        !isDefinedOutside(slice.getSource(), scope))
      continue;
    if (loop && matchRowRead(part, loop) &&
        followsStep(slice.getOffsets()[0], loop))
      return &part;
    found = &part;
  }
  return found;
}

static bool hoist(IRRewriter &rewriter, Matmul matmul, bool anyRows) {
  linalg::GenericOp op = matmul.op;
  Operation *scope = op->getParentOfType<LoopLikeOpInterface>();
  if (!scope)
    return false;
  bool isMirrored = isDefinedOutside(matmul.left.tensor, scope);
  if (isMirrored)
    matmul = matmul.getMirror();
  Parts parts(matmul);
  const Value *input = findInput(parts, scope);
  // A gradient's product has no weights, and is left to `spool-sink-sums`.
  bool isGradient = !isDefinedOutside(matmul.right.tensor, scope) &&
                    (matmul.left.isTransposed || matmul.rows >= kEnoughRows);
  if (!input || isGradient ||
      !suitsHoisting(matmul, parts, *input, scope, anyRows))
    return false;

  auto loop = cast<scf::ForOp>(scope);
  auto getWidth = [&](Value part) { return getShape(part)[parts.dim]; };
  auto getMatrixShape = [&](Value part) {
    return matmul.left.isTransposed ? std::array{getWidth(part), matmul.rows}
                                    : std::array{matmul.rows, getWidth(part)};
  };
  Location loc = op.getLoc();
  rewriter.setInsertionPoint(loop);
  SmallVector<MatmulOperand> weights;
  int64_t first = 0;
  for (Value part : parts.tensors) {
    MatmulOperand &share = weights.emplace_back(matmul.right);
    share.tensor = buildSlice(rewriter, loc, share.tensor, share.isTransposed,
                              rewriter.getIndexAttr(first),
                              rewriter.getIndexAttr(getWidth(part)));
    first += getWidth(part);
  }
  rewriter.setInsertionPoint(op);
  Value sum = hoistProduct(rewriter, matmul, matchRowRead(*input, loop),
                           getMatrixShape(*input),
                           weights[input - parts.tensors.begin()], loop);
  for (auto [part, share] : llvm::zip_equal(parts.tensors, weights))
    if (&part != input)
      sum = buildMatmul(
          rewriter, loc,
          {buildStaticReshape(rewriter, loc, part, getMatrixShape(part)),
           matmul.left.isTransposed},
          share, sum);
  if (isMirrored)
    sum = buildTransposed(rewriter, loc, sum, {1, 0});
  if (!matmul.startsFromZero())
    sum = buildSumOf(rewriter, loc, op.getOutputs()[0], sum);
  rewriter.replaceOp(op, sum);
  explain(loc, "hoist", "hoisted: one product for the inputs of all steps");
  return true;
}

namespace {
struct HoistMatmuls : spool::impl::HoistMatmulsPassBase<HoistMatmuls> {
  using Base::Base;

  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::GenericOp op) {
      if (std::optional<Matmul> matmul = Matmul::match(op))
        if (hoist(rewriter, *matmul, anyRows))
          ++numHoisted;
    });
  }
};
} // namespace
