//===- Convolution.cpp - Convolution and pooling --------------------------===//

#include "OpContext.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// How a window slides along one dimension.
struct Slide {
  /// Where a tap of the window at `step` is in the padded input.
  Index locate(Index step, Index tap) const {
    return step * stride + tap * dilation;
  }
  Index getReach() const { return (taps - 1) * dilation; }
  /// How many taps of an undilated window fall inside the input.
  Index countInside(Index step) const {
    Index start = step * stride - before;
    return min(start + taps, size) - max(start, 0);
  }

  Index size, taps;
  int64_t stride = 1, dilation = 1;
  Index before, after, steps;
};

/// A window over an image. Positions are in the order batch, row, column and
/// channel whatever the data format; `arrange` gives the tensor's order.
class Geometry {
public:
  explicit Geometry(OpContext &op)
      : op(op),
        isChannelFirst(op.getChoice("data_format", {"NHWC", "NCHW"}, "NHWC")) {}

  Shape arrange(Indices p) const {
    return isChannelFirst ? Shape{p[0], p[3], p[1], p[2]} : Shape(p);
  }
  Shape normalize(Indices p) const {
    return isChannelFirst ? Shape{p[0], p[2], p[3], p[1]} : Shape(p);
  }
  /// An attribute with a positive entry for each dimension, by default 1.
  Shape getSizes(StringRef name) const;
  bool setWindow(Indices imageShape, Indices taps);

  Tensor padImage(const Tensor &image, Scalar filler) const {
    return pad(image, collect(&Slide::before), collect(&Slide::after), filler);
  }
  Shape getOutputShape(Index channels) const {
    return arrange(
        {slides[0].steps, slides[1].steps, slides[2].steps, channels});
  }
  /// Of the padded image, for a `tap` that is a row and a column.
  Shape locate(Indices output, Indices tap, Index channel) const {
    return arrange({output[0], slides[1].locate(output[1], tap[0]),
                    slides[2].locate(output[2], tap[1]), channel});
  }

  /// Puts each element of an output's gradient where its window ends in the
  /// padded image, with zeros between and around them.
  Tensor spread(const Tensor &gradient) const;
  /// Of the spread gradient: the window that has the image's `position` at
  /// `tap`.
  Shape locateBack(Indices position, Indices tap, Index channel) const;

  std::array<Slide, 4> slides;

private:
  Shape collect(Index Slide::*field) const {
    return arrange(llvm::map_to_vector(
        slides, [&](const Slide &slide) { return slide.*field; }));
  }

  OpContext &op;
  bool isChannelFirst;
};
} // namespace

Shape Geometry::getSizes(StringRef name) const {
  SmallVector<int64_t> listed = op.getInts(name);
  Shape sizes(listed.begin(), listed.end());
  auto isValid = [](int64_t size) { return size > 0 && size <= INT32_MAX; };
  if ((listed.empty() && name == "dilations") ||
      !op.require(listed.size() == 4 && llvm::all_of(listed, isValid),
                  "expects 4 positive ", name, ", but got ", sizes))
    return Shape(4, 1);
  return normalize(sizes);
}

bool Geometry::setWindow(Indices imageShape, Indices taps) {
  enum Padding : uint8_t { Valid, Same, Explicit };
  size_t padding = op.getChoice("padding", {"VALID", "SAME", "EXPLICIT"});
  SmallVector<int64_t> margins(8);
  if (padding == Explicit)
    margins = op.getInts("explicit_paddings");
  auto isValid = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (!op.require(margins.size() == 8 && llvm::all_of(margins, isValid),
                  "expects 8 explicit_paddings that are not negative"))
    return false;

  Shape sizes = normalize(imageShape), dims = normalize({0, 1, 2, 3});
  Shape strides = getSizes("strides"), dilations = getSizes("dilations");
  for (auto [dim, slide] : llvm::enumerate(slides)) {
    slide.size = sizes[dim];
    slide.taps = taps[dim];
    slide.stride = strides[dim].getStatic();
    slide.dilation = dilations[dim].getStatic();
    op.require(slide.taps > 0, "the window ", Shape(taps), " is empty");
    if (padding == Same) {
      slide.steps = ceilDiv(slide.size, slide.stride);
      Index needed = slide.stride == 1
                         ? max(slide.getReach(), 0)
                         : max(slide.locate(slide.steps - 1, slide.taps - 1) +
                                   1 - slide.size,
                               0);
      slide.before = needed / 2;
      slide.after = max(needed - slide.before, 0);
    } else {
      slide.before = margins[2 * dims[dim].getStatic()];
      slide.after = margins[2 * dims[dim].getStatic() + 1];
      Index slack = slide.before + slide.after - slide.getReach() - 1;
      slide.steps =
          op.getSize((slide.size + (slack + slide.stride)) / slide.stride,
                     "the number of windows");
    }
  }
  auto isStill = [](const Slide &slide) {
    return slide.stride == 1 && slide.dilation == 1 && slide.taps.is(1) &&
           slide.before.is(0) && slide.after.is(0);
  };
  bool poolsChannels = op.getNode().op == "MaxPool" && slides[3].before.is(0) &&
                       slides[3].after.is(0);
  return op.check(isStill(slides[0]) && (isStill(slides[3]) || poolsChannels),
                  ErrorCode::Unimplemented,
                  "a window cannot move across the batch or the channels");
}

Tensor Geometry::spread(const Tensor &gradient) const {
  Shape shape = normalize(gradient.shape), offsets(4, 0), strides(4, 1);
  for (size_t dim : {1, 2}) {
    const Slide &slide = slides[dim];
    offsets[dim] = max(slide.getReach(), 0);
    strides[dim] = slide.stride;
    shape[dim] = slide.size + (slide.before + slide.after + offsets[dim]);
  }
  Window window(gradient.shape);
  window.offsets = arrange(offsets);
  window.strides = arrange(strides);
  return insert(gradient, zeros(op, gradient.dtype, arrange(shape)), window);
}

Shape Geometry::locateBack(Indices position, Indices tap, Index channel) const {
  auto locateIn = [&](size_t dim) {
    const Slide &slide = slides[dim];
    return position[dim] + (slide.before + slide.getReach()) -
           tap[dim - 1] * slide.dilation;
  };
  return arrange({position[0], locateIn(1), locateIn(2), channel});
}

namespace {
/// A convolution whose channels may be in groups that do not mix.
struct Convolution : Geometry {
  Convolution(OpContext &op, Indices image, Indices filter) : Geometry(op) {
    if (!op.require(image.size() == 4 && filter.size() == 4,
                    "expects an image and a filter of rank 4, but got shapes ",
                    Shape(image), " and ", Shape(filter)))
      return;
    Index channels = normalize(image)[3];
    inputsPerGroup = max(filter[2], 1);
    groups = max(channels / inputsPerGroup, 1);
    outputsPerGroup = max(filter[3] / groups, 1);
    op.require(filter[2] > 0 && channels == groups * inputsPerGroup &&
                   filter[3] % groups == 0,
               "a filter of shape ", Shape(filter), " does not fit ", channels,
               " channels");
    if (setWindow(image, {1, filter[0], filter[1], 1}))
      outputShape = getOutputShape(filter[3]);
  }

  Index getInputChannel(Index output, Index member) const {
    return groups.is(1) ? member
                        : output / outputsPerGroup * inputsPerGroup + member;
  }

  Index groups, inputsPerGroup, outputsPerGroup;
  Shape outputShape;
};
} // namespace

static void importConv(OpContext &op) {
  const Tensor &filter = op[1];
  Convolution conv(op, op[0].shape, filter.shape);
  if (!op.require(filter.getNumElements() > 0, "the filter is empty"))
    return;
  Tensor image = conv.padImage(op[0], 0);
  op.yield(sumWidened(
      op, filter.dtype, conv.outputShape, Indices(filter.shape).drop_back(),
      [&](Indices at, Indices tap) {
        Shape output = conv.normalize(at);
        Scalar pixel = image.at(
            conv.locate(output, tap, conv.getInputChannel(output[3], tap[2])));
        return pixel.widen() * filter.at(join(tap, output[3])).widen();
      }));
}

static Tensor buildFilterGrad(OpContext &op, Indices filter) {
  const Tensor &gradient = op[2];
  Convolution conv(op, op[0].shape, filter);
  if (!op.requireShape(gradient.shape, conv.outputShape, "the gradient"))
    return {};
  Tensor image = conv.padImage(op[0], 0);
  Shape outputs = removeDim(conv.normalize(gradient.shape), 3);
  return sumWidened(
      op, gradient.dtype, filter, outputs, [&](Indices tap, Indices output) {
        Scalar pixel = image.at(
            conv.locate(output, tap, conv.getInputChannel(tap[3], tap[2])));
        return pixel.widen() *
               gradient.at(conv.arrange(join(output, tap[3]))).widen();
      });
}

static void yieldInputGrad(OpContext &op, const Tensor &filter) {
  const Tensor &gradient = op[2];
  Shape shape = op.getShape(op[0]);
  // The batch and the channels may be left to the other inputs.
  if (Geometry layout(op); shape.size() == 2)
    shape = layout.arrange(
        {gradient.shape[0], shape[0], shape[1], filter.shape[2]});
  Convolution conv(op, shape, filter.shape);
  if (!op.requireShape(gradient.shape, conv.outputShape, "the gradient"))
    return;
  Tensor spread = conv.spread(gradient);
  Shape taps = {filter.shape[0], filter.shape[1],
                filter.shape[3] / conv.groups};
  op.yield(
      sumWidened(op, filter.dtype, shape, taps, [&](Indices at, Indices tap) {
        Shape position = conv.normalize(at);
        Index member = position[3], output = tap[2];
        if (!conv.groups.is(1)) {
          output = member / conv.inputsPerGroup * conv.outputsPerGroup + output;
          member = member % conv.inputsPerGroup;
        }
        Scalar term = spread.at(conv.locateBack(position, tap, output));
        return term.widen() *
               filter.at({tap[0], tap[1], member, output}).widen();
      }));
}

static void importDepthwiseConv(OpContext &op) {
  const Tensor &filter = op[1];
  Geometry geometry(op);
  Index channels = geometry.normalize(op[0].shape)[3], copies = filter.shape[3];
  op.requireEqual(channels, filter.shape[2], "a filter of shape ", filter.shape,
                  " does not fit ", channels, " channels");
  if (!geometry.setWindow(op[0].shape,
                          {1, filter.shape[0], filter.shape[1], 1}))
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
  Shape grouped = groupByChannel(op, op[1].shape, op.getShape(op[0]));
  if (!op.isHalted())
    yieldInputGrad(op, reshape(op[1], grouped));
}

namespace {
struct Pooling : Geometry {
  Pooling(OpContext &op, Indices image) : Geometry(op) {
    Shape window = getSizes("ksize");
    if (!op.require(image.size() == 4, "expects an image of rank 4, but got ",
                    Shape(image)) ||
        !setWindow(image, window))
      return;
    for (const Slide &slide : slides)
      op.require(max(slide.before, slide.after) < slide.taps,
                 "the padding must be smaller than the window");
    taps = {window[1], window[2]};
    outputShape = getOutputShape(slides[3].steps);
  }

  /// Divides each element by the number of pixels in its window.
  Tensor divideByArea(const Tensor &sums, DType dtype) const {
    return generate(*sums.emitter, dtype, sums.shape, [&](Indices at) {
      Shape output = normalize(at);
      Index area =
          slides[1].countInside(output[1]) * slides[2].countInside(output[2]);
      Scalar sum = sums.at(at).widen();
      return (sum / Scalar::fromIndex(*sums.emitter, sum.getDType(), area))
          .to(dtype);
    });
  }

  Shape taps, outputShape;
};
} // namespace

static Tensor poolMax(const Pooling &pool, const Tensor &padded) {
  const Slide &depth = pool.slides[3];
  return reduce(
      *padded.emitter, Reducer::Max, padded.dtype, pool.outputShape,
      join(pool.taps, depth.taps),
      [&](Indices at, Indices tap) {
        Shape output = pool.normalize(at);
        Index channel = depth.locate(output[3], depth.taps.is(1) ? 0 : tap[2]);
        return padded.at(pool.locate(output, tap, channel));
      },
      Scalar::getLowest(*padded.emitter, padded.dtype, /*finite=*/true));
}

static void importMaxPool(OpContext &op) {
  Pooling pool(op, op[0].shape);
  if (!op.isHalted())
    op.yield(poolMax(pool,
                     pool.padImage(op[0], Scalar::getLowest(op, op[0].dtype))));
}

/// Each gradient goes to the first pixel of its window that has the maximum.
static void importMaxPoolGrad(OpContext &op) {
  const Tensor &image = op[0], &gradient = op[2];
  Pooling pool(op, image.shape);
  op.requireShape(op[1].shape, pool.outputShape, "the pooled image");
  if (!op.requireShape(gradient.shape, pool.outputShape, "the gradient"))
    return;
  auto route = [&](Indices at, const Tensor &result) {
    Shape output = pool.normalize(at), first, extent;
    for (size_t dim : {1, 2}) {
      const Slide &slide = pool.slides[dim];
      first.push_back(max(slide.locate(output[dim], 0) - slide.before, 0));
      extent.push_back(max(slide.countInside(output[dim]), 1));
    }
    auto locate = [&](Index offset) {
      Shape tap = delinearize(offset, extent);
      return pool.arrange(
          {output[0], first[0] + tap[0], first[1] + tap[1], output[3]});
    };
    auto compare = [&](Index offset, Scalar best) {
      Condition isBetter =
          image.at(locate(offset)) > image.at(locate(best.toIndex()));
      return select(isBetter, Scalar::fromIndex(op, DType::Int64, offset),
                    best);
    };
    Shape best = locate(accumulate(1, product(extent),
                                   Scalar::get(op, DType::Int64, 0), compare)
                            .toIndex());
    return result.with(best, result.at(best) + gradient.at(at));
  };
  op.yield(
      updateEach(gradient.shape, zeros(op, image.dtype, image.shape), route));
}

static void importAvgPool(OpContext &op) {
  DType dtype = op[0].dtype;
  Pooling pool(op, op[0].shape);
  if (op.isHalted())
    return;
  Tensor image = pool.padImage(op[0], 0);
  Tensor sums =
      reduce(op, Reducer::Sum, widen(dtype), pool.outputShape, pool.taps,
             [&](Indices at, Indices tap) {
               Shape output = pool.normalize(at);
               return image.at(pool.locate(output, tap, output[3])).widen();
             });
  op.yield(pool.divideByArea(sums, dtype));
}

static void importAvgPoolGrad(OpContext &op) {
  DType dtype = op[1].dtype;
  Shape shape = op.getShape(op[0]);
  Pooling pool(op, shape);
  if (!op.requireShape(op[1].shape, pool.outputShape, "the gradient"))
    return;
  Tensor shares = pool.spread(pool.divideByArea(op[1], widen(dtype)));
  op.yield(
      sumWidened(op, dtype, shape, pool.taps, [&](Indices at, Indices tap) {
        Shape position = pool.normalize(at);
        return shares.at(pool.locateBack(position, tap, position[3]));
      }));
}

void tf::addConvolutionOps(OpTable &table) {
  table.add("Conv2D", "T:4 T:4", kReals, importConv);
  table.add("Conv2DBackpropFilter", "T:4 i32:1 T:4", kReals, [](OpContext &op) {
    op.yield(buildFilterGrad(op, op.getShape(op[1])));
  });
  table.add("Conv2DBackpropInput", "i32:1 T:4 T:4", kReals,
            [](OpContext &op) { yieldInputGrad(op, op[1]); });
  table.add("DepthwiseConv2dNative", "T:4 T:4", kFloats, importDepthwiseConv);
  table.add("DepthwiseConv2dNativeBackpropFilter", "T:4 i32:1 T:4", kFloats,
            importDepthwiseFilterGrad);
  table.add("DepthwiseConv2dNativeBackpropInput", "i32:1 T:4 T:4", kFloats,
            importDepthwiseInputGrad);
  table.add("MaxPool", "T:4", kReals, importMaxPool);
  table.add("MaxPoolGrad", "T:4 T:4 T:4", kReals, importMaxPoolGrad);
  table.add("AvgPool", "T:4", kFloats, importAvgPool);
  table.add("AvgPoolGrad", "i32:1 T:4", kFloats, importAvgPoolGrad);
}
