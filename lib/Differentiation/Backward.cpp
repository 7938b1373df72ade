//===- Backward.cpp - The way back through one block ----------------------===//

#include "spool/Differentiation/Backward.h"

#include "Activity.h"
#include "Derivation.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Gradients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;

Backward::Backward(Derivation &derivation, Backward *parent, Block *forward,
                   Block *block, Location loc)
    : builder(loc, loc.getContext()), derivation(derivation), parent(parent),
      forward(forward), block(block) {
  builder.setInsertionPointToEnd(block);
}

bool Backward::isActive(Value value) const {
  return derivation.active.contains(value);
}

/// A term may be a result of a loop or a branch that has since been replaced.
Backward::Term Backward::lookUp(Value value) const {
  Term term = totals.lookup(value);
  for (Value *part : {&term.value, &term.mask})
    while (Value successor = derivation.successors.lookup(*part))
      *part = successor;
  return term;
}

Value Backward::applyMask(Term term) {
  if (!term.mask)
    return term.value;
  return arith::SelectOp::create(
      builder, term.mask, term.value,
      buildZero(builder, builder.getLoc(), term.value.getType()));
}

Value Backward::get(Value value) { return applyMask(lookUp(value)); }

Value Backward::getOrZeros(Value value) {
  Value total = get(value);
  return total ? total : buildZeros(value);
}

void Backward::set(Value value, Value total) {
  if (isActive(value) && total)
    totals[value] = {
        buildCast(builder, builder.getLoc(), total, value.getType()), {}};
}

void Backward::add(Value value, Term term) {
  if (!isActive(value) || !term.value)
    return;
  term.value =
      buildCast(builder, builder.getLoc(), term.value, value.getType());
  Term old = lookUp(value);
  if (old.value && old.mask == term.mask) {
    term.value = buildSum(old.value, term.value);
  } else if (old.value) {
    Value first = applyMask(old);
    term.value = buildSum(first, applyMask(term));
    term.mask = old.mask && term.mask
                    ? arith::OrIOp::create(builder, old.mask, term.mask)
                    : Value();
  }
  totals[value] = term;
}

void Backward::add(Value value, Value term) { add(value, Term{term, mask}); }

void Backward::addIf(Value value, Value term, Value condition) {
  add(value, Term{term, mask ? arith::AndIOp::create(builder, mask, condition)
                             : condition});
}

static OpBuilder getBuilderAfter(Value value) {
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  return builder;
}

/// A tensor from earlier that has the shape of `tensor`, or null.
static Value findShapeSource(Value tensor) {
  auto result = dyn_cast<OpResult>(tensor);
  if (!result)
    return {};
  Operation *op = result.getOwner();
  if (auto filled = dyn_cast<DestinationStyleOpInterface>(op))
    return filled.getTiedOpOperand(result)->get();
  if (!isa<BiasAddOp, CustomGradientOp, StopGradientOp, tensor::CastOp>(op))
    return {};
  Value source = op->getOperand(result.getResultNumber());
  return isa<RankedTensorType>(source.getType()) ? source : nullptr;
}

/// The size that the op behind `tensor` was given, or null.
static OpFoldResult findGivenSize(Value tensor, int64_t dim) {
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getMixedSizes()[dim];
  if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>())
    return expand.getMixedOutputShape()[dim];
  if (auto reshape = tensor.getDefiningOp<tensor::ReshapeOp>())
    if (auto sizes = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
        sizes && sizes.getType().getElementType().isIndex())
      return sizes.getOperand(dim);
  if (auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>()) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [position, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!dropped[position] && dim-- == 0)
        return size;
  }
  return {};
}

/// A size usually comes from outside the loop, and then needs no record.
SmallVector<OpFoldResult> Backward::getSizes(Value tensor) {
  // A chain of updates may be as long as the program.
  constexpr int kMaxSteps = 32;
  auto type = cast<RankedTensorType>(tensor.getType());
  for (int step = 0; step < kMaxSteps && !type.hasStaticShape(); ++step)
    if (Value source = findShapeSource(tensor))
      tensor = source;
  OpBuilder early = getBuilderAfter(tensor);
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    auto position = static_cast<int64_t>(dim);
    OpFoldResult given = ShapedType::isStatic(size)
                             ? early.getIndexAttr(size)
                             : findGivenSize(tensor, position);
    if (ShapedType::isDynamic(size) && !isa_and_present<Value>(given))
      given =
          early.createOrFold<tensor::DimOp>(builder.getLoc(), tensor, position);
    sizes.push_back(given);
  }
  return sizes;
}

Value Backward::getLength(Value list) {
  OpBuilder early = getBuilderAfter(list);
  return early.createOrFold<ListLengthOp>(builder.getLoc(), list);
}

/// Only the ops on lists can compute with a tensor of unknown rank.
static Value wrap(ImplicitLocOpBuilder &builder, Value tensor) {
  Value none = arith::ConstantIndexOp::create(builder, -1);
  Value list = ListEmptyOp::create(builder, ListType::get(tensor.getType()),
                                   none, ValueRange());
  return ListPushOp::create(builder, list, tensor);
}

static Value unwrap(ImplicitLocOpBuilder &builder, Value list) {
  return ListPopOp::create(builder, list.getType(), getItemType(list.getType()),
                           list, ValueRange())
      .getValue();
}

Value Backward::buildZeros(Value like) {
  Location loc = builder.getLoc();
  Type type = like.getType();
  // Only the list itself knows the type of items that a cast hides.
  if (isa<ListType>(type) && !hasGradient(type))
    return ListZerosLikeOp::create(builder, like);
  if (isa<ListType>(type)) {
    auto item = dyn_cast<RankedTensorType>(getItemType(type));
    bool isStatic = item && item.hasStaticShape();
    SmallVector<Value> shape;
    for (int64_t size : isStatic ? item.getShape() : ArrayRef<int64_t>())
      shape.push_back(arith::ConstantIndexOp::create(builder, size));
    return ListReserveOp::create(builder, type, getLength(like), shape,
                                 isStatic);
  }
  if (isa<UnrankedTensorType>(type))
    return unwrap(builder,
                  ListZerosLikeOp::create(builder, wrap(builder, like)));
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return buildZero(builder, loc, type);
  Value zero = buildZero(builder, loc, tensor.getElementType());
  return buildCast(builder, loc, buildSplat(builder, loc, getSizes(like), zero),
                   type);
}

Value Backward::buildSum(Value lhs, Value rhs) {
  Location loc = builder.getLoc();
  Type type = lhs.getType();
  if (isa<ListType>(type))
    return ListAddOp::create(builder, lhs, rhs);
  if (isa<UnrankedTensorType>(type)) {
    Value first = wrap(builder, lhs);
    return unwrap(builder, buildSum(first, wrap(builder, rhs)));
  }
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return buildAdd(builder, loc, lhs, rhs);
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(tensor.getRank()))
    if (tensor.isDynamicDim(dim))
      sizes.push_back(builder.createOrFold<tensor::DimOp>(lhs, dim));
  return buildElementwise(builder, loc,
                          {lhs, buildCast(builder, loc, rhs, type)},
                          tensor::EmptyOp::create(builder, tensor, sizes),
                          [&](OpBuilder &body, ValueRange scalars) {
                            return buildAdd(body, loc, scalars[0], scalars[1]);
                          });
}

Value Backward::getShadow(Value handle, function_ref<Value(OpBuilder &)> make) {
  if (handle.getParentBlock() != forward)
    return parent->getShadow(handle, make);
  Value &shadow = shadows[handle];
  if (!shadow) {
    auto atStart = OpBuilder(builder.getContext());
    atStart.setInsertionPointToStart(block);
    shadow = make(atStart);
  }
  return shadow;
}

static bool isScalarArithmetic(Operation *op) {
  auto isScalar = [](Type type) { return isElementType(type); };
  return op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::is_contained({"arith", "complex", "math"},
                            op->getName().getDialectNamespace());
}

LogicalResult Backward::run(Operation *op) {
  bool hasCotangent = llvm::any_of(
      op->getResults(), [&](Value result) { return totals.contains(result); });
  auto isActiveHandle = [&](Value used) {
    return isHandle(used.getType()) && isActive(used);
  };
  if (!hasCotangent && llvm::none_of(getUsedValues(op), isActiveHandle))
    return success();
  auto rule = dyn_cast<DifferentiableOpInterface>(op);
  if (!rule)
    return emitError(op->getLoc())
           << op->getName() << " has no rule for its gradient";
  builder.setLoc(op->getLoc());
  if (isScalarArithmetic(op)) {
    mask = lookUp(op->getResult(0)).mask;
    totals[op->getResult(0)].mask = nullptr;
  }
  LogicalResult result = rule.differentiate(*this);
  mask = nullptr;
  return result;
}

LogicalResult Backward::run() {
  // Rules add to the forward block, and replace ops in it.
  auto ops = llvm::to_vector(llvm::make_pointer_range(*forward));
  for (Operation *op : llvm::reverse(ops))
    if (!op->hasTrait<OpTrait::IsTerminator>() && failed(run(op)))
      return failure();
  return success();
}
