//===- Routines.cpp - Gradients of the runtime's routines -----------------===//

#include "Rules/Matrices.h"

#include "spool/Import/Build/Formulas.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Views.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::build;

using llvm::numbers::pi;
using mlir::LogicalResult;

/// Each transform's adjoint is a multiple of its inverse.
static void differentiateTransform(RoutineOp op, Formula &formula) {
  Emitter &emitter = formula.emitter;
  StringRef name = op.getCallee();
  Tensor x = formula.getTensor(op.getOperand(0));
  Tensor g = formula.getCotangent(op.getResult(0));
  Index length = formula.getTensor(op.getOperand(1)).getIndex();
  Index axis = op.getNumOperands() > 2
                   ? formula.getTensor(op.getOperand(2)).getIndex()
                   : Index(x.getRank() - 1);
  bool isInverse = name.starts_with("i"), isHalf = name == "irfft";
  Index count = isHalf ? min(length / 2 + 1, length) : length;
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(g.shape))
    shape.push_back(select(axis == static_cast<int64_t>(dim), count, size));
  Tensors inputs = {g, getNumberOperand(emitter, length)};
  if (!isHalf)
    inputs.push_back(getNumberOperand(emitter, axis));
  DType dtype = getComplexDType(x.dtype);
  Tensor back = callRoutine(emitter,
                            isHalf      ? "rfft"
                            : isInverse ? "fft"
                                        : "ifft",
                            inputs, getOutline(dtype, shape))
                    .front();

  Window shared(x.shape);
  for (auto [size, found] : llvm::zip_equal(shared.sizes, shape))
    size = min(size, found);
  Scalar scale = Scalar::fromIndex(emitter, getRealDType(dtype), length);
  Tensor part = generate(emitter, x.dtype, shared.sizes, [&](Indices at) {
    // Most of the frequencies stand for their mirror images too.
    Condition isPair = isHalf && at.back() != 0 && at.back() * 2 != length;
    Scalar factor = isInverse ? select(isPair, 2 / scale, 1 / scale) : scale;
    return (back.at(at) * factor.to(dtype)).to(x.dtype);
  });
  formula.add(op.getOperand(0),
              insert(part, zeros(emitter, x.dtype, x.shape), shared).value);
}

namespace {
/// A special function's first operands, its last one, its value, and the value
/// of a related function.
struct Point {
  Scalar a, b, x, y, other;
};

/// The derivative by the last operand.
struct Slope {
  StringRef name, related;
  Scalar (*formula)(const Point &);
};
} // namespace

/// A ratio that tends to a half at zero.
static Scalar divideNearZero(const Point &p) {
  return select(p.x == 0, 0.5, p.y / p.x);
}

static Scalar getGammaDensity(const Point &p) {
  return exp(select(p.a == 1, 0, (p.a - 1) * log(p.x)) - p.x - logGamma(p.a));
}

static Scalar getBetaDensity(const Point &p) {
  Scalar norm = logGamma(p.a) + logGamma(p.b) - logGamma(p.a + p.b);
  return exp(select(p.a == 1, 0, (p.a - 1) * log(p.x)) +
             select(p.b == 1, 0, (p.b - 1) * apply<mlir::math::Log1pOp>(-p.x)) -
             norm);
}

static const Slope *findSlope(StringRef name) {
  using P = const Point &;
  static constexpr Slope kSlopes[] = {
      {"bessel_i0", "bessel_i1", [](P p) { return p.other; }},
      {"bessel_i0e", "bessel_i1e",
       [](P p) { return p.other - sign(p.x) * p.y; }},
      {"bessel_i1", "bessel_i0",
       [](P p) { return p.other - divideNearZero(p); }},
      {"bessel_i1e", "bessel_i0e",
       [](P p) { return p.other - sign(p.x) * p.y - divideNearZero(p); }},
      {"bessel_j0", "bessel_j1", [](P p) { return -p.other; }},
      {"bessel_j1", "bessel_j0",
       [](P p) { return p.other - divideNearZero(p); }},
      {"bessel_k0", "bessel_k1", [](P p) { return -p.other; }},
      {"bessel_k0e", "bessel_k1e", [](P p) { return p.y - p.other; }},
      {"bessel_k1", "bessel_k0", [](P p) { return -p.other - p.y / p.x; }},
      {"bessel_k1e", "bessel_k0e",
       [](P p) { return p.y - p.y / p.x - p.other; }},
      {"bessel_y0", "bessel_y1", [](P p) { return -p.other; }},
      {"bessel_y1", "bessel_y0", [](P p) { return p.other - p.y / p.x; }},
      {"betainc", "", getBetaDensity},
      {"dawsn", "", [](P p) { return 1 - 2 * p.x * p.y; }},
      {"expint", "", [](P p) { return exp(p.x) / p.x; }},
      {"fresnel_cos", "",
       [](P p) { return apply<mlir::math::CosOp>(pi / 2 * p.x * p.x); }},
      {"fresnel_sin", "",
       [](P p) { return apply<mlir::math::SinOp>(pi / 2 * p.x * p.x); }},
      {"igamma", "", getGammaDensity},
      {"igammac", "", [](P p) { return -getGammaDensity(p); }},
      {"ndtri", "",
       [](P p) { return std::sqrt(2 * pi) * exp(0.5 * p.y * p.y); }},
      {"polygamma", "polygamma", [](P p) { return p.other; }},
      {"spence", "",
       [](P p) { return select(p.x == 1, -1, log(p.x) / (1 - p.x)); }},
      {"zeta", "zeta", [](P p) { return -p.a * p.other; }}};
  const Slope *found = llvm::find_if(
      kSlopes, [&](const Slope &slope) { return slope.name == name; });
  return found == std::end(kSlopes) ? nullptr : found;
}

static LogicalResult differentiateSpecial(RoutineOp op, const Slope &slope,
                                          Formula &formula) {
  Tensors inputs;
  for (Value operand : op.getOperands())
    inputs.push_back(formula.getTensor(operand));
  Tensor y = formula.getTensor(op.getResult(0)), other = y;
  Tensor g = formula.getCotangent(op.getResult(0));
  auto weigh = [&](function_ref<Scalar(Indices)> derivative) {
    return generate(formula.emitter, g.dtype, g.shape,
                    [&](Indices at) { return g.at(at) * derivative(at); })
        .value;
  };
  for (Value parameter : op.getOperands().drop_back()) {
    if (!formula.backward.isActive(parameter))
      continue;
    if (!slope.name.starts_with("igamma"))
      return mlir::emitError(op.getLoc())
             << slope.name << " has a gradient only for its last operand";
    Tensor byShape = mapOnHost("igamma_grad_a", inputs, y.dtype);
    formula.add(parameter, weigh([&](Indices at) {
                  return byShape.at(at) * (slope.name == "igamma" ? 1 : -1);
                }));
  }
  if (!slope.related.empty()) {
    // A function of two operands is related to its next order.
    Tensors related = inputs;
    if (related.size() > 1)
      related[0] = map(related[0], y.dtype, [](Scalar a) { return a + 1; });
    other = mapOnHost(slope.related, related, y.dtype);
  }
  formula.add(op.getOperands().back(), weigh([&](Indices at) {
                return slope.formula(
                    {inputs[0].at(at), inputs[inputs.size() / 2].at(at),
                     inputs.back().at(at), y.at(at), other.at(at)});
              }));
  return mlir::success();
}

static LogicalResult differentiateRoutine(RoutineOp op, Backward &backward) {
  StringRef name = op.getCallee();
  name.consume_front("complex_");
  auto *rule =
      llvm::StringSwitch<void (*)(RoutineOp, Formula &)>(name)
          .Cases({"fft", "ifft", "irfft", "rfft"}, differentiateTransform)
          .Case("eigh", differentiateEigh)
          .Case("lu", differentiateLU)
          .Case("qr", differentiateQR)
          .Case("svd", differentiateSVD)
          .Case("tridiagonal_solve", differentiateTridiagonal)
          .Default(nullptr);
  const Slope *slope = findSlope(name);
  if ((!rule && !slope) ||
      !llvm::all_of(op.getResultTypes(), llvm::IsaPred<mlir::RankedTensorType>))
    return mlir::emitError(op.getLoc()) << "the routine " << op.getCallee()
                                        << " has no rule for its gradient";
  Formula formula(backward);
  if (slope)
    return differentiateSpecial(op, *slope, formula);
  rule(op, formula);
  return mlir::success();
}

void spool::attachRoutineRules(mlir::MLIRContext &context) {
  attach<RoutineOp>(context, differentiateRoutine);
}
