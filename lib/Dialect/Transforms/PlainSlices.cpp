//===- PlainSlices.cpp - Slices that bufferize well -----------------------===//

#include "spool/Dialect/Transforms/PlainSlices.h"

#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;

/// Upstream's decomposition gives each offset as a sum over all earlier parts.
static Value buildInsertions(OpBuilder &builder, tensor::ConcatOp concat) {
  Location loc = concat.getLoc();
  unsigned axis = concat.getDim();
  auto toValue = [&](OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(builder, loc, index);
  };
  SmallVector<OpFoldResult> starts{builder.getIndexAttr(0)};
  for (Value part : concat.getInputs())
    starts.push_back(getAsOpFoldResult(builder.createOrFold<arith::AddIOp>(
        loc, toValue(starts.back()),
        toValue(tensor::getMixedSize(builder, loc, part, axis)))));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, loc, concat.getInputs()[0]);
  sizes[axis] = starts.back();
  SmallVector<OpFoldResult> offsets(sizes.size(), starts[0]),
      strides(sizes.size(), builder.getIndexAttr(1));
  SmallVector<Value> unknown;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (concat.getType().isDynamicDim(dim))
      unknown.push_back(toValue(size));
  Value whole =
      tensor::EmptyOp::create(builder, loc, concat.getType(), unknown);
  for (auto [part, start] : llvm::zip(concat.getInputs(), starts)) {
    offsets[axis] = start;
    whole = tensor::InsertSliceOp::create(
        builder, loc, part, whole, offsets,
        tensor::getMixedSizes(builder, loc, part), strides);
  }
  return whole;
}

/// Where strides are unknown, upstream takes a view to have dropped the first
/// of its dimensions of size 1. A slice that drops others must drop them all.
static bool dropsLaterUnitDims(OffsetSizeAndStrideOpInterface slice,
                               RankedTensorType part) {
  SmallVector<int64_t> shape(slice.getStaticSizes());
  while (static_cast<int64_t>(shape.size()) > part.getRank())
    shape.erase(llvm::find(shape, 1));
  return part.getShape() != ArrayRef(shape);
}

static SmallVector<OpFoldResult>
dropUnitSizes(OffsetSizeAndStrideOpInterface slice) {
  return llvm::filter_to_vector(slice.getMixedSizes(), [](OpFoldResult size) {
    return isa<Value>(size) || !isOneInteger(size);
  });
}

static void squeeze(RewriterBase &rewriter, tensor::ExtractSliceOp slice) {
  RankedTensorType type = slice.getType();
  SmallVector<OpFoldResult> sizes =
      getMixedValues(type.getShape(), slice.getSizes(), rewriter);
  Value part = tensor::ExtractSliceOp::create(
      rewriter, slice.getLoc(),
      type.clone(decomposeMixedValues(dropUnitSizes(slice)).first),
      slice.getSource(), slice.getMixedOffsets(), slice.getMixedSizes(),
      slice.getMixedStrides());
  rewriter.replaceOp(
      slice,
      buildCast(rewriter, slice.getLoc(),
                buildReshape(rewriter, slice.getLoc(), part, sizes), type));
}

static void squeeze(RewriterBase &rewriter, tensor::InsertSliceOp slice) {
  SmallVector<OpFoldResult> sizes = dropUnitSizes(slice);
  slice.getSourceMutable().set(buildCast(
      rewriter, slice.getLoc(),
      buildReshape(rewriter, slice.getLoc(), slice.getSource(), sizes),
      slice.getType().clone(decomposeMixedValues(sizes).first)));
}

void spool::makePlainSlices(RewriterBase &rewriter, Operation *op) {
  if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
    rewriter.replaceOp(op, buildInsertions(rewriter, concat));
  } else if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op)) {
    if (dropsLaterUnitDims(extract, extract.getType()))
      squeeze(rewriter, extract);
  } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    if (dropsLaterUnitDims(insert, insert.getSourceType()))
      squeeze(rewriter, insert);
  }
}
