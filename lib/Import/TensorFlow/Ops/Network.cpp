//===- Network.cpp - Bias, normalization and losses -----------------------===//

#include "OpContext.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Reductions.h"

#include "mlir/Dialect/Math/IR/Math.h"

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

/// Inputs 3 and 4 are the mean and the variance that the forward op used.
static void importBatchNormGrad(OpContext &op) {
  const Tensor &gradient = op[0], &x = op[1], &scale = op[2], &mean = op[3],
               &variance = op[4];
  DType dtype = scale.dtype;
  int64_t channel = getChannelDim(getDataFormat(op), x.getRank());
  Shape channels = {x.shape[channel]}, others = removeDim(x.shape, channel);
  op.require(x.getRank() <= 5, "expects rank 4 or 5, but got shape ", x.shape);
  op.requireShape(gradient.shape, x.shape, "the gradient");
  for (const Tensor &vector : op.getInputs().slice(2, 3)) {
    op.require(isFloat(dtype) && vector.dtype == dtype,
               "expects statistics of one float dtype");
    op.requireShape(vector.shape, channels, "each vector");
  }
  if (op.isHalted())
    return;

  double epsilon = op.getFloat("epsilon", 1e-4F);
  Tensor gain = map(variance, dtype,
                    [&](Scalar spread) { return 1 / sqrt(spread + epsilon); });
  auto getSlope = [&](Indices at) { return gradient.at(at).to(dtype); };
  auto getNormalized = [&](Indices at) {
    Scalar centered = x.at(at).to(dtype) - mean.at(at[channel]);
    return centered * gain.at(at[channel]);
  };
  auto sum = [&](function_ref<Scalar(Indices)> formula) {
    return reduce(op, Reducer::Sum, dtype, channels, others,
                  [&](Indices at, Indices rest) {
                    return formula(insertDim(rest, channel, at[0]));
                  });
  };
  Tensor ofOffset = sum(getSlope);
  Tensor ofScale =
      sum([&](Indices at) { return getSlope(at) * getNormalized(at); });
  // In training, the mean and the variance depend on each element too.
  bool isTraining = op.getBool("is_training", true);
  Scalar share = 1 / Scalar::fromIndex(op, dtype, product(others));
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar slope = getSlope(at);
    if (isTraining)
      slope = slope - (ofOffset.at(at[channel]) +
                       getNormalized(at) * ofScale.at(at[channel])) *
                          share;
    return (slope * (scale.at(at[channel]) * gain.at(at[channel]))).to(x.dtype);
  }));
  Tensor none = zeros(op, dtype, {0});
  op.yieldAll({ofScale, ofOffset, none, none});
}

/// Sums `terms` over the channels within the op's radius of each one.
static Tensor sumNeighbours(OpContext &op, const Tensor &terms) {
  Index depth = terms.shape.back();
  Index radius =
      min(op.getSize(op.getInt("depth_radius", 5), "the radius"), depth);
  Shape margin = replaceDim(Shape(terms.shape.size(), 0), 3, radius);
  Tensor padded = pad(terms, margin, margin, 0);
  return reduce(op, Reducer::Sum, terms.dtype, terms.shape, {radius * 2 + 1},
                [&](Indices at, Indices step) {
                  return padded.at(join(at.drop_back(), at.back() + step[0]));
                });
}

/// What local response normalization divides by a power of.
static Tensor getLocalNorms(OpContext &op, const Tensor &x) {
  DType dtype = widen(x.dtype);
  Tensor squares = map(x, dtype, [](Scalar element) {
    return element.widen() * element.widen();
  });
  return map(sumNeighbours(op, squares), dtype, [&](Scalar sum) {
    return sum * op.getFloat("alpha", 1) + op.getFloat("bias", 1);
  });
}

static Scalar getLocalGain(OpContext &op, Scalar norm) {
  return apply<mlir::math::PowFOp>(norm, -op.getFloat("beta", 0.5));
}

static void importLocalNorm(OpContext &op) {
  const Tensor &x = op[0];
  Tensor norms = getLocalNorms(op, x);
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar gain = getLocalGain(op, norms.at(at));
    return (x.at(at).widen() * gain).to(x.dtype);
  }));
}

static void importLocalNormGrad(OpContext &op) {
  const Tensor &gradient = op[0], &x = op[1], &y = op[2];
  op.requireShape(gradient.shape, x.shape, "the gradient");
  if (!op.requireShape(y.shape, x.shape, "the output"))
    return;
  Tensor norms = getLocalNorms(op, x);
  Tensor pulls =
      sumNeighbours(op, generate(op, norms.dtype, x.shape, [&](Indices at) {
                      Scalar slope = gradient.at(at).widen();
                      return slope * y.at(at).widen() / norms.at(at);
                    }));
  double factor = 2 * op.getFloat("alpha", 1) * op.getFloat("beta", 0.5);
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar direct = gradient.at(at).widen() * getLocalGain(op, norms.at(at));
    return (direct - factor * x.at(at).widen() * pulls.at(at)).to(x.dtype);
  }));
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
  table.add("FusedBatchNormGrad FusedBatchNormGradV2",
            "T:4+ T:4+ any:1 any:1 any:1 -> x_backprop scale_backprop "
            "offset_backprop reserve_space_3 reserve_space_4",
            kFloats, importBatchNormGrad);
  table.add("FusedBatchNormGradV3",
            "T:4+ T:4+ any:1 any:1 any:1 any~ -> x_backprop scale_backprop "
            "offset_backprop reserve_space_4 reserve_space_5",
            kFloats, importBatchNormGrad);
  table.add("LRN", "T:4", kFloats, importLocalNorm);
  table.add("LRNGrad", "T:4 T:4 T:4", kFloats, importLocalNormGrad);
}
