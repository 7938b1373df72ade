//===- Unary.cpp - Element-wise ops of one operand ------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::tf;

namespace complex = mlir::complex;
namespace math = mlir::math;

static Scalar roundToEven(Scalar x) {
  return isFloat(x.getDType()) ? apply<math::RoundEvenOp>(x) : x;
}

/// A complex number of the dtype of `z`.
static Scalar withParts(Scalar z, Scalar real, Scalar imaginary) {
  return makeComplex(z.getEmitter(), z.getDType(), real, imaginary);
}

/// These leave the sign of a zero alone, which picks the side of a branch cut.
static Scalar shift(Scalar z, double amount) {
  return withParts(z, getReal(z) + amount, getImaginary(z));
}
static Scalar scale(Scalar z, double factor) {
  return withParts(z, getReal(z) * factor, getImaginary(z) * factor);
}
static Scalar timesI(Scalar z) {
  return withParts(z, -getImaginary(z), getReal(z));
}

/// Turns an odd hyperbolic function into its circular one, and the reverse.
template <Scalar (*Function)(Scalar)>
static Scalar rotated(Scalar z) {
  return -timesI(Function(timesI(z)));
}

static Scalar complexSinh(Scalar z) {
  Scalar x = getReal(z), y = getImaginary(z);
  return withParts(z, apply<math::SinhOp>(x) * apply<math::CosOp>(y),
                   apply<math::CoshOp>(x) * apply<math::SinOp>(y));
}

static Scalar complexCosh(Scalar z) {
  Scalar x = getReal(z), y = getImaginary(z);
  return withParts(z, apply<math::CoshOp>(x) * apply<math::CosOp>(y),
                   apply<math::SinhOp>(x) * apply<math::SinOp>(y));
}

// The inverses use Kahan's products of square roots, which neither cancel near
// zero nor square a large number.
static Scalar complexAsin(Scalar z) {
  Scalar a = sqrt(shift(-z, 1)), b = sqrt(shift(z, 1));
  return withParts(z, apply<math::Atan2Op>(getReal(z), getReal(a * b)),
                   apply<math::AsinhOp>(getImaginary(conjugate(a) * b)));
}

static Scalar complexAcos(Scalar z) {
  Scalar a = sqrt(shift(-z, 1)), b = sqrt(shift(z, 1));
  return withParts(z, 2 * apply<math::Atan2Op>(getReal(a), getReal(b)),
                   apply<math::AsinhOp>(getImaginary(conjugate(b) * a)));
}

static Scalar complexAcosh(Scalar z) {
  Scalar a = sqrt(shift(z, -1)), b = sqrt(shift(z, 1));
  return withParts(z, apply<math::AsinhOp>(getReal(conjugate(a) * b)),
                   2 * apply<math::Atan2Op>(getImaginary(a), getReal(b)));
}

// Upstream's complex.log1p gives 0 at -1.
Scalar tf::logOnePlus(Scalar x) {
  if (!isComplex(x.getDType()))
    return apply<math::Log1pOp>(x);
  Scalar a = getReal(x), b = getImaginary(x), plain = log(shift(x, 1));
  Scalar nearZero = 0.5 * apply<math::Log1pOp>(a * (a + 2) + b * b);
  return withParts(x, select(abs(x) < 0.5, nearZero, getReal(plain)),
                   getImaginary(plain));
}

static Scalar complexAtanh(Scalar z) {
  return scale(logOnePlus(z) - logOnePlus(-z), 0.5);
}

static Scalar sign(Scalar x) {
  if (isComplex(x.getDType()))
    return select(x == 0, 0,
                  withParts(x, getReal(x) / abs(x), getImaginary(x) / abs(x)));
  Scalar one = Scalar::get(x.getEmitter(), x.getDType(), 1);
  return select(x > 0, one, select(x < 0, -one, x * 0));
}

static Scalar selu(Scalar x) {
  return select(x < 0, kSeluScale * kSeluAlpha * (exp(x) - 1), kSeluScale * x);
}

static DType getWord(DType dtype) {
  constexpr DType kWords[] = {DType::UInt8, DType::UInt16, DType::UInt32,
                              DType::UInt64};
  return kWords[llvm::Log2_32(getByteWidth(dtype))];
}

/// A last dimension lists the narrow numbers that make up a wide one, the
/// lowest first.
static Tensor bitcastReals(OpContext &op, const Tensor &x, DType target) {
  int64_t from = 8 * getByteWidth(x.dtype), to = 8 * getByteWidth(target);
  if (from == to)
    return map(x, target,
               [&](Scalar value) { return reinterpret(value, target); });
  auto getBits = [&](Indices at) {
    return reinterpret(x.at(at), getWord(x.dtype));
  };
  if (from > to)
    return generate(
        op, target, join(x.shape, Index(from / to)), [&](Indices at) {
          Scalar shift =
              Scalar::fromIndex(op, getWord(x.dtype), at.back() * to);
          return reinterpret(
              (getBits(at.drop_back()) >> shift).to(getWord(target)), target);
        });
  return generate(op, target, Indices(x.shape).drop_back(), [&](Indices at) {
    Scalar bits = 0;
    for (int64_t part : llvm::seq(to / from))
      bits = bits | getBits(join(at, Index(part))).to(getWord(target))
                        << static_cast<double>(part * from);
    return reinterpret(bits, target);
  });
}

/// A complex number is cast as a pair of floats.
static void importBitcast(OpContext &op) {
  Tensor x = op[0];
  DType target = op.getDType("type");
  if (!(getDTypeSet(target) & kNumbers))
    return op.refuseUnsupported("a bitcast to " + getName(target));
  int64_t from = getByteWidth(x.dtype), to = getByteWidth(target);
  Shape shape = from > to ? join(x.shape, Index(from / to)) : x.shape;
  if (from < to &&
      !op.require(shape.empty() ? false : shape.pop_back_val() == to / from,
                  "expects a last dimension of ", to / from, ", but got shape ",
                  x.shape))
    return;
  if (!isComplex(x.dtype) && !isComplex(target))
    return op.yield(bitcastReals(op, x, target));

  auto getPart = [](DType dtype) {
    if (!isComplex(dtype))
      return dtype;
    return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  };
  if (isComplex(x.dtype))
    x = generate(
        op, getPart(x.dtype), join(x.shape, Index(2)), [&](Indices at) {
          Scalar value = x.at(at.drop_back());
          return select(at.back() == 0, getReal(value), getImaginary(value));
        });
  Shape parts = isComplex(target) ? join(shape, Index(2)) : shape;
  if (int64_t count = getByteWidth(getPart(target)) / getByteWidth(x.dtype);
      count > 1)
    x = reshape(x, join(parts, Index(count)));
  x = reshape(bitcastReals(op, x, getPart(target)), parts);
  op.yield(
      !isComplex(target) ? x : generate(op, target, shape, [&](Indices at) {
        Scalar real = x.at(join(at, Index(0)));
        return makeComplex(op, target, real, x.at(join(at, Index(1))));
      }));
}

/// Clears the bits of a float that a narrower one has no room for.
static Scalar truncateMantissa(Scalar x, DType target) {
  Emitter &emitter = x.getEmitter();
  auto getPrecision = [&](DType dtype) {
    return mlir::cast<mlir::FloatType>(emitter.getType(dtype))
        .getFPMantissaWidth();
  };
  if (getByteWidth(target) >= getByteWidth(x.getDType()))
    return x;
  DType word = getWord(x.getDType());
  Scalar mask = Scalar::getBits(
      emitter, word,
      ~0ULL << (getPrecision(x.getDType()) - getPrecision(target)));
  return select(isNaN(x), x,
                reinterpret(reinterpret(x, word) & mask, x.getDType()));
}

static void importCast(OpContext &op) {
  DType source = op.getDType("SrcT", op[0].dtype), target = op.getDType("DstT");
  op.require(source == op[0].dtype, "expects ", source, ", but got ",
             op[0].dtype);
  if (!op.getBool("Truncate") || !isFloat(source) || !isFloat(target))
    return op.yield(convert(op[0], target));
  op.yield(map(op[0], target, [&](Scalar x) {
    return truncateMantissa(x, target).to(target);
  }));
}

/// 16-bit floats are computed in float32 and rounded once.
static void yieldMapped(OpContext &op, function_ref<Scalar(Scalar)> formula) {
  DType dtype = op[0].dtype;
  op.yield(map(op[0], dtype,
               [&](Scalar x) { return formula(x.widen()).to(dtype); }));
}

/// TensorFlow's shortcuts at both ends are coarse enough to show in 16 bits.
static void importSoftplus(OpContext &op) {
  auto type = mlir::cast<mlir::FloatType>(op.emitter.getType(op[0].dtype));
  double edge = (type.getFPMantissaWidth() - 1) * llvm::numbers::ln2 - 2;
  yieldMapped(op, [&](Scalar x) {
    Scalar power = exp(x);
    return select(x > edge, x,
                  select(x < -edge, power, apply<math::Log1pOp>(power)));
  });
}

static void importLeakyRelu(OpContext &op) {
  double alpha = op.getFloat("alpha", 0.2F);
  yieldMapped(op, [&](Scalar x) { return select(x > 0, x, x * alpha); });
}

void tf::addUnaryOps(OpTable &table) {
  auto add = [&](StringRef names, DTypeSet dtypes, Scalar (*formula)(Scalar)) {
    table.add(names, "T", dtypes,
              [=](OpContext &op) { yieldMapped(op, formula); });
  };
  auto addAnalytic = [&](StringRef name, Scalar (*ofReal)(Scalar),
                         Scalar (*ofComplex)(Scalar)) {
    table.add(name, "T", kFloats | kComplex, [=](OpContext &op) {
      yieldMapped(op, isComplex(op[0].dtype) ? ofComplex : ofReal);
    });
  };
  auto addPart = [&](StringRef name, Scalar (*formula)(Scalar)) {
    table.add(name, "T", kComplex, [=](OpContext &op) {
      bool isSingle = op[0].dtype == DType::Complex64;
      op.yield(map(op[0], isSingle ? DType::Float32 : DType::Float64, formula));
    });
  };
  addPart("Real", getReal);
  addPart("Imag", getImaginary);
  addPart("ComplexAbs", tf::abs);
  addPart("Angle", [](Scalar z) {
    return apply<math::Atan2Op>(getImaginary(z), getReal(z));
  });

  add("Abs", kReals, tf::abs);
  add("Neg", kNumbers, [](Scalar x) { return -x; });
  add("Sign", kNumbers, sign);
  add("Square", kNumbers, [](Scalar x) { return x * x; });
  add("Conj", kComplex, conjugate);
  add("Inv Reciprocal", kFloats | kComplex, [](Scalar x) { return 1 / x; });
  add("Sqrt", kFloats | kComplex, tf::sqrt);
  add("Rsqrt", kFloats | kComplex, [](Scalar x) { return 1 / sqrt(x); });
  add("Ceil", kFloats, apply<math::CeilOp>);
  add("Floor", kFloats, apply<math::FloorOp>);
  add("Rint Round", kReals, roundToEven);

  add("Exp", kFloats | kComplex, tf::exp);
  addAnalytic("Expm1", apply<math::ExpM1Op>, apply<complex::Expm1Op>);
  add("Log", kFloats | kComplex, tf::log);
  add("Log1p", kFloats | kComplex, logOnePlus);
  addAnalytic("Sin", apply<math::SinOp>, rotated<complexSinh>);
  addAnalytic("Cos", apply<math::CosOp>,
              [](Scalar z) { return complexCosh(timesI(z)); });
  addAnalytic("Tan", apply<math::TanOp>, rotated<tf::tanh>);
  addAnalytic("Asin", apply<math::AsinOp>, complexAsin);
  addAnalytic("Acos", apply<math::AcosOp>, complexAcos);
  addAnalytic("Atan", apply<math::AtanOp>, rotated<complexAtanh>);
  addAnalytic("Sinh", apply<math::SinhOp>, complexSinh);
  addAnalytic("Cosh", apply<math::CoshOp>, complexCosh);
  add("Tanh", kFloats | kComplex, tf::tanh);
  addAnalytic("Asinh", apply<math::AsinhOp>, rotated<complexAsin>);
  addAnalytic("Acosh", apply<math::AcoshOp>, complexAcosh);
  addAnalytic("Atanh", apply<math::AtanhOp>, complexAtanh);
  add("Erf", kFloats, apply<math::ErfOp>);
  add("Erfc", kFloats, apply<math::ErfcOp>);
  add("Lgamma", kFloats, logGamma);

  add("Sigmoid", kFloats | kComplex, sigmoid);
  add("Relu", kReals, [](Scalar x) { return max(0, x); });
  add("Relu6", kReals, [](Scalar x) { return min(6, max(0, x)); });
  add("Elu", kFloats, [](Scalar x) { return select(x < 0, exp(x) - 1, x); });
  add("Selu", kFloats, selu);
  table.add("Softplus", "T", kFloats, importSoftplus);
  add("Softsign", kFloats, [](Scalar x) { return x / (abs(x) + 1); });
  table.add("LeakyRelu", "T", kFloats, importLeakyRelu);

  add("Invert", kIntegers, [](Scalar x) { return x ^ -1; });
  add("LogicalNot", kBool, [](Scalar x) { return x ^ 1; });
  table.add("Cast", "any", kAnyDType, importCast);
  table.add("Bitcast", "T", kNumbers, importBitcast);

  auto addTest = [&](StringRef name, Condition (*test)(Scalar)) {
    table.add(name, "T", kFloats, [=](OpContext &op) {
      op.yield(map(op[0], DType::Bool, [&](Scalar x) {
        return Scalar::fromCondition(op, test(x.widen()));
      }));
    });
  };
  addTest("IsNan", isNaN);
  addTest("IsInf", [](Scalar x) { return abs(x) == INFINITY; });
  addTest("IsFinite", [](Scalar x) { return abs(x) < INFINITY; });
}
