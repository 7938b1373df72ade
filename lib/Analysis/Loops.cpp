//===- Loops.cpp - Facts about loops --------------------------------------===//
//
// `ValueBoundsConstraintSet` knows only `index`, and loses a counter that is
// cast to `i32` and back, as in `returns` of test/Cases/workloads.tar.xz.
// Integer range analysis bounds a value, but does not give its step.
//
//===----------------------------------------------------------------------===//

#include "spool/Analysis/Loops.h"

#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace spool;

SmallVector<Value, 2> spool::getSuccessorValues(OpOperand &use) {
  Operation *user = use.getOwner(), *parent = user->getParentOp();
  unsigned number = use.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(user);
      loop && loop.getTiedLoopResult(&use))
    return {loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)};
  if (auto loop = dyn_cast<scf::WhileOp>(user))
    return {loop.getBeforeArguments()[number]};
  if (isa<scf::ConditionOp>(user) && number > 0)
    return {cast<scf::WhileOp>(parent).getAfterArguments()[number - 1],
            parent->getResult(number - 1)};
  if (!isa<scf::YieldOp>(user))
    return {};
  if (auto loop = dyn_cast<scf::WhileOp>(parent))
    return {loop.getBeforeArguments()[number]};
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return {loop.getRegionIterArg(number), loop.getResult(number)};
  if (isa<scf::IfOp>(parent))
    return {parent->getResult(number)};
  return {};
}

bool spool::isWideCounter(Type type) {
  return type.isIndex() || type.isInteger(32) || type.isInteger(64);
}

bool spool::countsFromZero(scf::ForOp loop) {
  return loop.getInductionVar().getType().isIndex() &&
         isConstantIntValue(loop.getLowerBound(), 0) &&
         isConstantIntValue(loop.getStep(), 1);
}

scf::ForOp spool::getCountedParent(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  return loop && countsFromZero(loop) ? loop : nullptr;
}

bool spool::isDefinedOutside(Value value, Operation *op) {
  return !op->isAncestor(value.getParentRegion()->getParentOp());
}

static std::optional<int64_t> getStep(Value value, scf::ForOp loop,
                                      unsigned depth) {
  if (isDefinedOutside(value, loop) || getConstantIntValue(value))
    return 0;
  if (value == loop.getInductionVar())
    return getConstantIntValue(loop.getStep());
  Operation *op = value.getDefiningOp();
  if (!op || !isWideCounter(value.getType()) || depth == 0)
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return getStep(op->getOperand(0), loop, depth - 1);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;

  std::optional<int64_t> lhs = getStep(op->getOperand(0), loop, depth - 1);
  std::optional<int64_t> rhs =
      isa<arith::MulIOp>(op) ? getConstantIntValue(op->getOperand(1))
                             : getStep(op->getOperand(1), loop, depth - 1);
  if (!lhs || !rhs || !llvm::isInt<16>(*lhs) || !llvm::isInt<16>(*rhs))
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return *lhs * *rhs;
  return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
}

std::optional<int64_t> spool::getStepOf(Value value, scf::ForOp loop) {
  return getStep(value, loop, /*depth=*/10);
}

bool spool::stepsByOne(Value value, scf::ForOp loop) {
  return std::abs(getStepOf(value, loop).value_or(0)) == 1;
}

bool spool::comesBefore(Operation *first, Operation *second) {
  Operation *later = first->getBlock()->findAncestorOpInBlock(*second);
  return later && first->isBeforeInBlock(later);
}

bool spool::isDefinedBefore(Value value, Operation *op) {
  if (Operation *source = value.getDefiningOp())
    return comesBefore(source, op);
  return value.getParentBlock()->findAncestorOpInBlock(*op) != nullptr;
}

static bool isKnownBefore(Sizes::Size size, Operation *op) {
  auto [value, dim] = size;
  if (!value)
    return dim >= 0;
  // A mere number may be negative, unless a tensor has it already.
  if (dim == Sizes::kWhole)
    return llvm::any_of(value.getUsers(), [&](Operation *user) {
      return isa<tensor::EmptyOp, tensor::ExpandShapeOp>(user) &&
             comesBefore(user, op);
    });
  return isDefinedBefore(value, op);
}

bool spool::isShapeKnownBefore(Value tensor, Operation *op) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  Sizes sizes;
  return type && llvm::all_of(llvm::seq(type.getRank()), [&](int64_t dim) {
           return isKnownBefore(sizes.get(tensor, dim), op);
         });
}

RankedTensorType spool::getRowType(Type rows) {
  auto type = dyn_cast<RankedTensorType>(rows);
  if (!type || type.getRank() == 0)
    return {};
  return type.clone(type.getShape().drop_front());
}

Value spool::getRowIndex(OffsetSizeAndStrideOpInterface slice,
                         RankedTensorType whole, RankedTensorType part) {
  auto takesAll = [&] {
    Sizes sizes;
    Value rows = slice->getOperand(isa<tensor::ExtractSliceOp>(*slice) ? 0 : 1);
    return llvm::all_of(
        llvm::seq<int64_t>(1, whole.getRank()), [&](int64_t dim) {
          return sizes.get(rows, dim) == sizes.get(slice.getMixedSizes()[dim]);
        });
  };
  bool isRow = getRowType(whole) == part && slice.getOffsets().size() == 1 &&
               slice.isDynamicOffset(0) && slice.getStaticSizes()[0] == 1 &&
               llvm::all_of(slice.getStaticStrides().drop_front(),
                            [](int64_t stride) { return stride == 1; }) &&
               (part.hasStaticShape() || takesAll());
  return isRow ? slice.getOffsets()[0] : Value();
}

tensor::ExtractSliceOp spool::matchStepInput(Value value, scf::ForOp loop) {
  auto slice = value.getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice || slice->getParentOp() != loop ||
      !isDefinedOutside(slice.getSource(), loop))
    return {};
  Value index = getRowIndex(slice, slice.getSourceType(), slice.getType());
  return index && stepsByOne(index, loop) ? slice : nullptr;
}
