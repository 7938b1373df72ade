//===- Unary.cpp - Element-wise ops of one operand ------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::onnx;

namespace math = mlir::math;

Scalar onnx::softplus(Scalar x) {
  // Both terms have a kink at zero, and must take the same side of it.
  return select(x > 0, x, 0) + apply<math::Log1pOp>(exp(select(x > 0, -x, x)));
}

Scalar onnx::gelu(Scalar x, bool isApproximate) {
  double factor = llvm::numbers::sqrt2 * llvm::numbers::inv_sqrtpi;
  Scalar step = isApproximate
                    ? tanh(factor * (x + 0.044715 * x * x * x))
                    : apply<math::ErfOp>(x * llvm::numbers::inv_sqrt2);
  return 0.5 * x * (1 + step);
}

static Scalar hardSigmoid(Scalar x, double alpha, double beta) {
  return max(min(alpha * x + beta, 1), 0);
}

static Scalar elu(Scalar x, double alpha, double) {
  return select(x < 0, alpha * apply<math::ExpM1Op>(x), x);
}

static constexpr Activation kActivations[] = {
    {"Affine",
     [](Scalar x, double alpha, double beta) { return alpha * x + beta; }, 1,
     0},
    {"Elu", elu, 1},
    {"HardSigmoid", hardSigmoid, 0.2, 0.5},
    {"LeakyRelu",
     [](Scalar x, double alpha, double) { return select(x > 0, x, alpha * x); },
     0.01},
    {"Relu", [](Scalar x, double, double) { return max(0, x); }},
    {"ScaledTanh",
     [](Scalar x, double alpha, double beta) { return alpha * tanh(beta * x); },
     1, 1},
    {"Sigmoid", [](Scalar x, double, double) { return sigmoid(x); }},
    {"Softplus", [](Scalar x, double, double) { return softplus(x); }},
    {"Softsign", [](Scalar x, double, double) { return x / (abs(x) + 1); }},
    {"Tanh", [](Scalar x, double, double) { return tanh(x); }},
    {"ThresholdedRelu",
     [](Scalar x, double alpha, double) { return select(x > alpha, x, 0); }, 1},
};

const Activation *Activation::find(StringRef name) {
  for (const Activation &activation : kActivations)
    if (activation.name.equals_insensitive(name))
      return &activation;
  return nullptr;
}

/// 16-bit floats are computed in float32 and rounded once.
static void yieldMapped(OpContext &op, function_ref<Scalar(Scalar)> formula,
                        std::optional<DType> dtype = {}) {
  op.yield(
      op.combine(op[0], dtype.value_or(op[0].dtype),
                 [&](ArrayRef<Scalar> x) { return formula(x[0].widen()); }));
}

static void importActivation(OpContext &op) {
  const Activation &activation = *Activation::find(op.getOpName());
  double alpha = op.getFloat("alpha", activation.alpha.value_or(0));
  double beta = op.getFloat("beta", activation.beta.value_or(0));
  yieldMapped(op, [&](Scalar x) { return activation.formula(x, alpha, beta); });
}

static void importSelu(OpContext &op) {
  double alpha = op.getFloat("alpha", 1.6732632423543772),
         gamma = op.getFloat("gamma", 1.0507009873554805);
  yieldMapped(op, [&](Scalar x) { return gamma * elu(x, alpha, 0); });
}

static void importCelu(OpContext &op) {
  double alpha = op.getFloat("alpha", 1);
  yieldMapped(op, [&](Scalar x) {
    return max(0, x) + min(alpha * apply<math::ExpM1Op>(x / alpha), 0);
  });
}

static void importShrink(OpContext &op) {
  double bias = op.getFloat("bias", 0), edge = op.getFloat("lambd", 0.5);
  yieldMapped(op, [&](Scalar x) {
    x = isFloat(x.getDType()) ? x : x.to(DType::Float64);
    return select(x < -edge, x + bias, select(x > edge, x - bias, 0));
  });
}

static void importClip(OpContext &op) {
  DType dtype = widen(op[0].dtype);
  auto getBound = [&](size_t input, StringRef name) -> std::optional<Scalar> {
    if (op[input] || op.hasAttribute(name))
      return op.getScalar(input, dtype, op.getFloat(name, 0));
    return std::nullopt;
  };
  std::optional<Scalar> low = getBound(1, "min"), high = getBound(2, "max");
  yieldMapped(op, [&](Scalar x) {
    x = low ? max(x, *low) : x;
    return high ? min(x, *high) : x;
  });
}

static void importIsInf(OpContext &op) {
  bool findsLow = op.getBool("detect_negative", true),
       findsHigh = op.getBool("detect_positive", true);
  yieldMapped(
      op,
      [&](Scalar x) {
        Condition isLow = findsLow && x == -INFINITY;
        return Scalar::fromCondition(op, isLow || (findsHigh && x == INFINITY));
      },
      DType::Bool);
}

static void yieldCast(OpContext &op, DType dtype) {
  op.yield(
      dtype == op[0].dtype
          ? op[0]
          : op.combine(op[0], dtype, [](ArrayRef<Scalar> x) { return x[0]; }));
}

static void importBitCast(OpContext &op) {
  DType dtype = op.getDType("to");
  if (!op.require(getByteWidth(dtype) == getByteWidth(op[0].dtype),
                  "cannot take the bits of ", op[0].dtype, " as ", dtype))
    return;
  if (isComplex(dtype))
    return op.refuseUnsupported("a BitCast to complex numbers");
  if (dtype == DType::Bool || op[0].dtype == DType::Bool)
    return yieldCast(op, dtype);
  op.yield(map(op[0], dtype, [&](Scalar x) { return reinterpret(x, dtype); }));
}

void onnx::addUnaryOps(OpTable &table) {
  auto add = [&](StringRef name, DTypeSet dtypes, Scalar (*formula)(Scalar)) {
    table.add(name, "T", dtypes,
              [=](OpContext &op) { yieldMapped(op, formula); });
  };
  add("Abs", kReals, build::abs);
  add("Neg", kReals, [](Scalar x) { return -x; });
  add("Sign", kReals,
      [](Scalar x) { return select(x > 0, 1, select(x < 0, -1, x * 0)); });
  add("Reciprocal", kFloats, [](Scalar x) { return 1 / x; });
  add("Sqrt", kFloats, build::sqrt);
  add("Ceil", kFloats, apply<math::CeilOp>);
  add("Floor", kFloats, apply<math::FloorOp>);
  add("Round", kFloats, apply<math::RoundEvenOp>);
  add("Exp", kFloats, build::exp);
  add("Expm1", kFloats, apply<math::ExpM1Op>);
  add("Log", kFloats, build::log);
  add("Log1p", kFloats, apply<math::Log1pOp>);
  add("Sin", kFloats, apply<math::SinOp>);
  add("Cos", kFloats, apply<math::CosOp>);
  add("Tan", kFloats, apply<math::TanOp>);
  add("Asin", kFloats, apply<math::AsinOp>);
  add("Acos", kFloats, apply<math::AcosOp>);
  add("Atan", kFloats, apply<math::AtanOp>);
  add("Sinh", kFloats, apply<math::SinhOp>);
  add("Cosh", kFloats, apply<math::CoshOp>);
  add("Asinh", kFloats, apply<math::AsinhOp>);
  add("Acosh", kFloats, apply<math::AcoshOp>);
  add("Atanh", kFloats, apply<math::AtanhOp>);
  add("Erf", kFloats, apply<math::ErfOp>);
  add("Not", kBool, [](Scalar x) { return x ^ 1; });
  add("BitwiseNot", kIntegers, [](Scalar x) { return x ^ -1; });

  table.add("Relu", "T", kReals, importActivation);
  table.add("Elu HardSigmoid LeakyRelu Sigmoid Softplus Softsign Tanh "
            "ThresholdedRelu",
            "T", kFloats, importActivation);
  add("HardSwish", kFloats,
      [](Scalar x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); });
  add("Mish", kFloats, [](Scalar x) { return x * tanh(softplus(x)); });
  table.add("Selu", "T", kFloats, importSelu);
  table.add("Celu", "T", kFloats, importCelu);
  table.add("Shrink", "T", kReals, importShrink);
  table.add("Clip", "T T? T?", kReals, importClip);
  table.add("Gelu", "T", kFloats, [](OpContext &op) {
    bool isApproximate = op.getChoice("approximate", {"none", "tanh"});
    yieldMapped(op, [&](Scalar x) { return gelu(x, isApproximate); });
  });
  table.add("Swish", "T", kFloats, [](OpContext &op) {
    double alpha = op.getFloat("alpha", 1);
    yieldMapped(op, [&](Scalar x) { return x * sigmoid(alpha * x); });
  });

  table.add("IsInf", "T", kFloats, importIsInf);
  table.add("IsNaN", "T", kFloats, [](OpContext &op) {
    yieldMapped(
        op, [&](Scalar x) { return Scalar::fromCondition(op, isNaN(x)); },
        DType::Bool);
  });
  table.add("Cast", "any", kAnyDType,
            [](OpContext &op) { yieldCast(op, op.getDType("to")); });
  table.add("CastLike", "any any~", kAnyDType,
            [](OpContext &op) { yieldCast(op, op[1].dtype); });
  table.add("BitCast", "T", kReals | kBool, importBitCast);
}
