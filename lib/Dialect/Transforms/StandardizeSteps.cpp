//===- StandardizeSteps.cpp - One spelling for a step's rows and shapes ---===//
//
// Front ends have many ways to read a row, write one and multiply by weights.
// The passes that move work out of loops know one way each. Everything here has
// static sizes, except for the number of rows.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "StandardProducts.h"
#include "StepMatchers.h"

#include "spool/Analysis/Indices.h"
#include "spool/Dialect/Transforms/BuildLayouts.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_STANDARDIZESTEPSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

/// The dimension in which `slice` picks one entry of `whole`, at an index that
/// is not constant, if it takes all of every other.
static std::optional<unsigned>
findPickedDim(OffsetSizeAndStrideOpInterface slice, RankedTensorType whole) {
  std::optional<unsigned> picked;
  for (auto [dim, offset, size, stride] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                       slice.getMixedStrides())) {
    if (!picked && !getConstantIntValue(offset) && isOneInteger(size))
      picked = dim;
    else if (!isZeroInteger(offset) || !isOneInteger(stride) ||
             whole.isDynamicDim(dim) ||
             !isConstantIntValue(size, whole.getDimSize(dim)))
      return std::nullopt;
  }
  return picked;
}

/// The type of `part`, with the constant sizes of its `slice` filled in.
static RankedTensorType getStaticType(OffsetSizeAndStrideOpInterface slice,
                                      RankedTensorType part) {
  return part.clone(
      getConstantIntValues(
          getMixedValues(part.getShape(), slice.getSizes(), part.getContext()))
          .value_or(SmallVector<int64_t>()));
}

static bool feedsProduct(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    if (isReshape(user) || isa<tensor::ConcatOp>(user))
      return feedsProduct(user->getResult(0));
    auto kernel = dyn_cast<GenericOp>(user);
    return kernel && linalg::isaContractionOpInterface(kernel);
  });
}

/// Whether it pays to copy the source of `slice` so that `dim` comes first.
static bool shouldTranspose(tensor::ExtractSliceOp slice, unsigned dim) {
  scf::ForOp loop = getCountedParent(slice);
  if (!loop || !followsStep(cast<Value>(slice.getMixedOffsets()[dim]), loop) ||
      !feedsProduct(slice))
    return false;
  std::optional<int64_t> steps = getConstantIntValue(loop.getUpperBound());
  int64_t count = slice.getSourceType().getDimSize(dim);
  return steps && ShapedType::isStatic(count) ? *steps >= count / 2
                                              : !getLoop(loop);
}

static LogicalResult readRow(tensor::ExtractSliceOp slice,
                             PatternRewriter &rewriter) {
  Operation *loop = getLoop(slice);
  Value rows = slice.getSource();
  // A row of nothing has no standard form, and would be rewritten for ever.
  if (!loop || !isDefinedOutside(rows, loop) ||
      llvm::is_contained(getType(rows).getShape(), 0) ||
      getRowIndex(slice, getType(rows), slice.getType()))
    return failure();
  std::optional<unsigned> dim = findPickedDim(slice, getType(rows));
  if (!dim || (*dim != 0 && !shouldTranspose(slice, *dim)))
    return failure();
  Location loc = slice.getLoc();
  if (*dim != 0) {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPoint(loop);
    auto order = llvm::to_vector(llvm::seq(getType(rows).getRank()));
    std::rotate(order.begin(), order.begin() + *dim, order.begin() + *dim + 1);
    rows = buildTransposed(rewriter, loc, rows, order);
  }
  Value row = buildExistingRow(rewriter, loc, rows,
                               cast<Value>(slice.getMixedOffsets()[*dim]));
  row = reshapeTo(rewriter, loc, row, getStaticType(slice, slice.getType()));
  rewriter.replaceOp(slice, buildCast(rewriter, loc, row, slice.getType()));
  return success();
}

static LogicalResult writeRow(tensor::InsertSliceOp slice,
                              PatternRewriter &rewriter) {
  if (!getLoop(slice) || !isa<BlockArgument>(slice.getDest()) ||
      !slice.getSourceType().hasStaticShape() ||
      llvm::is_contained(slice.getType().getShape(), 0) ||
      getRowIndex(slice, slice.getType(), slice.getSourceType()) ||
      findPickedDim(slice, slice.getType()) != 0U)
    return failure();
  Location loc = slice.getLoc();
  Value row =
      reshapeTo(rewriter, loc, slice.getSource(), getRowType(slice.getType()));
  rewriter.replaceOp(slice,
                     buildExistingRowWrite(rewriter, loc, slice.getDest(),
                                           slice.getOffsets()[0], row));
  return success();
}

/// A loop that writes every row of a tensor needs no zeros in it.
static LogicalResult dropOverwrittenZeros(tensor::InsertSliceOp write,
                                          PatternRewriter &rewriter) {
  scf::ForOp loop = getCountedParent(write);
  auto carried = dyn_cast<BlockArgument>(write.getDest());
  if (!loop || !carried || carried.getOwner() != loop.getBody() ||
      !carried.hasOneUse() || !write->hasOneUse() ||
      loop.getTiedLoopYieldedValue(carried)->get() != write)
    return failure();
  OpOperand *init = loop.getTiedLoopInit(carried);
  Value index = getRowIndex(write, write.getType(), write.getSourceType());
  if (!index || !stepsByOne(index, loop) || !isZeros(init->get()) ||
      !write.getType().hasStaticShape() ||
      !isConstantIntValue(loop.getUpperBound(), write.getType().getDimSize(0)))
    return failure();
  rewriter.setInsertionPoint(loop);
  Value blank = tensor::EmptyOp::create(rewriter, write.getLoc(),
                                        write.getType(), ValueRange());
  rewriter.modifyOpInPlace(loop, [&] { init->set(blank); });
  return success();
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

/// A broadcast to a size of 1, or a sum over one, moves no element.
static LogicalResult replaceWithReshape(GenericOp kernel,
                                        PatternRewriter &rewriter) {
  if (!isStaticStep(kernel) || kernel.getNumDpsInputs() != 1)
    return failure();
  Value input = kernel.getInputs()[0], output = kernel.getOutputs()[0];
  AffineMap map = getMapWithoutUnitDims(kernel->getOpOperand(1));
  if (!(isCopy(kernel) || (onlyAdds(kernel) && isZeros(output))) ||
      input.getType() == output.getType() ||
      getMapWithoutUnitDims(kernel->getOpOperand(0)) != map ||
      getType(input).getNumElements() != getType(output).getNumElements())
    return failure();
  rewriter.replaceOp(
      kernel, reshapeTo(rewriter, kernel.getLoc(), input, output.getType()));
  return success();
}

template <typename OpT>
static LogicalResult cancelReshapes(OpT reshape, PatternRewriter &rewriter) {
  Value source = skipReshapes(reshape);
  if (source == reshape || source.getType() != reshape.getType())
    return failure();
  rewriter.replaceOp(reshape, source);
  return success();
}

/// Has a loop carry a total in the shape in which it is added to.
static LogicalResult carryReshaped(scf::ForOp loop, PatternRewriter &rewriter) {
  bool changed = false;
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    Value next = skipReshapes(loop.getTiedLoopYieldedValue(carried)->get());
    Value used = carried;
    while (used.hasOneUse() && isReshape(*used.user_begin()))
      used = used.user_begin()->getResult(0);
    if (used.getType() != carried.getType() && used.hasOneUse() &&
        used.getType() == next.getType() && next.getDefiningOp<GenericOp>())
      changed |= carryAs(rewriter, carried, next.getType(), reshapeTo);
  }
  return success(changed);
}

//===----------------------------------------------------------------------===//
// Concatenations
//===----------------------------------------------------------------------===//

/// Whether `value` is loop `dim` of the kernel around it, less `offset`.
static bool isLoopIndex(Value value, uint64_t dim, int64_t offset = 0) {
  Operation *op = value.getDefiningOp();
  if (offset != 0)
    return isa_and_present<arith::SubIOp>(op) &&
           isConstantIntValue(op->getOperand(1), offset) &&
           isLoopIndex(op->getOperand(0), dim);
  auto index = dyn_cast_if_present<linalg::IndexOp>(op);
  return index && index.getDim() == dim;
}

/// The tensor that `element` is read from, if that supplies the entries of the
/// kernel's result from `begin` up to `end` along `axis`.
static Value matchPart(GenericOp kernel, Value element, uint64_t axis,
                       int64_t begin, int64_t end) {
  auto read = element.getDefiningOp<tensor::ExtractOp>();
  SmallVector<int64_t> shape(getType(kernel.getResult(0)).getShape());
  shape[axis] = end - begin;
  if (!read || end <= begin || !isDefinedOutside(read.getTensor(), kernel) ||
      getType(read.getTensor()).getShape() != ArrayRef(shape))
    return {};
  for (auto [dim, index] : llvm::enumerate(read.getIndices()))
    if (!isLoopIndex(index, dim, dim == axis ? begin : 0) &&
        !(shape[dim] == 1 && isZeroInteger(index)))
      return {};
  return read.getTensor();
}

/// StableHLO joins tensors with a kernel that branches on each element's index.
static LogicalResult replaceWithConcat(GenericOp kernel,
                                       PatternRewriter &rewriter) {
  if (!isStaticStep(kernel) || kernel.getNumDpsInputs() != 0 ||
      !kernel.getIndexingMapsArray()[0].isIdentity())
    return failure();
  Value element = kernel.getBody()->getTerminator()->getOperand(0);
  SmallVector<Value> parts;
  uint64_t axis = 0;
  int64_t begin = 0;
  while (auto branch = element.getDefiningOp<scf::IfOp>()) {
    auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
    auto index =
        test ? test.getLhs().getDefiningOp<linalg::IndexOp>() : nullptr;
    if (!index || branch.getNumResults() != 1 ||
        test.getPredicate() != arith::CmpIPredicate::ult ||
        (!parts.empty() && index.getDim() != axis))
      return failure();
    axis = index.getDim();
    int64_t end = getConstantIntValue(test.getRhs()).value_or(0);
    parts.push_back(
        matchPart(kernel, branch.thenYield().getOperand(0), axis, begin, end));
    if (!parts.back())
      return failure();
    begin = end;
    element = branch.elseYield().getOperand(0);
  }
  if (parts.empty())
    return failure();
  parts.push_back(matchPart(kernel, element, axis, begin,
                            getType(kernel.getResult(0)).getDimSize(axis)));
  if (!parts.back())
    return failure();
  rewriter.replaceOpWithNewOp<tensor::ConcatOp>(kernel, kernel.getType(0), axis,
                                                parts);
  return success();
}

namespace {
struct StandardizeSteps
    : spool::impl::StandardizeStepsPassBase<StandardizeSteps> {
  void rewriteFunction() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(readRow).add(writeRow).add(dropOverwrittenZeros);
    patterns.add(replaceWithReshape).add(carryReshaped);
    patterns.add(cancelReshapes<tensor::CollapseShapeOp>)
        .add(cancelReshapes<tensor::ExpandShapeOp>)
        .add(cancelReshapes<tensor::ReshapeOp>);
    patterns.add(replaceWithConcat);
    populateStandardProductPatterns(patterns);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(true).setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
  }
};
} // namespace
