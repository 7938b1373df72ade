//===- WidenTotal.cpp - Carry a total in more precision -------------------===//

#include "WidenTotal.h"

#include "PassDetail.h"
#include "SparseTerms.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

Type spool::getWiderElement(Type element) {
  MLIRContext *context = element.getContext();
  if (auto pair = dyn_cast<ComplexType>(element))
    return pair.getElementType().isF32()
               ? ComplexType::get(Float64Type::get(context))
               : nullptr;
  if (element.isF16() || element.isBF16())
    return Float32Type::get(context);
  return element.isF32() ? Float64Type::get(context) : nullptr;
}

/// The values that are the total, a part of it, or a sum with it, if `use` is.
static SmallVector<Value, 2> follow(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto kernel = dyn_cast<GenericOp>(op)) {
    SmallVector<Value, 2> values{kernel.getMatchingBlockArgument(&use)};
    if (kernel.isDpsInit(&use))
      values.push_back(kernel.getTiedOpResult(&use));
    return values;
  }
  if (auto kernel = dyn_cast<GenericOp>(op->getParentOp());
      kernel && isa<linalg::YieldOp>(op))
    return {kernel->getResult(use.getOperandNumber()),
            kernel.getRegionOutputArgs()[use.getOperandNumber()]};
  if (isa<arith::AddFOp, complex::AddOp, tensor::CastOp,
          tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ExtractOp,
          tensor::ExtractSliceOp, tensor::InsertOp, tensor::InsertSliceOp,
          tensor::ReshapeOp>(op))
    return {op->getResult(0)};
  return getSuccessorValues(use);
}

static void convert(OpOperand &use, Type element) {
  OpBuilder builder(use.getOwner());
  Location loc = use.getOwner()->getLoc();
  Value value = use.get();
  auto convertScalar = [&](OpBuilder &body, ValueRange scalars) {
    return convertScalarToDtype(body, loc, scalars[0], element,
                                /*isUnsignedCast=*/false);
  };
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return use.set(convertScalar(builder, value));
  // A kernel that looks up elements must not convert all of them for each.
  if (auto kernel = use.getOwner()->getParentOfType<linalg::LinalgOp>();
      kernel && isDefinedOutside(value, kernel))
    builder.setInsertionPoint(kernel);
  Value blank = tensor::EmptyOp::create(
      builder, loc, type.clone(element),
      tensor::createDynamicDimValues(builder, loc, value));
  if (value.getDefiningOp<tensor::EmptyOp>())
    return use.set(blank);
  use.set(buildElementwise(builder, loc, value, blank, convertScalar));
}

void spool::widenTotal(OpResult total) {
  Operation *loop = total.getOwner();
  Type narrow = getElementTypeOrSelf(total), wide = getWiderElement(narrow);
  SetVector<Value> widened(llvm::from_range,
                           getSuccessorValues(getStart(total)));
  for (size_t next = 0; next < widened.size(); ++next)
    for (OpOperand &use : Value(widened[next]).getUses())
      if (loop->isProperAncestor(use.getOwner()))
        widened.insert_range(follow(use));

  SmallVector<OpOperand *> uses(llvm::make_pointer_range(total.getUses()));
  loop->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (getElementTypeOrSelf(use.get()) == narrow)
        uses.push_back(&use);
  });
  for (Value value : widened) {
    auto type = dyn_cast<TensorType>(value.getType());
    value.setType(type ? type.clone(wide) : wide);
  }
  for (OpOperand *use : uses) {
    bool wantsWide = llvm::any_of(
        follow(*use), [&](Value value) { return widened.contains(value); });
    if (wantsWide != widened.contains(use->get()) &&
        !isa<tensor::DimOp>(use->getOwner()))
      convert(*use, wantsWide ? wide : narrow);
  }
}
