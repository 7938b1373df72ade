//===- Resample.cpp - Resizing, cropping and warping images ---------------===//
//
// Coordinates are computed in float32 and in TensorFlow's order, since their
// rounding decides which pixel is taken. Every index is clamped to the image.
//
//===----------------------------------------------------------------------===//

#include "OpContext.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::tf;

namespace math = mlir::math;

static constexpr DType kReal = DType::Float32;

static Scalar toReal(Emitter &emitter, Index index) {
  return Scalar::fromIndex(emitter, kReal, index);
}
static Scalar floorOf(Scalar x) { return apply<math::FloorOp>(x); }
static Scalar ceilOf(Scalar x) { return apply<math::CeilOp>(x); }
static Scalar roundOf(Scalar x) { return apply<math::RoundOp>(x); }

/// The pixel nearest to a whole `coordinate`, of `size` pixels.
static Index toPixel(Scalar coordinate, Index size) {
  return clamp(coordinate.toIndex(), 0, size - 1);
}

/// The rows and columns of an image, which has to have some.
static Shape getExtent(OpContext &op, Indices image) {
  op.require(image[1] > 0 && image[2] > 0, "an image of shape ", Shape(image),
             " has no pixels");
  return {image[1], image[2]};
}

/// The shape of `count` images with input 0's channels, of the rows and columns
/// that `size` lists.
static Shape getSizedShape(OpContext &op, Index count, const Tensor &size) {
  Shape shape = {count, 1, 1, op[0].shape[3]};
  if (op.requireShape(size.shape, Index(2), "the size"))
    for (int64_t axis : {0, 1})
      shape[axis + 1] = op.getSize(size.at({axis}).toIndex(), "a size");
  getExtent(op, shape);
  op.requireAddressable(shape);
  return shape;
}

namespace {
/// A coordinate, as the pixels on either side of it.
struct Between {
  Between(Scalar coordinate, Index size)
      : low(toPixel(floorOf(coordinate), size)),
        high(toPixel(ceilOf(coordinate), size)),
        fraction(coordinate - floorOf(coordinate)) {}

  /// Exact where both pixels are equal, which a later cast to integers shows.
  Scalar blend(function_ref<Scalar(Index)> read) const {
    Scalar first = read(low);
    return first + (read(high) - first) * fraction;
  }

  Index low, high;
  Scalar fraction;
};
} // namespace

static Scalar interpolate(const Tensor &image, Index batch, const Between &y,
                          const Between &x, Index channel) {
  return y.blend([&](Index row) {
    return x.blend([&](Index column) {
      return image.at({batch, row, column, channel}).to(kReal);
    });
  });
}

//===----------------------------------------------------------------------===//
// Resizing, as a sparse matrix for the rows and another for the columns
//===----------------------------------------------------------------------===//

namespace {
/// Each new pixel is a weighted sum of consecutive old ones, from its start on.
/// Those beyond an edge stand for the pixel at the edge.
struct Filter {
  Index locate(Index pixel, Index tap, Index size) const {
    return clamp(starts.at({pixel}).toIndex() + tap, 0, size - 1);
  }

  Tensor starts, weights;
};

/// Gives the filter for `axis` 0 or 1, from one number of pixels to another.
using FilterMaker = Filter (*)(OpContext &, int64_t axis, Index from, Index to);

/// Where the pixels of a resized axis lie in the original.
struct Scaling {
  Scaling(OpContext &op, Index from, Index to)
      : op(op), from(from), alignsCorners(op.getBool("align_corners")),
        isCentered(op.getBool("half_pixel_centers")) {
    op.require(!alignsCorners || !isCentered,
               "align_corners and half_pixel_centers exclude each other");
    Index less = select(alignsCorners && from > 1 && to > 1, Index(1), 0);
    scale = toReal(op, from - less) / toReal(op, to - less);
  }

  Scalar locate(Index pixel) const {
    Scalar x = toReal(op, pixel);
    return isCentered ? (x + 0.5) * scale - 0.5 : x * scale;
  }
  Index findNearest(Index pixel) const {
    Scalar x = (toReal(op, pixel) + (isCentered ? 0.5 : 0)) * scale;
    return toPixel(alignsCorners ? roundOf(x) : floorOf(x), from);
  }

  OpContext &op;
  Index from;
  bool alignsCorners, isCentered;
  Scalar scale;
};
} // namespace

static Filter makeFilter(OpContext &op, Index size, Index taps,
                         function_ref<Scalar(Index pixel)> getStart,
                         function_ref<Scalar(Index pixel, Scalar old)> weigh) {
  return {
      generate(op, DType::Int64, size,
               [&](Indices at) { return getStart(at[0]).to(DType::Int64); }),
      generate(op, kReal, {size, taps}, [&](Indices at) {
        return weigh(at[0], getStart(at[0]) + toReal(op, at[1]));
      })};
}

/// Makes each pixel's weights add up to 1, unless they vanish.
static Filter normalize(OpContext &op, Filter filter) {
  Tensor weights = filter.weights;
  Tensor totals = reduce(
      op, Reducer::Sum, kReal, weights.shape[0], weights.shape[1],
      [&](Indices pixel, Indices tap) { return weights.at(join(pixel, tap)); });
  filter.weights = generate(op, kReal, weights.shape, [&](Indices at) {
    Scalar total = totals.at(at[0]);
    return select(abs(total) >= 1000 * std::numeric_limits<float>::min(),
                  weights.at(at) * (1 / total), 0);
  });
  return filter;
}

/// The filter that takes a gradient back to the `size` pixels of the original.
static Filter transpose(OpContext &op, const Filter &filter, Index size) {
  Indices shape = filter.weights.shape;
  auto visit = [&](const Tensor &initial,
                   function_ref<Tensor(Indices, Index, const Tensor &)> step) {
    return updateEach(shape, initial, [&](Indices at, const Tensor &current) {
      auto update = [&]() -> Tensors {
        return {step(at, filter.locate(at[0], at[1], size), current)};
      };
      return updateIf(op, filter.weights.at(at) != 0, {current}, update)
          .front();
    });
  };
  auto toInteger = [&](Index index) {
    return Scalar::fromIndex(op, DType::Int64, index);
  };
  Tensor starts =
      visit(fill(op, DType::Int64, size, toInteger(shape[0])),
            [&](Indices at, Index old, const Tensor &first) {
              return first.with(old, min(first.at(old), toInteger(at[0])));
            });
  auto getTap = [&](Indices at, Index old) {
    return at[0] - starts.at(old).toIndex();
  };
  Scalar taps = reduceAll(
      op, Reducer::Max, DType::Int64, shape,
      [&](Indices at) {
        Index tap = getTap(at, filter.locate(at[0], at[1], size));
        return select(filter.weights.at(at) != 0, toInteger(tap + 1), 0);
      },
      Scalar(0));
  return {starts, visit(zeros(op, kReal, {size, max(taps.toIndex(), 1)}),
                        [&](Indices at, Index old, const Tensor &sums) {
                          Shape entry = {old, getTap(at, old)};
                          return sums.with(entry, sums.at(entry) +
                                                      filter.weights.at(at));
                        })};
}

static Tensor applyFilter(const Tensor &image, int64_t dim,
                          const Filter &filter, DType dtype) {
  Indices shape = filter.weights.shape;
  return reduce(*image.emitter, Reducer::Sum, dtype,
                replaceDim(image.shape, dim, shape[0]), shape[1],
                [&](Indices at, Indices tap) {
                  Scalar weight = filter.weights.at({at[dim], tap[0]});
                  Index old = filter.locate(at[dim], tap[0], image.shape[dim]);
                  Scalar pixel = image.at(replaceDim(at, dim, old)).to(dtype);
                  // An infinite pixel must not reach where it has no weight.
                  return select(weight == 0, 0, weight.to(dtype) * pixel);
                });
}

static Filter makeNearest(OpContext &op, int64_t, Index from, Index to) {
  Scaling scaling(op, from, to);
  return {generate(op, DType::Int64, to,
                   [&](Indices at) {
                     return Scalar::fromIndex(op, DType::Int64,
                                              scaling.findNearest(at[0]));
                   }),
          fill(op, kReal, {to, 1}, 1)};
}

static Filter makeLinear(OpContext &op, int64_t, Index from, Index to) {
  Scaling scaling(op, from, to);
  return makeFilter(
      op, to, 2, [&](Index pixel) { return floorOf(scaling.locate(pixel)); },
      [&](Index pixel, Scalar old) {
        return 1 - abs(old - scaling.locate(pixel));
      });
}

/// Keys's cubic, which has the slope `a` at a distance of 1.
static Scalar weighCubic(Scalar x, double a) {
  return select(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1,
                select(x < 2, a * (x - 1) * (x - 2) * (x - 2), 0));
}

static Filter makeCubic(OpContext &op, int64_t, Index from, Index to) {
  // TensorFlow looks its weights up in a table with so many steps to a pixel.
  constexpr double kSteps = 1024;
  Scaling scaling(op, from, to);
  auto weigh = [&](Index pixel, Scalar old) {
    Scalar x = scaling.locate(pixel), whole = floorOf(x);
    Scalar fraction = apply<math::RoundEvenOp>((x - whole) * kSteps) / kSteps;
    Scalar distance = abs(old - whole - fraction);
    if (!scaling.isCentered)
      return weighCubic(distance, -0.75);
    return select(old >= 0 && old < toReal(op, from),
                  weighCubic(distance, -0.5), 0);
  };
  Filter filter = makeFilter(
      op, to, 4,
      [&](Index pixel) { return floorOf(scaling.locate(pixel)) - 1; }, weigh);
  return scaling.isCentered ? normalize(op, filter) : filter;
}

static Filter makeArea(OpContext &op, int64_t, Index from, Index to) {
  Scaling scaling(op, from, to);
  return makeFilter(
      op, to, max(ceilOf(scaling.scale).toIndex(), 1) + 1,
      [&](Index pixel) { return floorOf(scaling.locate(pixel)); },
      [&](Index pixel, Scalar old) {
        Scalar covered = min(old + 1, scaling.locate(pixel + 1)) -
                         max(old, scaling.locate(pixel));
        return max(covered, 0) / scaling.scale;
      });
}

static Scalar weighLanczos(Scalar x, double radius) {
  Scalar angle = llvm::numbers::pi * x;
  Scalar weight = radius * apply<math::SinOp>(angle) *
                  apply<math::SinOp>(angle / radius) / (angle * angle);
  return select(x > radius, 0, select(x <= 1e-3, 1, weight));
}

namespace {
struct SamplingKernel {
  StringRef name;
  double radius;
  Scalar (*weigh)(Scalar distance, double radius);
};
} // namespace

static constexpr SamplingKernel kSamplingKernels[] = {
    {"lanczos1", 1, weighLanczos},
    {"lanczos3", 3, weighLanczos},
    {"lanczos5", 5, weighLanczos},
    {"gaussian", 1.5,
     [](Scalar x, double radius) {
       return select(x < radius, exp(-2 * x * x), 0);
     }},
    {"box", 1,
     [](Scalar x, double) {
       return select(x < 0.5, 1, select(x == 0.5, x, 0));
     }},
    {"triangle", 1, [](Scalar x, double) { return max(1 - x, 0); }},
    {"keyscubic", 2, [](Scalar x, double) { return weighCubic(x, -0.5); }},
    {"mitchellcubic", 2, [](Scalar x, double) {
       return select(x < 1, (7.0 / 6 * x - 2) * x * x + 8.0 / 9,
                     select(x < 2, (x - 2) * (x - 2) * (8 - 7 * x) / 18, 0));
     }}};

/// For ScaleAndTranslate, whose scale and translation are inputs 2 and 3.
static Filter makeSampled(OpContext &op, int64_t axis, Index from, Index to) {
  StringRef name = op.getString("kernel_type", "lanczos3");
  const SamplingKernel *kernel =
      llvm::find_if(kSamplingKernels, [&](const SamplingKernel &candidate) {
        return name.equals_insensitive(candidate.name);
      });
  op.require(kernel != std::end(kSamplingKernels), "there is no kernel_type '",
             name, "'");
  op.requireShape(op[2].shape, Index(2), "the scale");
  if (!op.requireShape(op[3].shape, Index(2), "the translation"))
    return {};
  op.require(op[2].at({axis}) > 0, "the scale must be positive");
  Scalar step = 1 / op[2].at({axis}), shift = -step * op[3].at({axis});
  Scalar width =
      op.getBool("antialias", true) ? max(step, 1) : Scalar::get(op, kReal, 1);
  Scalar reach = kernel->radius * width, size = toReal(op, from);
  auto locate = [&](Index pixel) {
    return (toReal(op, pixel) + 0.5) * step + shift;
  };
  auto getStart = [&](Index pixel) {
    return min(max(ceilOf(locate(pixel) - reach - 0.5), 0), size - 1);
  };
  auto weigh = [&](Index pixel, Scalar old) {
    Scalar x = locate(pixel);
    Scalar distance = abs((old + 0.5 - x) * (1 / width));
    return select(x >= 0 && x <= size && old < size,
                  kernel->weigh(distance, kernel->radius), 0);
  };
  Index taps = max(min(2 * ceilOf(reach) + 1, size).toIndex(), 1);
  return normalize(op, makeFilter(op, to, taps, getStart, weigh));
}

static Shape getResizedShape(OpContext &op) {
  getExtent(op, op[0].shape);
  op.require(op[0].shape[3] > 0, "the image has no channels");
  return getSizedShape(op, op[0].shape[0], op[1]);
}

static void importResize(OpContext &op, FilterMaker make) {
  Shape shape = getResizedShape(op);
  Tensor image = op[0];
  for (int64_t dim : {1, 2}) {
    Filter filter = make(op, dim - 1, image.shape[dim], shape[dim]);
    if (op.isHalted())
      return;
    image = applyFilter(image, dim, filter, kReal);
  }
  op.yield(image);
}

static void yieldResizeGrad(OpContext &op, FilterMaker make, Indices original,
                            DType dtype) {
  Tensor gradient = op[0];
  Shape from = getExtent(op, original), to = getExtent(op, gradient.shape);
  for (int64_t axis : {1, 0}) {
    Filter filter = make(op, axis, from[axis], to[axis]);
    if (op.isHalted())
      return;
    gradient = applyFilter(gradient, axis + 1,
                           transpose(op, filter, from[axis]), widen(dtype));
  }
  op.yield(convert(gradient, dtype));
}

static void importResizeNearest(OpContext &op) {
  const Tensor &image = op[0];
  Shape shape = getResizedShape(op);
  Scaling rows(op, image.shape[1], shape[1]);
  Scaling columns(op, image.shape[2], shape[2]);
  op.yield(generate(op, image.dtype, shape, [&](Indices at) {
    return image.at(
        {at[0], rows.findNearest(at[1]), columns.findNearest(at[2]), at[3]});
  }));
}

static void importResizeBilinear(OpContext &op) {
  const Tensor &image = op[0];
  Shape shape = getResizedShape(op);
  Scaling rows(op, image.shape[1], shape[1]);
  Scaling columns(op, image.shape[2], shape[2]);
  op.yield(generate(op, kReal, shape, [&](Indices at) {
    return interpolate(image, at[0], {rows.locate(at[1]), rows.from},
                       {columns.locate(at[2]), columns.from}, at[3]);
  }));
}

//===----------------------------------------------------------------------===//
// Crops
//===----------------------------------------------------------------------===//

namespace {
/// Where the pixels of crops lie in their images. Axis 0 is that of the rows.
struct Crops {
  Crops(OpContext &op, Indices image, Indices shape, const Tensor &boxes,
        const Tensor &owners)
      : op(op), from(getExtent(op, image)), to(getExtent(op, shape)),
        boxes(boxes), owners(owners),
        isNearest(op.getChoice("method", {"bilinear", "nearest"}, "bilinear")) {
    op.requireShape(boxes.shape, {shape[0], 4}, "the boxes");
    op.requireShape(owners.shape, shape[0], "the box indices");
    op.requireEqual(image[3], shape[3], "crops of shape ", Shape(shape),
                    " do not fit images of shape ", Shape(image));
    Condition isOwned = holdsEverywhere(op, owners.shape, [&](Indices box) {
      return isInRange(getOwner(box), image[0]);
    });
    op.check(isOwned, ErrorCode::OutOfRange, "a box index is not in [0, ",
             image[0], ")");
  }

  Index getOwner(Indices at) const { return owners.at(at[0]).toIndex(); }
  Scalar getLast(int64_t axis) const { return toReal(op, from[axis] - 1); }

  Scalar locate(Indices at, int64_t axis) const {
    Scalar begin = boxes.at({at[0], axis}), end = boxes.at({at[0], axis + 2});
    Scalar last = getLast(axis), steps = toReal(op, to[axis] - 1);
    Scalar step = dividesFirst ? (end - begin) * (last / steps)
                               : (end - begin) * last / steps;
    return select(to[axis] > 1, begin * last + toReal(op, at[axis + 1]) * step,
                  0.5 * (begin + end) * last);
  }
  Condition isInside(Indices at) const {
    Scalar y = locate(at, 0), x = locate(at, 1);
    return y >= 0 && y <= getLast(0) && x >= 0 && x <= getLast(1);
  }
  Between getBetween(Indices at, int64_t axis) const {
    Scalar x = locate(at, axis);
    return {isNearest ? roundOf(x) : x, from[axis]};
  }
  Shape getNearest(Indices at) const {
    return {getOwner(at), getBetween(at, 0).low, getBetween(at, 1).low, at[3]};
  }

  OpContext &op;
  Shape from, to;
  const Tensor &boxes, &owners;
  bool isNearest;
  /// TensorFlow rounds in another order for the gradient of the boxes.
  bool dividesFirst = false;
};
} // namespace

static void importCrop(OpContext &op) {
  const Tensor &image = op[0], &boxes = op[1];
  Shape shape = getSizedShape(op, boxes.shape[0], op[3]);
  Crops crops(op, image.shape, shape, boxes, op[2]);
  op.require(
      holdsEverywhere(op, boxes.shape,
                      [&](Indices at) { return abs(boxes.at(at)) < INFINITY; }),
      "the boxes must be finite");
  double outside = op.getFloat("extrapolation_value", 0);
  op.yield(generate(op, kReal, shape, [&](Indices at) {
    Scalar pixel =
        crops.isNearest
            ? image.at(crops.getNearest(at)).to(kReal)
            : interpolate(image, crops.getOwner(at), crops.getBetween(at, 0),
                          crops.getBetween(at, 1), at[3]);
    return select(crops.isInside(at), pixel, outside);
  }));
}

static void importCropImageGrad(OpContext &op) {
  const Tensor &gradient = op[0];
  DType dtype = op.getDType("T");
  Shape shape = op.getShape(op[3]);
  op.require(isFloat(dtype), "a gradient cannot be of ", dtype);
  if (!op.require(shape.size() == 4, "expects 4 sizes, but got ", shape))
    return;
  Crops crops(op, shape, gradient.shape, op[1], op[2]);
  auto scatter = [&](Indices at, Tensor sums) {
    Scalar term = select(crops.isInside(at), gradient.at(at), 0);
    auto add = [&](Indices pixel, Scalar share) {
      sums = sums.with(pixel, sums.at(pixel) + share.to(sums.dtype));
    };
    if (crops.isNearest) {
      add(crops.getNearest(at), term);
      return sums;
    }
    Between y = crops.getBetween(at, 0), x = crops.getBetween(at, 1);
    for (auto [row, share] : {std::pair(y.low, (1 - y.fraction) * term),
                              std::pair(y.high, y.fraction * term)}) {
      add({crops.getOwner(at), row, x.low, at[3]}, (1 - x.fraction) * share);
      add({crops.getOwner(at), row, x.high, at[3]}, x.fraction * share);
    }
    return sums;
  };
  op.yield(convert(
      updateEach(gradient.shape, zeros(op, widen(dtype), shape), scatter),
      dtype));
}

static void importCropBoxesGrad(OpContext &op) {
  const Tensor &gradient = op[0], &image = op[1];
  Crops crops(op, image.shape, gradient.shape, op[2], op[3]);
  crops.dividesFirst = true;
  op.require(!crops.isNearest, "the method must be bilinear");
  auto getTerm = [&](Indices corner, Indices pixel) {
    Shape at = join(corner[0], pixel);
    Between y = crops.getBetween(at, 0), x = crops.getBetween(at, 1);
    auto read = [&](Index row, Index column) {
      return image.at({crops.getOwner(at), row, column, at[3]}).to(kReal);
    };
    // How far the pixel moves along `axis` when the corner does.
    auto getLever = [&](int64_t axis) {
      Scalar part =
          select(crops.to[axis] > 1,
                 toReal(op, pixel[axis]) / toReal(op, crops.to[axis] - 1), 0.5);
      return select(corner[1] < 2, 1 - part, part) * crops.getLast(axis);
    };
    Scalar down = x.blend([&](Index column) {
      return read(y.high, column) - read(y.low, column);
    });
    Scalar across = y.blend(
        [&](Index row) { return read(row, x.high) - read(row, x.low); });
    Scalar slope =
        select(corner[1] % 2 == 0, down * getLever(0), across * getLever(1));
    return select(crops.isInside(at), slope * gradient.at(at), 0);
  };
  op.yield(reduce(op, Reducer::Sum, kReal, {gradient.shape[0], 4},
                  Indices(gradient.shape).drop_front(), getTerm));
}

//===----------------------------------------------------------------------===//
// Projective transforms
//===----------------------------------------------------------------------===//

/// Brings a coordinate that is outside `size` pixels inside, if the op says so.
static Scalar applyFillMode(OpContext &op, Scalar x, Index size) {
  enum Mode : uint8_t { Constant, Nearest, Reflect, Wrap };
  size_t mode = op.getChoice(
      "fill_mode", {"CONSTANT", "NEAREST", "REFLECT", "WRAP"}, "CONSTANT");
  if (mode == Constant)
    return x;
  Scalar length = toReal(op, size), last = length - 1;
  if (mode == Reflect) {
    Scalar period = 2 * length;
    Scalar rest = x - period * apply<math::TruncOp>(x / period);
    x = select(x < 0, select(rest < -length, rest + period, -rest - 1),
               select(rest < length, rest, period - rest - 1));
  } else if (mode == Wrap) {
    Scalar turns = apply<math::TruncOp>(x / max(last, 1));
    x = select(x < 0, x + length * (1 - turns),
               select(x > last, x - length * turns, x));
  }
  return min(max(x, 0), last);
}

static void importTransform(OpContext &op) {
  const Tensor &image = op[0], &transforms = op[1];
  Shape shape = getSizedShape(op, image.shape[0], op[2]);
  Index count = transforms.shape[0];
  op.require(
      (count == 1 || count == shape[0]) && transforms.shape[1] == 8,
      "expects 8 coefficients for all images or for each, but got shape ",
      transforms.shape);
  bool isNearest = op.getChoice("interpolation", {"BILINEAR", "NEAREST"});
  Scalar filler = op.getInputs().size() == 4 ? op[3].getScalar().to(image.dtype)
                                             : Scalar::get(op, image.dtype, 0);
  auto sample = [&](Indices at) {
    auto get = [&](int64_t entry) {
      return transforms.at({select(count == 1, Index(0), at[0]), entry});
    };
    auto project = [&](int64_t first) {
      return get(first) * toReal(op, at[2]) +
             get(first + 1) * toReal(op, at[1]);
    };
    auto read = [&](Scalar y, Scalar x) {
      Condition isInside = y >= 0 && y < toReal(op, image.shape[1]) && x >= 0 &&
                           x < toReal(op, image.shape[2]);
      return select(isInside,
                    image.at({at[0], toPixel(y, image.shape[1]),
                              toPixel(x, image.shape[2]), at[3]}),
                    filler);
    };
    auto blend = [](Scalar x, function_ref<Scalar(Scalar)> getPixel) {
      Scalar low = floorOf(x), high = low + 1;
      return (high - x) * getPixel(low) + (x - low) * getPixel(high);
    };
    Scalar depth = project(6) + 1;
    Scalar x = applyFillMode(op, (project(0) + get(2)) / depth, image.shape[2]);
    Scalar y = applyFillMode(op, (project(3) + get(5)) / depth, image.shape[1]);
    auto blendRow = [&](Scalar row) {
      return blend(x,
                   [&](Scalar column) { return read(row, column).to(kReal); });
    };
    return select(depth == 0, filler,
                  isNearest ? read(roundOf(y), roundOf(x))
                            : blend(y, blendRow).to(image.dtype));
  };
  op.yieldAll(buildIf(
      op, image.shape[1] > 0 && image.shape[2] > 0,
      [&]() -> Tensors { return {generate(op, image.dtype, shape, sample)}; },
      [&]() -> Tensors { return {fill(op, image.dtype, shape, filler)}; }));
}

void tf::addResampleOps(OpTable &table) {
  auto resize = [](FilterMaker make) {
    return [=](OpContext &op) { importResize(op, make); };
  };
  auto resizeBack = [](FilterMaker make) {
    return [=](OpContext &op) {
      yieldResizeGrad(op, make, op[1].shape, op[1].dtype);
    };
  };
  table.add("ResizeNearestNeighbor", "T:4 i32:1", kReals, importResizeNearest);
  table.add(
      "ResizeNearestNeighborGrad", "T:4 i32:1", kReals, [](OpContext &op) {
        yieldResizeGrad(op, makeNearest,
                        getSizedShape(op, op[0].shape[0], op[1]), op[0].dtype);
      });
  table.add("ResizeBilinear", "T:4 i32:1", kReals, importResizeBilinear);
  table.add("ResizeBilinearGrad", "f32:4 T:4", kFloats, resizeBack(makeLinear));
  table.add("ResizeBicubic", "T:4 i32:1", kReals, resize(makeCubic));
  table.add("ResizeBicubicGrad", "f32:4 T:4", kFloats, resizeBack(makeCubic));
  table.add("ResizeArea", "T:4 i32:1", kReals, resize(makeArea));
  table.add("ScaleAndTranslate", "T:4 i32:1 f32:1 f32:1", kReals,
            resize(makeSampled));
  table.add("ScaleAndTranslateGrad", "T:4 T:4 f32:1 f32:1", kFloats,
            resizeBack(makeSampled));

  table.add("CropAndResize", "T:4 f32:2 i32:1 i32:1", kReals, importCrop);
  table.add("CropAndResizeGradImage", "f32:4 f32:2 i32:1 i32:1", kFloats,
            importCropImageGrad);
  table.add("CropAndResizeGradBoxes", "f32:4 T:4 f32:2 i32:1", kReals,
            importCropBoxesGrad);

  table.add("ImageProjectiveTransformV2", "T:4 f32:2 i32:1", kReals,
            importTransform);
  table.add("ImageProjectiveTransformV3", "T:4 f32:2 i32:1 f32:0", kReals,
            importTransform);
}
