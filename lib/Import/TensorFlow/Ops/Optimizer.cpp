//===- Optimizer.cpp - The fused updates of optimizers --------------------===//
//
// An optimizer is one formula for an element of its variables. That serves the
// dense and the sparse op, on resource and on reference variables.
//
//===----------------------------------------------------------------------===//

#include "Ops/Shared.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// One element's update, in float32 or wider.
struct Element {
  OpContext &op;
  /// The trained variable and then the optimizer's own, to be changed.
  SmallVector<Scalar> slots;
  Scalar gradient;
  /// The op's scalar inputs, in order.
  ArrayRef<Scalar> settings;
};

struct Optimizer {
  StringRef name;
  /// A letter for each input of the dense op: `v` is a variable, `g` the
  /// gradient and `n` a count of steps. `s` is any scalar, `+` one that must
  /// not be negative, `-` one that must not be positive, and `r` a rate that
  /// must be positive. A sparse op's indices follow the gradient.
  StringRef inputs;
  void (*update)(Element &);
  DTypeSet dtypes = kFloats;
  /// Whether the dense op checks the signs too, and not only the sparse one.
  bool checksDense = true;
};
} // namespace

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

static Scalar getSign(Scalar x) {
  return select(x > 0, 1, select(x < 0, -1, x));
}

/// Moves `x` toward zero by `amount`, if that is positive, but not past zero.
static Scalar shrink(Scalar x, Scalar amount) {
  return select(amount > 0, getSign(x) * max(abs(x) - amount, 0), x);
}

/// Takes `x` into the moving `average`, and gives the new one.
static Scalar blend(Scalar &average, Scalar x, Scalar decay) {
  return average = average + (x - average) * (1 - decay);
}

static void descend(Element &x, Scalar step) { x.slots[0] = x.slots[0] - step; }

static void applyGradientDescent(Element &x) {
  descend(x, x.gradient * x.settings[0]);
}

static void applyMomentum(Element &x) {
  Scalar rate = x.settings[0], momentum = x.settings[1];
  Scalar &velocity = x.slots[1];
  velocity = velocity * momentum + x.gradient;
  descend(x, x.op.getBool("use_nesterov")
                 ? x.gradient * rate + velocity * momentum * rate
                 : velocity * rate);
}

static void applyKerasMomentum(Element &x) {
  Scalar step = x.gradient * x.settings[0], momentum = x.settings[1];
  Scalar &velocity = x.slots[1];
  velocity = velocity * momentum - step;
  descend(x, x.op.getBool("use_nesterov") ? step - velocity * momentum
                                          : -velocity);
}

/// The second version has an epsilon.
static void applyAdagrad(Element &x) {
  Scalar &squares = x.slots[1];
  if (x.op.getBool("update_slots", true))
    squares = squares + x.gradient * x.gradient;
  Scalar norm = sqrt(squares);
  descend(x, x.gradient * x.settings[0] /
                 (x.settings.size() > 1 ? norm + x.settings[1] : norm));
}

static void applyAdadelta(Element &x) {
  Scalar rate = x.settings[0], decay = x.settings[1], epsilon = x.settings[2];
  Scalar squares = blend(x.slots[1], x.gradient * x.gradient, decay);
  Scalar step =
      sqrt(x.slots[2] + epsilon) / sqrt(squares + epsilon) * x.gradient;
  blend(x.slots[2], step * step, decay);
  descend(x, step * rate);
}

/// With a variable for the sum of squares, the rate is Adagrad's.
static void applyProximal(Element &x) {
  Scalar rate = x.settings[0], l1 = x.settings[1], l2 = x.settings[2];
  if (x.slots.size() > 1) {
    x.slots[1] = x.slots[1] + x.gradient * x.gradient;
    rate = rate / sqrt(x.slots[1]);
  }
  descend(x, x.gradient * rate);
  x.slots[0] = shrink(x.slots[0], rate * l1) / (1 + l2 * rate);
}

static void applyDualAveraging(Element &x) {
  Scalar rate = x.settings[0], l1 = x.settings[1], l2 = x.settings[2],
         steps = x.settings[3];
  Scalar &sum = x.slots[1], &squares = x.slots[2];
  sum = sum + x.gradient;
  squares = squares + x.gradient * x.gradient;
  x.slots[0] =
      -rate * shrink(sum, l1 * steps) / (l2 * steps * rate + sqrt(squares));
}

/// The second version has a shrinkage before the power.
static void applyFtrl(Element &x) {
  Scalar rate = x.settings[0], l1 = x.settings[1], l2 = x.settings[2],
         power = x.settings.back();
  Scalar &weight = x.slots[0], &squares = x.slots[1], &linear = x.slots[2];
  bool isScaled = x.op.getBool("multiply_linear_by_lr");
  auto scaleUp = [&](Scalar term) { return isScaled ? term * rate : term; };
  auto scaleDown = [&](Scalar term) { return isScaled ? term : term / rate; };
  auto getNorm = [&] {
    return select(power == -0.5, sqrt(squares),
                  apply<mlir::math::PowFOp>(squares, -power));
  };
  Scalar before = getNorm();
  squares = squares + x.gradient * x.gradient;
  Scalar after = getNorm(), gradient = x.gradient;
  if (x.settings.size() > 4)
    gradient = gradient + 2 * x.settings[3] * weight;
  linear = linear + (scaleUp(gradient) - scaleDown(after - before) * weight);
  weight = select(abs(linear) > scaleUp(l1),
                  (scaleUp(l1) * getSign(linear) - linear) /
                      (scaleDown(after) + scaleUp(2 * l2)),
                  0);
}

/// AMSGrad has a variable for the highest second moment so far.
static void applyAdam(Element &x) {
  Scalar rate = x.settings[2] * sqrt(1 - x.settings[1]) / (1 - x.settings[0]);
  Scalar decay = x.settings[3], epsilon = x.settings[5];
  Scalar mean = blend(x.slots[1], x.gradient, decay);
  Scalar squares = blend(x.slots[2], x.gradient * x.gradient, x.settings[4]);
  if (x.slots.size() > 3)
    squares = x.slots[3] = max(x.slots[3], squares);
  if (x.op.getBool("use_nesterov"))
    mean = x.gradient * (1 - decay) + decay * mean;
  descend(x, mean * rate / (sqrt(squares) + epsilon));
}

static void applyAdaMax(Element &x) {
  Scalar rate = x.settings[1] / (1 - x.settings[0]), epsilon = x.settings[4];
  Scalar mean = blend(x.slots[1], x.gradient, x.settings[2]);
  Scalar &norm = x.slots[2];
  norm = max(x.settings[3] * norm, abs(x.gradient));
  descend(x, rate * (mean / (norm + epsilon)));
}

/// The centered form has a variable for the mean, before the other two.
static void applyRMSProp(Element &x) {
  Scalar rate = x.settings[0], decay = x.settings[1], momentum = x.settings[2],
         epsilon = x.settings[3];
  bool isCentered = x.slots.size() > 3;
  Scalar variance =
      blend(x.slots[isCentered ? 2 : 1], x.gradient * x.gradient, decay);
  if (isCentered) {
    Scalar mean = blend(x.slots[1], x.gradient, decay);
    variance = variance - mean * mean;
  }
  Scalar &velocity = x.slots.back();
  velocity = velocity * momentum + x.gradient * rate / sqrt(variance + epsilon);
  descend(x, velocity);
}

/// Whether the gradient has the sign of its moving average, times a decay.
static Scalar updateAgreement(Element &x) {
  Scalar mean = blend(x.slots[1], x.gradient, x.settings[3]);
  return x.settings[2] * getSign(x.gradient) * getSign(mean);
}

static void applyAddSign(Element &x) {
  descend(x, x.settings[0] * (x.settings[1] + updateAgreement(x)) * x.gradient);
}

static void applyPowerSign(Element &x) {
  descend(x,
          x.settings[0] * exp(x.settings[1] * updateAgreement(x)) * x.gradient);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static void requireSign(OpContext &op, char kind, size_t input) {
  Scalar x = op[input].getScalar();
  bool mayBeZero = kind != 'r' || op.getBool("multiply_linear_by_lr");
  if (kind == '-')
    op.require(x <= 0, "input ", input, " must not be positive");
  else if (mayBeZero)
    op.require(x >= 0, "input ", input, " must not be negative");
  else
    op.require(x > 0, "the learning rate must be positive");
}

/// `inputs` are the optimizer's, with an `i` for any indices.
static void importUpdate(OpContext &op, const Optimizer &optimizer,
                         StringRef inputs) {
  const Tensor &gradient = op[inputs.find('g')];
  DType dtype = gradient.dtype;
  bool isSparse = inputs.contains('i');
  VariableTable &variables = op.getImporter().variables;
  Tensors values;
  SmallVector<Scalar> settings;
  for (auto [input, kind] : llvm::enumerate(inputs)) {
    if (kind == 'v') {
      const Variable &variable = *op[input].variable;
      Tensor value = variables.read(variable);
      if (!op.require(variable.dtype == dtype, "the variable '", variable.name,
                      "' holds ", variable.dtype, ", not ", dtype))
        return;
      values.push_back(op.getRanked(value));
      if (op.isHalted() || !op.requireShape(values.back().shape,
                                            values[0].shape, "each variable"))
        return;
    } else if (kind != 'g' && kind != 'i') {
      settings.push_back(op[input].getScalar().to(widen(dtype)));
      if (kind != 's' && kind != 'n' && (isSparse || optimizer.checksDense))
        requireSign(op, kind, input);
    }
  }

  auto update = [&](const Tensors &old, const Tensor &slope) {
    Tensors updated;
    for (size_t slot : llvm::seq(old.size()))
      updated.push_back(generate(op, dtype, old[0].shape, [&](Indices at) {
        Element element{op, {}, slope.at(at).widen(), settings};
        for (const Tensor &value : old)
          element.slots.push_back(value.at(at).widen());
        optimizer.update(element);
        return element.slots[slot].to(dtype);
      }));
    return updated;
  };
  Shape shape = values[0].shape;
  if (!isSparse) {
    if (!op.requireShape(gradient.shape, shape, "the gradient"))
      return;
    values = update(values, gradient);
  } else {
    const Tensor &indices = op[inputs.find('i')];
    if (!op.require(!shape.empty(), "cannot index a scalar") ||
        !op.requireShape(gradient.shape, replaceDim(shape, 0, indices.shape[0]),
                         "the gradient") ||
        !op.requireInRange(indices, shape[0], "index"))
      return;
    // A row that is listed twice is updated twice.
    auto updateRow = [&](Indices entry, Tensors current) {
      Window window = getRowWindow(shape, indices.at(entry).toIndex());
      Tensors rows;
      for (const Tensor &value : current)
        rows.push_back(extract(value, window));
      rows =
          update(rows, extract(gradient, getRowWindow(gradient.shape, entry)));
      for (auto [value, row] : llvm::zip_equal(current, rows))
        value = insert(row, value, window);
      return current;
    };
    values = forEach(op, indices.shape, values, updateRow);
  }
  for (auto [input, value] : llvm::enumerate(values))
    variables.assign(*op[input].variable, value);
  if (op[0].kind == Kind::Reference)
    op.yield(op[0]);
}

static void addOp(OpTable &table, const Optimizer &optimizer, bool isResource,
                  bool isSparse) {
  std::string inputs = optimizer.inputs.str(), signature;
  if (isSparse)
    inputs.insert(inputs.find('g') + 1, "i");
  for (char kind : inputs) {
    if (kind == 'v')
      signature += isResource ? "resource " : "ref ";
    else if (kind == 'g')
      signature += "T ";
    else if (kind == 'i')
      signature += "int:1 ";
    else
      signature += kind == 'n' ? "i64:0 " : "T:0 ";
  }
  std::string name = (llvm::Twine(isResource ? "Resource" : "") +
                      (isSparse ? "SparseApply" : "Apply") + optimizer.name)
                         .str();
  table.add(
      name, signature, optimizer.dtypes,
      [=](OpContext &op) { importUpdate(op, optimizer, inputs); },
      Role::Effect);
}

void tf::addOptimizerOps(OpTable &table) {
  auto add = [&](const Optimizer &optimizer, bool hasSparse,
                 bool hasReference = true) {
    for (bool isResource : {true, false})
      for (bool isSparse : {false, true})
        if ((isResource || hasReference) && (!isSparse || hasSparse))
          addOp(table, optimizer, isResource, isSparse);
  };
  constexpr DTypeSet kInexact = kFloats | kComplex;
  for (const Optimizer &optimizer : std::initializer_list<Optimizer>{
           {"Adadelta", "vvvsssg", applyAdadelta, kInexact},
           {"Adagrad", "vvsg", applyAdagrad, kInexact},
           {"AdagradDA", "vvvgsssn", applyDualAveraging},
           {"AdagradV2", "vvssg", applyAdagrad, kInexact},
           {"CenteredRMSProp", "vvvvssssg", applyRMSProp, kInexact},
           {"Ftrl", "vvvgr++-", applyFtrl, kFloats, /*checksDense=*/false},
           {"FtrlV2", "vvvgr+++-", applyFtrl, kFloats, /*checksDense=*/false},
           {"Momentum", "vvsgs", applyMomentum, kInexact},
           {"ProximalAdagrad", "vvr++g", applyProximal},
           {"ProximalGradientDescent", "vsssg", applyProximal},
           {"RMSProp", "vvvssssg", applyRMSProp, kInexact}})
    add(optimizer, /*hasSparse=*/true);
  for (const Optimizer &optimizer : std::initializer_list<Optimizer>{
           {"AdaMax", "vvvsssssg", applyAdaMax},
           {"Adam", "vvvssssssg", applyAdam, kInexact},
           {"AddSign", "vvssssg", applyAddSign},
           {"GradientDescent", "vsg", applyGradientDescent, kInexact},
           {"PowerSign", "vvssssg", applyPowerSign}})
    add(optimizer, /*hasSparse=*/false);
  add({"AdamWithAmsgrad", "vvvvssssssg", applyAdam}, /*hasSparse=*/false,
      /*hasReference=*/false);
  add({"KerasMomentum", "vvsgs", applyKerasMomentum, kInexact},
      /*hasSparse=*/true, /*hasReference=*/false);
}
