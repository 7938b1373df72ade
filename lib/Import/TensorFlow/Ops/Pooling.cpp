//===- Pooling.cpp - Pooling, patches and morphological dilation ----------===//

#include "Ops/SlidingWindow.h"

#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::tf;

/// The first position in `shape`, which is not empty, with the highest `score`.
static Shape findHighest(Emitter &emitter, Indices shape,
                         function_ref<Scalar(Indices)> score) {
  auto compare = [&](Index offset, Scalar best) {
    Condition isBetter = score(delinearize(offset, shape)) >
                         score(delinearize(best.toIndex(), shape));
    return select(isBetter, Scalar::fromIndex(emitter, DType::Int64, offset),
                  best);
  };
  Scalar best = accumulate(1, product(shape),
                           Scalar::get(emitter, DType::Int64, 0), compare);
  return delinearize(best.toIndex(), shape);
}

static Tensor addAt(const Tensor &sums, Indices position, Scalar term) {
  return sums.with(position, sums.at(position) + term);
}

/// With explicit padding, even an empty image has windows.
static void requirePixels(OpContext &op, const Geometry &geometry) {
  for (const Slide &slide : geometry.slides)
    op.require(slide.size > 0 || slide.steps == 0,
               "a window covers only padding");
}

namespace {
struct Pooling : Geometry {
  Pooling(OpContext &op, Indices image) : Geometry(op) {
    // The V2 ops take as their last inputs what the others take as attributes.
    bool takesInputs = StringRef(op.getNode().op).ends_with("V2");
    auto get = [&](StringRef name, int64_t input) {
      return takesInputs
                 ? checkSizes(op.getIndices(op.getInputs().end()[input]), name)
                 : getSizes(name);
    };
    Shape window = get("ksize", -2), strides = get("strides", -1);
    if (!op.require(image.size() == getRank(), "expects an image of rank ",
                    static_cast<int64_t>(getRank()), ", but got ",
                    Shape(image)) ||
        !setWindow(image, window, strides))
      return;
    for (const Slide &slide : slides)
      op.require(max(slide.before, slide.after) < slide.taps,
                 "the padding must be smaller than the window");
    if (op.getNode().op != "MaxPool")
      requirePixels(op, *this);
    for (size_t dim : getSpace())
      slides[dim].dropIdleTaps();
    outputShape = getOutputShape(slides.back().steps);
  }

  /// Divides each element by the number of pixels in its window.
  Tensor divideByArea(const Tensor &sums, DType dtype) const {
    return generate(*sums.emitter, dtype, sums.shape, [&](Indices at) {
      Shape output = normalize(at);
      Index area = 1;
      for (size_t dim : getSpace())
        area = area * slides[dim].countInside(output[dim]);
      Scalar sum = sums.at(at).widen();
      return (sum / Scalar::fromIndex(*sums.emitter, sum.getDType(), area))
          .to(dtype);
    });
  }

  /// For each window, the number of the first tap inside the image that
  /// `suits`, or else the highest integer. That gets the window, the pixel, and
  /// whether it is the window's first.
  Tensor
  findTaps(const Tensor &padded,
           function_ref<Condition(Indices, Scalar, Condition)> suits) const {
    Emitter &emitter = *padded.emitter;
    Shape taps = getTaps();
    DType dtype = countUpTo(taps, INT32_MAX) ? DType::Int32 : DType::Int64;
    return reduce(
        emitter, Reducer::Min, dtype, outputShape, taps,
        [&](Indices at, Indices tap) {
          Shape output = normalize(at);
          Condition isInside = true, isFirst = true;
          for (size_t dim : getSpace()) {
            Index index = slides[dim].locate(output[dim], tap[dim - 1]) -
                          slides[dim].before;
            isInside = isInside && isInRange(index, slides[dim].size);
            isFirst = isFirst && (index == 0 || tap[dim - 1] == 0);
          }
          Scalar pixel = padded.at(locate(output, tap, output.back()));
          return select(isInside && suits(at, pixel, isFirst),
                        Scalar::fromIndex(emitter, dtype, linearize(tap, taps)),
                        Scalar::getHighest(emitter, dtype));
        });
  }

  /// The first tap that has each window's maximum. Nothing beats a NaN in the
  /// first pixel, and a later NaN beats nothing.
  Tensor findMaxima(const Tensor &image) const {
    Scalar lowest = Scalar::getLowest(*image.emitter, image.dtype);
    Tensor padded = padImage(image, lowest);
    Tensor maxima =
        reduce(*image.emitter, Reducer::Max, image.dtype, outputShape,
               getTaps(), [&](Indices at, Indices tap) {
                 Shape output = normalize(at);
                 Scalar pixel = padded.at(locate(output, tap, output.back()));
                 return select(isNaN(pixel), lowest, pixel);
               });
    return findTaps(padded, [&](Indices at, Scalar pixel, Condition isFirst) {
      return pixel == maxima.at(at) || (isFirst && isNaN(pixel));
    });
  }

  /// The pixel that `maxima` names for output `at`.
  Shape locateMaximum(const Tensor &maxima, Indices at) const {
    Shape output = normalize(at);
    Shape pixel = normalize(
        locate(output, delinearize(maxima.at(at).toIndex(), getTaps()),
               output.back()));
    for (size_t dim : getSpace())
      pixel[dim] =
          clamp(pixel[dim] - slides[dim].before, 0, slides[dim].size - 1);
    return arrange(pixel);
  }

  Shape outputShape;
};
} // namespace

static void importMaxPool(OpContext &op) {
  DType dtype = op[0].dtype;
  Pooling pool(op, op[0].shape);
  if (op.isHalted())
    return;
  Tensor padded = pool.padImage(op[0], Scalar::getLowest(op, dtype));
  const Slide &depth = pool.slides.back();
  op.yield(preferFirst(reduce(
      op, Reducer::Max, dtype, pool.outputShape,
      join(pool.getTaps(), depth.taps),
      [&](Indices at, Indices tap) {
        Shape output = pool.normalize(at);
        Index channel =
            depth.locate(output.back(), depth.taps.is(1) ? 0 : tap.back());
        return padded.at(pool.locate(output, tap, channel));
      },
      Scalar::getLowest(op, dtype, /*finite=*/true))));
}

/// Each gradient goes to the first pixel of its window that has the maximum.
static void importMaxPoolGrad(OpContext &op) {
  const Tensor &image = op[0], &gradient = op[2];
  Pooling pool(op, image.shape);
  op.requireShape(op[1].shape, pool.outputShape, "the pooled image");
  if (!op.requireShape(gradient.shape, pool.outputShape, "the gradient"))
    return;
  Tensor maxima = pool.findMaxima(image);
  Shape taps = pool.getTaps(), whole = pool.normalize(image.shape);
  Window inside(whole);
  for (size_t dim : pool.getSpace()) {
    const Slide &slide = pool.slides[dim];
    whole[dim] = slide.size + (slide.before + slide.after);
    inside.offsets[dim] = slide.before;
  }
  auto arrange = [&](Window window) {
    for (Shape *part : {&window.offsets, &window.sizes, &window.strides})
      *part = pool.arrange(*part);
    return window;
  };
  // From the last tap back, a pixel gets its terms in the order of the windows.
  auto addTap = [&](Indices counter, const Tensor &sums) {
    Index number = product(taps) - 1 - counter[0];
    Shape tap = delinearize(number, taps);
    Window reached(pool.normalize(gradient.shape));
    for (size_t dim : pool.getSpace()) {
      reached.offsets[dim] = tap[dim - 1] * pool.slides[dim].dilation;
      reached.strides[dim] = pool.slides[dim].stride;
    }
    Tensor old = extract(sums, arrange(reached));
    Tensor added = generate(op, image.dtype, gradient.shape, [&](Indices at) {
      return select(maxima.at(at) ==
                        Scalar::fromIndex(op, maxima.dtype, number),
                    old.at(at) + gradient.at(at), old.at(at));
    });
    return insert(added, sums, arrange(reached));
  };
  Index count = select(gradient.getNumElements() == 0, 0, product(taps));
  op.yield(extract(
      updateEach({count}, zeros(op, image.dtype, pool.arrange(whole)), addTap),
      arrange(inside)));
}

/// In a volume, every pixel that comes close to the maximum gets the gradient.
static void importMaxPool3DGrad(OpContext &op) {
  constexpr double kCloseness = 1e-5;
  const Tensor &image = op[0];
  Pooling pool(op, image.shape);
  op.requireShape(op[1].shape, pool.outputShape, "the pooled image");
  if (!op.requireShape(op[2].shape, pool.outputShape, "the gradient"))
    return;
  Tensor maxima = pool.spread(op[1]), gradient = pool.spread(op[2]);
  op.yield(sumWidened(
      op, image.dtype, image.shape, pool.getTaps(),
      [&](Indices at, Indices tap) {
        Shape position = pool.normalize(at);
        Shape window = pool.locateBack(position, tap, position.back());
        Scalar gap = abs(image.at(at).widen() - maxima.at(window).widen());
        return select(gap < kCloseness, gradient.at(window).widen(), 0);
      }));
}

static void importMaxPoolGradGrad(OpContext &op) {
  const Tensor &image = op[0], &gradient = op[2];
  Pooling pool(op, image.shape);
  op.requireShape(op[1].shape, pool.outputShape, "the pooled image");
  if (!op.requireShape(gradient.shape, image.shape, "the gradient"))
    return;
  Tensor maxima = pool.findTaps(pool.padImage(image, 0),
                                [&](Indices at, Scalar pixel, Condition) {
                                  return pixel == op[1].at(at);
                                });
  op.yield(generate(op, image.dtype, op[1].shape, [&](Indices at) {
    return select(maxima.at(at) == Scalar::getHighest(op, maxima.dtype), 0,
                  gradient.at(pool.locateMaximum(maxima, at)));
  }));
}

/// Where the offsets of an argmax count from, for the image at `batch`.
static Index getArgmaxOrigin(OpContext &op, Index batch) {
  return op.getBool("include_batch_in_index")
             ? 0
             : batch * product(Indices(op[0].shape).drop_front());
}

static void importMaxPoolWithArgmax(OpContext &op) {
  const Tensor &image = op[0];
  DType dtype = op.getIndexDType("Targmax", DType::Int64);
  Pooling pool(op, image.shape);
  if (op.isHalted())
    return;
  Indices shape = pool.outputShape;
  Tensor maxima = pool.findMaxima(image);
  op.yield(generate(op, image.dtype, shape, [&](Indices at) {
    return image.at(pool.locateMaximum(maxima, at));
  }));
  op.yield(generate(op, dtype, shape, [&](Indices at) {
    return Scalar::fromIndex(
        op, dtype,
        linearize(pool.locateMaximum(maxima, at), image.shape) -
            getArgmaxOrigin(op, at[0]));
  }));
}

static void importMaxPoolGradWithArgmax(OpContext &op) {
  const Tensor &gradient = op[1], &argmax = op[2];
  Pooling pool(op, op[0].shape);
  op.requireShape(gradient.shape, pool.outputShape, "the gradient");
  if (!op.requireShape(argmax.shape, pool.outputShape, "the argmax"))
    return;
  auto getOffset = [&](Indices at) {
    return argmax.at(at).toIndex() + getArgmaxOrigin(op, at[0]);
  };
  Index count = op[0].getNumElements();
  op.requireInRange(
      argmax.shape,
      [&](Indices at) {
        return Scalar::fromIndex(op, DType::Int64, getOffset(at));
      },
      count, "argmax");
  Tensor flat = updateEach(argmax.shape, zeros(op, gradient.dtype, count),
                           [&](Indices at, const Tensor &sums) {
                             return addAt(sums, getOffset(at), gradient.at(at));
                           });
  op.yield(reshape(flat, op[0].shape));
}

static void importAvgPool(OpContext &op) {
  DType dtype = op[0].dtype;
  Pooling pool(op, op[0].shape);
  if (op.isHalted())
    return;
  Tensor image = pool.padImage(op[0], 0);
  Tensor sums =
      reduce(op, Reducer::Sum, widen(dtype), pool.outputShape, pool.getTaps(),
             [&](Indices at, Indices tap) {
               Shape output = pool.normalize(at);
               return image.at(pool.locate(output, tap, output.back())).widen();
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
  op.yield(sumWidened(
      op, dtype, shape, pool.getTaps(), [&](Indices at, Indices tap) {
        Shape position = pool.normalize(at);
        return shares.at(pool.locateBack(position, tap, position.back()));
      }));
}

static void importPatches(OpContext &op) {
  Geometry geometry(op);
  Shape window = geometry.getSizes("ksizes");
  if (!geometry.setWindow(op[0].shape, window, geometry.getSizes("strides")))
    return;
  Shape patch = join(geometry.getTaps(), op[0].shape.back());
  if (!op.requireAddressable(patch))
    return;
  Tensor image = geometry.padImage(op[0], 0);
  Shape shape = geometry.getOutputShape(product(patch));
  Tensor patches =
      generate(op, image.dtype, join(Indices(shape).drop_back(), patch),
               [&](Indices at) {
                 return image.at(geometry.locate(at, at.take_back(patch.size()),
                                                 at.back()));
               });
  op.yield(reshape(patches, shape));
}

namespace {
/// The maximum, in each window and channel, of the image plus the filter.
struct Dilation : Geometry {
  explicit Dilation(OpContext &op) : Geometry(op), image(op[0]), filter(op[1]) {
    op.requireEqual(image.shape[3], filter.shape[2], "a filter of shape ",
                    filter.shape, " does not fit ", image.shape[3],
                    " channels");
    if (!setFilter(image.shape, filter.shape))
      return;
    requirePixels(op, *this);
    outputShape = getOutputShape(image.shape[3]);
  }

  /// The pixel nearest to a tap, and whether the tap is on it.
  std::pair<Shape, Condition> getPixel(Indices at, Indices tap) const {
    Shape pixel = locate(at, tap, at[3]);
    Condition isInside = true;
    for (size_t dim : getSpace()) {
      Index index = pixel[dim] - slides[dim].before;
      isInside = isInside && isInRange(index, image.shape[dim]);
      pixel[dim] = clamp(index, 0, image.shape[dim] - 1);
    }
    return {pixel, isInside};
  }

  Scalar getLowest() const {
    return Scalar::getLowest(*image.emitter, image.dtype, /*finite=*/true);
  }

  Scalar getTerm(Indices at, Indices tap) const {
    auto [pixel, isInside] = getPixel(at, tap);
    Scalar sum = image.at(pixel) + filter.at(join(tap, at[3]));
    return select(isInside && sum > getLowest(), sum, getLowest());
  }

  const Tensor &image, &filter;
  Shape outputShape;
};
} // namespace

static void importDilation(OpContext &op) {
  Dilation dilation(op);
  if (!op.isHalted())
    op.yield(preferFirst(reduce(
        op, Reducer::Max, op[0].dtype, dilation.outputShape, dilation.getTaps(),
        [&](Indices at, Indices tap) { return dilation.getTerm(at, tap); })));
}

static void importDilationGrad(OpContext &op, bool isOfFilter) {
  const Tensor &gradient = op[2];
  Dilation dilation(op);
  if (!op.requireShape(gradient.shape, dilation.outputShape, "the gradient"))
    return;
  auto route = [&](Indices at, const Tensor &sums) {
    Shape best = findHighest(op, dilation.getTaps(), [&](Indices tap) {
      return dilation.getTerm(at, tap);
    });
    return addAt(sums,
                 isOfFilter ? join(best, at[3])
                            : dilation.getPixel(at, best).first,
                 gradient.at(at));
  };
  op.yield(updateEach(gradient.shape,
                      zeros(op, gradient.dtype, op[isOfFilter ? 1 : 0].shape),
                      route));
}

void tf::addPoolingOps(OpTable &table) {
  table.add("MaxPool", "T:4", kReals, importMaxPool);
  table.add("MaxPoolV2", "T:4 i32:1 i32:1", kReals, importMaxPool);
  table.add("MaxPool3D", "T:5", kFloats, importMaxPool);
  table.add("MaxPoolGrad", "T:4 T:4 T:4", kReals, importMaxPoolGrad);
  table.add("MaxPoolGradV2", "T:4 T:4 T:4 i32:1 i32:1", kReals,
            importMaxPoolGrad);
  table.add("MaxPool3DGrad", "T:5 T:5 T:5", kFloats, importMaxPool3DGrad);
  table.add("MaxPoolGradGrad", "T:4 T:4 T:4", kReals, importMaxPoolGradGrad);
  table.add("MaxPoolGradGradV2", "T:4 T:4 T:4 i32:1 i32:1", kReals,
            importMaxPoolGradGrad);
  table.add("MaxPool3DGradGrad", "T:5 T:5 T:5", kFloats, importMaxPoolGradGrad);
  table.add("MaxPoolWithArgmax", "T:4 -> output argmax", kReals,
            importMaxPoolWithArgmax);
  table.add("MaxPoolGradWithArgmax", "T:4 T:4 int:4", kReals,
            importMaxPoolGradWithArgmax);

  table.add("AvgPool", "T:4", kFloats, importAvgPool);
  table.add("AvgPool3D", "T:5", kFloats, importAvgPool);
  table.add("AvgPoolGrad", "i32:1 T:4", kFloats, importAvgPoolGrad);
  table.add("AvgPool3DGrad", "i32:1 T:5", kFloats, importAvgPoolGrad);

  table.add("ExtractImagePatches", "T:4", kAnyDType, importPatches);
  table.add("ExtractVolumePatches", "T:5", kReals, importPatches);

  table.add("Dilation2D", "T:4 T:3", kReals, importDilation);
  table.add(
      "Dilation2DBackpropInput", "T:4 T:3 T:4", kReals,
      [](OpContext &op) { importDilationGrad(op, /*isOfFilter=*/false); });
  table.add("Dilation2DBackpropFilter", "T:4 T:3 T:4", kReals,
            [](OpContext &op) { importDilationGrad(op, /*isOfFilter=*/true); });
}
