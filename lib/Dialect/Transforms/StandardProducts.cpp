//===- StandardProducts.cpp - One spelling for a step's products ----------===//

#include "StandardProducts.h"

#include "StepMatchers.h"

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Transforms/BuildReductions.h"

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

static LogicalResult startFromFill(GenericOp kernel,
                                   PatternRewriter &rewriter) {
  if (kernel.getNumResults() != 1 || kernel.getNumReductionLoops() == 0)
    return failure();
  OpOperand *start = kernel.getDpsInitOperand(0);
  if (start->get().getDefiningOp<linalg::FillOp>() || !isZeros(start->get()) ||
      !getType(start->get()).hasStaticShape() ||
      !isa<FloatType>(getElementTypeOrSelf(start->get())))
    return failure();
  Value zeros = buildZeros(rewriter, kernel.getLoc(), getType(start->get()));
  rewriter.modifyOpInPlace(kernel, [&] { start->set(zeros); });
  return success();
}

/// Whether `value` is what its loop carries, and has no other use.
static bool isTotal(Value value) {
  value = skipReshapes(value);
  return isa<BlockArgument>(value) && value.hasOneUse() &&
         isa<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
}

/// The input that `kernel` adds to a total, or null.
static OpOperand *getTermOfTotal(GenericOp kernel) {
  if (!isStaticStep(kernel) || kernel.getNumDpsInputs() != 2 ||
      !onlyAdds(kernel) ||
      !llvm::all_of(kernel.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }))
    return nullptr;
  for (unsigned total : {0U, 1U})
    if (isTotal(kernel.getInputs()[total]))
      return &kernel->getOpOperand(1 - total);
  return nullptr;
}

/// Makes an input of a total that a product is added to as a destination.
static LogicalResult addTotalAsInput(GenericOp add, PatternRewriter &rewriter) {
  if (!isStaticStep(add) || add.getNumDpsInputs() != 1 || !onlyAdds(add) ||
      !isTotal(add.getOutputs()[0]) ||
      !llvm::all_of(add.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }))
    return failure();
  auto product = skipReshapes(add.getInputs()[0]).getDefiningOp<GenericOp>();
  if (!product || !linalg::isaContractionOpInterface(product))
    return failure();
  Location loc = add.getLoc();
  Value blank =
      tensor::EmptyOp::create(rewriter, loc, add.getType(0), ValueRange());
  rewriter.replaceOp(add,
                     buildElementwise(rewriter, loc, add.getOperands(), blank,
                                      [&](OpBuilder &body, ValueRange scalars) {
                                        return buildAdd(body, loc, scalars[0],
                                                        scalars[1]);
                                      }));
  return success();
}

/// Whether `value` is only rearranged, and then added to a total.
static bool endsInTotal(Value value, unsigned depth = 6) {
  if (depth == 0 || !value.hasOneUse())
    return false;
  Operation *user = *value.user_begin();
  auto kernel = dyn_cast<GenericOp>(user);
  if (isReshape(user) || (kernel && isCopy(kernel)))
    return endsInTotal(user->getResult(0), depth - 1);
  return kernel && getTermOfTotal(kernel) == &*value.use_begin();
}

namespace {
/// A tensor, and the loops of a kernel that index its sizes other than 1.
struct Factor {
  explicit Factor(OpOperand &use)
      : tensor(use.get()), map(getMapWithoutUnitDims(use)) {}

  /// Reads what a broadcast reads, in place of its result.
  void skipBroadcast() {
    auto copy = tensor.getDefiningOp<GenericOp>();
    if (!copy || !isCopy(copy) || !isStaticStep(copy))
      return;
    Factor from(copy->getOpOperand(0)), to(copy->getOpOperand(1));
    if (!from.map.isProjectedPermutation())
      return;
    map = from.map.compose(inverseAndBroadcastProjectedPermutation(to.map))
              .compose(map);
    tensor = from.tensor;
  }

  /// Those of its loops that are among `dims`.
  SmallVector<AffineExpr> filter(ArrayRef<unsigned> dims) const {
    return llvm::filter_to_vector(map.getResults(), [&](AffineExpr loop) {
      return llvm::is_contained(dims, cast<AffineDimExpr>(loop).getPosition());
    });
  }

  bool isIndexedBy(ArrayRef<AffineExpr> outer,
                   ArrayRef<AffineExpr> inner) const {
    return llvm::equal(map.getResults(),
                       llvm::concat<const AffineExpr>(outer, inner));
  }

  Value tensor;
  AffineMap map;
};

/// A kernel that adds products of its first two inputs to `start`, or to
/// nothing if that is null.
struct Contraction {
  static std::optional<Contraction> match(GenericOp kernel);

  Factor left, right, result;
  Value start;
};
} // namespace

std::optional<Contraction> Contraction::match(GenericOp kernel) {
  if (!isStaticStep(kernel) || kernel.getNumDpsInputs() < 2)
    return std::nullopt;
  Block *body = kernel.getBody();
  Value term = body->getTerminator()->getOperand(0);
  Contraction found{Factor(kernel->getOpOperand(0)),
                    Factor(kernel->getOpOperand(1)),
                    Factor(*kernel.getDpsInitOperand(0)), Value()};
  bool reduces = kernel.getNumReductionLoops() != 0;
  if (auto add = term.getDefiningOp<arith::AddFOp>()) {
    // Without a reduction, the start may be a third input.
    Value start = body->getArgument(2);
    if (!llvm::is_contained(add->getOperands(), start) ||
        (reduces && kernel.getNumDpsInputs() != 2) ||
        Factor(kernel->getOpOperand(2)).map != found.result.map)
      return std::nullopt;
    found.start = kernel->getOperand(2);
    term = add.getLhs() == start ? add.getRhs() : add.getLhs();
  } else if (reduces) {
    return std::nullopt;
  }
  auto product = term.getDefiningOp<arith::MulFOp>();
  if (!product || !isa<Float32Type, Float64Type>(term.getType()) ||
      !llvm::is_contained(product->getOperands(), body->getArgument(0)) ||
      !llvm::is_contained(product->getOperands(), body->getArgument(1)))
    return std::nullopt;
  if (!found.left.map.isProjectedPermutation() ||
      !found.right.map.isProjectedPermutation())
    return std::nullopt;
  if (!reduces) {
    found.left.skipBroadcast();
    found.right.skipBroadcast();
  }
  // A loop that neither input moves with would repeat the terms.
  for (auto [loop, size] : llvm::enumerate(kernel.getStaticLoopRanges()))
    if (size != 1 && !found.left.map.isFunctionOfDim(loop) &&
        !found.right.map.isFunctionOfDim(loop))
      return std::nullopt;
  return found;
}

/// Turns a contraction into a product of two matrices, if reshapes can do that.
static LogicalResult replaceWithMatmul(GenericOp kernel,
                                       PatternRewriter &rewriter) {
  std::optional<Contraction> found = Contraction::match(kernel);
  if (!found || Matmul::match(kernel))
    return failure();
  auto [left, right, result, start] = *found;
  FailureOr<linalg::ContractionDimensions> dims =
      linalg::inferContractionDims({left.map, right.map, result.map});
  if (failed(dims))
    return failure();
  auto m = result.filter(dims->m), n = result.filter(dims->n);
  auto k = left.filter(dims->k);
  Operation *loop = getLoop(kernel);
  auto isFixed = [&](Value tensor) {
    return isDefinedOutside(skipReshapes(tensor), loop);
  };
  // The result has its rows first. With a vector, the weights go on the right.
  bool hasVector = m.empty() || n.empty();
  if (hasVector ? isFixed(left.tensor) : !result.isIndexedBy(m, n)) {
    std::swap(left, right);
    std::swap(m, n);
  }
  bool isUseful = !hasVector || (!k.empty() && isFixed(right.tensor) &&
                                 m.size() + n.size() != 0);
  // An outer product fuses better as it is, unless it can be sunk.
  if (k.empty() && !(start && isTotal(start)) &&
      !endsInTotal(kernel.getResult(0)))
    return failure();
  bool isLeftTransposed = k.empty() || !left.isIndexedBy(m, k);
  bool isRightTransposed = !right.isIndexedBy(k, n);
  if (!isUseful || !result.isIndexedBy(m, n) ||
      (isLeftTransposed && !left.isIndexedBy(k, m)) ||
      (isRightTransposed && !right.isIndexedBy(n, k)))
    return failure();

  Location loc = kernel.getLoc();
  SmallVector<int64_t> sizes = kernel.getStaticLoopRanges();
  auto count = [&](ArrayRef<AffineExpr> loops) {
    int64_t product = 1;
    for (AffineExpr each : loops)
      product *= sizes[cast<AffineDimExpr>(each).getPosition()];
    return product;
  };
  auto asMatrix = [&](Value tensor, int64_t rows, int64_t columns,
                      bool isTransposed) {
    OpBuilder::InsertionGuard guard(rewriter);
    if (isFixed(tensor))
      rewriter.setInsertionPointAfterValue(skipReshapes(tensor));
    if (isTransposed)
      std::swap(rows, columns);
    return MatmulOperand{
        buildStaticReshape(rewriter, loc, tensor, {rows, columns}),
        isTransposed};
  };
  RankedTensorType type = getType(result.tensor).clone({count(m), count(n)});
  MatmulOperand lhs =
      asMatrix(left.tensor, count(m), count(k), isLeftTransposed);
  MatmulOperand rhs =
      asMatrix(right.tensor, count(k), count(n), isRightTransposed);
  start = start && !isZeros(start) ? reshapeTo(rewriter, loc, start, type)
                                   : buildZeros(rewriter, loc, type);
  rewriter.replaceOp(kernel,
                     reshapeTo(rewriter, loc,
                               buildMatmul(rewriter, loc, lhs, rhs, start),
                               result.tensor.getType()));
  return success();
}

/// Adds a sum to a total with no reshape or transpose between them, so that
/// fusion can start the sum from the total.
static LogicalResult addDirectly(GenericOp add, PatternRewriter &rewriter) {
  OpOperand *term = getTermOfTotal(add);
  if (!term)
    return failure();
  Value sum = skipReshapes(term->get());
  Value transposed = matchMatrixTranspose(sum);
  auto kernel =
      (transposed ? skipReshapes(transposed) : sum).getDefiningOp<GenericOp>();
  if (!kernel || kernel == term->get().getDefiningOp() ||
      kernel->getBlock() != add->getBlock() || kernel.getNumResults() != 1 ||
      kernel.getNumReductionLoops() == 0 || !endsInTotal(kernel.getResult(0)))
    return failure();
  Location loc = add.getLoc();
  if (transposed) {
    std::optional<Matmul> product = Matmul::match(kernel);
    if (!product || !product->startsFromZero() || kernel.hasDynamicShape() ||
        !isMatrixOf(transposed, product->rows, product->columns))
      return failure();
    Matmul mirror = product->getMirror();
    RankedTensorType type = getType(sum).clone({mirror.rows, mirror.columns});
    sum = buildMatmul(rewriter, kernel.getLoc(), mirror.left, mirror.right,
                      buildZeros(rewriter, loc, type));
  }
  Value total =
      reshapeTo(rewriter, loc, add.getInputs()[1 - term->getOperandNumber()],
                sum.getType());
  rewriter.replaceOp(add, reshapeTo(rewriter, loc,
                                    buildSumOf(rewriter, loc, total, sum),
                                    add.getType(0)));
  return success();
}

void spool::populateStandardProductPatterns(RewritePatternSet &patterns) {
  patterns.add(startFromFill)
      .add(replaceWithMatmul)
      .add(addDirectly)
      .add(addTotalAsInput);
}
