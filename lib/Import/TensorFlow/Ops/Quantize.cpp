//===- Quantize.cpp - Moving floats onto a grid ---------------------------===//
//
// A value on the border of two steps lands as in TensorFlow only if the
// arithmetic is done in the same order, so these formulas are not simplified.
//
//===----------------------------------------------------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Gradients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

static Scalar roundDown(Scalar x) { return apply<mlir::math::FloorOp>(x); }

static Scalar roundHalfUp(Scalar x) {
  Scalar whole = roundDown(x);
  return select(x - whole >= 0.5, whole + 1, whole);
}

/// Leaves NaN as it is.
static Scalar limit(Scalar x, Scalar low, Scalar high) {
  x = select(high < x, high, x);
  return select(x < low, low, x);
}

namespace {
/// The ends of a range: two scalars, or two vectors along an axis of the input.
struct Ranges {
  Indices getChannel(Indices at) const {
    return axis ? at.slice(*axis, 1) : Indices();
  }

  bool requireFit(OpContext &op, const Tensor &x) const {
    return op.requireShape(low.shape, getChannel(x.shape), "the minimum") &&
           op.requireShape(high.shape, getChannel(x.shape), "the maximum");
  }

  /// Reduces `formula` over the positions of `x` in each channel.
  Tensor reduceChannels(const Tensor &x, Reducer reducer,
                        function_ref<Scalar(Indices)> formula) const {
    return reduce(*x.emitter, reducer, x.dtype, getChannel(x.shape),
                  axis ? removeDim(x.shape, *axis) : x.shape,
                  [&](Indices channel, Indices rest) {
                    return formula(axis ? insertDim(rest, *axis, channel[0])
                                        : Shape(rest));
                  });
  }

  Tensor low, high;
  std::optional<int64_t> axis;
};

/// Where a FakeQuant op takes its range from.
enum class Source : uint8_t { Attributes, Scalars, Channels };

/// The range of a FakeQuant op, shifted so that zero is one of its steps.
struct Grid {
  Grid(OpContext &op, const Ranges &ranges, Indices at);

  Scalar low, high, step, stepsPerUnit;
  /// A range from zero to zero has not been trained yet.
  Condition isUnset;
};
} // namespace

constexpr int64_t kDefaultBits = 8;

Grid::Grid(OpContext &op, const Ranges &ranges, Indices at) {
  double first = op.getBool("narrow_range") ? 1 : 0;
  double last = std::exp2(op.getInt("num_bits", kDefaultBits)) - 1;
  Scalar lowest = ranges.low.at(ranges.getChannel(at));
  Scalar highest = ranges.high.at(ranges.getChannel(at));
  isUnset = lowest == 0 && highest == 0;
  step = (highest - lowest) / (last - first);
  stepsPerUnit = (last - first) / (highest - lowest);
  Scalar zero = roundHalfUp(limit(first - lowest / step, first, last));
  low = (first - zero) * step;
  high = (last - zero) * step;
}

static std::optional<Ranges> getRanges(OpContext &op, const Tensor &x,
                                       Source source) {
  int64_t bits = op.getInt("num_bits", kDefaultBits);
  op.require(bits >= 2 && bits <= 16, "num_bits ", bits, " is not in [2, 16]");
  Ranges ranges;
  if (source == Source::Attributes) {
    double low = op.getFloat("min", -6), high = op.getFloat("max", 6);
    op.require(low < high, "min must be below max");
    ranges.low = fill(op, x.dtype, {}, low);
    ranges.high = fill(op, x.dtype, {}, high);
  } else {
    ranges.low = op.getInputs().drop_back().back();
    ranges.high = op.getInputs().back();
  }
  if (source == Source::Channels)
    ranges.axis = x.getRank() - 1;
  return ranges.requireFit(op, x) ? std::optional(ranges) : std::nullopt;
}

static void importFakeQuant(OpContext &op, Source source) {
  const Tensor &x = op[0];
  std::optional<Ranges> ranges = getRanges(op, x, source);
  if (!ranges)
    return;
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Grid grid(op, *ranges, at);
    Scalar shifted = limit(x.at(at), grid.low, grid.high) - grid.low;
    Scalar steps = source == Source::Scalars ? shifted / grid.step
                                             : shifted * grid.stepsPerUnit;
    Scalar zero = roundDown(-grid.low * grid.stepsPerUnit + 0.5);
    Scalar value = x.at(at);
    Indices channel = ranges->getChannel(at);
    Scalar cut =
        select(value < grid.low, ranges->low.at(channel),
               select(value > grid.high, ranges->high.at(channel), value));
    return withSlopeOf(
        select(grid.isUnset, 0, roundDown(steps - zero + 0.5) * grid.step),
        select(grid.isUnset, value, cut));
  }));
}

/// `gradient` times 1 or 0.
static Scalar mask(Scalar gradient, Condition passes) {
  return gradient * Scalar::fromCondition(gradient.getEmitter(), passes)
                        .to(gradient.getDType());
}

static void importFakeQuantGrad(OpContext &op, Source source) {
  const Tensor &gradient = op[0], &x = op[1];
  std::optional<Ranges> ranges = getRanges(op, x, source);
  if (!ranges || !op.requireShape(gradient.shape, x.shape, "the gradient"))
    return;
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Grid grid(op, *ranges, at);
    return mask(gradient.at(at), grid.isUnset || (x.at(at) >= grid.low &&
                                                  x.at(at) <= grid.high));
  }));
  if (source == Source::Attributes)
    return;
  for (bool isLow : {true, false})
    op.yield(ranges->reduceChannels(x, Reducer::Sum, [&](Indices at) {
      Grid grid(op, *ranges, at);
      Condition isCut = isLow ? x.at(at) < grid.low : x.at(at) > grid.high;
      return select(grid.isUnset, 0, mask(gradient.at(at), isCut));
    }));
}

/// Without a value for -1, which asks for one range.
static std::optional<int64_t> getChannelAxis(OpContext &op, const Tensor &x) {
  int64_t axis = op.getInt("axis", -1);
  bool fits = op.require(axis >= -1 && axis < x.getRank(), "axis ", axis,
                         " is not in [-1, ", x.getRank(), ")");
  return fits && axis >= 0 ? std::optional(axis) : std::nullopt;
}

static void yieldQuantized(OpContext &op, const Tensor &low, const Tensor &high,
                           Index bits, bool isGiven) {
  const Tensor &x = op[0];
  Ranges ranges{low, high, getChannelAxis(op, x)};
  bool isSigned = op.getBool("signed_input", true);
  bool roundsUp = op.getChoice("round_mode", {"HALF_UP", "HALF_TO_EVEN"},
                               "HALF_TO_EVEN") == 0;
  constexpr int64_t kMaxBits = 62;
  op.require(bits > 0 && bits <= (isSigned ? kMaxBits - 1 : kMaxBits),
             "cannot quantize to ", bits, " bits");
  if (!isGiven) {
    auto read = [&](Indices at) { return x.at(at); };
    ranges.low = ranges.reduceChannels(x, Reducer::Min, read);
    ranges.high = ranges.reduceChannels(x, Reducer::Max, read);
  } else if (ranges.requireFit(op, x) && !ranges.axis) {
    op.require(low.getScalar() <= high.getScalar(),
               "the minimum is above the maximum");
  }
  if (op.isHalted())
    return;

  Scalar count =
      1 << Scalar::fromIndex(op, DType::Int64,
                             clamp(isSigned ? bits - 1 : bits, 0, kMaxBits));
  Scalar last = (count - 1).to(x.dtype);
  Scalar first =
      isSigned ? (op.getBool("narrow_range") ? 1 - count : -count).to(x.dtype)
               : Scalar::get(op, x.dtype, 0);
  Scalar none = Scalar::getHighest(op, x.dtype, /*finite=*/true);
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Scalar lowest = ranges.low.at(ranges.getChannel(at));
    Scalar highest = ranges.high.at(ranges.getChannel(at));
    // The end that needs the longer steps stays, and the other one moves out.
    Scalar lowScale = select(first * lowest > 0, first / lowest, none);
    Scalar highScale = select(last * highest > 0, last / highest, none);
    Condition keepsLow = lowScale < highScale;
    Scalar step = select(keepsLow, lowest / first, highest / last);
    Scalar value = x.at(at);
    if (isGiven)
      value = limit(value, select(keepsLow, lowest, first * step),
                    select(keepsLow, last * step, highest));
    value = value * select(keepsLow, lowScale, highScale);
    value =
        roundsUp ? roundHalfUp(value) : apply<mlir::math::RoundEvenOp>(value);
    // The gradient passes straight through, in V4 only inside the range.
    Scalar original = x.at(at);
    Condition passes = !isGiven || !op.getNode().op.ends_with("V4") ||
                       (original >= lowest && original <= highest);
    return withSlopeOf(value * step, select(passes, original, 0));
  }));
}

static void importQuantizeGrad(OpContext &op) {
  const Tensor &gradient = op[0], &x = op[1];
  Ranges ranges{op[2], op[3], getChannelAxis(op, x)};
  if (!ranges.requireFit(op, x) ||
      !op.requireShape(gradient.shape, x.shape, "the gradient"))
    return;
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Indices channel = ranges.getChannel(at);
    return mask(gradient.at(at), x.at(at) >= ranges.low.at(channel) &&
                                     x.at(at) <= ranges.high.at(channel));
  }));
  Tensor none = zeros(op, x.dtype, ranges.low.shape);
  op.yieldAll({none, none});
}

/// Works on the bits, since comparing floats may take denormals for zero.
static Scalar getNextAfter(Scalar from, Scalar to) {
  Emitter &emitter = from.getEmitter();
  DType dtype = from.getDType();
  DType word = dtype == DType::Float32 ? DType::Int32 : DType::Int64;
  auto reinterpret = [&](Scalar x, DType target) {
    return Scalar(emitter,
                  emitter.fold<mlir::arith::BitcastOp>(emitter.getType(target),
                                                       x.getValue()),
                  target);
  };
  Scalar sign = Scalar::getLowest(emitter, word);
  auto getOrder = [&](Scalar bits) {
    return select(bits < 0, sign - bits, bits);
  };
  Scalar bits = reinterpret(from, word), goalBits = reinterpret(to, word);
  Scalar place = getOrder(bits), goal = getOrder(goalBits);
  Condition grows = (place > 0 && goal > place) || (place < 0 && goal < place);
  Scalar next = select(place == 0, (goalBits & sign) | 1,
                       select(grows, bits + 1, bits - 1));
  return select(isNaN(from) || isNaN(to), from + to,
                reinterpret(select(place == goal, goalBits, next), dtype));
}

static void importNextAfter(OpContext &op) {
  Shape shape = op.broadcast(op[0].shape, op[1].shape);
  op.yield(generate(op, op[0].dtype, shape, [&](Indices at) {
    Scalar from = atBroadcast(op[0], at, shape);
    return withSlopeOf(getNextAfter(from, atBroadcast(op[1], at, shape)), from);
  }));
}

void tf::addQuantizeOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef gradientName,
                 const std::string &inputs, Source source) {
    constexpr DTypeSet kFloat32 = getDTypeSet(DType::Float32);
    table.add(name, inputs, kFloat32,
              [=](OpContext &op) { importFakeQuant(op, source); });
    std::string outputs =
        source == Source::Attributes
            ? ""
            : " -> backprops_wrt_input backprop_wrt_min backprop_wrt_max";
    table.add(gradientName, "T " + inputs + outputs, kFloat32,
              [=](OpContext &op) { importFakeQuantGrad(op, source); });
  };
  add("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient", "T",
      Source::Attributes);
  add("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsGradient", "T T:0 T:0",
      Source::Scalars);
  add("FakeQuantWithMinMaxVarsPerChannel",
      "FakeQuantWithMinMaxVarsPerChannelGradient", "T:1+ T:1 T:1",
      Source::Channels);

  constexpr DTypeSet kWideFloats = getDTypeSet(DType::Float32, DType::Float64);
  table.add("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", "T T T",
            kWideFloats, [](OpContext &op) {
              yieldQuantized(op, op[1], op[2],
                             op.getInt("num_bits", kDefaultBits),
                             op.getBool("range_given"));
            });
  table.add("QuantizeAndDequantizeV3", "T T T i32:0", kWideFloats,
            [](OpContext &op) {
              yieldQuantized(op, op[1], op[2], op[3].getIndex(),
                             op.getBool("range_given", true));
            });
  table.add("QuantizeAndDequantizeV4Grad",
            "T T T T -> input_backprop input_min_backprop input_max_backprop",
            kWideFloats, importQuantizeGrad);
  table.add("NextAfter", "T T", kWideFloats, importNextAfter);
}
