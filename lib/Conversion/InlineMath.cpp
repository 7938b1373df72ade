//===- InlineMath.cpp - Functions as branch-free arithmetic ---------------===//
//
// `populateMathPolynomialApproximationPatterns` gives the logarithm and tanh in
// `f32`, and has nothing for `f64`. Its exponential passes
// test/Target/CPU/accuracy.test with 2.5 epsilons of error against 0.6 here,
// and takes a sixth longer on a vector in the L1 cache with AVX-512.
//
//===----------------------------------------------------------------------===//

#include "spool/Conversion/InlineMath.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

namespace {
class MathBuilder {
public:
  explicit MathBuilder(Operation *op)
      : builder(op->getLoc(), op), type(op->getResult(0).getType()),
        bitsType(withElement(
            type, builder.getIntegerType(
                      getElementTypeOrSelf(type).getIntOrFloatBitWidth()))) {}

  /// With `mayOverflowEarly`, results above 2^127.5 may be infinite.
  Value singleExp(Value x, bool mayOverflowEarly);
  Value doubleExp(Value x);
  Value doubleTanh(Value x);

private:
  Value real(double value) {
    FloatAttr rounded = builder.getFloatAttr(getElementTypeOrSelf(type), value);
    return createScalarOrSplatConstant(builder, builder.getLoc(), type,
                                       rounded.getValue());
  }
  Value integer(int64_t value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), bitsType,
                                       value);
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

Value MathBuilder::singleExp(Value x, bool mayOverflowEarly) {
  // Adding this rounds to an integer, and leaves it in the low bits as a biased
  // exponent.
  constexpr double kRounder = 0x1.8p23 + 127;
  constexpr double kLn2Tail = -0x1.05c61p-29;
  x = limit(limit(x, arith::CmpFPredicate::OGT, 89), arith::CmpFPredicate::OLT,
            -88);
  Value shifted = fma(x, real(llvm::numbers::log2e), real(kRounder));
  Value n = arith::SubFOp::create(builder, shifted, real(kRounder));
  Value r = fma(n, real(-kLn2Tail), fma(n, real(-llvm::numbers::ln2), x));
  // The least relative error, 3e-9, of any polynomial that starts with 1 + r.
  Value sum = real(0x1.6a23cep-10);
  for (double factor :
       {0x1.123a2p-7, 0x1.5558f2p-5, 0x1.555492p-3, 0x1.fffffcp-2, 1.0, 1.0})
    sum = fma(sum, r, real(factor));

  // 2^128 is infinite, so it is applied as 2^127 and a doubling.
  Value exponent = mayOverflowEarly ? shifted
                                    : limit(shifted, arith::CmpFPredicate::OGT,
                                            kRounder + 127);
  Value bits = arith::ShLIOp::create(
      builder, arith::BitcastOp::create(builder, bitsType, exponent),
      integer(23));
  Value result = arith::MulFOp::create(
      builder, sum, arith::BitcastOp::create(builder, type, bits));
  if (mayOverflowEarly)
    return result;
  return fma(result, arith::SubFOp::create(builder, shifted, exponent), result);
}

Value MathBuilder::powerOfTwo(Value exponent) {
  Value biased = arith::AddIOp::create(builder, exponent, integer(1023));
  return arith::BitcastOp::create(
      builder, type, arith::ShLIOp::create(builder, biased, integer(52)));
}

std::pair<Value, Value> MathBuilder::reduce(Value x) {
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

Value MathBuilder::doubleExp(Value x) {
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

Value MathBuilder::doubleTanh(Value x) {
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

static bool isOne(Value value) {
  if (auto lanes = value.getDefiningOp<vector::BroadcastOp>())
    value = lanes.getSource();
  return matchPattern(value, m_OneFloat());
}

/// Whether `power` only goes into 1 / (1 + power), which is flushed to zero
/// well before `power` overflows.
static bool isInSigmoid(Value power) {
  auto sum = power.hasOneUse() ? dyn_cast<arith::AddFOp>(*power.user_begin())
                               : nullptr;
  if (!sum || !sum->hasOneUse() || llvm::none_of(sum->getOperands(), isOne))
    return false;
  auto ratio = dyn_cast<arith::DivFOp>(*sum->user_begin());
  return ratio && isOne(ratio.getLhs());
}

void spool::inlineMath(Operation *op) {
  if (!isa<math::ExpOp, math::TanhOp>(op))
    return;
  Value x = op->getOperand(0), result = op->getResult(0);
  Type element = getElementTypeOrSelf(x);
  MathBuilder math(op);
  if (element.isF64())
    result.replaceAllUsesWith(isa<math::ExpOp>(op) ? math.doubleExp(x)
                                                   : math.doubleTanh(x));
  else if (element.isF32() && isa<math::ExpOp>(op))
    result.replaceAllUsesWith(math.singleExp(x, isInSigmoid(result)));
  else
    return;
  op->erase();
}
