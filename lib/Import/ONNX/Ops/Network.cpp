//===- Network.cpp - Normalization and losses -----------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Formulas.h"
#include "spool/Import/Build/Reductions.h"

using namespace spool;
using namespace spool::onnx;

namespace {
/// The mean and the variance of a tensor over some of its dimensions. Both keep
/// those, with size 1.
struct Moments {
  Moments(OpContext &op, const Tensor &x, function_ref<bool(int64_t)> isReduced,
          bool isCentred = true);

  Tensor mean, variance;
};
} // namespace

/// The sum of `formula` of `operands`, of which the first has the full shape.
static Tensor sumKeepingDims(OpContext &op, ArrayRef<Tensor> operands,
                             function_ref<bool(int64_t)> isReduced,
                             function_ref<Scalar(ArrayRef<Scalar>)> formula) {
  Stored terms(op.combine(operands, widen(operands[0].dtype), formula));
  const Tensor &source = terms.source;
  SmallVector<bool> marks = llvm::map_to_vector(terms.order, isReduced);
  Tensor sums = reduceDims(op, Reducer::Sum, source.dtype, source.shape, marks,
                           [&](Indices at) { return source.at(at); });
  Shape shape = source.shape;
  for (auto [size, drops] : llvm::zip_equal(shape, marks))
    size = drops ? 1 : size;
  return terms.restore(generate(op, sums.dtype, shape, [&](Indices at) {
    Shape kept;
    for (auto [index, drops] : llvm::zip_equal(at, marks))
      if (!drops)
        kept.push_back(index);
    return sums.at(kept);
  }));
}

Moments::Moments(OpContext &op, const Tensor &x,
                 function_ref<bool(int64_t)> isReduced, bool isCentred) {
  DType dtype = widen(x.dtype);
  Index terms = 1;
  for (int64_t dim : llvm::make_filter_range(llvm::seq(x.getRank()), isReduced))
    terms = terms * x.shape[dim];
  Scalar count = Scalar::fromIndex(op, dtype, terms);
  auto average = [&](const Tensor &sums) {
    return op.combine(sums, dtype,
                      [&](ArrayRef<Scalar> sum) { return sum[0] / count; });
  };
  mean = isCentred ? average(sumKeepingDims(
                         op, x, isReduced,
                         [](ArrayRef<Scalar> each) { return each[0]; }))
                   : zeros(op, dtype, {});
  variance = average(
      sumKeepingDims(op, {x, mean}, isReduced, [](ArrayRef<Scalar> each) {
        Scalar distance = each[0].widen() - each[1];
        return distance * distance;
      }));
}

static Tensor invertDeviation(OpContext &op, const Tensor &variance) {
  double epsilon = op.getFloat("epsilon", 1e-5);
  return op.combine(variance, widen(variance.dtype), [&](ArrayRef<Scalar> x) {
    return 1 / sqrt(x[0].widen() + epsilon);
  });
}

/// `bias` may be absent.
static Tensor normalize(OpContext &op, const Tensor &x, const Tensor &mean,
                        const Tensor &factor, const Tensor &scale,
                        const Tensor &bias, DType dtype) {
  Tensors operands = {x, mean, factor, scale};
  if (bias)
    operands.push_back(bias);
  for (const Tensor &operand : operands)
    op.requireBroadcast(operand, x.shape);
  return op.combine(operands, dtype, [&](ArrayRef<Scalar> narrow) {
    auto wide = llvm::map_to_vector(
        narrow, [&](Scalar each) { return each.to(widen(x.dtype)); });
    Scalar scaled = (wide[0] - wide[1]) * wide[2] * wide[3];
    return bias ? scaled + wide[4] : scaled;
  });
}

static void importLayerNorm(OpContext &op) {
  const Tensor &x = op[0];
  int64_t axis = op.readAxis(x.getRank(), -1);
  bool isCentred = op.getOpName() == "LayerNormalization";
  Moments moments(op, x, [&](int64_t dim) { return dim >= axis; }, isCentred);
  Tensor factor = invertDeviation(op, moments.variance);
  op.yield(normalize(op, x, moments.mean, factor, op[1], op[2],
                     op[isCentred ? 0 : 1].dtype));
  DType stash = op.getDType("stash_type", DType::Float32);
  op.yield(convert(moments.mean, stash));
  op.yield(convert(factor, stash));
}

/// Input `input`, which has an entry for each of `count` channels.
static Tensor getPerChannel(OpContext &op, size_t input, Index count,
                            int64_t rank) {
  op.requireShape(op[input].shape, {count}, "a parameter");
  return alignWith(op[input], 1, rank);
}

static void importBatchNorm(OpContext &op) {
  const Tensor &x = op[0];
  bool isSpatial = op.getBool("spatial", true);
  Tensors parts;
  for (size_t input : {1, 2, 3, 4})
    parts.push_back(isSpatial
                        ? getPerChannel(op, input, x.shape[1], x.getRank())
                        : op[input]);
  if (!op.getBool("training_mode"))
    return op.yield(normalize(op, x, parts[2], invertDeviation(op, parts[3]),
                              parts[0], parts[1], x.dtype));
  Moments moments(op, x, [](int64_t dim) { return dim != 1; });
  op.yield(normalize(op, x, moments.mean, invertDeviation(op, moments.variance),
                     parts[0], parts[1], x.dtype));
  double momentum = op.getFloat("momentum", 0.9);
  for (const auto &[old, current] :
       {std::pair(op[3], moments.mean), {op[4], moments.variance}})
    op.yield(op.combine({old, reshape(current, old.shape)}, old.dtype,
                        [&](ArrayRef<Scalar> each) {
                          Scalar kept = each[0].to(widen(x.dtype)) * momentum;
                          return kept + each[1] * (1 - momentum);
                        }));
}

static void importInstanceNorm(OpContext &op) {
  const Tensor &x = op[0];
  Tensor scale = getPerChannel(op, 1, x.shape[1], x.getRank()),
         bias = getPerChannel(op, 2, x.shape[1], x.getRank());
  Moments moments(op, x, [](int64_t dim) { return dim > 1; });
  op.yield(normalize(op, x, moments.mean, invertDeviation(op, moments.variance),
                     scale, bias, x.dtype));
}

static void importGroupNorm(OpContext &op) {
  Index channels = op[0].shape[1], groups = op.getPositive("num_groups");
  bool isPerGroup = op.getOpset() < 21;
  op.require(channels % groups == 0, "cannot cut ", channels, " channels into ",
             groups, " groups");
  Shape split = {groups, isPerGroup ? 1 : channels / groups, 1};
  if (!op.requireShape(op[1].shape, {product(split)}, "the scale") ||
      !op.requireShape(op[2].shape, op[1].shape, "the bias"))
    return;
  Tensor x = reshape(op[0], {op[0].shape[0], groups, channels / groups,
                             product(Indices(op[0].shape).drop_front(2))});
  Tensor scale = reshape(op[1], split), bias = reshape(op[2], split);
  Moments moments(op, x, [](int64_t dim) { return dim > 1; });
  op.yield(reshape(normalize(op, x, moments.mean,
                             invertDeviation(op, moments.variance), scale, bias,
                             x.dtype),
                   op[0].shape));
}

static void importMeanVarianceNorm(OpContext &op) {
  const Tensor &x = op[0];
  SmallVector<int64_t> axes =
      op.getAxes(op.getList("axes", 1).value_or(Shape{0, 2, 3}), x.getRank());
  double epsilon = op.getFloat("epsilon", 1e-9);
  Moments moments(op, x, [&](int64_t dim) {
    return axes.empty() || llvm::is_contained(axes, dim);
  });
  op.yield(op.combine({x, moments.mean, moments.variance}, x.dtype,
                      [&](ArrayRef<Scalar> each) {
                        Scalar deviation = sqrt(each[2]) + epsilon;
                        return (each[0].widen() - each[1]) / deviation;
                      }));
}

static void importLpNorm(OpContext &op) {
  const Tensor &x = op[0];
  int64_t axis = op.readAxis(x.getRank(), -1), p = op.getInt("p", 2);
  op.require(p == 1 || p == 2, "p must be 1 or 2");
  Tensor sums = sumKeepingDims(
      op, x, [&](int64_t dim) { return dim == axis; },
      [&](ArrayRef<Scalar> each) {
        Scalar wide = each[0].widen();
        return p == 1 ? abs(wide) : wide * wide;
      });
  op.yield(op.combine({x, sums}, x.dtype, [&](ArrayRef<Scalar> each) {
    Scalar norm = p == 1 ? each[1] : sqrt(each[1]);
    Scalar quotient = each[0].widen() / norm;
    return select(norm == 0, 0, quotient);
  }));
}

static void importLRN(OpContext &op) {
  Order order = getMove(op[0].getRank(), 1, op[0].getRank() - 1);
  Tensor x = transpose(op[0], order);
  int64_t size = op.getPositive("size");
  double alpha = op.getFloat("alpha", 1e-4), beta = op.getFloat("beta", 0.75),
         bias = op.getFloat("bias", 1);
  Shape before(x.getRank(), 0), after = before;
  before.back() = min((size - 1) / 2, x.shape.back());
  after.back() = min(size / 2, x.shape.back());
  Tensor squares =
      pad(map(x, widen(x.dtype),
              [](Scalar each) { return each.widen() * each.widen(); }),
          before, after, 0);
  Tensor sums =
      reduce(op, Reducer::Sum, squares.dtype, x.shape,
             {before.back() + after.back() + 1}, [&](Indices at, Indices tap) {
               return squares.at(join(at.drop_back(), at.back() + tap[0]));
             });
  op.yield(transpose(
      op.combine({x, sums}, x.dtype,
                 [&](ArrayRef<Scalar> each) {
                   Scalar divisor =
                       power(bias + alpha / static_cast<double>(size) * each[1],
                             beta);
                   return each[0].widen() / divisor;
                 }),
      invert(order)));
}

static Tensor applySoftmax(const Tensor &x, int64_t axis, bool isLog) {
  Stored stored(x);
  Softmax softmax(stored.source, stored.locate(axis));
  return stored.restore(
      generate(*x.emitter, x.dtype, stored.source.shape, [&](Indices at) {
        return (isLog ? softmax.getLogProbability(at)
                      : softmax.getProbability(at))
            .to(x.dtype);
      }));
}

static void importSoftmax(OpContext &op) {
  Tensor x = op[0];
  // Before opset 13 it covers all the axes from this one on.
  bool flattens = op.getOpset() < 13;
  int64_t axis = op.readAxis(x.getRank(), flattens ? 1 : -1);
  if (flattens)
    x = reshape(x, join(Indices(x.shape).take_front(axis),
                        product(Indices(x.shape).drop_front(axis))));
  op.yield(reshape(applySoftmax(x, axis, op.getOpName() == "LogSoftmax"),
                   op[0].shape));
}

static Tensor getLoss(OpContext &op, const Tensor &logs) {
  enum Mode : uint8_t { Mean, Sum, None };
  const Tensor &labels = op[1], &weights = op[2];
  DType dtype = widen(logs.dtype);
  size_t mode = op.getChoice("reduction", {"mean", "sum", "none"});
  std::optional<int64_t> ignored;
  if (op.hasAttribute("ignore_index"))
    ignored = op.getInt("ignore_index");
  auto isIgnored = [&](Indices at) {
    return ignored ? labels.at(at).toIndex() == *ignored : false;
  };
  auto getLabel = [&](Indices at) {
    Scalar label = labels.at(at);
    return select(isIgnored(at), 0, label);
  };
  if (weights)
    op.requireShape(weights.shape, {logs.shape[1]}, "the weights");
  if (!op.requireShape(labels.shape, removeDim(logs.shape, 1), "the labels") ||
      !op.requireInRange(labels.shape, getLabel, logs.shape[1], "label"))
    return logs;
  auto getWeight = [&](Indices at) {
    Scalar weight = weights ? weights.at({getLabel(at).toIndex()}).widen()
                            : Scalar::get(op, dtype, 1);
    return select(isIgnored(at), 0, weight);
  };
  auto getTerm = [&](Indices at) {
    Scalar term = -logs.at(insertDim(at, 1, getLabel(at).toIndex())).widen();
    term = term * getWeight(at);
    return select(isIgnored(at), 0, term);
  };
  if (mode == None)
    return convert(generate(op, dtype, labels.shape, getTerm), logs.dtype);
  Scalar total = reduceAll(op, Reducer::Sum, dtype, labels.shape, getTerm);
  if (mode == Mean)
    total = total / reduceAll(op, Reducer::Sum, dtype, labels.shape, getWeight);
  return Tensor::get(total.to(logs.dtype));
}

void onnx::addNetworkOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(name, signature, kFloats, import);
  };
  add("LayerNormalization", "T:1+ float float?", importLayerNorm);
  add("RMSNormalization", "T:1+ float", importLayerNorm);
  add("BatchNormalization", "T:2+ float float float float", importBatchNorm);
  add("InstanceNormalization", "T:2+ T T", importInstanceNorm);
  add("GroupNormalization", "T:2+ T T", importGroupNorm);
  add("MeanVarianceNormalization", "T", importMeanVarianceNorm);
  add("LpNormalization", "T:1+", importLpNorm);
  add("LRN", "T:2+", importLRN);
  add("Softmax LogSoftmax", "T:1+", importSoftmax);
  add("NegativeLogLikelihoodLoss", "T:2+ int T?",
      [](OpContext &op) { op.yield(getLoss(op, op[0])); });
  add("SoftmaxCrossEntropyLoss", "T:2+ int T?", [](OpContext &op) {
    Tensor logs = applySoftmax(op[0], 1, /*isLog=*/true);
    op.yield(getLoss(op, logs));
    op.yield(logs);
  });
}
