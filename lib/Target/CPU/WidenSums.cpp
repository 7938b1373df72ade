//===- WidenSums.cpp - Give the reference's sums more precision -----------===//

#include "spool/Analysis/Reductions.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace spool {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

static Value buildConversion(OpBuilder &builder, Location loc, Value tensor,
                             Type element) {
  Value blank = tensor::EmptyOp::create(
      builder, loc, tensor::getMixedSizes(builder, loc, tensor), element);
  // Upstream would fold a linalg.copy of a fill, without converting its value.
  return buildElementwise(
      builder, loc, tensor, blank, [&](OpBuilder &body, ValueRange scalars) {
        return convertScalarToDtype(body, loc, scalars[0], element,
                                    /*isUnsignedCast=*/false);
      });
}

static OpOperand &getTerm(Operation *adder, Value total) {
  return adder->getOpOperand(adder->getOperand(0) == total ? 1 : 0);
}

static void widen(IRRewriter &rewriter, GenericOp sum, Operation *adder) {
  Location loc = sum.getLoc();
  BlockArgument total = sum.getRegionOutputArgs()[0];
  Type narrow = total.getType(), wide = rewriter.getF64Type();
  if (isa<ComplexType>(narrow))
    wide = ComplexType::get(wide);
  rewriter.setInsertionPoint(sum);
  Value init = buildConversion(rewriter, loc, sum.getOutputs()[0], wide);
  sum.getOutputsMutable().assign(init);

  total.setType(wide);
  rewriter.setInsertionPoint(adder);
  OpOperand &term = getTerm(adder, total);
  term.set(convertScalarToDtype(rewriter, loc, term.get(), wide,
                                /*isUnsignedCast=*/false));
  adder->getResult(0).setType(wide);

  Value result = sum.getResult(0);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  result.setType(init.getType());
  rewriter.setInsertionPointAfter(sum);
  Value rounded = buildConversion(rewriter, loc, result, narrow);
  for (OpOperand *use : uses)
    use->set(rounded);
}

/// What `sum` lacks of the exact `lhs + rhs`, by Knuth's two-sum. It is NaN if
/// `sum` is not finite.
static Value buildRoundingError(OpBuilder &builder, Location loc, Value lhs,
                                Value rhs, Value sum) {
  auto subtract = [&](Value from, Value amount) -> Value {
    if (isa<ComplexType>(sum.getType()))
      return complex::SubOp::create(builder, loc, from, amount);
    return arith::SubFOp::create(builder, loc, from, amount);
  };
  Value keptOfRhs = subtract(sum, lhs);
  Value lostOfLhs = subtract(lhs, subtract(sum, keptOfRhs));
  return buildAdd(builder, loc, lostOfLhs, subtract(rhs, keptOfRhs));
}

/// `total + error`, or `total` alone if `error` is NaN.
static Value buildCorrection(OpBuilder &builder, Location loc, Value total,
                             Value error) {
  Value isNumber;
  if (isa<ComplexType>(error.getType()))
    isNumber = complex::EqualOp::create(builder, loc, error, error);
  else
    isNumber = arith::CmpFOp::create(builder, loc, arith::CmpFPredicate::ORD,
                                     error, error);
  return arith::SelectOp::create(builder, loc, isNumber,
                                 buildAdd(builder, loc, total, error), total);
}

/// No type is wider than f64, so a second result adds up the rounding errors.
static void compensate(IRRewriter &rewriter, GenericOp sum, Operation *adder) {
  Location loc = sum.getLoc();
  BlockArgument total = sum.getRegionOutputArgs()[0];
  Value init = sum.getOutputs()[0];
  rewriter.setInsertionPoint(sum);
  Value zeros =
      buildSplat(rewriter, loc, tensor::getMixedSizes(rewriter, loc, init),
                 buildZero(rewriter, loc, total.getType()));
  SmallVector<Value> inits{init,
                           buildCast(rewriter, loc, zeros, init.getType())};
  SmallVector<AffineMap> maps = sum.getIndexingMapsArray();
  maps.push_back(AffineMap(maps.back()));
  auto both = GenericOp::create(rewriter, loc, ValueRange(inits).getTypes(),
                                sum.getInputs(), inits, maps,
                                sum.getIteratorTypesArray());
  both.getRegion().takeBody(sum.getRegion());
  Value corrected = buildElementwise(
      rewriter, loc, both.getResult(1), both.getResult(0),
      [&](OpBuilder &builder, ValueRange scalars) {
        return buildCorrection(builder, loc, scalars[1], scalars[0]);
      });
  rewriter.replaceOp(sum, corrected);

  Operation *yield = both.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  Value errors = both.getBody()->addArgument(total.getType(), loc);
  Value error = buildRoundingError(
      rewriter, loc, total, getTerm(adder, total).get(), adder->getResult(0));
  yield->insertOperands(1, buildAdd(rewriter, loc, errors, error));
}

namespace {
struct WidenSums : spool::impl::WidenSumsPassBase<WidenSums> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::LinalgOp op) {
      if (!op.hasPureTensorSemantics() || op.getNumReductionLoops() == 0 ||
          op->getNumResults() != 1 ||
          llvm::none_of(*op.getBlock(),
                        llvm::IsaPred<arith::AddFOp, complex::AddOp>))
        return;
      Type type = getElementTypeOrSelf(op->getResult(0));
      if (auto complex = dyn_cast<ComplexType>(type))
        type = complex.getElementType();
      if (!type.isF32() && !type.isF64())
        return;
      auto sum = dyn_cast<GenericOp>(op.getOperation());
      if (!sum) {
        rewriter.setInsertionPoint(op);
        sum = linalg::generalizeNamedOp(rewriter, op).value_or(GenericOp());
      }
      if (Operation *adder = sum ? getAdder(sum) : nullptr)
        (type.isF32() ? widen : compensate)(rewriter, sum, adder);
    });
  }
};
} // namespace
