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
      : MathBuilder(op, op->getResult(0).getType()) {}
  MathBuilder(Operation *op, Type type)
      : builder(op->getLoc(), op), type(type),
        bitsType(withElement(
            type, builder.getIntegerType(
                      getElementTypeOrSelf(type).getIntOrFloatBitWidth()))) {}

  /// With `mayOverflowEarly`, results above 2^127.5 may be infinite.
  Value singleExp(Value x, bool mayOverflowEarly);
  Value doubleExp(Value x);
  Value doubleTanh(Value x);
  Value singleErf(Value x);
  Value singleErfc(Value x);
  Value singlePower(Value x, int exponent);
  /// Takes and gives `f32`, in a builder for `f64`.
  Value singleSine(Value x, bool isCosine);
  Value expMinusOne(Value x);
  /// The logarithm of `x`, or with `addsOne` that of 1 + `x`.
  Value log(Value x, bool addsOne);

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
  /// The factor of the highest power comes first.
  Value evaluate(ArrayRef<double> polynomial, Value x) {
    Value sum = real(polynomial.front());
    for (double factor : polynomial.drop_front())
      sum = fma(sum, x, real(factor));
    return sum;
  }
  Value choose(Value x, arith::CmpFPredicate side, double bound, Value then,
               Value otherwise) {
    return arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, side, x, real(bound)), then,
        otherwise);
  }
  /// `bound` if `x` lies on its far side, and else `x`, so that NaN stays.
  Value limit(Value x, arith::CmpFPredicate side, double bound) {
    return choose(x, side, bound, real(bound), x);
  }
  Value powerOfTwo(Value exponent);
  /// Gives n and p such that exp(x) = 2^n * (1 + p).
  std::pair<Value, Value> reduce(Value x);

  ImplicitLocOpBuilder builder;
  Type type, bitsType;
  bool isDouble = getElementTypeOrSelf(type).isF64();
  int fractionBits = isDouble ? 52 : 23, bias = isDouble ? 1023 : 127;
  /// Adding this rounds to an integer and leaves it in the low bits.
  double rounder = std::ldexp(1.5, fractionBits);
  /// What the type's own ln(2) lacks.
  double ln2Tail = isDouble ? 0x1.abc9e3b39803fp-56 : -0x1.05c61p-29;
};
} // namespace

Value MathBuilder::singleExp(Value x, bool mayOverflowEarly) {
  // Adding this rounds to an integer, and leaves it in the low bits as a biased
  // exponent.
  constexpr double kRounder = 0x1.8p23 + 127;
  x = limit(limit(x, arith::CmpFPredicate::OGT, 89), arith::CmpFPredicate::OLT,
            -88);
  Value shifted = fma(x, real(llvm::numbers::log2e), real(kRounder));
  Value n = arith::SubFOp::create(builder, shifted, real(kRounder));
  Value r = fma(n, real(-ln2Tail), fma(n, real(-llvm::numbers::ln2), x));
  // The least relative error, 3e-9, of any polynomial that starts with 1 + r.
  Value sum = evaluate({0x1.6a23cep-10, 0x1.123a2p-7, 0x1.5558f2p-5,
                        0x1.555492p-3, 0x1.fffffcp-2, 1.0, 1.0},
                       r);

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
  Value biased = arith::AddIOp::create(builder, exponent, integer(bias));
  return arith::BitcastOp::create(
      builder, type,
      arith::ShLIOp::create(builder, biased, integer(fractionBits)));
}

std::pair<Value, Value> MathBuilder::reduce(Value x) {
  Value shifted = fma(x, real(llvm::numbers::log2e), real(rounder));
  Value n = arith::SubFOp::create(builder, shifted, real(rounder));
  Value r = fma(n, real(-ln2Tail), fma(n, real(-llvm::numbers::ln2), x));

  // Taylor's series of (exp(r) - 1 - r) / r^2, summed as a tree for latency.
  SmallVector<Value> terms;
  double factorial = 1;
  for (int power = 2; power <= (isDouble ? 13 : 7); ++power)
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
      arith::BitcastOp::create(builder, bitsType, real(rounder)));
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

Value MathBuilder::expMinusOne(Value x) {
  auto [n, p] =
      reduce(limit(limit(x, arith::CmpFPredicate::OGT, isDouble ? 710 : 89),
                   arith::CmpFPredicate::OLT, -40));
  // By halves, since 2^n itself may be out of range.
  Value scale = powerOfTwo(arith::SubIOp::create(builder, n, integer(1)));
  Value half = fma(p, scale, arith::SubFOp::create(builder, scale, real(0.5)));
  return choose(math::AbsFOp::create(builder, x), arith::CmpFPredicate::OLT,
                0x1p-60, x, arith::AddFOp::create(builder, half, half));
}

Value MathBuilder::log(Value x, bool addsOne) {
  using Side = arith::CmpFPredicate;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr int kLift = 60;
  // A GPU may keep denormal numbers, whose exponent field is no use.
  Value whole = addsOne ? Value(arith::AddFOp::create(builder, x, real(1)))
                        : choose(x, Side::OLT, 0x1p-1000,
                                 arith::MulFOp::create(
                                     builder, x, real(std::ldexp(1, kLift))),
                                 x);
  // whole = 2^n * (1 + f), where 1 + f lies between the roots of 1/2 and of 2.
  Value bits = arith::BitcastOp::create(builder, bitsType, whole);
  Value n = arith::ShRSIOp::create(
      builder,
      arith::SubIOp::create(
          builder, bits,
          arith::BitcastOp::create(builder, bitsType,
                                   real(llvm::numbers::inv_sqrt2))),
      integer(fractionBits));
  Value mantissa = arith::SubIOp::create(
      builder, bits, arith::ShLIOp::create(builder, n, integer(fractionBits)));
  Value f = arith::SubFOp::create(
      builder, arith::BitcastOp::create(builder, type, mantissa), real(1));
  Value power = arith::SubFOp::create(
      builder,
      arith::BitcastOp::create(
          builder, type,
          arith::AddIOp::create(
              builder, n,
              arith::BitcastOp::create(builder, bitsType, real(rounder)))),
      real(rounder));
  if (addsOne) {
    // This keeps the digits of `x` that the sum has rounded away.
    Value scale = powerOfTwo(arith::SubIOp::create(builder, integer(0), n));
    f = choose(x, Side::OGT, 0x1p60, f,
               fma(x, scale, arith::SubFOp::create(builder, scale, real(1))));
  } else {
    power = choose(x, Side::OLT, 0x1p-1000,
                   arith::SubFOp::create(builder, power, real(kLift)), power);
  }

  // log(1 + f) = 2 atanh(s) = f - s * (f - rest), by the series in s.
  Value s = arith::DivFOp::create(builder, f,
                                  arith::AddFOp::create(builder, f, real(2)));
  Value square = arith::MulFOp::create(builder, s, s);
  SmallVector<double> series;
  for (int odd = isDouble ? 21 : 9; odd > 1; odd -= 2)
    series.push_back(2.0 / odd);
  Value excess =
      fma(evaluate(series, square), square, arith::NegFOp::create(builder, f));
  Value result = fma(power, real(llvm::numbers::ln2),
                     fma(power, real(ln2Tail), fma(s, excess, f)));
  Value edge = choose(whole, Side::OEQ, 0, real(-kInfinity), real(NAN));
  result = choose(whole, Side::OGT, 0,
                  choose(x, Side::OEQ, kInfinity, x, result), edge);
  return addsOne ? choose(x, Side::OEQ, 0, x, result) : result;
}

Value MathBuilder::singleErfc(Value x) {
  Value size =
      limit(math::AbsFOp::create(builder, x), arith::CmpFPredicate::OGT, 10);
  Value inverse = arith::DivFOp::create(
      builder, real(1), arith::AddFOp::create(builder, size, real(2)));
  // Fitted to (2 + x) exp(x^2) erfc(x) in (x - 2) / (x + 2), within 2e-8.
  Value fitted = evaluate(
      {-0x1.c613b6p-15, -0x1.1bcc34p-11, -0x1.7be9ap-11, 0x1.902388p-9,
       0x1.a5d3e6p-8, -0x1.60582cp-6, -0x1.2a7c7cp-5, 0x1.1e2dd8p-2,
       -0x1.5fd38ep-1, 0x1.058672p+0},
      arith::MulFOp::create(
          builder, arith::SubFOp::create(builder, size, real(2)), inverse));
  // The exponential would magnify the rounding of the square.
  Value exponent = arith::MulFOp::create(builder, size,
                                         arith::NegFOp::create(builder, size));
  Value lost = arith::NegFOp::create(builder, fma(size, size, exponent));
  Value tail = arith::MulFOp::create(
      builder, singleExp(exponent, /*mayOverflowEarly=*/true),
      arith::MulFOp::create(builder, fma(fitted, lost, fitted), inverse));
  return choose(x, arith::CmpFPredicate::OLT, 0,
                arith::SubFOp::create(builder, real(2), tail),
                choose(x, arith::CmpFPredicate::OEQ, 0, real(1), tail));
}

Value MathBuilder::singleErf(Value x) {
  Value size = math::AbsFOp::create(builder, x);
  // Fitted to erf(x) / x in x^2, within 2e-9.
  Value ratio =
      evaluate({0x1.49685cp-14, -0x1.a3f664p-11, 0x1.54059ep-8, -0x1.b7f90ap-6,
                0x1.ce2cf8p-4, -0x1.81273ep-2, 0x1.20dd74p+0},
               arith::MulFOp::create(builder, x, x));
  Value far = arith::SubFOp::create(builder, real(1), singleErfc(size));
  return choose(size, arith::CmpFPredicate::OLT, 1,
                arith::MulFOp::create(builder, ratio, x),
                math::CopySignOp::create(builder, far, x));
}

/// In `f64`, so that it rounds once, as the C library's does.
Value MathBuilder::singlePower(Value x, int exponent) {
  Value wide = arith::ExtFOp::create(
      builder, withElement(type, builder.getF64Type()), x);
  Value power = wide;
  while (--exponent > 0)
    power = arith::MulFOp::create(builder, power, wide);
  return arith::TruncFOp::create(builder, type, power);
}

Value MathBuilder::singleSine(Value x, bool isCosine) {
  // The digits of 1 / 2pi, 29 at a time, so that each product is exact and can
  // lose its whole turns.
  constexpr double kInverse[] = {
      0x1.45f306dp-3,   0x1.9391054p-32, 0x1.4fe13abp-61, 0x1.d1f534dp-90,
      0x1.b81b6c5p-119, 0x1.5993c4p-150, 0x1.c820ff2p-177};
  auto add = [&](Value lhs, Value rhs) -> Value {
    return arith::AddFOp::create(builder, lhs, rhs);
  };
  auto times = [&](Value lhs, Value rhs) -> Value {
    return arith::MulFOp::create(builder, lhs, rhs);
  };
  auto getFraction = [&](Value whole) -> Value {
    return arith::SubFOp::create(builder, whole,
                                 math::RoundEvenOp::create(builder, whole));
  };
  Value wide = arith::ExtFOp::create(builder, type, x), turns;
  for (double digits : kInverse) {
    Value part = getFraction(times(wide, real(digits)));
    turns = turns ? add(turns, part) : part;
  }
  // Each half turn from the nearest zero changes the sign.
  double lead = isCosine ? 0.25 : 0;
  Value halves =
      math::RoundEvenOp::create(builder, fma(turns, real(2), real(2 * lead)));
  Value isOdd =
      math::AbsFOp::create(builder, getFraction(times(halves, real(0.5))));
  Value angle = times(
      add(turns, fma(halves, real(-0.5), real(lead))),
      fma(isOdd, real(-8 * llvm::numbers::pi), real(2 * llvm::numbers::pi)));
  SmallVector<double> series = {1};
  for (int power = 3; power <= 13; power += 2)
    series.insert(series.begin(), -series.front() / (power * (power - 1)));
  Value sine = times(angle, evaluate(series, times(angle, angle)));
  if (!isCosine)
    sine = choose(wide, arith::CmpFPredicate::OEQ, 0, wide, sine);
  return arith::TruncFOp::create(builder, x.getType(), sine);
}

static bool isConstant(Value value, double number) {
  if (auto lanes = value.getDefiningOp<vector::BroadcastOp>())
    value = lanes.getSource();
  APFloat constant(0.0);
  return matchPattern(value, m_ConstantFloat(&constant)) &&
         constant.isExactlyValue(number);
}

static bool isOne(Value value) { return isConstant(value, 1); }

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

static bool isInlined(Operation *op) {
  if (!isa<math::MathDialect>(op->getDialect()))
    return false;
  Type element = getElementTypeOrSelf(op->getResult(0));
  if (isa<math::ExpOp, math::ExpM1Op, math::Log1pOp>(op))
    return element.isF32() || element.isF64();
  return element.isF64()
             ? isa<math::LogOp, math::TanhOp>(op)
             : element.isF32() &&
                   isa<math::CosOp, math::ErfOp, math::ErfcOp, math::SinOp>(op);
}

void spool::inlineMath(Operation *op) {
  if (auto power = dyn_cast<math::PowFOp>(op);
      power && getElementTypeOrSelf(power).isF32()) {
    for (int exponent : {2, 3, 4}) {
      if (isConstant(power.getRhs(), exponent)) {
        power.replaceAllUsesWith(
            MathBuilder(op).singlePower(power.getLhs(), exponent));
        return op->erase();
      }
    }
  }
  if (!isInlined(op))
    return;
  Value x = op->getOperand(0), result = op->getResult(0);
  MathBuilder math(op);
  if (isa<math::ExpOp>(op))
    result.replaceAllUsesWith(getElementTypeOrSelf(x).isF64()
                                  ? math.doubleExp(x)
                                  : math.singleExp(x, isInSigmoid(result)));
  else if (isa<math::LogOp, math::Log1pOp>(op))
    result.replaceAllUsesWith(math.log(x, isa<math::Log1pOp>(op)));
  else if (isa<math::SinOp, math::CosOp>(op))
    result.replaceAllUsesWith(
        MathBuilder(
            op, withElement(x.getType(), Float64Type::get(op->getContext())))
            .singleSine(x, isa<math::CosOp>(op)));
  else if (isa<math::ErfOp, math::ErfcOp>(op))
    result.replaceAllUsesWith(isa<math::ErfOp>(op) ? math.singleErf(x)
                                                   : math.singleErfc(x));
  else
    result.replaceAllUsesWith(isa<math::TanhOp>(op) ? math.doubleTanh(x)
                                                    : math.expMinusOne(x));
  op->erase();
}
