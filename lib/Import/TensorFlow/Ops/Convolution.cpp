//===- Convolution.cpp - Convolutions and their gradients -----------------===//

#include "Ops/SlidingWindow.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// A convolution whose channels may be in groups that do not mix. A filter has
/// its taps, then the inputs of one group, then all outputs.
struct Convolution : Geometry {
  Convolution(OpContext &op, Indices image, Indices filter) : Geometry(op) {
    if (!op.require(image.size() == getRank() && filter.size() == getRank(),
                    "expects an image and a filter of rank ",
                    static_cast<int64_t>(getRank()), ", but got shapes ",
                    Shape(image), " and ", Shape(filter)))
      return;
    Index channels = normalize(image).back();
    Index inputs = filter.end()[-2], outputs = filter.back();
    inputsPerGroup = max(inputs, 1);
    groups = max(channels / inputsPerGroup, 1);
    outputsPerGroup = outputs / groups;
    op.require(inputs > 0 && channels == groups * inputsPerGroup &&
                   outputs % groups == 0,
               "a filter of shape ", Shape(filter), " does not fit ", channels,
               " channels");
    if (setFilter(image, filter))
      outputShape = getOutputShape(outputs);
  }

  /// `shape` with a dimension for the group in front of the channels at `dim`,
  /// unless there is one group. Kernels then find their channels without
  /// dividing.
  Shape splitGroups(Indices shape, size_t dim, Index perGroup) const {
    auto at = static_cast<int64_t>(dim);
    return groups.is(1)
               ? Shape(shape)
               : insertDim(replaceDim(shape, at, perGroup), at, groups);
  }
  /// The same for a position.
  Shape addGroup(Indices position, size_t dim, Index group) const {
    return groups.is(1) ? Shape(position)
                        : insertDim(position, static_cast<int64_t>(dim), group);
  }
  /// The reverse of that.
  std::pair<Shape, Index> takeGroup(Indices position, size_t dim) const {
    if (groups.is(1))
      return {Shape(position), 0};
    return {removeDim(position, static_cast<int64_t>(dim)), position[dim]};
  }
  Tensor splitOutputs(const Tensor &tensor, size_t dim) const {
    return reshape(tensor, splitGroups(tensor.shape, dim, outputsPerGroup));
  }

  Index groups, inputsPerGroup, outputsPerGroup;
  Shape outputShape;
};
} // namespace

static Tensor convolve(OpContext &op, const Tensor &input) {
  const Tensor &filter = op[1];
  Convolution conv(op, input.shape, filter.shape);
  if (!op.require(filter.getNumElements() > 0, "the filter is empty"))
    return {};
  Tensor image = conv.padImage(input, 0);
  size_t channel = conv.getChannelDim(), last = conv.getRank() - 1;
  Tensor weights = conv.splitOutputs(filter, last);
  auto getTerm = [&](Indices split, Indices tap) {
    auto [at, group] = conv.takeGroup(split, channel);
    Shape output = conv.normalize(at);
    Scalar pixel = image.at(
        conv.locate(output, tap, group * conv.inputsPerGroup + tap.back()));
    return pixel.widen() *
           weights.at(conv.addGroup(join(tap, output.back()), last, group))
               .widen();
  };
  return reshape(sumWidened(op, filter.dtype,
                            conv.splitGroups(conv.outputShape, channel,
                                             conv.outputsPerGroup),
                            Indices(filter.shape).drop_back(), getTerm),
                 conv.outputShape);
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
  Convolution conv(op, op[0].shape, filter);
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

namespace {
/// Along one dimension, the positions that lie `first` to `first + count` past
/// the start of a window. As many taps reach each of them.
struct Phases {
  int64_t first, count, taps;
};

/// The gradient of a strided convolution's image. Each place between two
/// windows' starts is a channel of a convolution without strides, so no
/// product has a zero that only fills a gap.
class PhasedGradient {
public:
  PhasedGradient(OpContext &op, const Convolution &conv, const Tensor &filter)
      : op(op), conv(conv), filter(filter), channels(filter.shape.end()[-2]) {}

  static bool suits(const Convolution &conv) {
    auto isPlain = [](const Slide &slide) {
      return slide.taps.isStatic() && slide.stride.isStatic() &&
             slide.dilation.is(1);
    };
    return conv.groups.is(1) && llvm::all_of(conv.slides, isPlain) &&
           llvm::any_of(
               conv.slides,
               [](const Slide &slide) { return !slide.stride.is(1); }) &&
           // A stride past the image would leave most of the result unused.
           llvm::all_of(conv.slides, [](const Slide &slide) {
             return slide.stride.getStatic() <= 4 * slide.taps.getStatic();
           });
  }

  Tensor build(const Tensor &gradient);

private:
  void addPhases(SmallVector<Phases> chosen);

  OpContext &op;
  const Convolution &conv;
  const Tensor &filter;
  Index channels;
  /// The gradient, with room for the most taps before it.
  Tensor padded;
  /// The batch; for each dimension of space a window and a phase; the channel.
  Tensor result;
};
} // namespace

void PhasedGradient::addPhases(SmallVector<Phases> chosen) {
  if (chosen.size() < conv.getRank() - 2) {
    const Slide &slide = conv.slides[chosen.size() + 1];
    int64_t taps = slide.taps.getStatic(), stride = slide.stride.getStatic();
    for (Phases next :
         {Phases{0, taps % stride, taps / stride + 1},
          Phases{taps % stride, stride - taps % stride, taps / stride}}) {
      chosen.push_back(next);
      if (next.count != 0 && next.taps != 0)
        addPhases(chosen);
      chosen.pop_back();
    }
    return;
  }
  size_t rank = chosen.size();
  Shape taps, phases, windows = {result.shape[0]};
  Window place(result.shape);
  for (auto [dim, each] : llvm::enumerate(chosen)) {
    taps.push_back(each.taps);
    phases.push_back(each.count);
    windows.push_back(result.shape[1 + 2 * dim]);
    place.narrow(static_cast<int64_t>(2 + 2 * dim), each.first, each.count);
  }
  taps.push_back(filter.shape.back());
  phases.push_back(channels);
  Tensor weights =
      generate(op, filter.dtype, join(taps, phases), [&](Indices at) {
        Shape tap;
        for (auto [dim, each] : llvm::enumerate(chosen))
          tap.push_back(at[rank + 1 + dim] + each.first +
                        (each.taps - 1 - at[dim]) *
                            conv.slides[dim + 1].stride);
        return filter.at(join(tap, {at.back(), at[rank]}));
      });
  weights = reshape(weights, join(taps, product(phases)));
  Tensor part = sumWidened(
      op, filter.dtype, join(windows, product(phases)), taps,
      [&](Indices at, Indices tap) {
        Shape window = {at[0]};
        for (auto [dim, each] : llvm::enumerate(chosen)) {
          const Slide &slide = conv.slides[dim + 1];
          window.push_back(at[dim + 1] + tap[dim] +
                           (ceilDiv(slide.taps, slide.stride) - each.taps));
        }
        return padded.at(conv.arrange(join(window, tap.back()))).widen() *
               weights.at(join(tap, at.back())).widen();
      });
  part = reshape(part, join(windows, phases));
  part = generate(op, part.dtype, place.getShape(), [&](Indices at) {
    Shape position = {at[0]};
    for (size_t side : {1, 2})
      for (size_t dim : llvm::seq(rank))
        position.push_back(at[side + 2 * dim]);
    return part.at(join(position, at.back()));
  });
  result = insert(part, result, place);
}

Tensor PhasedGradient::build(const Tensor &gradient) {
  Shape before(conv.getRank(), 0), after = before;
  Shape split = {conv.slides[0].size}, whole = split;
  for (size_t dim : conv.getSpace()) {
    const Slide &slide = conv.slides[dim];
    Index windows = ceilDiv(slide.before + slide.size, slide.stride);
    before[dim] = ceilDiv(slide.taps, slide.stride) - 1;
    after[dim] = max(windows - slide.steps, 0);
    split.append({windows, slide.stride});
    whole.push_back(windows * slide.stride);
  }
  padded = pad(gradient, conv.arrange(before), conv.arrange(after), 0);
  result = zeros(op, filter.dtype, join(split, channels));
  addPhases({});
  Window inside(join(whole, channels));
  for (size_t dim : conv.getSpace())
    inside.narrow(static_cast<int64_t>(dim), conv.slides[dim].before,
                  conv.slides[dim].size);
  Tensor image = extract(reshape(result, join(whole, channels)), inside);
  return generate(op, image.dtype, conv.arrange(image.shape),
                  [&](Indices at) { return image.at(conv.normalize(at)); });
}

static void yieldInputGrad(OpContext &op, Shape shape, const Tensor &filter) {
  const Tensor &gradient = op[2];
  // The batch and the channels of an image may be left to the other inputs.
  if (Geometry layout(op); shape.size() == 2 && layout.getRank() == 4)
    shape = layout.arrange(
        {gradient.shape[0], shape[0], shape[1], filter.shape[2]});
  Convolution conv(op, shape, filter.shape);
  if (!op.requireShape(gradient.shape, conv.outputShape, "the gradient"))
    return;
  if (PhasedGradient::suits(conv))
    return op.yield(PhasedGradient(op, conv, filter).build(gradient));
  Tensor spread = conv.spread(gradient);
  size_t channel = conv.getChannelDim(), last = conv.getRank() - 1;
  Tensor weights = conv.splitOutputs(filter, last);
  auto getTerm = [&](Indices split, Indices tap) {
    auto [at, group] = conv.takeGroup(split, channel);
    Shape position = conv.normalize(at);
    Scalar term = spread.at(conv.locateBack(
        position, tap, group * conv.outputsPerGroup + tap.back()));
    Shape weight = join(tap.drop_back(), {position.back(), tap.back()});
    return term.widen() *
           weights.at(conv.addGroup(weight, last, group)).widen();
  };
  op.yield(
      reshape(sumWidened(op, filter.dtype,
                         conv.splitGroups(shape, channel, conv.inputsPerGroup),
                         join(conv.getTaps(), conv.outputsPerGroup), getTerm),
              shape));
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
