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
  table.add("GRUBlockCell", "T:2 T:2 T:2 T:2 T:1 T:1 -> r u c h", kFloats,
            importGruCell);
}
