//===- Binary.cpp - Element-wise ops of several operands ------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

namespace math = mlir::math;

using Formula = function_ref<Scalar(Scalar, Scalar)>;

/// 16-bit floats are computed in float32 and rounded once.
static Tensor combine(OpContext &op, DType dtype, Indices shape,
                      Formula formula) {
  return generate(op, dtype, shape, [&](Indices at) {
    Scalar x = atBroadcast(op[0], at, shape).widen();
    return formula(x, atBroadcast(op[1], at, shape).widen()).to(dtype);
  });
}

static Shape getResultShape(OpContext &op) {
  return op.broadcast(op[0].shape, op[1].shape);
}

/// For an op on integers that cannot take every right operand.
static void importPartial(OpContext &op, Formula formula,
                          Condition (*accepts)(Scalar), ErrorCode code,
                          StringRef complaint) {
  Shape shape = getResultShape(op);
  if (!isInteger(op[1].dtype))
    return op.yield(combine(op, op[0].dtype, shape, formula));
  Condition isValid = holdsEverywhere(
      op, op[1].shape, [&](Indices at) { return accepts(op[1].at(at)); });
  op.check(isValid || product(shape) == 0, code, complaint);
  // The kernel is pure, so it must not trap even if it runs before the check.
  op.yield(combine(op, op[0].dtype, shape, [&](Scalar x, Scalar y) {
    return formula(x, select(accepts(y), y, 1));
  }));
}

static Scalar floorDiv(Scalar x, Scalar y) {
  if (isFloat(x.getDType()))
    return apply<math::FloorOp>(x / y);
  return select(roundsAway(x % y, y), x / y - 1, x / y);
}

static Scalar truncateDiv(Scalar x, Scalar y) {
  return isFloat(x.getDType()) ? apply<math::TruncOp>(x / y) : x / y;
}

static Scalar clampShift(Scalar count) {
  return min(max(count, 0), getBitWidth(count) - 1);
}

static Tensor compare(OpContext &op, Condition (*test)(Scalar, Scalar)) {
  return combine(op, DType::Bool, getResultShape(op), [&](Scalar x, Scalar y) {
    return Scalar::fromCondition(op, test(x, y));
  });
}

/// On request, tensors that do not broadcast are simply unequal.
static void importEquality(OpContext &op, bool isNegated) {
  auto compareAll = [&]() -> Tensors {
    if (isNegated)
      return {compare(op, tf::operator!=)};
    return {compare(op, tf::operator==)};
  };
  if (op.getBool("incompatible_shape_error", true))
    return op.yieldAll(compareAll());
  op.yieldAll(buildIf(op, canBroadcast(op[0].shape, op[1].shape), compareAll,
                      [&]() -> Tensors {
                        return {fill(op, DType::Bool, {}, isNegated ? 1 : 0)};
                      }));
}

static void yieldGradient(OpContext &op, Formula formula) {
  if (op.requireShape(op[1].shape, op[0].shape, "input 1"))
    op.yield(combine(op, op[0].dtype, op[0].shape, formula));
}

static void importLeakyReluGrad(OpContext &op) {
  double alpha = op.getFloat("alpha", 0.2F);
  yieldGradient(
      op, [&](Scalar dy, Scalar x) { return select(x > 0, dy, dy * alpha); });
}

/// A product rather than a choice, so that a NaN gradient stays one.
static Scalar passIf(Condition condition, Scalar gradient) {
  return gradient * Scalar::fromCondition(gradient.getEmitter(), condition)
                        .to(gradient.getDType());
}

static void importAddN(OpContext &op) {
  for (const Tensor &term : op.getInputs())
    op.require(term.kind == op[0].kind && term.dtype == op[0].dtype &&
                   (term.kind == Kind::Data || term.kind == Kind::List),
               "expects lists, or tensors of one dtype");
  if (op.isHalted() || op.getInputs().size() == 1)
    return op.yield(op[0]);
  if (op[0].kind == Kind::List) {
    Tensor sum = op[0];
    for (const Tensor &term : op.getInputs().drop_front())
      sum = addLists(op, sum, term);
    return op.yield(sum);
  }

  Tensors terms = op.getWithOneRank(op.getInputs());
  for (const Tensor &term : terms)
    op.requireShape(term.shape, terms[0].shape, "every term");
  op.yield(generate(op, op[0].dtype, terms[0].shape, [&](Indices at) {
    Scalar sum = terms[0].at(at);
    for (const Tensor &term : llvm::drop_begin(terms))
      sum = sum + term.at(at);
    return sum;
  }));
}

/// The condition is a scalar, or has one entry for each row or each element.
static void importSelect(OpContext &op) {
  const Tensor &condition = op[0];
  Indices shape = op[1].shape;
  size_t rank = condition.getRank() > 1 ? shape.size() : condition.shape.size();
  op.requireShape(op[2].shape, shape, "the second choice");
  op.requireShape(condition.shape, shape.take_front(rank), "the condition");
  op.yield(generate(op, op[1].dtype, shape, [&](Indices at) {
    return select(condition.at(at.take_front(rank)).isNonZero(), op[1].at(at),
                  op[2].at(at));
  }));
}

static void importSelectV2(OpContext &op) {
  Shape shape =
      op.broadcast(op.broadcast(op[1].shape, op[2].shape), op[0].shape);
  op.yield(generate(op, op[1].dtype, shape, [&](Indices at) {
    Condition condition = atBroadcast(op[0], at, shape).isNonZero();
    Scalar ifTrue = atBroadcast(op[1], at, shape);
    return select(condition, ifTrue, atBroadcast(op[2], at, shape));
  }));
}

static Scalar clip(Scalar x, Scalar low, Scalar high) {
  if (!isComplex(x.getDType()))
    return max(min(x, high), low);
  return makeComplex(
      x.getEmitter(), x.getDType(),
      clip(getReal(x), getReal(low), getReal(high)),
      clip(getImaginary(x), getImaginary(low), getImaginary(high)));
}

static void importClip(OpContext &op) {
  const Tensor &x = op[0];
  for (const Tensor &bound : op.getInputs().drop_front())
    if (bound.getRank() > 0)
      op.requireShape(bound.shape, x.shape, "a bound that is not a scalar");
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar value = x.at(at), high = atBroadcast(op[2], at, x.shape);
    return clip(value, atBroadcast(op[1], at, x.shape), high);
  }));
}

static void importComplex(OpContext &op) {
  DType dtype =
      op[0].dtype == DType::Float32 ? DType::Complex64 : DType::Complex128;
  op.yield(combine(op, dtype, getResultShape(op), [&](Scalar x, Scalar y) {
    return makeComplex(op, dtype, x, y);
  }));
}

using Function = Scalar (*)(Scalar, Scalar);

static constexpr DTypeSet kFields = kFloats | kComplex;

static void addArithmetic(OpTable &table) {
  auto add = [&](StringRef names, DTypeSet dtypes, Function formula) {
    table.add(names, "T T", dtypes, [=](OpContext &op) {
      op.yield(combine(op, op[0].dtype, getResultShape(op), formula));
    });
  };
  table.add("Add AddV2", "T T", kNumbers | kString, [](OpContext &op) {
    Shape shape = getResultShape(op);
    op.yield(op[0].dtype == DType::String
                 ? joinBroadcast(op.getInputs(), shape, "")
                 : combine(op, op[0].dtype, shape, Function(tf::operator+)));
  });
  add("Sub", kNumbers, tf::operator-);
  add("Mul", kNumbers, tf::operator*);
  add("Maximum", kReals, tf::max);
  add("Minimum", kReals, tf::min);
  add("Atan2", kFloats, apply<math::Atan2Op>);
  add("SquaredDifference", kNumbers, [](Scalar x, Scalar y) {
    Scalar difference = x - y;
    return conjugate(difference) * difference;
  });
  add("DivNoNan", kFields,
      [](Scalar x, Scalar y) { return select(y == 0, 0, x / y); });
  add("MulNoNan", kFields,
      [](Scalar x, Scalar y) { return select(y == 0, 0, x * y); });
  add("Xdivy", kFields,
      [](Scalar x, Scalar y) { return select(x == 0, 0, x / y); });
  add("Xlogy", kFields,
      [](Scalar x, Scalar y) { return select(x == 0, 0, x * log(y)); });
  add("Xlog1py", kFields,
      [](Scalar x, Scalar y) { return select(x == 0, 0, x * logOnePlus(y)); });

  add("LogicalAnd", kBool, tf::operator&);
  add("LogicalOr", kBool, tf::operator|);
  add("BitwiseAnd", kIntegers, tf::operator&);
  add("BitwiseOr", kIntegers, tf::operator|);
  add("BitwiseXor", kIntegers, tf::operator^);
  add("LeftShift", kIntegers,
      [](Scalar x, Scalar y) { return x << clampShift(y); });
  add("RightShift", kIntegers,
      [](Scalar x, Scalar y) { return x >> clampShift(y); });

  auto addDivision = [&](StringRef names, DTypeSet dtypes, Function formula,
                         ErrorCode code = ErrorCode::InvalidArgument) {
    table.add(names, "T T", dtypes, [=](OpContext &op) {
      importPartial(
          op, formula, [](Scalar y) { return y != 0; }, code,
          "integer division by zero");
    });
  };
  addDivision("Div RealDiv", kNumbers, tf::operator/);
  addDivision("TruncateDiv", kReals, truncateDiv, ErrorCode::Internal);
  addDivision("FloorDiv", kReals, floorDiv);
  addDivision("Mod", kReals, tf::operator%);
  addDivision("TruncateMod", kReals, tf::operator%, ErrorCode::Internal);
  addDivision("FloorMod", kReals, floorMod);
  table.add("Pow", "T T", kNumbers, [](OpContext &op) {
    importPartial(
        op, power, [](Scalar y) { return y >= 0; }, ErrorCode::InvalidArgument,
        "an integer cannot be raised to a negative power");
  });
}

/// `product`, which is zero with `dy` even where its other factor is infinite.
static Scalar unlessZero(Scalar dy, Scalar product) {
  return select(dy == 0 && product != 0, 0, product);
}

static void addGradients(OpTable &table) {
  auto add = [&](StringRef names, DTypeSet dtypes, Function formula) {
    table.add(names, "T T", dtypes,
              [=](OpContext &op) { yieldGradient(op, formula); });
  };
  add("SigmoidGrad", kFields,
      [](Scalar y, Scalar dy) { return dy * y * (1 - y); });
  add("TanhGrad", kFields,
      [](Scalar y, Scalar dy) { return dy * (1 - y * y); });
  add("SqrtGrad", kFields, [](Scalar y, Scalar dy) {
    return unlessZero(dy, 0.5 * dy / conjugate(y));
  });
  add("RsqrtGrad", kFields, [](Scalar y, Scalar dy) {
    y = conjugate(y);
    return unlessZero(dy, -0.5 * (dy * y) * (y * y));
  });
  add("InvGrad ReciprocalGrad", kFields, [](Scalar y, Scalar dy) {
    return unlessZero(dy, -dy * conjugate(y * y));
  });

  add("ReluGrad", kReals,
      [](Scalar dy, Scalar x) { return passIf(x > 0, dy); });
  add("Relu6Grad", kReals,
      [](Scalar dy, Scalar x) { return passIf(x > 0 && x < 6, dy); });
  add("EluGrad", kFloats,
      [](Scalar dy, Scalar y) { return select(y < 0, (y + 1) * dy, dy); });
  add("SeluGrad", kFloats, [](Scalar dy, Scalar y) {
    return dy * select(y < 0, y + kSeluScale * kSeluAlpha, kSeluScale);
  });
  add("SoftplusGrad", kFloats,
      [](Scalar dy, Scalar x) { return dy / (exp(-x) + 1); });
  add("SoftsignGrad", kFloats, [](Scalar dy, Scalar x) {
    Scalar divisor = abs(x) + 1;
    return dy / (divisor * divisor);
  });
  table.add("LeakyReluGrad", "T T", kFloats, importLeakyReluGrad);
}

void tf::addBinaryOps(OpTable &table) {
  addArithmetic(table);
  addGradients(table);

  auto addOrder = [&](StringRef name, Condition (*test)(Scalar, Scalar)) {
    table.add(name, "T T", kReals,
              [=](OpContext &op) { op.yield(compare(op, test)); });
  };
  addOrder("Less", tf::operator<);
  addOrder("LessEqual", tf::operator<=);
  addOrder("Greater", (tf::operator>));
  addOrder("GreaterEqual", tf::operator>=);
  table.add("Equal", "T T", kAnyDType,
            [](OpContext &op) { importEquality(op, /*isNegated=*/false); });
  table.add("NotEqual", "T T", kAnyDType,
            [](OpContext &op) { importEquality(op, /*isNegated=*/true); });
  table.add("ApproximateEqual", "T T", kFloats, [](OpContext &op) {
    if (op.requireShape(op[1].shape, op[0].shape, "the second operand"))
      op.yield(combine(op, DType::Bool, op[0].shape, [&](Scalar x, Scalar y) {
        return Scalar::fromCondition(op, abs(x - y) <=
                                             op.getFloat("tolerance", 1e-5));
      }));
  });

  table.add("Complex", "T T", getDTypeSet(DType::Float32, DType::Float64),
            importComplex);
  table.add("AddN", "value value*", kNumbers, importAddN);
  table.add("Select", "bool T T", kAnyDType, importSelect);
  table.add("SelectV2", "bool T T", kAnyDType, importSelectV2);
  table.add("ClipByValue", "T T T", kNumbers, importClip);
}
