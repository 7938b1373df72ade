//===- Scalars.cpp - Gradients of scalar arithmetic -----------------------===//

#include "Rules/Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

namespace {
/// The cotangent, the operands and the result of an op.
struct Point {
  Scalar g, x, y, z;
};
} // namespace

/// The cotangent times the derivative by one operand.
using Partial = Scalar (*)(const Point &);

constexpr double kErfSlope = 2 * llvm::numbers::inv_sqrtpi;

static LogicalResult applyPartials(Operation *op, Backward &backward,
                                   ArrayRef<Partial> partials) {
  Value result = op->getResult(0);
  if (!isElementType(result.getType()) ||
      !llvm::all_of(op->getOperandTypes(), isElementType))
    return emitError(op->getLoc())
           << op->getName() << " has no rule for " << result.getType();
  Formula formula(backward);
  Point point{formula.getScalar(backward.get(result)),
              formula.getScalar(op->getOperand(0)),
              formula.getScalar(op->getOperand(op->getNumOperands() > 1)),
              formula.getScalar(result)};
  // As in TensorFlow, an analytic function's derivative is conjugated.
  bool isAnalytic =
      isComplex(point.x.getDType()) && isComplex(point.z.getDType());
  if (isAnalytic)
    point.g = conjugate(point.g);
  for (auto [operand, partial] : llvm::zip(op->getOperands(), partials)) {
    if (!backward.isActive(operand))
      continue;
    Scalar term = partial(point);
    formula.add(operand, (isAnalytic ? conjugate(term) : term).getValue());
  }
  return success();
}

template <typename... OpTs>
static void define(MLIRContext &context, Partial first, Partial second = {},
                   Partial third = {}) {
  attach<OpTs...>(context, [=](Operation *op, Backward &backward) {
    SmallVector<Partial> partials = {first, second, third};
    llvm::erase(partials, nullptr);
    return applyPartials(op, backward, partials);
  });
}

/// The `x` of `1 / (1 + exp(-x))`, whose plain derivative overflows far out.
static Value matchSigmoid(arith::DivFOp quotient) {
  auto sum = quotient.getRhs().getDefiningOp<arith::AddFOp>();
  if (!sum || !matchPattern(quotient.getLhs(), m_OneFloat()))
    return {};
  for (unsigned side : {0, 1})
    if (auto power = sum.getOperand(side).getDefiningOp<math::ExpOp>();
        power && matchPattern(sum.getOperand(1 - side), m_OneFloat()))
      if (auto negation = power.getOperand().getDefiningOp<arith::NegFOp>();
          negation && negation->getBlock() == quotient->getBlock())
        return negation.getOperand();
  return {};
}

static Scalar byDividend(const Point &p) { return p.g / p.y; }
static Scalar byDivisor(const Point &p) { return -(p.g * p.z) / p.y; }

static LogicalResult differentiateDivision(arith::DivFOp op,
                                           Backward &backward) {
  Value logit = isElementType(op.getType()) ? matchSigmoid(op) : nullptr;
  if (!logit)
    return applyPartials(op, backward, {byDividend, byDivisor});
  Formula formula(backward);
  Scalar g = formula.getScalar(backward.get(op)), y = formula.getScalar(op);
  formula.add(logit, (g * y * (1 - y)).getValue());
  return success();
}

/// Gives the cotangent to `first` if `condition` holds, and else to `second`.
static void route(Operation *op, Backward &backward, Value condition,
                  Value first, Value second) {
  Value g = backward.get(op->getResult(0));
  backward.addIf(first, g, condition);
  Value truth = arith::ConstantIntOp::create(backward.builder, 1, 1);
  backward.addIf(second, g,
                 arith::XOrIOp::create(backward.builder, condition, truth));
}

/// At a tie the first operand wins.
template <typename OpT>
static void defineExtreme(MLIRContext &context,
                          arith::CmpFPredicate firstWins) {
  attach<OpT>(context, [=](OpT op, Backward &backward) {
    route(op, backward,
          arith::CmpFOp::create(backward.builder, firstWins, op.getLhs(),
                                op.getRhs()),
          op.getLhs(), op.getRhs());
  });
}

Scalar spool::sign(Scalar x) {
  Scalar one = Scalar::get(x.getEmitter(), x.getDType(), 1);
  return select(x > 0, one, select(x < 0, -one, 0));
}

static Scalar raise(Scalar base, Scalar exponent) {
  return isComplex(base.getDType()) ? apply<complex::PowOp>(base, exponent)
                                    : apply<math::PowFOp>(base, exponent);
}

static Scalar byBase(const Point &p) {
  Scalar exponent = p.y.to(p.x.getDType());
  return select(exponent == 0 && p.x == 0, 0,
                p.g * exponent * raise(p.x, exponent - 1));
}

static Scalar byExponent(const Point &p) {
  Condition hasLog = isComplex(p.x.getDType()) ? p.x != 0 : p.x > 0;
  return p.g * p.z * log(select(hasLog, p.x, 1));
}

template <typename RealOp, typename ComplexOp>
static Scalar applyEither(Scalar x) {
  return isComplex(x.getDType()) ? apply<ComplexOp>(x) : apply<RealOp>(x);
}

static void attachArithmetic(MLIRContext &context) {
  Partial same = [](const Point &p) { return p.g; };
  Partial opposite = [](const Point &p) { return -p.g; };
  Partial byLeft = [](const Point &p) { return p.g * p.y; };
  Partial byRight = [](const Point &p) { return p.g * p.x; };
  define<arith::AddFOp, complex::AddOp>(context, same, same);
  define<arith::SubFOp, complex::SubOp>(context, same, opposite);
  define<arith::NegFOp, complex::NegOp>(context, opposite);
  define<arith::MulFOp, complex::MulOp>(context, byLeft, byRight);
  define<math::FmaOp>(context, byLeft, byRight, same);
  attach<arith::DivFOp>(context, differentiateDivision);
  define<complex::DivOp>(context, byDividend, byDivisor);
  define<arith::RemFOp>(context, same, [](const Point &p) {
    return p.g * apply<math::RoundOp>((p.z - p.x) / p.y);
  });
  define<arith::ExtFOp, arith::TruncFOp>(
      context, [](const Point &p) { return p.g.to(p.x.getDType()); });
  define<math::AbsFOp>(context, [](const Point &p) { return p.g * sign(p.x); });
  define<math::CopySignOp>(
      context, [](const Point &p) { return p.g * sign(p.x) * sign(p.z); });
  // These are flat wherever they have a derivative.
  attach<math::CeilOp, math::FloorOp, math::RoundEvenOp, math::RoundOp,
         math::TruncOp>(context, [](Operation *, Backward &) {});

  using Predicate = arith::CmpFPredicate;
  defineExtreme<arith::MaximumFOp>(context, Predicate::OGE);
  defineExtreme<arith::MinimumFOp>(context, Predicate::OLE);
  attach<arith::MaxNumFOp, arith::MinNumFOp>(
      context, [](Operation *op, Backward &backward) {
        route(op, backward,
              arith::CmpFOp::create(backward.builder, Predicate::OEQ,
                                    op->getOperand(0), op->getResult(0)),
              op->getOperand(0), op->getOperand(1));
      });
  attach<arith::SelectOp>(context, [](arith::SelectOp op, Backward &backward) {
    route(op, backward, op.getCondition(), op.getTrueValue(),
          op.getFalseValue());
  });
}

static void attachPowers(MLIRContext &context) {
  using llvm::numbers::ln10;
  using llvm::numbers::ln2;
  define<math::PowFOp, complex::PowOp>(context, byBase, byExponent);
  define<math::FPowIOp, complex::PowiOp>(context, byBase);
  define<math::SqrtOp, complex::SqrtOp>(context, [](const Point &p) {
    return select(p.g == 0 && p.x == 0, 0, 0.5 * p.g / p.z);
  });
  define<math::RsqrtOp, complex::RsqrtOp>(context, [](const Point &p) {
    return select(p.g == 0 && p.x == 0, 0, -0.5 * (p.g * p.z) * (p.z * p.z));
  });
  define<math::CbrtOp>(context,
                       [](const Point &p) { return p.g / (3 * p.z * p.z); });
  define<math::ExpOp, complex::ExpOp>(context,
                                      [](const Point &p) { return p.g * p.z; });
  define<math::Exp2Op>(context, [](const Point &p) { return p.g * p.z * ln2; });
  define<math::ExpM1Op, complex::Expm1Op>(
      context, [](const Point &p) { return p.g * exp(p.x); });
  define<math::LogOp, complex::LogOp>(context,
                                      [](const Point &p) { return p.g / p.x; });
  define<math::Log2Op>(context,
                       [](const Point &p) { return p.g / (p.x * ln2); });
  define<math::Log10Op>(context,
                        [](const Point &p) { return p.g / (p.x * ln10); });
  define<math::Log1pOp, complex::Log1pOp>(
      context, [](const Point &p) { return p.g / (1 + p.x); });
  define<math::ErfOp>(context, [](const Point &p) {
    return p.g * kErfSlope * exp(-(p.x * p.x));
  });
  define<math::ErfcOp>(context, [](const Point &p) {
    return p.g * -kErfSlope * exp(-(p.x * p.x));
  });
}

static void attachAngles(MLIRContext &context) {
  define<math::SinOp, complex::SinOp>(context, [](const Point &p) {
    return p.g * applyEither<math::CosOp, complex::CosOp>(p.x);
  });
  define<math::CosOp, complex::CosOp>(context, [](const Point &p) {
    return -p.g * applyEither<math::SinOp, complex::SinOp>(p.x);
  });
  define<math::TanOp, complex::TanOp>(
      context, [](const Point &p) { return p.g * (1 + p.z * p.z); });
  define<math::TanhOp, complex::TanhOp>(
      context, [](const Point &p) { return p.g * (1 - p.z * p.z); });
  define<math::SinhOp>(
      context, [](const Point &p) { return p.g * apply<math::CoshOp>(p.x); });
  define<math::CoshOp>(
      context, [](const Point &p) { return p.g * apply<math::SinhOp>(p.x); });
  define<math::AsinOp>(
      context, [](const Point &p) { return p.g / sqrt(1 - p.x * p.x); });
  define<math::AcosOp>(
      context, [](const Point &p) { return -p.g / sqrt(1 - p.x * p.x); });
  define<math::AtanOp>(context,
                       [](const Point &p) { return p.g / (1 + p.x * p.x); });
  define<math::AsinhOp>(
      context, [](const Point &p) { return p.g / apply<math::CoshOp>(p.z); });
  define<math::AcoshOp>(
      context, [](const Point &p) { return p.g / apply<math::SinhOp>(p.z); });
  define<math::AtanhOp>(context,
                        [](const Point &p) { return p.g / (1 - p.x * p.x); });
  define<math::Atan2Op, complex::Atan2Op>(
      context,
      [](const Point &p) { return p.g * p.y / (p.x * p.x + p.y * p.y); },
      [](const Point &p) { return -p.g * p.x / (p.x * p.x + p.y * p.y); });
}

static Scalar timesI(Scalar x, DType dtype) {
  return makeComplex(x.getEmitter(), dtype, 0, x);
}

static void attachParts(MLIRContext &context) {
  define<complex::CreateOp>(
      context, [](const Point &p) { return getReal(p.g); },
      [](const Point &p) { return getImaginary(p.g); });
  define<complex::ReOp>(context,
                        [](const Point &p) { return p.g.to(p.x.getDType()); });
  define<complex::ImOp>(
      context, [](const Point &p) { return timesI(p.g, p.x.getDType()); });
  define<complex::ConjOp>(context,
                          [](const Point &p) { return conjugate(p.g); });
  define<complex::AbsOp>(context, [](const Point &p) {
    return p.x * select(p.z == 0, 0, p.g / p.z).to(p.x.getDType());
  });
  define<complex::AngleOp>(context, [](const Point &p) {
    return timesI(p.g, p.x.getDType()) / conjugate(p.x);
  });
  define<complex::SignOp>(context, [](const Point &p) {
    Scalar turn = getImaginary(p.g * p.z) / abs(p.x);
    return select(p.x == 0, 0, timesI(turn, p.x.getDType()) * conjugate(p.z));
  });
}

void spool::attachScalarRules(MLIRContext &context) {
  attachArithmetic(context);
  attachPowers(context);
  attachAngles(context);
  attachParts(context);
}
