//===- Network.cpp - Bias, normalization and losses -----------------------===//

#include "OpContext.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

static DataFormat getDataFormat(OpContext &op) {
  size_t choice =
      op.getChoice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, "NHWC");
  return choice % 2 ? DataFormat::NCHW : DataFormat::NHWC;
}

static void importBiasAdd(OpContext &op) {
  const Tensor &x = op[0], &bias = op[1];
  DataFormat format = getDataFormat(op);
  Index channels = x.shape[getChannelDim(format, x.getRank())];
  op.requireShape(bias.shape, {channels}, "the bias");
  Value sum = op.emitter.create<BiasAddOp>(x.value.getType(), x.value,
                                           bias.value, format);
  op.yield(Tensor::get(op, sum, x.dtype, x.shape));
}

static void importBiasAddGrad(OpContext &op) {
  const Tensor &x = op[0];
  DataFormat format = getDataFormat(op);
  Shape shape = {x.shape[getChannelDim(format, x.getRank())]};
  Value sum = op.emitter.create<BiasAddGradOp>(
      getTensorType(op, x.dtype, shape), x.value, format);
  op.yield(Tensor::get(op, sum, x.dtype, shape));
}

/// Reduces `formula` along the last dimension of `shape`.
static Tensor reduceRows(Emitter &emitter, Reducer reducer, DType dtype,
                         Indices shape, function_ref<Scalar(Indices)> formula) {
  return reduce(
      emitter, reducer, dtype, shape.drop_back(), shape.take_back(),
      [&](Indices row, Indices column) { return formula(join(row, column)); });
}

namespace {
/// The parts of a softmax along the last dimension, in float32 or wider.
class Softmax {
public:
  explicit Softmax(const Tensor &logits) : logits(logits) {
    Emitter &emitter = *logits.emitter;
    DType dtype = widen(logits.dtype);
    highest = reduceRows(emitter, Reducer::Max, dtype, logits.shape,
                         [&](Indices at) { return logits.at(at).widen(); });
    powers = generate(emitter, dtype, logits.shape,
                      [&](Indices at) { return exp(getShifted(at)); });
    totals = reduceRows(emitter, Reducer::Sum, dtype, logits.shape,
                        [&](Indices at) { return powers.at(at); });
    logTotals = map(totals, dtype, [](Scalar total) { return log(total); });
  }

  Scalar getProbability(Indices at) const {
    Scalar power = powers.at(at);
    return power / totals.at(at.drop_back());
  }
  Scalar getLogProbability(Indices at) const {
    Scalar shifted = getShifted(at);
    return shifted - logTotals.at(at.drop_back());
  }

private:
  Scalar getShifted(Indices at) const {
    Scalar logit = logits.at(at).widen();
    return logit - highest.at(at.drop_back());
  }

  const Tensor &logits;
  Tensor highest, powers, totals, logTotals;
};
} // namespace

static void importSoftmax(OpContext &op, bool isLog) {
  Softmax softmax(op[0]);
  op.yield(generate(op, op[0].dtype, op[0].shape, [&](Indices at) {
    return (isLog ? softmax.getLogProbability(at) : softmax.getProbability(at))
        .to(op[0].dtype);
  }));
}

static void importCrossEntropy(OpContext &op) {
  DType dtype = op[0].dtype;
  Shape shape = op.broadcast(op[0].shape, op[1].shape);
  if (!op.require(shape.size() == 2, "expects matrices, but got shape ", shape))
    return;
  Tensor logits = op.broadcastTo(op[0], shape);
  Softmax softmax(logits);
  auto getLabel = [&](Indices at) {
    return atBroadcast(op[1], at, shape).widen();
  };
  op.yield(convert(reduceRows(op, Reducer::Sum, widen(dtype), shape,
                              [&](Indices at) {
                                return getLabel(at) *
                                       -softmax.getLogProbability(at);
                              }),
                   dtype));
  op.yield(generate(op, dtype, shape, [&](Indices at) {
    return (softmax.getProbability(at) - getLabel(at)).to(dtype);
  }));
}

static void importSparseCrossEntropy(OpContext &op) {
  const Tensor &logits = op[0], &labels = op[1];
  op.requireShape(labels.shape, {logits.shape[0]}, "the labels");
  op.require(logits.shape[1] > 0, "expects at least one class");
  op.requireInRange(labels, logits.shape[1], "label");
  Softmax softmax(logits);
  op.yield(generate(op, logits.dtype, labels.shape, [&](Indices at) {
    return (-softmax.getLogProbability({at[0], labels.at(at).toIndex()}))
        .to(logits.dtype);
  }));
  op.yield(generate(op, logits.dtype, logits.shape, [&](Indices at) {
    Scalar probability = softmax.getProbability(at);
    return select(labels.at({at[0]}).toIndex() == at[1], probability - 1,
                  probability)
        .to(logits.dtype);
  }));
}

static void importL2Loss(OpContext &op) {
  const Tensor &x = op[0];
  Scalar sum =
      reduceAll(op, Reducer::Sum, widen(x.dtype), x.shape, [&](Indices at) {
        Scalar element = x.at(at).widen();
        return element * element;
      });
  op.yield(Tensor::get((sum * 0.5).to(x.dtype)));
}

static void importBatchNorm(OpContext &op) {
  const Tensor &x = op[0], &scale = op[1], &offset = op[2];
  DType dtype = scale.dtype;
  bool isTraining = op.getBool("is_training", true);
  double weight = op.getFloat("exponential_avg_factor", 1);
  bool usesEstimates = !isTraining || weight != 1;
  int64_t channel = getChannelDim(getDataFormat(op), x.getRank());
  Shape channels = {x.shape[channel]}, others = removeDim(x.shape, channel);
  op.require(x.getRank() <= 5, "expects rank 4 or 5, but got shape ", x.shape);
  for (const Tensor &vector : op.getInputs().slice(1, usesEstimates ? 4 : 2)) {
    op.require(isFloat(dtype) && vector.dtype == dtype,
               "expects statistics of one float dtype");
    op.requireShape(vector.shape, channels, "each vector");
  }
  if (op.isHalted())
    return;

  Scalar count = Scalar::fromIndex(op, dtype, product(others));
  auto average = [&](function_ref<Scalar(Scalar, Indices)> formula) {
    Tensor sum = reduce(
        op, Reducer::Sum, dtype, channels, others,
        [&](Indices at, Indices rest) {
          return formula(x.at(insertDim(rest, channel, at[0])).to(dtype), at);
        });
    return map(sum, dtype, [&](Scalar total) { return total / count; });
  };
  Tensor mean = op[3], variance = op[4];
  if (isTraining) {
    mean = average([](Scalar element, Indices) { return element; });
    variance = average([&](Scalar element, Indices at) {
      Scalar deviation = element - mean.at(at);
      return deviation * deviation;
    });
  }
  double epsilon = op.getFloat("epsilon", 1e-4F);
  Tensor gain = generate(op, dtype, channels, [&](Indices at) {
    return scale.at(at) / sqrt(variance.at(at) + epsilon);
  });
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar centered = x.at(at).to(dtype) - mean.at(at[channel]);
    return (centered * gain.at(at[channel]) + offset.at(at[channel]))
        .to(x.dtype);
  }));

  auto update = [&](const Tensor &estimate, const Tensor &batch,
                    Scalar factor) {
    if (!isTraining)
      return estimate;
    return generate(op, dtype, channels, [&](Indices at) {
      Scalar fresh = batch.at(at) * factor;
      return usesEstimates ? estimate.at(at) * (1 - weight) + fresh * weight
                           : fresh;
    });
  };
  op.yield(update(op[3], mean, 1));
  op.yield(update(op[4], variance, count / max(count - 1, 1)));
  op.yieldAll({mean, variance, zeros(op, dtype, {})});
}

void tf::addNetworkOps(OpTable &table) {
  table.add("BiasAdd BiasAddV1", "T:2+ T:1", kNumbers, importBiasAdd);
  table.add("BiasAddGrad", "T:2+", kNumbers, importBiasAddGrad);
  table.add("Softmax", "T:1+", kFloats,
            [](OpContext &op) { importSoftmax(op, /*isLog=*/false); });
  table.add("LogSoftmax", "T:1+", kFloats,
            [](OpContext &op) { importSoftmax(op, /*isLog=*/true); });
  table.add("SoftmaxCrossEntropyWithLogits", "T T -> loss backprop", kFloats,
            importCrossEntropy);
  table.add("SparseSoftmaxCrossEntropyWithLogits", "T:2 int:1 -> loss backprop",
            kFloats, importSparseCrossEntropy);
  table.add("L2Loss", "T", kFloats, importL2Loss);
  table.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
            "T:4+ any:1 any:1 any:1 any:1 -> y batch_mean batch_variance "
            "reserve_space_1 reserve_space_2 reserve_space_3",
            kFloats, importBatchNorm);
}
