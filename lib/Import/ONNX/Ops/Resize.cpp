//===- Resize.cpp - Resizing ----------------------------------------------===//

#include "Ops/Interpolation.h"
#include "Ops/Shared.h"

#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

constexpr DType kReal = DType::Float32;

namespace {
enum Method : uint8_t { Nearest, Linear, Cubic };
enum Mapping : uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  AlignCorners,
  Asymmetric,
  ForNearest,
  Crop
};

/// How one dimension changes.
struct Stretch {
  /// Where output `index` lies among the input's pixels.
  Scalar locate(Index index) const;
  Scalar toReal(Index index) const {
    return Scalar::fromIndex(scale.getEmitter(), kReal, index);
  }

  int64_t axis;
  size_t mapping;
  Index from, to;
  Scalar scale, start = 0, end = 1;
};
} // namespace

Scalar Stretch::locate(Index index) const {
  Scalar x = toReal(index), last = toReal(from - 1),
         steps = toReal(max(to - 1, 1));
  Scalar centred = (x + 0.5) / scale - 0.5;
  switch (mapping) {
  case Symmetric: {
    Scalar whole = toReal(from);
    Scalar lost = whole - toReal(to) / scale;
    return lost / 2 + centred;
  }
  case PyTorch:
    return select(to > 1, centred, 0);
  case AlignCorners:
    return x * last / steps;
  case Asymmetric:
    return x / scale;
  case ForNearest:
    return (x + 0.5) / scale;
  case Crop: {
    Scalar span = (end - start) * last, middle = span / 2;
    Scalar offset = x * span / steps;
    offset = select(to > 1, offset, middle);
    return offset + start * last;
  }
  default:
    return centred;
  }
}

/// Sets the sizes and the scales from the input `sizes`.
static void fitToSizes(OpContext &op, llvm::MutableArrayRef<Stretch> stretches,
                       Indices sizes) {
  enum Policy : uint8_t { Free, NotLarger, NotSmaller };
  size_t policy = op.getChoice("keep_aspect_ratio_policy",
                               {"stretch", "not_larger", "not_smaller"});
  Scalar common;
  for (auto [stretch, size] : llvm::zip_equal(stretches, sizes)) {
    stretch.to = size;
    stretch.scale = Scalar::fromIndex(op, kReal, size);
    stretch.scale = stretch.scale / stretch.toReal(max(stretch.from, 1));
    common = common.isLiteral()    ? stretch.scale
             : policy == NotLarger ? min(common, stretch.scale)
                                   : max(common, stretch.scale);
  }
  if (policy == Free)
    return;
  for (Stretch &stretch : stretches) {
    stretch.scale = common;
    stretch.to =
        max((common * stretch.toReal(stretch.from) + 0.5).toIndex(), 0);
  }
}

static void setScale(OpContext &op, Stretch &stretch, Scalar scale) {
  stretch.scale = scale;
  op.require(scale > 0 && scale < 0x1p31,
             "a scale must be positive and below 2^31");
  // A whole factor keeps what is known of the size.
  if ((scale == floor(scale)).isTrue())
    stretch.to = stretch.from * scale.toIndex();
  else
    stretch.to = max((scale * stretch.toReal(stretch.from)).toIndex(), 0);
}

/// Leaves out the dimensions that are known to stay as they are.
static SmallVector<Stretch> readStretches(OpContext &op, bool isOld) {
  const Tensor &x = op[0], &scales = op[isOld ? 1 : 2], &region = op[1];
  size_t mapping =
      isOld ? Asymmetric
            : op.getChoice("coordinate_transformation_mode",
                           {"half_pixel", "half_pixel_symmetric",
                            "pytorch_half_pixel", "align_corners", "asymmetric",
                            "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  SmallVector<Stretch> stretches;
  for (int64_t axis :
       op.getAxes(op.getList("axes", 4).value_or(
                      llvm::to_vector_of<Index>(llvm::seq(x.getRank()))),
                  x.getRank()))
    stretches.push_back({axis, mapping, x.shape[axis], 0, 0});
  auto count = static_cast<int64_t>(stretches.size());
  bool hasSizes = op[3] && !isKnownEmpty(op[3].shape);
  SmallVector<float> listed = op.getFloats("scales");
  if (hasSizes) {
    if (op.requireShape(op[3].shape, {count}, "the sizes"))
      if (Shape sizes = op.getShape(op[3]); !op.isHalted())
        fitToSizes(op, stretches, sizes);
  } else if (op.requireShape(scales ? scales.shape
                                    : Shape{Index(listed.size())},
                             {count}, "the scales")) {
    for (auto [index, stretch] : llvm::enumerate(stretches))
      setScale(op, stretch,
               scales ? scales.at({Index(index)}).to(kReal)
                      : Scalar::get(op, kReal, listed[index]));
  }
  if (mapping == Crop &&
      op.requireShape(region.shape, {2 * count}, "the region"))
    for (auto [index, stretch] : llvm::enumerate(stretches)) {
      stretch.start = region.at({Index(index)}).to(kReal);
      stretch.end = region.at({Index(index) + count}).to(kReal);
    }
  if (op.isHalted())
    return {};
  llvm::erase_if(stretches, [&](const Stretch &stretch) {
    bool isWhole =
        mapping != Crop || (stretch.start == 0 && stretch.end == 1).isTrue();
    return isWhole && stretch.to.isKnownEqualTo(stretch.from) &&
           ((stretch.scale == 1).isTrue() ||
            (hasSizes && !op.hasAttribute("keep_aspect_ratio_policy")));
  });
  return stretches;
}

static Tensor takeNearest(OpContext &op, const Tensor &x,
                          ArrayRef<Stretch> stretches, Indices shape,
                          bool isOld) {
  enum Rounding : uint8_t { HalfDown, HalfUp, Down, Up };
  size_t rounding =
      op.getChoice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil",
                                    "floor", "ceil"});
  Tensors sources;
  for (const Stretch &stretch : stretches)
    sources.push_back(generate(op, DType::Int64, {stretch.to}, [&](Indices at) {
      Scalar place = stretch.locate(at[0]);
      Scalar choices[] = {ceil(place - 0.5), floor(place + 0.5), floor(place),
                          ceil(place)};
      place = isOld ? select(stretch.scale < 1, choices[Up], choices[Down])
                    : choices[rounding];
      return toPosition(op, clampPixel(place, stretch.from));
    }));
  Stored stored(x);
  return generateLike(stored, x.dtype, shape, [&](Indices at) {
    Shape source(at);
    for (auto [stretch, table] : llvm::zip_equal(stretches, sources))
      source[stretch.axis] = table.at({at[stretch.axis]}).toIndex();
    return stored.at(source);
  });
}

/// Resizes one dimension of `x`, which holds floats.
static Tensor interpolate(OpContext &op, const Tensor &x,
                          const Stretch &stretch, size_t method) {
  bool isSmooth = op.getBool("antialias"),
       isClipped = op.getBool("exclude_outside");
  double a = op.getFloat("cubic_coeff_a", -0.75);
  Scalar squeeze = isSmooth ? min(stretch.scale, 1) : Scalar::get(op, kReal, 1);
  // A window wider than the input on both sides would only repeat its edges.
  Index radius =
      isSmooth ? clamp(ceil(static_cast<double>(method) / squeeze).toIndex(), 1,
                       2 * stretch.from + 2)
               : Index(method);
  Shape table = {stretch.to, 2 * radius};
  auto locate = [&](Indices at) {
    Scalar centre = floor(stretch.locate(at[0]));
    return centre + stretch.toReal(at[1] + 1 - radius);
  };
  Tensor sources = generate(op, DType::Int64, table, [&](Indices at) {
    return toPosition(op, clampPixel(locate(at), stretch.from));
  });
  Tensor weights = generate(op, kReal, table, [&](Indices at) {
    Scalar pixel = locate(at),
           distance = (pixel - stretch.locate(at[0])) * squeeze;
    Scalar weight = method == Linear ? weighLinearly(distance)
                                     : weighCubically(distance, a);
    return isClipped
               ? select(pixel >= 0 && pixel < stretch.toReal(stretch.from),
                        weight, 0)
               : weight;
  });
  if (isSmooth || isClipped) {
    Tensor totals = reduce(
        op, Reducer::Sum, kReal, {table[0]}, {table[1]},
        [&](Indices at, Indices tap) { return weights.at(join(at, tap)); });
    weights =
        op.combine({weights, addDim(totals, 1)}, kReal,
                   [](ArrayRef<Scalar> each) { return each[0] / each[1]; });
  }
  Stored stored(x);
  int64_t axis = stored.locate(stretch.axis);
  return stored.restore(
      reduce(op, Reducer::Sum, x.dtype,
             replaceDim(stored.source.shape, axis, stretch.to), {table[1]},
             [&](Indices at, Indices tap) {
               Scalar pixel = stored.source.at(replaceDim(
                   at, axis, sources.at({at[axis], tap[0]}).toIndex()));
               return pixel * weights.at({at[axis], tap[0]}).to(x.dtype);
             }));
}

static void importResize(OpContext &op) {
  Tensor x = op[0];
  DType dtype = x.dtype;
  bool isOld = op.getOpset() < 11 || op.getOpName() == "Upsample";
  size_t method = op.getChoice("mode", {"nearest", "linear", "cubic"});
  SmallVector<Stretch> stretches = readStretches(op, isOld);
  Shape shape = x.shape;
  for (const Stretch &stretch : stretches) {
    op.require(stretch.from > 0 || stretch.to == 0,
               "cannot resize an empty axis");
    shape[stretch.axis] = stretch.to;
  }
  if (!op.requireAddressable(shape))
    return;
  if (method == Nearest) {
    x = takeNearest(op, x, stretches, shape, isOld);
  } else {
    x = op.combine(x, isFloat(dtype) ? widen(dtype) : DType::Float64,
                   [](ArrayRef<Scalar> each) { return each[0]; });
    for (const Stretch &stretch : stretches)
      x = interpolate(op, x, stretch, method);
  }
  Scalar outside =
      Scalar::get(op, DType::Float64, op.getFloat("extrapolation_value", 0))
          .to(x.dtype);
  Stored stored(x);
  op.yield(generateLike(stored, dtype, shape, [&](Indices at) {
    Scalar pixel = stored.at(at);
    for (const Stretch &stretch : stretches)
      if (stretch.mapping == Crop) {
        Scalar place = stretch.locate(at[stretch.axis]);
        pixel = select(place >= 0 && place <= stretch.toReal(stretch.from - 1),
                       pixel, outside);
      }
    if (isInteger(dtype) && method != Nearest) {
      pixel = max(apply<mlir::math::RoundEvenOp>(pixel),
                  Scalar::getLowest(op, dtype).to(x.dtype));
      pixel = min(pixel, Scalar::getHighest(op, dtype).to(x.dtype));
    }
    return pixel.to(dtype);
  }));
}

void onnx::addResizeOps(OpTable &table) {
  table.add("Resize Upsample", "T float:1? float:1? int:1?", kReals | kBool,
            importResize);
}
