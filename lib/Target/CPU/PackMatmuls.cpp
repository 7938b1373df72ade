//===- PackMatmuls.cpp - Lay out a product's right operand in panels ------===//
//
// C[m, n] += A[m, k] * B[k, n] becomes C[m, p, j] += A[m, k] * P[p, k, j],
// where n = p * width + j.
//
// `linalg.pack` folds no constant but a splat, and its lowering pads a copy of
// the whole operand. So weights are laid out here.
//
//===----------------------------------------------------------------------===//

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/CPU/Machine.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_PACKMATMULSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-cpu-pack-matmuls"
ALWAYS_ENABLED_STATISTIC(numPacked, "Operands packed");

/// From this many rows on, threads share out the rows of small weights.
constexpr int64_t kManyRows = 128;

namespace {
struct Panels {
  int64_t count, depth, width;

  SmallVector<int64_t> getShape() const { return {count, depth, width}; }
};
} // namespace

/// The panels of a constant, or of a slice of one.
static DenseElementsAttr foldPanels(const MatmulOperand &right, int64_t columns,
                                    const Panels &panels) {
  Value whole = right.tensor;
  SmallVector<int64_t> origin(2, 0);
  if (auto slice = whole.getDefiningOp<tensor::ExtractSliceOp>()) {
    whole = slice.getSource();
    origin.assign(slice.getStaticOffsets().begin(),
                  slice.getStaticOffsets().end());
    if (origin.size() != 2 || !slice.hasUnitStride() ||
        ShapedType::isDynamicShape(origin))
      return {};
  }
  DenseElementsAttr source;
  if (!matchPattern(whole, m_Constant(&source)) || source.isSplat())
    return {};

  auto type = RankedTensorType::get(panels.getShape(), source.getElementType());
  int64_t bytes = getByteSize(source.getElementType());
  int64_t rowLength = source.getType().getDimSize(1);
  const char *from = source.getRawData().data();
  std::vector<char> packed(getByteSize(type));
  for (int64_t k : llvm::seq(panels.depth)) {
    for (int64_t n : llvm::seq(columns)) {
      int64_t row = origin[0] + (right.isTransposed ? n : k);
      int64_t column = origin[1] + (right.isTransposed ? k : n);
      int64_t to = (n / panels.width * panels.depth + k) * panels.width +
                   n % panels.width;
      std::copy_n(from + (row * rowLength + column) * bytes, bytes,
                  packed.begin() + to * bytes);
    }
  }
  return DenseElementsAttr::getFromRawBuffer(type, packed);
}

/// `matrix` with zeros after each row, up to a whole number of panels.
static Value buildPadded(OpBuilder &builder, Location loc, Value matrix,
                         const Panels &panels) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, loc, matrix);
  SmallVector<OpFoldResult> padded = sizes;
  padded[1] = builder.getIndexAttr(panels.count * panels.width);
  Value zeros =
      buildSplat(builder, loc, padded,
                 buildZero(builder, loc, getElementTypeOrSelf(matrix)));
  return tensor::InsertSliceOp::create(
      builder, loc, matrix, zeros,
      getAsIndexOpFoldResult(builder.getContext(), {0, 0}), sizes,
      getAsIndexOpFoldResult(builder.getContext(), {1, 1}));
}

static Value buildPanels(IRRewriter &rewriter, Location loc,
                         const MatmulOperand &right, int64_t columns,
                         const Panels &panels) {
  if (DenseElementsAttr folded = foldPanels(right, columns, panels))
    return arith::ConstantOp::create(rewriter, loc, folded);

  Type element = getElementTypeOrSelf(right.tensor);
  Value packed =
      tensor::EmptyOp::create(rewriter, loc, panels.getShape(), element);
  auto getIndices = [&](ArrayRef<int64_t> numbers) {
    return getAsIndexOpFoldResult(rewriter.getContext(), numbers);
  };
  // Fills `width` lanes of `count` panels, from the one at `first`.
  auto put = [&](int64_t first, int64_t count, int64_t width, bool isZero) {
    auto offsets = getIndices({first, 0, 0}), strides = getIndices({1, 1, 1});
    auto sizes = getIndices({count, panels.depth, width});
    Value part = tensor::ExtractSliceOp::create(rewriter, loc, packed, offsets,
                                                sizes, strides);
    AffineExpr panel, k, lane;
    bindDims(rewriter.getContext(), panel, k, lane);
    SmallVector<AffineExpr> source{k, panel * panels.width + lane};
    if (right.isTransposed)
      std::swap(source[0], source[1]);
    auto maps = AffineMap::inferFromExprList(
        ArrayRef<ArrayRef<AffineExpr>>{source, {panel, k, lane}},
        rewriter.getContext());
    Operation *filled = nullptr;
    if (isZero) {
      filled = linalg::FillOp::create(rewriter, loc,
                                      buildZero(rewriter, loc, element), part);
    } else {
      // With one panel, upstream takes the input to be as wide as the output.
      Value input =
          buildSlice(rewriter, loc, right.tensor, right.isTransposed ? 0 : 1,
                     rewriter.getIndexAttr(first * panels.width),
                     rewriter.getIndexAttr(count * width));
      filled = buildKernel(
          rewriter, loc, input, part, maps,
          [](OpBuilder &, ValueRange scalars) { return scalars[0]; });
    }
    packed = tensor::InsertSliceOp::create(rewriter, loc, filled->getResult(0),
                                           packed, offsets, sizes, strides);
  };
  int64_t numFull = columns / panels.width;
  put(0, numFull, panels.width, /*isZero=*/false);
  if (numFull != panels.count) {
    put(numFull, 1, panels.width, /*isZero=*/true);
    put(numFull, 1, columns % panels.width, /*isZero=*/false);
  }
  return packed;
}

/// The outermost loop around `op` in which `value` does not change, or `op`.
static Operation *getInvariantScope(Operation *op, Value value) {
  Operation *scope = op;
  while (auto loop = scope->getParentOfType<LoopLikeOpInterface>()) {
    if (!isDefinedOutside(value, loop))
      break;
    scope = loop;
  }
  return scope;
}

/// Whether `tensor` can be packed now. The weights of a large model cannot.
static bool isDense(Value tensor) {
  DenseElementsAttr elements;
  return matchPattern(tensor, m_Constant(&elements));
}

static bool isReused(const Matmul &matmul) {
  return getInvariantScope(matmul.op, matmul.right.tensor) != matmul.op ||
         isDense(matmul.right.tensor);
}

static void rewriteWithPanels(IRRewriter &rewriter, const Matmul &matmul,
                              Value packed, const Panels &panels,
                              bool rowsGoOutside) {
  linalg::GenericOp op = matmul.op;
  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  Value init = op.getOutputs()[0];
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(rewriter, loc, init);
  auto resultType = cast<RankedTensorType>(init.getType());
  SmallVector<OpFoldResult> split{sizes[0], rewriter.getIndexAttr(panels.count),
                                  rewriter.getIndexAttr(panels.width)};
  SmallVector<ReassociationIndices> groups{{0}, {1, 2}};
  if (auto fill = init.getDefiningOp<linalg::FillOp>()) {
    init = buildSplat(rewriter, loc, split, fill.getInputs()[0]);
  } else {
    if (panels.count * panels.width != matmul.columns)
      init = buildPadded(rewriter, loc, init, panels);
    init = tensor::ExpandShapeOp::create(
        rewriter, loc, resultType.clone(decomposeMixedValues(split).first),
        init, groups, split);
  }

  AffineExpr m, panel, lane, k;
  bindDims(rewriter.getContext(), panel, m, lane, k);
  if (rowsGoOutside)
    std::swap(m, panel);
  SmallVector<AffineExpr> left{m, k};
  if (matmul.left.isTransposed)
    std::swap(left[0], left[1]);
  Value product =
      buildContraction(rewriter, loc, matmul.left.tensor, packed, init,
                       {left, {panel, k, lane}, {m, panel, lane}});
  product = tensor::CollapseShapeOp::create(rewriter, loc, product, groups);
  if (panels.count * panels.width != matmul.columns)
    product = tensor::ExtractSliceOp::create(
        rewriter, loc, product,
        getAsIndexOpFoldResult(rewriter.getContext(), {0, 0}), sizes,
        getAsIndexOpFoldResult(rewriter.getContext(), {1, 1}));
  rewriter.replaceOp(op, buildCast(rewriter, loc, product, resultType));
}

static bool pack(IRRewriter &rewriter, const Matmul &matmul,
                 const Machine &machine) {
  const MatmulOperand &right = matmul.right;
  auto type = cast<RankedTensorType>(right.tensor.getType());
  if (!type.hasStaticShape() || matmul.columns < 2 || matmul.depth < 2 ||
      matmul.rows == 0 || !isReused(matmul))
    return false;
  // One row reads a large transposed matrix straight through as it lies.
  if (matmul.rows == 1 && right.isTransposed &&
      getByteSize(type) > 2 * machine.level2Bytes && !isDense(right.tensor))
    return false;

  int64_t lanes = machine.vectorBytes / getByteSize(type.getElementType());
  int64_t width =
      lanes * machine
                  .chooseTile(matmul.rows,
                              llvm::divideCeilSigned(matmul.columns, lanes))
                  .vectors;
  // Rows are as good as panels while they all stay in the first cache.
  if (matmul.columns <= width || getByteSize(type) <= machine.level1Bytes / 2) {
    if (!right.isTransposed)
      return false;
    width = matmul.columns;
  }
  Panels panels{llvm::divideCeilSigned(matmul.columns, width), matmul.depth,
                width};
  linalg::GenericOp op = matmul.op;
  // Padding a loop's running sum would copy it on every step.
  if (matmul.columns % width != 0 && isa<BlockArgument>(op.getOutputs()[0])) {
    if (!right.isTransposed)
      return false;
    panels = {1, matmul.depth, matmul.columns};
  }

  rewriter.setInsertionPoint(getInvariantScope(op, right.tensor));
  Value packed =
      buildPanels(rewriter, op.getLoc(), right, matmul.columns, panels);
  explain(op.getLoc(), "pack", "weights packed once");
  // Threads share out the outer loop, and should not each read all weights.
  bool rowsGoOutside =
      matmul.rows >= kManyRows && getByteSize(type) <= machine.level2Bytes / 2;
  rewriteWithPanels(rewriter, matmul, packed, panels, rowsGoOutside);
  return true;
}

namespace {
struct PackMatmuls : spool::impl::PackMatmulsPassBase<PackMatmuls> {
  using Base::Base;

  void runOnOperation() override {
    llvm::Expected<Machine> machine = Machine::get(triple, cpu);
    if (!machine) {
      getOperation().emitError(toString(machine.takeError()));
      return signalPassFailure();
    }
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::GenericOp op) {
      if (std::optional<Matmul> matmul = Matmul::match(op))
        if (pack(rewriter, *matmul, *machine))
          ++numPacked;
    });
  }
};
} // namespace
