//===- Convolution.cpp - Convolutions -------------------------------------===//

#include "Ops/Windows.h"

#include "spool/Import/Build/Convolution.h"

using namespace spool;
using namespace spool::onnx;

/// `x`, with its channels first, plus any bias for each.
static Tensor addBias(OpContext &op, const Tensor &x, const Tensor &bias) {
  if (!bias || op.isHalted() ||
      !op.requireShape(bias.shape, {x.shape[1]}, "the bias"))
    return x;
  return op.combine({x, alignWith(bias, 1, x.getRank())}, x.dtype,
                    [](ArrayRef<Scalar> terms) {
                      Scalar sum = terms[0].widen();
                      return sum + terms[1].widen();
                    });
}

/// `channels` are those of the image in the forward direction.
static Convolution readGroups(OpContext &op, const SlidingWindow &window,
                              const Tensor &filter, Index channels) {
  Index groups = op.getPositive("group", 1), outputs = filter.shape[0];
  op.require(outputs % groups == 0 && filter.getNumElements() > 0,
             "a filter of shape ", filter.shape, " does not fit ", groups,
             " groups");
  op.requireEqual(channels, filter.shape[1] * groups, "a filter of shape ",
                  filter.shape, " does not fit ", channels, " channels");
  if (op.hasAttribute("kernel_shape"))
    op.requireShape(
        getSpace(filter),
        getWindowSizes(op, "kernel_shape", getSpace(filter).size(), 1),
        "the filter's taps");
  return {window, groups, filter.shape[1], outputs / groups,
          window.getOutputShape(outputs)};
}

static bool requireSameRank(OpContext &op, const Tensor &image,
                            const Tensor &filter) {
  return op.require(image.getRank() == filter.getRank(), "a filter of shape ",
                    filter.shape, " does not fit shape ", image.shape);
}

Tensor onnx::convolve(OpContext &op, const Tensor &image, const Tensor &filter,
                      Scalar padding, DType dtype) {
  if (!requireSameRank(op, image, filter))
    return zeros(op, dtype, {});
  Convolution conv = readGroups(
      op, readWindow(op, image.shape[0], getSpace(image), getSpace(filter)),
      filter, image.shape[1]);
  if (!op.requireAddressable(conv.outputShape))
    return zeros(op, dtype, {});
  Tensor padded = conv.padImage(toChannelsLast(image), padding);
  return toChannelsFirst(conv.apply(
      padded, transpose(filter, getFilterOrder(filter.getRank())), dtype));
}

static void importConv(OpContext &op) {
  DType dtype = op[0].dtype;
  std::optional<Quantized> image = findQuantized(op, op[0]),
                           filter = findQuantized(op, op[1], 0);
  if (!image || !filter)
    return op.yield(addBias(op, convolve(op, op[0], op[1], 0, dtype), op[2]));
  Tensor sums = convolveIntegers(op, *image, *filter);
  op.yield(
      addBias(op,
              scaleSums(op, sums, image->scale,
                        alignWith(filter->scale, 1, op[0].getRank()), dtype),
              op[2]));
}

static void importConvTranspose(OpContext &op) {
  const Tensor &x = op[0], &filter = op[1];
  if (!requireSameRank(op, x, filter))
    return;
  Index channels = filter.shape[1] * op.getPositive("group", 1);
  op.requireEqual(x.shape[1], filter.shape[0], "a filter of shape ",
                  filter.shape, " does not fit ", x.shape[1], " channels");
  Convolution conv = readGroups(
      op, readTransposedWindow(op, x.shape[0], getSpace(x), getSpace(filter)),
      filter, channels);
  Shape shape = conv.collect(&Slide::size);
  shape.back() = channels;
  if (!op.requireAddressable(shape))
    return;
  Tensor source = toChannelsLast(x);
  Tensor result = conv.applyBackwards(
      source, transpose(filter, getFilterOrder(filter.getRank())), shape);
  op.yield(addBias(op, toChannelsFirst(result), op[2]));
}

static void importCausalConv(OpContext &op) {
  const Tensor &x = op[0], &filter = op[1], &bias = op[2];
  Index channels = x.shape[1], length = x.shape[2], taps = filter.shape[2];
  int64_t dilation = op.getPositive("dilation", 1);
  bool isGated = op.getChoice("activation", {"none", "silu", "swish"}) != 0;
  op.require(taps > 0 && taps <= INT32_MAX, "a filter cannot have ", taps,
             " taps");
  Shape history = replaceDim(x.shape, 2, max((taps - 1) * dilation, 0));
  Tensor past = op[3] ? op[3] : zeros(op, x.dtype, history);
  if (!op.requireShape(filter.shape, {channels, 1, taps}, "the filter") ||
      !op.requireShape(past.shape, history, "the past state"))
    return;
  Tensor all = concatenate({past, x}, 2);
  Tensor result = addBias(
      op,
      reduce(op, Reducer::Sum, widen(x.dtype), x.shape, {taps},
             [&](Indices at, Indices tap) {
               Scalar sample =
                   all.at({at[0], at[1], at[2] + tap[0] * dilation}).widen();
               return sample * filter.at({at[1], 0, tap[0]}).widen();
             }),
      bias);
  op.yield(map(result, x.dtype, [&](Scalar sum) {
    return (isGated ? sum * sigmoid(sum) : sum).to(x.dtype);
  }));
  op.yield(extract(all, Window(all.shape).narrow(2, length, history[2])));
}

static void importCol2Im(OpContext &op) {
  const Tensor &x = op[0];
  Shape space = op.getShape(op[1]), taps = op.getShape(op[2]);
  if (!op.require(space.size() == taps.size(),
                  "the image and the block differ in rank"))
    return;
  SlidingWindow window = readWindow(op, x.shape[0], space, taps);
  Shape steps(Indices(window.collect(&Slide::steps)).drop_front().drop_back());
  Index block = max(product(taps), 1);
  if (!op.require(x.shape[1] % block == 0 && x.shape[2] == product(steps),
                  "shape ", x.shape, " does not fit ", steps, " blocks of ",
                  taps))
    return;
  op.yield(sumWidened(
      op, x.dtype, join({x.shape[0], x.shape[1] / block}, space), taps,
      [&](Indices at, Indices tap) {
        Condition isCovered = true;
        Shape step;
        for (size_t dim : window.getSpace()) {
          const Slide &slide = window.slides[dim];
          Index start =
              at[dim + 1] + slide.before - tap[dim - 1] * slide.dilation;
          isCovered = isCovered && start >= 0 && start % slide.stride == 0 &&
                      start / slide.stride < slide.steps;
          step.push_back(clamp(start / slide.stride, 0, slide.steps - 1));
        }
        Index row = at[1] * block + linearize(tap, taps);
        return select(isCovered,
                      x.at({at[0], row, linearize(step, steps)}).widen(), 0);
      }));
}

void onnx::addConvolutionOps(OpTable &table) {
  table.add("Conv", "T:3+ T:3+ T?", kFloats, importConv);
  table.add("ConvTranspose", "T:3+ T:3+ T?", kFloats, importConvTranspose);
  table.add("CausalConvWithState", "T:3 T:3 T? T?", kFloats, importCausalConv);
  table.add("Col2Im", "T:3 int:1 int:1", kReals, importCol2Im);
}
