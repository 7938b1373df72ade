//===- Attention.cpp - Attention ------------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Reductions.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

/// From [batch, step, head * size] to [batch, step, head, size].
static Tensor splitHeads(OpContext &op, const Tensor &x, Index heads) {
  op.require(x.shape[2] % heads == 0, "cannot cut shape ", x.shape, " into ",
             heads, " heads");
  return reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads});
}

static Tensor joinHeads(const Tensor &x) {
  return reshape(x, {x.shape[0], x.shape[1], x.shape[2] * x.shape[3]});
}

static Tensor swapStepsAndHeads(const Tensor &x) {
  return transpose(x, {0, 2, 1, 3});
}

/// Multiplies each head of `lhs` by the one of `rhs` that its group shares.
static Tensor multiplyByGroup(OpContext &op, const Tensor &lhs,
                              const Tensor &rhs) {
  Indices shape = lhs.shape;
  Index groups = rhs.shape[1];
  Tensor rows =
      groups.isKnownEqualTo(shape[1])
          ? lhs
          : reshape(lhs, {shape[0], groups,
                          shape[1] / max(groups, 1) * shape[2], shape[3]});
  return reshape(multiplyAny(op, rows, rhs, lhs.dtype),
                 replaceDim(shape, 3, rhs.shape[3]));
}

/// Adds the mask, and puts minus infinity where a query may not look.
static Tensor maskScores(OpContext &op, const Tensor &scores) {
  const Tensor &lengths = op[6];
  Tensor mask = op[3];
  Indices shape = scores.shape;
  if (mask) {
    // A short mask leaves out the last keys.
    Shape none(mask.getRank(), 0);
    Index missing = op.getSize(shape[3] - mask.shape.back(),
                               "the number of keys past the mask");
    if (!op.guess(missing == 0))
      mask = pad(mask, none, replaceDim(none, mask.getRank() - 1, missing),
                 isFloat(mask.dtype) ? -INFINITY : 0);
    op.requireBroadcast(mask, shape);
  }
  if (lengths)
    op.requireShape(lengths.shape, {shape[0]}, "nonpad_kv_seqlen");
  int64_t left = op.getInt("left_window_size", -1),
          right = op.getInt("right_window_size", -1);
  if (op.getBool("is_causal"))
    right = 0;
  return generate(op, scores.dtype, shape, [&](Indices at) {
    Scalar score = scores.at(at);
    Condition isSeen = true;
    if (mask && mask.dtype == DType::Bool)
      isSeen = atBroadcast(mask, at, shape).isNonZero();
    else if (mask)
      score = score + atBroadcast(mask, at, shape).to(scores.dtype);
    Index offset = op[4] ? op[4].shape[2] : 0;
    if (lengths) {
      Index length = lengths.at({at[0]}).toIndex();
      offset = length - shape[2];
      isSeen = isSeen && at[3] < length;
    }
    Index ahead = at[3] - at[2] - offset;
    isSeen = isSeen && (left < 0 || ahead >= -left);
    isSeen = isSeen && (right < 0 || ahead <= right);
    return select(isSeen, score, -INFINITY);
  });
}

static void importAttention(OpContext &op) {
  DType dtype = op[0].dtype, working = widen(dtype);
  int64_t rank = op[0].getRank();
  if (!op.require(rank <= 4 && op[1].getRank() == rank &&
                      op[2].getRank() == rank,
                  "Q, K and V must all have rank 3 or rank 4") ||
      !op.require(
          !op[4] == !op[5] && !(op[4] && op[6]),
          "past_key and past_value go together, and without nonpad_kv_seqlen"))
    return;
  auto read = [&](size_t input, StringRef heads) -> Tensor {
    return rank == 4 ? op[input]
                     : swapStepsAndHeads(
                           splitHeads(op, op[input], op.getPositive(heads)));
  };
  Tensor query = read(0, "q_num_heads"), key = read(1, "kv_num_heads"),
         value = read(2, "kv_num_heads");
  for (auto [current, past] : {std::pair(&key, &op[4]), {&value, &op[5]}})
    if (*past &&
        op.require(past->dtype == current->dtype,
                   "a cache has another dtype") &&
        op.requireShape(past->shape,
                        replaceDim(current->shape, 2, past->shape[2]),
                        "a cache"))
      *current = concatenate({*past, *current}, 2);
  op.requireShape(
      key.shape,
      {query.shape[0], value.shape[1], value.shape[2], query.shape[3]},
      "the keys");
  op.requireEqual(value.shape[0], query.shape[0],
                  "the values have another batch");
  if (!op.require(
          key.shape[1] > 0 && query.shape[1] % max(key.shape[1], 1) == 0,
          "cannot share ", key.shape[1], " heads among ", query.shape[1]))
    return;

  Scalar scale = op.hasAttribute("scale")
                     ? Scalar::get(op, working, op.getFloat("scale", 1))
                     : 1 / sqrt(Scalar::fromIndex(op, working, query.shape[3]));
  Tensor wide = convert(query, working);
  Tensors stages = {map(multiplyByGroup(op, wide, transpose(key, {0, 1, 3, 2})),
                        working, [&](Scalar score) { return score * scale; })};
  double cap = op.getFloat("softcap", 0);
  stages.push_back(map(stages.back(), working, [&](Scalar score) {
    return cap > 0 ? cap * tanh(score / cap) : score;
  }));
  Tensor masked = maskScores(op, stages.back());
  if (op.isHalted())
    return;
  Softmax softmax(masked, 3, /*allowsEmpty=*/true);
  stages.append({masked, generate(op, working, masked.shape, [&](Indices at) {
                   return softmax.getProbability(at);
                 })});
  Tensor result = convert(multiplyByGroup(op, stages.back(), value), dtype);
  op.yield(rank == 4 ? result : joinHeads(swapStepsAndHeads(result)));
  op.yield(key);
  op.yield(value);
  int64_t stage = op.getInt("qk_matmul_output_mode", 0);
  if (op.require(stage >= 0 && stage < 4, "qk_matmul_output_mode cannot be ",
                 stage))
    op.yield(convert(stages[stage], dtype));
}

static void importRotaryEmbedding(OpContext &op) {
  const Tensor &positions = op[3];
  bool hasHeads = op[0].getRank() == 4,
       isInterleaved = op.getBool("interleaved");
  if (!op.require(op[0].getRank() <= 4, "expects an input of rank 3 or 4"))
    return;
  Tensor x = hasHeads ? swapStepsAndHeads(op[0])
                      : splitHeads(op, op[0], op.getPositive("num_heads"));
  Index turned = op.getInt("rotary_embedding_dim", 0) == 0
                     ? x.shape[3]
                     : op.getPositive("rotary_embedding_dim");
  Index half = turned / 2;
  op.require(turned <= x.shape[3] && turned % 2 == 0 && turned > 0,
             "cannot turn ", turned, " of ", x.shape[3], " entries");
  Shape steps = {x.shape[0], x.shape[1]};
  op.requireShape(op[1].shape,
                  join(positions ? Shape{op[1].shape[0]} : steps, half),
                  "cos_cache");
  op.requireShape(op[2].shape, op[1].shape, "sin_cache");
  if (positions && op.requireBroadcast(positions, steps))
    op.requireInRange(positions, op[1].shape[0], "position");
  Stored stored(x);
  Tensor result = generateLike(stored, x.dtype, x.shape, [&](Indices at) {
    Index entry = min(at[3], turned - 1);
    Condition isFirst = isInterleaved ? entry % 2 == 0 : entry < half;
    Index distance = isInterleaved ? 1 : half;
    Index pair =
        isInterleaved ? entry / 2 : select(isFirst, entry, entry - half);
    Shape angle = join(
        positions
            ? Shape{atBroadcast(positions, at.take_front(2), steps).toIndex()}
            : Shape(at.take_front(2)),
        pair);
    Scalar own = stored.at(at).widen(), cosine = op[1].at(angle).widen(),
           sine = op[2].at(angle).widen();
    Index back = entry - distance;
    Scalar other =
        stored.at(replaceDim(at, 3, select(isFirst, entry + distance, back)))
            .widen() *
        sine;
    other = select(isFirst, -other, other);
    other = own * cosine + other;
    return select(at[3] < turned, other, own).to(x.dtype);
  });
  op.yield(hasHeads ? swapStepsAndHeads(result) : joinHeads(result));
}

namespace {
/// The inputs of LinearAttention in float32, as [batch, step, head, size].
struct Memory {
  /// The state, of [batch, head, key, value], after step `step`.
  Tensor update(Tensor state, Index step) const;
  /// Each of `count` heads of `vectors`, times the state that it shares.
  Tensor read(const Tensor &state, const Tensor &vectors, Index step,
              Index count) const;

  OpContext &op;
  Tensor key, value, decay, rate;
};
} // namespace

/// The head of `x` that head `head` of `count` shares with its neighbours.
static Index findHead(const Tensor &x, int64_t dim, Index head, Index count) {
  return head / max(count / max(x.shape[dim], 1), 1);
}

Tensor Memory::read(const Tensor &state, const Tensor &vectors, Index step,
                    Index count) const {
  return reduce(
      op, Reducer::Sum, DType::Float32, {state.shape[0], count, state.shape[3]},
      {state.shape[2]}, [&](Indices at, Indices k) {
        Scalar entry =
            vectors.at({at[0], step, findHead(vectors, 2, at[1], count), k[0]});
        return entry *
               state.at({at[0], findHead(state, 1, at[1], count), k[0], at[2]});
      });
}

Tensor Memory::update(Tensor state, Index step) const {
  Index heads = state.shape[1];
  if (decay)
    state = generate(op, DType::Float32, state.shape, [&](Indices at) {
      Scalar factor =
          decay.at({at[0], step, at[1], min(at[2], decay.shape[3] - 1)});
      return state.at(at) * factor;
    });
  Tensor known = rate ? read(state, key, step, heads) : Tensor();
  return generate(op, DType::Float32, state.shape, [&](Indices at) {
    Scalar change = value.at({at[0], step, at[1], at[3]});
    if (rate) {
      change = change - known.at({at[0], at[1], at[3]});
      change = change * rate.at({at[0], step, findHead(rate, 2, at[1], heads)});
    }
    change =
        change * key.at({at[0], step, findHead(key, 2, at[1], heads), at[2]});
    return state.at(at) + change;
  });
}

static void importLinearAttention(OpContext &op) {
  constexpr DType kReal = DType::Float32;
  enum Rule : uint8_t { GatedDelta, Gated, Delta, Linear };
  size_t rule =
      op.getChoice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  int64_t queryHeads = op.getPositive("q_num_heads"),
          keyHeads = op.getPositive("kv_num_heads");
  int64_t heads = op.getInt("v_num_heads", 0) == 0
                      ? keyHeads
                      : op.getPositive("v_num_heads");
  op.require(queryHeads % keyHeads == 0 && heads % keyHeads == 0 &&
                 (heads == keyHeads || queryHeads == keyHeads),
             "the numbers of heads do not fit each other");
  op.require(!!op[4] == (rule <= Gated) &&
                 !!op[5] == (rule == GatedDelta || rule == Delta),
             "the decay and beta do not fit the update_rule");
  auto read = [&](size_t input, int64_t count) {
    op.requireShape(op[input].shape,
                    replaceDim(op[0].shape, 2, op[input].shape[2]), "an input");
    return splitHeads(op, convert(op[input], kReal), count);
  };
  Tensor query = read(0, queryHeads);
  Memory memory{op, read(1, keyHeads), read(2, heads),
                op[4] ? map(read(4, heads), kReal, build::exp) : Tensor(),
                op[5] ? joinHeads(read(5, 1)) : Tensor()};
  Index batch = query.shape[0], steps = query.shape[1], size = query.shape[3];
  op.requireEqual(memory.key.shape[3], size,
                  "the keys and the queries differ in size");
  if (op[4])
    op.require(memory.decay.shape[3] == 1 || memory.decay.shape[3] == size,
               "the decay cannot have shape ", op[4].shape);
  if (op[5])
    op.require(op[5].shape[2] == 1 || op[5].shape[2] == heads,
               "beta cannot have shape ", op[5].shape);
  Shape shape = {batch, heads, size, memory.value.shape[3]};
  Tensor past = op[3] ? op[3] : zeros(op, op[0].dtype, shape);
  if (!op.requireShape(past.shape, shape, "the past state"))
    return;

  Index outputHeads = std::max(heads, queryHeads);
  Tensors state = {convert(past, kReal),
                   zeros(op, kReal, {batch, steps, outputHeads, shape[3]})};
  if (op.givesOutput(2))
    state.push_back(zeros(op, kReal, insertDim(shape, 1, steps)));
  state = buildFor(op, 0, steps, state, [&](Index step, Tensors last) {
    last[0] = memory.update(last[0], step);
    last[1] = insert(memory.read(last[0], query, step, outputHeads), last[1],
                     Window(last[1].shape).pick(1, step));
    if (last.size() == 3)
      last[2] = insert(last[0], last[2], Window(last[2].shape).pick(1, step));
    return last;
  });
  double given = op.getFloat("scale", 0);
  Scalar scale =
      given != 0 ? given : 1 / sqrt(Scalar::fromIndex(op, kReal, size));
  op.yield(joinHeads(map(state[1], op[0].dtype, [&](Scalar x) {
    return (x * scale).to(op[0].dtype);
  })));
  op.yield(convert(state[0], past.dtype));
  if (state.size() == 3)
    op.yield(convert(state[2], past.dtype));
}

void onnx::addAttentionOps(OpTable &table) {
  table.add("Attention", "T:3+ T:3+ float:3+ any:1+? T:4? float:4? int?",
            kFloats, importAttention);
  table.add("RotaryEmbedding", "T:3+ T:2+ T int?", kFloats,
            importRotaryEmbedding);
  table.add("LinearAttention", "T:3 T:3 T:3 float:4? T:3? T:3?", kFloats,
            importLinearAttention);
}
