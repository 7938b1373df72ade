//===- Tensors.cpp - Gradients of views and other ops on tensors ----------===//

#include "Rules/Matrices.h"
#include "Rules/Rules.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace spool;

static RankedTensorType getType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

Value spool::convertElements(ImplicitLocOpBuilder &builder, Value tensor,
                             Type type) {
  Location loc = builder.getLoc();
  Value empty = tensor::EmptyOp::create(
      builder, tensor::getMixedSizes(builder, loc, tensor), type);
  return buildElementwise(
      builder, loc, tensor, empty, [&](OpBuilder &body, ValueRange scalars) {
        return convertScalarToDtype(body, loc, scalars[0], type, false);
      });
}

Value spool::buildTotal(Backward &backward, Value tensor) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Location loc = builder.getLoc();
  Type element = getElementTypeOrSelf(tensor);
  Type wide =
      element.isF16() || element.isBF16() ? builder.getF32Type() : element;
  AffineMap each = builder.getMultiDimIdentityMap(getType(tensor).getRank());
  Operation *sum = buildKernel(
      builder, loc, tensor,
      buildSplat(builder, loc, {}, buildZero(builder, loc, wide)),
      {each, each.getSubMap({})}, [&](OpBuilder &body, ValueRange scalars) {
        return buildAdd(
            body, loc, scalars[1],
            convertScalarToDtype(body, loc, scalars[0], wide, false));
      });
  Value total =
      tensor::ExtractOp::create(builder, sum->getResult(0), ValueRange());
  return convertScalarToDtype(builder, loc, total, element, false);
}

Value spool::addToSlice(Backward &backward, Value total, Value term,
                        ArrayRef<OpFoldResult> offsets,
                        ArrayRef<OpFoldResult> sizes,
                        ArrayRef<OpFoldResult> strides) {
  ImplicitLocOpBuilder &builder = backward.builder;
  if (!isa<TensorType>(term.getType())) {
    SmallVector<Value> position =
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), offsets);
    Value old = tensor::ExtractOp::create(builder, total, position);
    return tensor::InsertOp::create(builder, backward.buildSum(old, term),
                                    total, position);
  }
  Value old = tensor::ExtractSliceOp::create(builder, getType(term), total,
                                             offsets, sizes, strides);
  return tensor::InsertSliceOp::create(builder, backward.buildSum(old, term),
                                       total, offsets, sizes, strides);
}

static void differentiateExtract(tensor::ExtractOp op, Backward &backward) {
  Value source = op.getTensor(), g = backward.get(op);
  if (op.getIndices().empty())
    return backward.add(source, tensor::FromElementsOp::create(
                                    backward.builder, source.getType(), g));
  backward.set(source, addToSlice(backward, backward.getOrZeros(source), g,
                                  getAsOpFoldResult(op.getIndices())));
}

static void differentiateInsert(tensor::InsertOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value g = backward.get(op);
  backward.add(op.getScalar(),
               tensor::ExtractOp::create(builder, g, op.getIndices()));
  backward.add(op.getDest(), tensor::InsertOp::create(
                                 builder, backward.buildZeros(op.getScalar()),
                                 g, op.getIndices()));
}

namespace {
/// Slices of one tensor that lie side by side along `dim`, as a split's do.
struct Row {
  SmallVector<tensor::ExtractSliceOp> slices;
  unsigned dim = 0;
};
} // namespace

static bool follows(tensor::ExtractSliceOp slice, tensor::ExtractSliceOp before,
                    unsigned dim) {
  if (slice.getSource() != before.getSource() || !slice.hasUnitStride() ||
      slice.isDynamicOffset(dim) || slice.isDynamicSize(dim))
    return false;
  SmallVector<OpFoldResult> offsets = slice.getMixedOffsets(),
                            sizes = slice.getMixedSizes();
  std::optional<int64_t> start =
                             getConstantIntValue(before.getMixedOffsets()[dim]),
                         size =
                             getConstantIntValue(before.getMixedSizes()[dim]);
  offsets[dim] = before.getMixedOffsets()[dim];
  sizes[dim] = before.getMixedSizes()[dim];
  return start && size && *start + *size == slice.getStaticOffset(dim) &&
         before.hasUnitStride() && before.getDroppedDims().none() &&
         slice.getDroppedDims().none() &&
         isEqualConstantIntOrValueArray(offsets, before.getMixedOffsets()) &&
         isEqualConstantIntOrValueArray(sizes, before.getMixedSizes());
}

/// The row that ends with `last`. Nothing comes between its ops, so all their
/// cotangents are complete.
static Row findRow(tensor::ExtractSliceOp last) {
  Row row{{last}};
  for (unsigned dim : llvm::seq<unsigned>(last.getSourceType().getRank())) {
    if (row.slices.size() > 1)
      break;
    row.dim = dim;
    for (Operation *op = last->getPrevNode(); op; op = op->getPrevNode()) {
      if (isa<tensor::DimOp>(op))
        continue;
      auto before = dyn_cast<tensor::ExtractSliceOp>(op);
      if (!before || !follows(row.slices.back(), before, dim))
        break;
      row.slices.push_back(before);
    }
  }
  std::reverse(row.slices.begin(), row.slices.end());
  return row;
}

static void differentiateSlice(tensor::ExtractSliceOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  auto [slices, dim] = findRow(op);
  SmallVector<Value> parts;
  for (Value slice : slices) {
    parts.push_back(backward.getOrZeros(slice));
    backward.forget(slice);
  }
  Value source = op.getSource(), g = parts.front();
  SmallVector<OpFoldResult> offsets = slices.front().getMixedOffsets(),
                            sizes = op.getMixedSizes(),
                            strides = op.getMixedStrides();
  if (parts.size() > 1) {
    g = tensor::ConcatOp::create(builder, dim, parts);
    sizes[dim] = builder.getIndexAttr(getType(g).getDimSize(dim));
  }
  if (op.hasUnitStride() && op.getDroppedDims().none() &&
      llvm::all_of(offsets, isZeroInteger) &&
      isEqualConstantIntOrValueArray(sizes, backward.getSizes(source)))
    return backward.add(source, g);
  Value total = backward.get(source);
  backward.set(
      source, total ? addToSlice(backward, total, g, offsets, sizes, strides)
                    : tensor::InsertSliceOp::create(builder, g,
                                                    backward.buildZeros(source),
                                                    offsets, sizes, strides));
}

static void differentiateUpdate(tensor::InsertSliceOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value g = backward.get(op);
  backward.add(op.getSource(),
               tensor::ExtractSliceOp::create(
                   builder, op.getSourceType(), g, op.getMixedOffsets(),
                   op.getMixedSizes(), op.getMixedStrides()));
  backward.add(op.getDest(), tensor::InsertSliceOp::create(
                                 builder, backward.buildZeros(op.getSource()),
                                 g, op.getMixedOffsets(), op.getMixedSizes(),
                                 op.getMixedStrides()));
}

static void differentiateConcat(tensor::ConcatOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Location loc = builder.getLoc();
  Value g = backward.get(op);
  Value offset = arith::ConstantIndexOp::create(builder, 0);
  for (Value part : op.getInputs()) {
    OpFoldResult size = backward.getSizes(part)[op.getDim()];
    backward.add(part, buildSlice(builder, loc, g, op.getDim(),
                                  getAsOpFoldResult(offset), size));
    offset = builder.createOrFold<arith::AddIOp>(
        offset, getValueOrCreateConstantIndexOp(builder, loc, size));
  }
}

static LogicalResult differentiateReshape(Operation *op, Backward &backward) {
  Value source = op->getOperand(0), g = backward.get(op->getResult(0));
  if (!isa<RankedTensorType>(source.getType()) ||
      !isa<RankedTensorType>(g.getType()))
    return emitError(op->getLoc(),
                     "the gradient of a reshape needs both ranks");
  backward.add(source, buildReshape(backward.builder, op->getLoc(), g,
                                    backward.getSizes(source)));
  return success();
}

static void differentiateElements(tensor::FromElementsOp op,
                                  Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value g = backward.get(op);
  SmallVector<int64_t> strides = computeStrides(op.getType().getShape());
  for (auto [offset, element] : llvm::enumerate(op.getElements())) {
    SmallVector<Value> position;
    for (int64_t index : delinearize(static_cast<int64_t>(offset), strides))
      position.push_back(arith::ConstantIndexOp::create(builder, index));
    backward.add(element, builder.createOrFold<tensor::ExtractOp>(g, position));
  }
}

static void differentiateFill(Operation *op, Backward &backward) {
  Value scalar = op->getOperand(0);
  if (!backward.isActive(scalar))
    return;
  Value total = buildTotal(backward, backward.get(op->getResult(0)));
  backward.add(scalar, convertScalarToDtype(backward.builder, op->getLoc(),
                                            total, scalar.getType(), false));
}

static void attachBiasRules(MLIRContext &context) {
  attach<BiasAddOp>(context, [](BiasAddOp op, Backward &backward) {
    Value g = backward.get(op);
    backward.add(op.getValue(), g);
    int64_t channel = getChannelDim(op.getDataFormat(), getType(g).getRank());
    Type type = getType(g).clone({getType(g).getDimSize(channel)});
    backward.add(op.getBias(), BiasAddGradOp::create(backward.builder, type, g,
                                                     op.getDataFormat()));
  });
  attach<BiasAddGradOp>(context, [](BiasAddGradOp op, Backward &backward) {
    Value total = backward.getOrZeros(op.getBackprop());
    backward.set(op.getBackprop(),
                 BiasAddOp::create(backward.builder, total, backward.get(op),
                                   op.getDataFormat()));
  });
}

/// The op itself shows which entry goes where, if it is given their numbers.
static void differentiateSparseGrad(SparseSliceGradOp op, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Location loc = builder.getLoc();
  Value g = backward.get(op), source = op.getBackprop();
  Type word = builder.getI64Type();
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value numbers = buildElementwise(
      builder, loc, {},
      tensor::EmptyOp::create(builder, backward.getSizes(source), word),
      [&](OpBuilder &body, ValueRange) {
        Value number = arith::AddIOp::create(
            body, loc, linalg::IndexOp::create(body, loc, 0), one);
        return arith::IndexCastOp::create(body, loc, word, number);
      });
  Value origins = SparseSliceGradOp::create(
      builder, getType(g).clone(word), numbers, op.getInputIndices(),
      op.getInputStart(), op.getOutputIndices());
  auto step = [&](Value entry, ValueRange totals) -> SmallVector<Value> {
    Value number = arith::IndexCastOp::create(
        builder, one.getType(),
        tensor::ExtractOp::create(builder, origins, entry));
    auto claim = [&] {
      Value origin = arith::SubIOp::create(builder, number, one);
      return addToSlice(backward, totals[0],
                        tensor::ExtractOp::create(builder, g, entry), {origin});
    };
    return {buildChoice(
        backward,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, number, one),
        source.getType(), claim, [&] { return totals[0]; })};
  };
  backward.set(source, buildLoop(backward, backward.getSizes(op)[0],
                                 backward.getOrZeros(source), step)[0]);
}

static LogicalResult differentiateCustom(CustomGradientOp op,
                                         Backward &backward) {
  if (std::optional<StringRef> refusal = op.getRefusal())
    return emitError(op.getLoc(), *refusal);
  if (op.getRule() == "same") {
    Value g = backward.get(op.getResult(0));
    for (Value input : op.getInputs())
      backward.add(input, g);
    return success();
  }
  if (op.getRule()) {
    differentiateSolution(op, backward);
    return success();
  }
  IRMapping copies;
  Block &block = op.getBackward().front();
  for (auto [argument, result] :
       llvm::zip_equal(block.getArguments(), op.getResults()))
    copies.map(argument, backward.getOrZeros(result));
  for (Operation &each : block.without_terminator())
    backward.builder.clone(each, copies);
  for (auto [input, gradient] :
       llvm::zip_equal(op.getInputs(), block.getTerminator()->getOperands())) {
    Value term = copies.lookupOrDefault(gradient);
    checkCotangent(backward, input, term);
    backward.add(input, term);
  }
  return success();
}

void spool::checkCotangent(Backward &backward, Value value, Value cotangent) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.hasStaticShape())
    return;
  ImplicitLocOpBuilder &builder = backward.builder;
  Location loc = builder.getLoc();
  for (auto [dim, size] : llvm::enumerate(backward.getSizes(value)))
    buildCheckEqual(builder, loc,
                    builder.createOrFold<tensor::DimOp>(cotangent, dim),
                    getValueOrCreateConstantIndexOp(builder, loc, size),
                    "a cotangent has size {} in dimension " + Twine(dim) +
                        ", where its value has {}");
}

void spool::attachTensorRules(MLIRContext &context) {
  attach<tensor::ExtractOp>(context, differentiateExtract);
  attach<tensor::InsertOp>(context, differentiateInsert);
  attach<tensor::ExtractSliceOp>(context, differentiateSlice);
  attach<tensor::InsertSliceOp>(context, differentiateUpdate);
  attach<tensor::ConcatOp>(context, differentiateConcat);
  attach<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
      context, differentiateReshape);
  attach<tensor::FromElementsOp>(context, differentiateElements);
  attach<linalg::FillOp, tensor::SplatOp>(context, differentiateFill);
  attach<tensor::CastOp>(context, [](tensor::CastOp op, Backward &backward) {
    backward.add(op.getSource(), backward.get(op));
  });

  attachBiasRules(context);
  attach<SparseSliceOp>(context, [](SparseSliceOp op, Backward &backward) {
    backward.add(op.getValues(),
                 SparseSliceGradOp::create(
                     backward.builder, op.getValues().getType(),
                     backward.get(op.getOutputValues()), op.getIndices(),
                     op.getStart(), op.getOutputIndices()));
  });
  attach<SparseSliceGradOp>(context, differentiateSparseGrad);
  attach<CustomGradientOp>(context, differentiateCustom);
}
