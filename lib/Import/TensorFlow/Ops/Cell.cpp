//===- Cell.cpp - Fused recurrent cells, taken apart ----------------------===//

#include "Ops/Shared.h"

using namespace spool;
using namespace spool::tf;

/// `[x, h] @ weights + bias`.
static Tensor project(const Tensor &x, const Tensor &h, const Tensor &weights,
                      const Tensor &bias) {
  Tensor product = multiplyMatrices(concatenate({x, h}, 1), weights);
  return generate(*x.emitter, x.dtype, product.shape, [&](Indices at) {
    Scalar term = product.at(at);
    return term + bias.at(at[1]);
  });
}

static Tensor getGate(const Tensor &gates, int64_t gate, Index width) {
  return extract(gates, Window(gates.shape).narrow(1, width * gate, width));
}

/// 16-bit floats are computed in float32 and rounded once.
static Tensor generateLike(const Tensor &state,
                           function_ref<Scalar(Indices)> formula) {
  return generate(*state.emitter, state.dtype, state.shape,
                  [&](Indices at) { return formula(at).to(state.dtype); });
}

namespace {
class LstmCell {
public:
  enum Output : uint8_t {
    Input,
    State,
    Forget,
    Out,
    Candidate,
    Squashed,
    Hidden
  };

  /// The weights are the last five inputs.
  LstmCell(OpContext &op, Indices inputShape, const Tensor &state,
           const Tensor &hidden)
      : parameters(op.getInputs().take_back(5)), width(state.shape[1]),
        isV2(op.getNode().op == "BlockLSTMV2"),
        hasPeepholes(op.getBool("use_peephole")),
        forgetBias(isV2 ? 0 : op.getFloat("forget_bias", 1)),
        clip(op.getFloat("cell_clip", isV2 ? 0 : 3)) {
    op.requireShape(state.shape, {inputShape[0], width}, "the cell state");
    op.requireShape(hidden.shape, state.shape, "the hidden state");
    op.requireShape(parameters[0].shape, {inputShape[1] + width, width * 4},
                    "the weights");
    op.requireShape(parameters[4].shape, {width * 4}, "the bias");
    if (hasPeepholes)
      for (const Tensor &peephole : parameters.slice(1, 3))
        op.requireShape(peephole.shape, {width}, "each peephole");
  }

  /// In the order of `Output`.
  Tensors step(const Tensor &x, const Tensor &state,
               const Tensor &hidden) const {
    Tensor gates = project(x, hidden, parameters[0], parameters[4]);
    auto open = [&](int64_t gate, double bias, const Tensor &seen,
                    size_t peephole) {
      Tensor logits = getGate(gates, gate, width);
      return generateLike(state, [&](Indices at) {
        Scalar logit = logits.at(at).widen();
        if (bias != 0)
          logit = logit + bias;
        if (hasPeepholes)
          logit =
              logit + (seen.at(at) * parameters[peephole].at(at[1])).widen();
        return sigmoid(logit);
      });
    };
    auto squash = [&](const Tensor &tensor) {
      return generateLike(
          state, [&](Indices at) { return tanh(tensor.at(at).widen()); });
    };
    Tensor input = open(0, 0, state, 1);
    Tensor forget = open(isV2 ? 1 : 2, forgetBias, state, 2);
    Tensor candidate = squash(getGate(gates, isV2 ? 2 : 1, width));
    Tensor next = generateLike(state, [&](Indices at) {
      Scalar sum =
          candidate.at(at) * input.at(at) + forget.at(at) * state.at(at);
      return clip > 0 ? max(min(sum, clip), -clip) : sum;
    });
    Tensor out = open(3, 0, next, 3), squashed = squash(next);
    return {input,
            next,
            forget,
            out,
            candidate,
            squashed,
            generateLike(state, [&](Indices at) {
              return out.at(at) * squashed.at(at);
            })};
  }

private:
  ArrayRef<Tensor> parameters;
  Index width;
  bool isV2, hasPeepholes;
  double forgetBias, clip;
};
} // namespace

static void importLstmCell(OpContext &op) {
  LstmCell cell(op, op[0].shape, op[1], op[2]);
  if (!op.isHalted())
    op.yieldAll(cell.step(op[0], op[1], op[2]));
}

/// The steps past the length are zeros.
static void importBlockLstm(OpContext &op) {
  const Tensor &x = op[1];
  Index length = op[0].getIndex();
  LstmCell cell(op, Indices(x.shape).drop_front(), op[2], op[3]);
  if (!op.require(length >= 0 && length <= x.shape[0], "cannot take ", length,
                  " steps of ", x.shape[0]))
    return;

  Shape shape = join(x.shape[0], op[2].shape);
  Tensors initial = {op[2], op[3]};
  for (int output = 0; output <= LstmCell::Hidden; ++output)
    initial.push_back(zeros(op, x.dtype, shape));
  Tensors last =
      buildFor(op, 0, length, initial, [&](Index time, Tensors carried) {
        Tensors outputs = cell.step(extract(x, getRowWindow(x.shape, time)),
                                    carried[0], carried[1]);
        carried[0] = outputs[LstmCell::State];
        carried[1] = outputs[LstmCell::Hidden];
        for (auto [all, output] :
             llvm::zip_equal(llvm::drop_begin(carried, 2), outputs))
          all = insert(output, all, getRowWindow(shape, time));
        return carried;
      });
  op.yieldAll(Tensors(llvm::drop_begin(last, 2)));
}

static Tensor transpose(const Tensor &matrix) {
  return generate(*matrix.emitter, matrix.dtype,
                  {matrix.shape[1], matrix.shape[0]},
                  [&](Indices at) { return matrix.at({at[1], at[0]}); });
}

/// The inputs are the forward op's, then its outputs, and then the gradients of
/// its cell states and hidden states. As in TensorFlow, clipping is ignored.
static void importBlockLstmGrad(OpContext &op) {
  const Tensor &x = op[1], &weights = op[4];
  ArrayRef<Tensor> peepholes = op.getInputs().slice(5, 3),
                   saved = op.getInputs().drop_front(9);
  Index length = op[0].getIndex(), batch = x.shape[1], depth = x.shape[2],
        width = op[2].shape[1];
  bool hasPeepholes = op.getBool("use_peephole"),
       isV2 = op.getNode().op.ends_with("V2");
  op.requireShape(op[2].shape, {batch, width}, "the cell state");
  op.requireShape(op[3].shape, {batch, width}, "the hidden state");
  op.requireShape(weights.shape, {depth + width, width * 4}, "the weights");
  op.requireShape(op[8].shape, {width * 4}, "the bias");
  if (hasPeepholes)
    for (const Tensor &peephole : peepholes)
      op.requireShape(peephole.shape, {width}, "each peephole");
  for (const Tensor &steps : saved)
    op.requireShape(steps.shape, {x.shape[0], batch, width},
                    "each output and gradient");
  if (!op.require(length >= 0 && length <= x.shape[0], "cannot take ", length,
                  " steps of ", x.shape[0]))
    return;
  length = max(length, 0);
  auto prepend = [&](const Tensor &first, const Tensor &steps) {
    return concatenate({reshape(first, {1, batch, width}), steps}, 0);
  };
  Tensor states = prepend(op[2], saved[LstmCell::State]),
         backWeights = transpose(weights);
  const std::array<int64_t, 3> peepholeGates = {0, isV2 ? 1 : 2, 3};

  // The gradients of the cell state and the hidden state, and of all steps'
  // gates and inputs.
  auto stepBack = [&](Index counter, const Tensors &later) -> Tensors {
    Index time = length - 1 - counter;
    // The gradients of the four gates, and then of the earlier cell state.
    auto getSlopes = [&](Indices at) {
      auto read = [&](size_t output) {
        return saved[output].at(join(time, at)).widen();
      };
      auto peep = [&](size_t peephole, Scalar slope) {
        return hasPeepholes ? slope * peepholes[peephole].at(at[1]).widen()
                            : Scalar(0);
      };
      Scalar in = read(LstmCell::Input), forget = read(LstmCell::Forget),
             out = read(LstmCell::Out), candidate = read(LstmCell::Candidate),
             squashed = read(LstmCell::Squashed);
      Scalar dHidden = later[1].at(at).widen() + read(LstmCell::Hidden + 2);
      Scalar dOut = out * (1 - out) * dHidden * squashed;
      Scalar dState = (1 - squashed * squashed) * dHidden * out +
                      later[0].at(at).widen() + read(LstmCell::Hidden + 1) +
                      peep(2, dOut);
      Scalar dIn = in * (1 - in) * dState * candidate;
      Scalar dForget =
          forget * (1 - forget) * dState * states.at(join(time, at)).widen();
      Scalar dCandidate = (1 - candidate * candidate) * dState * in;
      return std::array{dIn, isV2 ? dForget : dCandidate,
                        isV2 ? dCandidate : dForget, dOut,
                        dState * forget + peep(0, dIn) + peep(1, dForget)};
    };
    Tensors slopes;
    for (size_t slope : llvm::seq(5))
      slopes.push_back(generateLike(
          op[2], [&](Indices at) { return getSlopes(at)[slope]; }));
    Tensor gates = concatenate(ArrayRef(slopes).drop_back(), 1);
    Tensor joined = multiplyMatrices(gates, backWeights);
    auto store = [&](const Tensor &step, const Tensor &all) {
      return insert(step, all, getRowWindow(all.shape, time));
    };
    return {slopes.back(),
            extract(joined, Window(joined.shape).narrow(1, depth, width)),
            store(gates, later[2]),
            store(extract(joined, Window(joined.shape).narrow(1, 0, depth)),
                  later[3])};
  };
  Tensor none = zeros(op, x.dtype, {batch, width});
  Tensors first =
      buildFor(op, 0, length,
               {none, none, zeros(op, x.dtype, {length, batch, width * 4}),
                zeros(op, x.dtype, x.shape)},
               stepBack);

  auto getRows = [&](const Tensor &steps, Index start = 0) {
    return reshape(extract(steps, Window(steps.shape).narrow(0, start, length)),
                   {length * batch, steps.shape[2]});
  };
  Tensor gates = getRows(first[2]);
  Tensor seen = concatenate(
      {getRows(x), getRows(prepend(op[3], saved[LstmCell::Hidden]))}, 1);
  op.yieldAll(
      {first[3], first[0], first[1], multiplyMatrices(transpose(seen), gates)});
  for (auto [peephole, gate] : llvm::zip_equal(peepholes, peepholeGates)) {
    Tensor slopes = getGate(gates, gate, width),
           state = getRows(states, gate == 3 ? 1 : 0);
    op.yield(!hasPeepholes
                 ? zeros(op, x.dtype, peephole.shape)
                 : sumWidened(op, x.dtype, {width}, {gates.shape[0]},
                              [&](Indices at, Indices row) {
                                return slopes.at(join(row, at)).widen() *
                                       state.at(join(row, at)).widen();
                              }));
  }
  op.yield(sumWidened(op, x.dtype, {width * 4}, {gates.shape[0]},
                      [&](Indices at, Indices row) {
                        return gates.at(join(row, at)).widen();
                      }));
}

static void importGruCell(OpContext &op) {
  const Tensor &x = op[0], &hidden = op[1];
  Index width = hidden.shape[1], depth = x.shape[1] + width;
  op.requireShape(hidden.shape, {x.shape[0], width}, "the hidden state");
  op.requireShape(op[2].shape, {depth, width * 2}, "the gates' weights");
  op.requireShape(op[3].shape, {depth, width}, "the candidate's weights");
  op.requireShape(op[4].shape, {width * 2}, "the gates' bias");
  if (!op.requireShape(op[5].shape, {width}, "the candidate's bias"))
    return;

  auto activate = [&](const Tensor &logits, Scalar (*function)(Scalar)) {
    return generateLike(
        hidden, [&](Indices at) { return function(logits.at(at).widen()); });
  };
  Tensor gates = project(x, hidden, op[2], op[4]);
  Tensor reset = activate(getGate(gates, 0, width), sigmoid);
  Tensor update = activate(getGate(gates, 1, width), sigmoid);
  Tensor kept = generateLike(
      hidden, [&](Indices at) { return hidden.at(at) * reset.at(at); });
  Tensor candidate = activate(project(x, kept, op[3], op[5]), tf::tanh);
  op.yieldAll({reset, update, candidate, generateLike(hidden, [&](Indices at) {
                 Scalar fresh = candidate.at(at);
                 return update.at(at) * (hidden.at(at) - fresh) + fresh;
               })});
}

void tf::addCellOps(OpTable &table) {
  table.add("LSTMBlockCell",
            "T:2 T:2 T:2 T:2 T:1 T:1 T:1 T:1 -> i cs f o ci co h", kFloats,
            importLstmCell);
  table.add("BlockLSTM BlockLSTMV2",
            "i64:0 T:3 T:2 T:2 T:2 T:1 T:1 T:1 T:1 -> i cs f o ci co h",
            kFloats, importBlockLstm);
  table.add("BlockLSTMGrad BlockLSTMGradV2",
            "i64:0 T:3 T:2 T:2 T:2 T:1 T:1 T:1 T:1 T:3 T:3 T:3 T:3 T:3 T:3 T:3 "
            "T:3 T:3 -> x_grad cs_prev_grad h_prev_grad w_grad wci_grad "
            "wcf_grad wco_grad b_grad",
            kFloats, importBlockLstmGrad);
  table.add("GRUBlockCell", "T:2 T:2 T:2 T:2 T:1 T:1 -> r u c h", kFloats,
            importGruCell);
}
