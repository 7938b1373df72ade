//===- Recurrent.cpp - Recurrent layers as loops --------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Products.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

namespace {
/// An activation, with its parameters and the layer's clipping.
struct Gate {
  Scalar operator()(Scalar x) const {
    return applyUnclipped(clip ? min(max(x, -*clip), *clip) : x);
  }
  Scalar applyUnclipped(Scalar x) const {
    return activation->formula(x, alpha, beta);
  }

  const Activation *activation;
  double alpha, beta;
  std::optional<double> clip;
};

/// One direction of a layer. Its tensors are in float32 or wider.
struct Cell {
  /// The weights of `count` gates from `first` on, times `state`.
  Tensor project(const Tensor &state, int64_t first, int64_t count) const;
  /// One gate's part of the last dimension.
  Tensor getGate(const Tensor &gates, int64_t gate) const {
    return extract(
        gates,
        Window(gates.shape).narrow(gates.getRank() - 1, units * gate, units));
  }

  /// These give the next state, from the inputs' terms and the last state.
  Tensors stepRNN(const Tensor &terms, const Tensors &state) const;
  Tensors stepGRU(const Tensor &terms, const Tensors &state) const;
  Tensors stepLSTM(const Tensor &terms, const Tensors &state) const;

  OpContext &op;
  Index units;
  ArrayRef<Gate> gates;
  Tensor recurrence, stateBias, peepholes;
};

struct Layer {
  int64_t numGates, numStates;
  SmallVector<StringRef, 3> activations;
  Tensors (Cell::*step)(const Tensor &, const Tensors &) const;
};
} // namespace

static Tensor add(OpContext &op, const Tensor &lhs, const Tensor &rhs) {
  return op.combine({lhs, rhs}, lhs.dtype,
                    [](ArrayRef<Scalar> x) { return x[0] + x[1]; });
}

Tensor Cell::project(const Tensor &state, int64_t first, int64_t count) const {
  Tensor weights =
      extract(recurrence,
              Window(recurrence.shape).narrow(0, units * first, units * count));
  return multiply({state}, {weights, /*isTransposed=*/true}, {}, state.dtype);
}

Tensors Cell::stepRNN(const Tensor &terms, const Tensors &state) const {
  return {map(add(op, terms, project(state[0], 0, 1)), terms.dtype, gates[0])};
}

Tensors Cell::stepGRU(const Tensor &terms, const Tensors &state) const {
  const Tensor &hidden = state[0];
  DType dtype = hidden.dtype;
  bool resetsAfter = op.getBool("linear_before_reset");
  Tensor products = project(hidden, 0, resetsAfter ? 3 : 2);
  auto open = [&](int64_t gate) {
    return map(add(op, getGate(terms, gate), getGate(products, gate)), dtype,
               gates[0]);
  };
  auto scale = [&](const Tensor &lhs, const Tensor &rhs) {
    return op.combine({lhs, rhs}, dtype,
                      [](ArrayRef<Scalar> x) { return x[0] * x[1]; });
  };
  Tensor update = open(0), reset = open(1);
  Tensor memory = resetsAfter
                      ? scale(reset, add(op, getGate(products, 2), stateBias))
                      : project(scale(reset, hidden), 2, 1);
  return {op.combine({update, hidden, getGate(terms, 2), memory}, dtype,
                     [&](ArrayRef<Scalar> x) {
                       Scalar fresh = gates[1](x[2] + x[3]);
                       fresh = (1 - x[0]) * fresh;
                       return fresh + x[0] * x[1];
                     })};
}

Tensors Cell::stepLSTM(const Tensor &terms, const Tensors &state) const {
  enum Part : uint8_t { Input, Output, Forget, Fresh };
  DType dtype = terms.dtype;
  Tensor sums = add(op, terms, project(state[0], 0, 4));
  auto open = [&](int64_t gate, const Tensor &cell) {
    Tensor sum = getGate(sums, gate);
    if (peepholes)
      sum = op.combine({sum, getGate(peepholes, gate), cell}, dtype,
                       [](ArrayRef<Scalar> x) { return x[0] + x[1] * x[2]; });
    return map(sum, dtype, gates[0]);
  };
  bool isCoupled = op.getBool("input_forget");
  Tensor cell = op.combine({open(Input, state[1]), open(Forget, state[1]),
                            getGate(sums, Fresh), state[1]},
                           dtype, [&](ArrayRef<Scalar> x) {
                             Scalar kept = (isCoupled ? 1 - x[0] : x[1]) * x[3];
                             return kept + x[0] * gates[1](x[2]);
                           });
  return {op.combine({open(Output, cell), cell}, dtype,
                     [&](ArrayRef<Scalar> x) {
                       return x[0] * gates[2].applyUnclipped(x[1]);
                     }),
          cell};
}

static SmallVector<Gate> readGates(OpContext &op, const Layer &layer,
                                   int64_t numDirections) {
  SmallVector<StringRef> names = op.getStrings("activations");
  size_t count = layer.activations.size() * numDirections;
  if (names.empty())
    while (names.size() < count)
      names.append(layer.activations);
  op.require(names.size() >= count, "expects ", Index(count), " activations");
  // Each activation takes the next of those parameters that it has.
  SmallVector<float> alphas = op.getFloats("activation_alpha"),
                     betas = op.getFloats("activation_beta");
  auto take = [](SmallVector<float> &given,
                 std::optional<double> fallback) -> double {
    if (!fallback || given.empty())
      return fallback.value_or(0);
    float first = given.front();
    given.erase(given.begin());
    return first;
  };
  std::optional<double> clip;
  if (op.hasAttribute("clip"))
    clip = op.getFloat("clip", 0);
  SmallVector<Gate> gates;
  for (StringRef name : ArrayRef(names).take_front(count)) {
    if (const Activation *activation = Activation::find(name))
      gates.push_back({activation, take(alphas, activation->alpha),
                       take(betas, activation->beta), clip});
    else
      op.refuseUnsupported("the activation " + name);
  }
  return gates;
}

/// One direction's part of `x`, in the precision of the steps.
static Tensor pickDirection(const Tensor &x, int64_t direction) {
  // A reshape of a constant folds, so that the weights can be packed.
  Tensor own = x.shape[0].is(1)
                   ? reshape(x, removeDim(x.shape, 0))
                   : extract(x, getRowWindow(x.shape, {direction}));
  return convert(own, widen(x.dtype));
}

/// Gives the hidden state of every step, and then the last states.
static Tensors runDirection(OpContext &op, const Layer &layer, const Tensor &x,
                            Tensors state, ArrayRef<Gate> gates,
                            int64_t direction, bool goesBack) {
  const Tensor &lengths = op[4];
  Index steps = x.shape[0], units = op[2].shape[2],
        width = units * layer.numGates;
  Cell cell{op,
            units,
            gates,
            pickDirection(op[2], direction),
            zeros(op, x.dtype, {}),
            op[7] ? pickDirection(op[7], direction) : Tensor()};
  Tensor terms = multiplyAny(
      op, x, transpose(pickDirection(op[1], direction), {1, 0}), x.dtype);
  if (op[3]) {
    Tensor both = pickDirection(op[3], direction);
    // A GRU's last bias may have to wait for the reset gate.
    Index early =
        layer.step == &Cell::stepGRU && op.getBool("linear_before_reset")
            ? units * 2
            : width;
    terms = add(op, terms, generate(op, x.dtype, {width}, [&](Indices at) {
                  Scalar own = both.at({width + at[0]});
                  own = select(at[0] < early, own, 0);
                  return both.at(at) + own;
                }));
    cell.stateBias = cell.getGate(both, 2 * layer.numGates - 1);
  }
  Shape shape = {steps, x.shape[1], units};
  state.push_back(zeros(op, x.dtype, shape));
  state = buildFor(op, 0, steps, state, [&](Index trip, const Tensors &last) {
    Index step = goesBack ? steps - 1 - trip : trip;
    Tensors next = (cell.*layer.step)(
        extract(terms, getRowWindow(terms.shape, step)), last);
    auto mask = [&](const Tensor &inside, const Tensor &outside) {
      return !lengths
                 ? inside
                 : generate(op, x.dtype, inside.shape, [&](Indices at) {
                     Condition isInside = step < lengths.at({at[0]}).toIndex();
                     Scalar value = inside.at(at);
                     return select(isInside, value,
                                   outside ? outside.at(at) : 0);
                   });
    };
    Tensor all =
        insert(mask(next[0], {}), last.back(), getRowWindow(shape, step));
    for (auto [fresh, old] : llvm::zip(next, last))
      fresh = mask(fresh, old);
    next.push_back(all);
    return next;
  });
  // As in ONNX Runtime, a sequence of no steps ends in zeros.
  if (lengths)
    for (Tensor &last : llvm::drop_end(state))
      last = generate(op, x.dtype, last.shape, [&](Indices at) {
        Scalar value = last.at(at);
        return select(lengths.at({at[0]}) > 0, value, 0);
      });
  std::rotate(state.begin(), state.end() - 1, state.end());
  return state;
}

static void importLayer(OpContext &op, const Layer &layer) {
  enum Direction : uint8_t { Forward, Reverse, Both };
  size_t direction =
      op.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t numDirections = direction == Both ? 2 : 1;
  bool hasBatchFirst = op.getBool("layout");
  auto arrange = [&](const Tensor &x) {
    return hasBatchFirst ? transpose(x, {1, 0, 2}) : x;
  };
  DType dtype = op[0].dtype;
  Tensor x = convert(arrange(op[0]), widen(dtype));
  Index batch = x.shape[1], units = op[2].shape[2],
        width = units * layer.numGates;
  if (op.hasAttribute("hidden_size"))
    op.requireEqual(units, op.getInt("hidden_size"),
                    "hidden_size does not fit weights of shape ", op[2].shape);
  op.requireShape(op[1].shape, {numDirections, width, x.shape[2]}, "W");
  op.requireShape(op[2].shape, {numDirections, width, units}, "R");
  if (op[3])
    op.requireShape(op[3].shape, {numDirections, width * 2}, "B");
  if (op[4] && op.requireShape(op[4].shape, {batch}, "sequence_lens"))
    op.requireInRange(op[4], x.shape[0] + 1, "length");
  if (op[7])
    op.requireShape(op[7].shape, {numDirections, units * 3}, "P");
  Tensors initial;
  for (int64_t state : llvm::seq(layer.numStates)) {
    Shape shape = {numDirections, batch, units};
    Tensor given =
        op[5 + state] ? arrange(op[5 + state]) : zeros(op, dtype, shape);
    op.requireShape(given.shape, shape, "an initial state");
    initial.push_back(
        op.isHalted() ? given : Tensor::get(op, given.value, dtype, shape));
  }
  SmallVector<Gate> gates = readGates(op, layer, numDirections);
  if (op.isHalted())
    return;

  std::vector<Tensors> outputs(1 + layer.numStates);
  for (int64_t side : llvm::seq(numDirections)) {
    Tensors state = llvm::map_to_vector<1>(
        initial, [&](const Tensor &both) { return pickDirection(both, side); });
    size_t count = layer.activations.size();
    for (auto [parts, result] : llvm::zip_equal(
             outputs, runDirection(op, layer, x, state,
                                   ArrayRef(gates).slice(side * count, count),
                                   side, side == 1 || direction == Reverse)))
      parts.push_back(addDim(convert(result, dtype), result.getRank() - 2));
  }
  Tensor all = concatenate(outputs[0], 1);
  op.yield(hasBatchFirst ? transpose(all, {2, 0, 1, 3}) : all);
  for (const Tensors &parts : llvm::drop_begin(outputs))
    op.yield(arrange(concatenate(parts, 0)));
}

void onnx::addRecurrentOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef more, const Layer &layer) {
    table.add(name, ("T:3 T:3 T:3 T? int? T:3? " + more).str(), kFloats,
              [=](OpContext &op) { importLayer(op, layer); });
  };
  add("RNN", "", {1, 1, {"Tanh"}, &Cell::stepRNN});
  add("GRU", "", {3, 1, {"Sigmoid", "Tanh"}, &Cell::stepGRU});
  add("LSTM", "T:3? T?", {4, 2, {"Sigmoid", "Tanh", "Tanh"}, &Cell::stepLSTM});
}
