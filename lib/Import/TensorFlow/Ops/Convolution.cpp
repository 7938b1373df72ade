//===- Convolution.cpp - Convolutions and their gradients -----------------===//

#include "Ops/SlidingWindow.h"

#include "spool/Import/Build/Convolution.h"

using namespace spool;
using namespace spool::tf;

static Convolution readConvolution(OpContext &op, Indices image,
                                   Indices filter) {
  Geometry geometry(op);
  if (!op.require(image.size() == geometry.getRank() &&
                      filter.size() == geometry.getRank(),
                  "expects an image and a filter of rank ",
                  static_cast<int64_t>(geometry.getRank()), ", but got shapes ",
                  Shape(image), " and ", Shape(filter)))
    return {geometry};
  Index channels = geometry.normalize(image).back();
  Index inputs = filter.end()[-2], outputs = filter.back();
  Index inputsPerGroup = max(inputs, 1);
  Index groups = max(channels / inputsPerGroup, 1);
  Index outputsPerGroup = outputs / groups;
  op.require(inputs > 0 && channels == groups * inputsPerGroup &&
                 outputs % groups == 0,
             "a filter of shape ", Shape(filter), " does not fit ", channels,
             " channels");
  if (!geometry.setFilter(image, filter))
    return {geometry};
  return {geometry, groups, inputsPerGroup, outputsPerGroup,
          geometry.getOutputShape(outputs)};
}

static Tensor convolve(OpContext &op, const Tensor &input) {
  const Tensor &filter = op[1];
  Convolution conv = readConvolution(op, input.shape, filter.shape);
  if (!op.require(filter.getNumElements() > 0, "the filter is empty"))
    return {};
  return conv.apply(conv.padImage(input, 0), filter, filter.dtype);
}

static void importConv(OpContext &op) { op.yield(convolve(op, op[0])); }

/// Takes images or volumes, in a batch of any rank.
static void importGenericConv(OpContext &op) {
  int64_t batchRank = op.getInt("batch_dims", 1);
  op.check(op.getInt("groups", 1) == 1, ErrorCode::Unimplemented,
           "cannot have groups");
  if (!op.require(batchRank >= 0 &&
                      batchRank == op[0].getRank() - op[1].getRank() + 1,
                  "a filter of shape ", op[1].shape, " does not fit shape ",
                  op[0].shape))
    return;
  Indices batch = Indices(op[0].shape).take_front(batchRank);
  Tensor result = convolve(
      op, reshape(op[0], join(product(batch),
                              Indices(op[0].shape).drop_front(batchRank))));
  if (!op.isHalted())
    op.yield(reshape(result, join(batch, Indices(result.shape).drop_front())));
}

static Tensor buildFilterGrad(OpContext &op, Indices filter) {
  const Tensor &gradient = op[2];
  Convolution conv = readConvolution(op, op[0].shape, filter);
  if (!op.requireShape(gradient.shape, conv.outputShape, "the gradient"))
    return {};
  Tensor image = conv.padImage(op[0], 0);
  Shape outputs = conv.normalize(gradient.shape);
  outputs.pop_back();
  size_t channel = conv.getChannelDim(), last = conv.getRank() - 1;
  Tensor slopes = conv.splitOutputs(gradient, channel);
  auto getTerm = [&](Indices split, Indices output) {
    auto [tap, group] = conv.takeGroup(split, last);
    Scalar pixel = image.at(
        conv.locate(output, tap, group * conv.inputsPerGroup + tap.end()[-2]));
    return pixel.widen() *
           slopes
               .at(conv.addGroup(conv.arrange(join(output, tap.back())),
                                 channel, group))
               .widen();
  };
  return reshape(
      sumWidened(op, gradient.dtype,
                 conv.splitGroups(filter, last, conv.outputsPerGroup), outputs,
                 getTerm),
      filter);
}

static void importFilterGrad(OpContext &op) {
  op.yield(buildFilterGrad(op, op.getShape(op[1])));
}

static void yieldInputGrad(OpContext &op, Shape shape, const Tensor &filter) {
  const Tensor &gradient = op[2];
  // The batch and the channels of an image may be left to the other inputs.
  if (Geometry layout(op); shape.size() == 2 && layout.getRank() == 4)
    shape = layout.arrange(
        {gradient.shape[0], shape[0], shape[1], filter.shape[2]});
  Convolution conv = readConvolution(op, shape, filter.shape);
  if (!op.requireShape(gradient.shape, conv.outputShape, "the gradient"))
    return;
  op.yield(conv.applyBackwards(gradient, filter, shape));
}

static void importInputGrad(OpContext &op) {
  yieldInputGrad(op, op.getShape(op[0]), op[1]);
}

static void importDepthwiseConv(OpContext &op) {
  const Tensor &filter = op[1];
  Geometry geometry(op);
  Index channels = geometry.normalize(op[0].shape)[3], copies = filter.shape[3];
  op.requireEqual(channels, filter.shape[2], "a filter of shape ", filter.shape,
                  " does not fit ", channels, " channels");
  if (!geometry.setFilter(op[0].shape, filter.shape))
    return;
  Tensor image = geometry.padImage(op[0], 0);
  Tensor weights =
      reshape(filter, {filter.shape[0], filter.shape[1], channels * copies});
  op.yield(sumWidened(
      op, filter.dtype, geometry.getOutputShape(channels * copies),
      Indices(filter.shape).take_front(2), [&](Indices at, Indices tap) {
        Shape output = geometry.normalize(at);
        Scalar pixel =
            image.at(geometry.locate(output, tap, output[3] / max(copies, 1)));
        return pixel.widen() * weights.at(join(tap, output[3])).widen();
      }));
}

/// The shape of a depthwise filter as one with a group for each channel.
static Shape groupByChannel(OpContext &op, Indices filter, Indices image) {
  if (!op.require(filter.size() == 4 && image.size() == 4,
                  "expects an image and a filter of rank 4, but got shapes ",
                  Shape(image), " and ", Shape(filter)))
    return {};
  Index channels = Geometry(op).normalize(image)[3];
  op.requireEqual(channels, filter[2], "a filter of shape ", Shape(filter),
                  " does not fit ", channels, " channels");
  return {filter[0], filter[1], 1, filter[2] * filter[3]};
}

static void importDepthwiseFilterGrad(OpContext &op) {
  Shape filter = op.getShape(op[1]);
  Tensor grouped = buildFilterGrad(op, groupByChannel(op, filter, op[0].shape));
  if (!op.isHalted())
    op.yield(reshape(grouped, filter));
}

static void importDepthwiseInputGrad(OpContext &op) {
  Shape shape = op.getShape(op[0]),
        grouped = groupByChannel(op, op[1].shape, shape);
  if (!op.isHalted())
    yieldInputGrad(op, shape, reshape(op[1], grouped));
}

void tf::addConvolutionOps(OpTable &table) {
  table.add("Conv", "T:3+ T:4+", kReals, importGenericConv);
  table.add("Conv2D", "T:4 T:4", kReals, importConv);
  table.add("Conv2DBackpropFilter", "T:4 i32:1 T:4", kReals, importFilterGrad);
  table.add("Conv2DBackpropInput", "i32:1 T:4 T:4", kReals, importInputGrad);
  table.add("Conv3D", "T:5 T:5", kFloats, importConv);
  table.add("Conv3DBackpropFilter", "T:5 T:5 T:5", kFloats,
            [](OpContext &op) { op.yield(buildFilterGrad(op, op[1].shape)); });
  table.add("Conv3DBackpropInput", "T:5 T:5 T:5", kFloats,
            [](OpContext &op) { yieldInputGrad(op, op[0].shape, op[1]); });
  table.add("Conv3DBackpropFilterV2", "T:5 i32:1 T:5", kFloats,
            importFilterGrad);
  table.add("Conv3DBackpropInputV2", "int:1 T:5 T:5", kFloats, importInputGrad);
  table.add("DepthwiseConv2dNative", "T:4 T:4", kFloats, importDepthwiseConv);
  table.add("DepthwiseConv2dNativeBackpropFilter", "T:4 i32:1 T:4", kFloats,
            importDepthwiseFilterGrad);
  table.add("DepthwiseConv2dNativeBackpropInput", "i32:1 T:4 T:4", kFloats,
            importDepthwiseInputGrad);
}
