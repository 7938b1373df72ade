//===- ExpandMath.cpp - Expand math that has no instruction ---------------===//

#include "spool/Target/CPU/Passes.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace spool {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

static bool isHalf(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

/// Has `op` work in f32. Upstream's emulation drops the rounding between ops,
/// which TensorFlow keeps.
static void computeInSingle(Operation *op) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Type single = builder.getF32Type();
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = operand.get().getType(); isHalf(type))
      operand.set(arith::ExtFOp::create(builder, loc, withElement(type, single),
                                        operand.get()));
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    Type type = result.getType();
    if (!isHalf(type))
      continue;
    result.setType(withElement(type, single));
    auto rounded = arith::TruncFOp::create(builder, loc, type, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

static bool needsSingle(Operation *op) {
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op))
    return false;
  auto isDouble = [](Type type) { return getElementTypeOrSelf(type).isF64(); };
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      !isDouble(op->getOperand(0).getType()) &&
      !isDouble(op->getResult(0).getType()))
    return false;
  return llvm::any_of(op->getOperandTypes(), isHalf) ||
         llvm::any_of(op->getResultTypes(), isHalf);
}

namespace {
/// Branch-free `f64` functions, which upstream has only for `f32`.
class DoubleMath {
public:
  explicit DoubleMath(Operation *op)
      : builder(op->getLoc(), op), type(op->getResult(0).getType()),
        bitsType(withElement(type, builder.getI64Type())) {}

  Value exp(Value x);
  Value tanh(Value x);

private:
  Value splat(Type shaped, TypedAttr scalar) {
    if (auto vector = dyn_cast<VectorType>(shaped))
      scalar = SplatElementsAttr::get(vector, scalar);
    return arith::ConstantOp::create(builder, scalar);
  }
  Value real(double value) {
    return splat(type, builder.getF64FloatAttr(value));
  }
  Value integer(int64_t value) {
    return splat(bitsType, builder.getI64IntegerAttr(value));
  }
  Value fma(Value a, Value b, Value c) {
    return math::FmaOp::create(builder, a, b, c);
  }
  /// `bound` if `x` lies on its far side, and else `x`, so that NaN stays.
  Value limit(Value x, arith::CmpFPredicate side, double bound) {
    return arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, side, x, real(bound)),
        real(bound), x);
  }
  Value powerOfTwo(Value exponent);
  /// Gives n and p such that exp(x) = 2^n * (1 + p).
  std::pair<Value, Value> reduce(Value x);

  ImplicitLocOpBuilder builder;
  Type type, bitsType;
};
} // namespace

Value DoubleMath::powerOfTwo(Value exponent) {
  Value biased = arith::AddIOp::create(builder, exponent, integer(1023));
  return arith::BitcastOp::create(
      builder, type, arith::ShLIOp::create(builder, biased, integer(52)));
}

std::pair<Value, Value> DoubleMath::reduce(Value x) {
  // Adding this rounds to an integer and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLn2Tail = 0x1.abc9e3b39803fp-56;
  Value shifted = fma(x, real(llvm::numbers::log2e), real(kRounder));
  Value n = arith::SubFOp::create(builder, shifted, real(kRounder));
  Value r = fma(n, real(-kLn2Tail), fma(n, real(-llvm::numbers::ln2), x));

  // Taylor's series of (exp(r) - 1 - r) / r^2, summed as a tree for latency.
  SmallVector<Value> terms;
  double factorial = 1;
  for (int power = 2; power <= 13; ++power)
    terms.push_back(real(1 / (factorial *= power)));
  Value square = arith::MulFOp::create(builder, r, r);
  for (Value weight = r; terms.size() > 1;) {
    SmallVector<Value> pairs;
    for (size_t low = 0; low < terms.size(); low += 2)
      pairs.push_back(low + 1 < terms.size()
                          ? fma(terms[low + 1], weight, terms[low])
                          : terms[low]);
    terms = pairs;
    weight = arith::MulFOp::create(builder, weight, weight);
  }
  Value exponent = arith::SubIOp::create(
      builder, arith::BitcastOp::create(builder, bitsType, shifted),
      integer(llvm::bit_cast<int64_t>(kRounder)));
  return {exponent, fma(terms[0], square, r)};
}

Value DoubleMath::exp(Value x) {
  x = limit(limit(x, arith::CmpFPredicate::OGT, 710), arith::CmpFPredicate::OLT,
            -746);
  auto [n, p] = reduce(x);
  // In two halves, since 2^n itself may be out of range.
  Value half = arith::ShRSIOp::create(builder, n, integer(1));
  Value scale = powerOfTwo(half);
  return arith::MulFOp::create(
      builder, fma(p, scale, scale),
      powerOfTwo(arith::SubIOp::create(builder, n, half)));
}

Value DoubleMath::tanh(Value x) {
  Value size =
      limit(math::AbsFOp::create(builder, x), arith::CmpFPredicate::OGT, 20);
  auto [n, p] = reduce(arith::AddFOp::create(builder, size, size));
  Value scale = powerOfTwo(n);
  auto expPlus = [&, p = p](double offset) {
    return fma(p, scale, arith::AddFOp::create(builder, scale, real(offset)));
  };
  Value ratio = arith::DivFOp::create(builder, expPlus(-1), expPlus(1));
  return math::CopySignOp::create(builder, ratio, x);
}

static void expandDouble(Operation *op) {
  if (!isa<math::ExpOp, math::TanhOp>(op) ||
      !getElementTypeOrSelf(op->getResult(0)).isF64())
    return;
  DoubleMath math(op);
  Value x = op->getOperand(0);
  op->getResult(0).replaceAllUsesWith(isa<math::ExpOp>(op) ? math.exp(x)
                                                           : math.tanh(x));
  op->erase();
}

namespace {
struct ExpandMath : spool::impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (needsSingle(op))
        computeInSingle(op);
      else if (approximate)
        expandDouble(op);
    });

    RewritePatternSet patterns(&getContext());
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    // LLVM has no intrinsic for these, and upstream's formulas for some of them
    // lose all precision near zero.
    target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp,
                        math::CbrtOp, math::ErfOp, math::ErfcOp, math::ExpM1Op,
                        math::Log1pOp>();
    populateMathToLibmConversionPatterns(patterns);
    target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                        arith::FloorDivSIOp>();
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    target.addDynamicallyLegalOp<arith::ExtFOp, arith::TruncFOp>(
        [](Operation *op) {
          return !getElementTypeOrSelf(op->getOperand(0)).isBF16() &&
                 !getElementTypeOrSelf(op->getResult(0)).isBF16();
        });
    arith::populateExpandBFloat16Patterns(patterns);
    if (approximate) {
      target.addDynamicallyLegalOp<math::ExpOp, math::LogOp, math::TanhOp>(
          [](Operation *op) {
            return !getElementTypeOrSelf(op->getResult(0)).isF32();
          });
      populateMathPolynomialApproximationPatterns(
          patterns,
          [](StringRef name) {
            return llvm::is_contained({"math.exp", "math.log", "math.tanh"},
                                      name);
          },
          /*benefit=*/2);
    }
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
