//===- Binary.cpp - Element-wise ops of several operands ------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace spool;
using namespace spool::onnx;

using Formula = function_ref<Scalar(Scalar, Scalar)>;

/// 16-bit floats are computed in float32 and rounded once.
static void yieldCombined(OpContext &op, Formula formula,
                          std::optional<DType> dtype = {}) {
  op.yield(op.combine({op[0], op[1]}, dtype.value_or(op[0].dtype),
                      [&](ArrayRef<Scalar> x) {
                        Scalar lhs = x[0].widen();
                        return formula(lhs, x[1].widen());
                      }));
}

/// Whether `x` is a constant or a size. Arithmetic on those stays on sizes, of
/// which more is known.
static bool isSize(Scalar x) {
  return x.getDType() == DType::Int64 &&
         llvm::isa_and_present<mlir::arith::IndexCastOp,
                               mlir::arith::ConstantOp>(
             x.getValue().getDefiningOp());
}

template <typename Operator>
static Scalar calculate(Scalar x, Scalar y) {
  if (!isSize(x) || !isSize(y))
    return Operator()(x, y);
  Index lhs = x.toIndex();
  return Scalar::fromIndex(x.getEmitter(), DType::Int64,
                           Operator()(lhs, y.toIndex()));
}

template <typename Operator>
static void importComparison(OpContext &op) {
  yieldCombined(
      op,
      [&](Scalar x, Scalar y) {
        if (!isSize(x) || !isSize(y))
          return Scalar::fromCondition(op, Operator()(x, y));
        Index lhs = x.toIndex();
        return Scalar::fromCondition(op, Operator()(lhs, y.toIndex()));
      },
      DType::Bool);
}

static void yieldQuotient(OpContext &op, Formula formula) {
  if (!isInteger(op[1].dtype))
    return yieldCombined(op, formula);
  Condition isValid = holdsEverywhere(
      op, op[1].shape, [&](Indices at) { return op[1].at(at) != 0; });
  op.require(isValid || op[0].getNumElements() == 0,
             "integer division by zero");
  // The kernel is pure, so it must not trap even if it runs before the check.
  yieldCombined(
      op, [&](Scalar x, Scalar y) { return formula(x, select(y == 0, 1, y)); });
}

static Scalar divide(Scalar x, Scalar y) {
  return isSize(y) && (y > 0).isTrue() ? calculate<std::divides<>>(x, y)
                                       : x / y;
}

static void importMod(OpContext &op) {
  bool truncates = op.getBool("fmod");
  yieldQuotient(op, [&](Scalar x, Scalar y) {
    if (truncates)
      return x % y;
    Scalar remainder = floorMod(x, y);
    return isFloat(x.getDType()) ? apply<mlir::math::CopySignOp>(remainder, y)
                                 : remainder;
  });
}

static Scalar raise(Scalar base, Scalar exponent) {
  DType dtype = base.getDType();
  if (isFloat(dtype))
    return power(base, exponent.to(dtype));
  Scalar wide = base.to(DType::Float64);
  Scalar rounded = power(wide, exponent.to(DType::Float64)).to(dtype);
  if (isFloat(exponent.getDType()))
    return rounded;
  return select(exponent < 0, rounded, power(base, exponent.to(dtype)));
}

static void importPow(OpContext &op) {
  yieldCombined(op, [](Scalar base, Scalar exponent) {
    if ((exponent == 2).isTrue())
      return base * base;
    return (exponent == 3).isTrue() ? base * base * base
                                    : raise(base, exponent);
  });
}

static void importShift(OpContext &op) {
  op.require(op.hasAttribute("direction"), "expects a direction");
  bool goesLeft = op.getChoice("direction", {"RIGHT", "LEFT"});
  yieldCombined(op, [&](Scalar x, Scalar y) {
    Condition fits = y >= 0 && y < getBitWidth(x);
    Scalar count = select(fits, y, getBitWidth(x) - 1);
    if (goesLeft)
      return select(fits, x << count, 0);
    return select(fits || x < 0, x >> count, 0);
  });
}

static void yieldFolded(OpContext &op, Formula formula, bool isMean = false) {
  op.yield(op.combine(llvm::to_vector_of<Tensor>(op.getInputs()), op[0].dtype,
                      [&](ArrayRef<Scalar> terms) {
                        Scalar total = terms[0].widen();
                        for (Scalar term : terms.drop_front())
                          total = formula(total, term.widen());
                        return isMean
                                   ? total / static_cast<double>(terms.size())
                                   : total;
                      }));
}

static void importWhere(OpContext &op) {
  op.yield(
      op.combine({op[0], op[1], op[2]}, op[1].dtype, [](ArrayRef<Scalar> x) {
        return select(x[0].isNonZero(), x[1], x[2]);
      }));
}

static void importGated(OpContext &op) {
  bool isGelu = op.getOpName() == "GeGLU";
  bool isApproximate = op.getChoice("approximate", {"none", "tanh"});
  double alpha = op.getFloat("alpha", 1);
  op.requireShape(op[1].shape, op[0].shape, "input 1");
  yieldCombined(op, [&](Scalar gate, Scalar x) {
    return (isGelu ? gelu(gate, isApproximate) : gate * sigmoid(alpha * gate)) *
           x;
  });
}

void onnx::addBinaryOps(OpTable &table) {
  auto add = [&](StringRef name, DTypeSet dtypes,
                 Scalar (*formula)(Scalar, Scalar)) {
    table.add(name, "T T", dtypes,
              [=](OpContext &op) { yieldCombined(op, formula); });
  };
  add("Add", kReals, calculate<std::plus<>>);
  add("Sub", kReals, calculate<std::minus<>>);
  add("Mul", kReals, calculate<std::multiplies<>>);
  add("And BitwiseAnd", kBool | kIntegers, build::operator&);
  add("Or BitwiseOr", kBool | kIntegers, build::operator|);
  add("Xor BitwiseXor", kBool | kIntegers, build::operator^);
  add("PRelu", kReals,
      [](Scalar x, Scalar slope) { return select(x < 0, x * slope, x); });
  table.add("Div", "T T", kReals,
            [](OpContext &op) { yieldQuotient(op, divide); });
  table.add("Mod", "T T", kReals, importMod);
  table.add("Pow", "T real", kReals, importPow);
  table.add("BitShift", "T T", kIntegers, importShift);
  table.add("GeGLU SwiGLU", "T T", kFloats, importGated);

  table.add("Equal", "T T", kReals | kBool, importComparison<std::equal_to<>>);
  table.add("Less", "T T", kReals, importComparison<std::less<>>);
  table.add("LessOrEqual", "T T", kReals, importComparison<std::less_equal<>>);
  table.add("Greater", "T T", kReals, importComparison<std::greater<>>);
  table.add("GreaterOrEqual", "T T", kReals,
            importComparison<std::greater_equal<>>);
  table.add("Where", "bool T T", kAnyDType, importWhere);

  table.add("Min", "T*", kReals, [](OpContext &op) {
    yieldFolded(op, [](Scalar x, Scalar y) { return min(x, y); });
  });
  table.add("Max", "T*", kReals, [](OpContext &op) {
    yieldFolded(op, [](Scalar x, Scalar y) { return max(x, y); });
  });
  table.add("Sum Mean", "T*", kFloats, [](OpContext &op) {
    yieldFolded(op, std::plus<>(), op.getOpName() == "Mean");
  });
}
