//===- Color.cpp - Colour spaces, hue, saturation and contrast ------------===//

#include "OpContext.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

using Pixel = std::array<Scalar, 3>;

static Scalar clampToUnit(Scalar x) { return min(max(x, 0), 1); }
static Scalar getLeast(const Pixel &p) { return min(min(p[0], p[1]), p[2]); }

static Pixel toHSV(const Pixel &rgb) {
  auto [red, green, blue] = rgb;
  Scalar value = max(max(red, green), blue), range = value - getLeast(rgb);
  Scalar sixth = 1 / range * (1.0 / 6);
  Scalar hue = select(red == value, sixth * (green - blue),
                      select(green == value, sixth * (blue - red) + 2.0 / 6,
                             sixth * (red - green) + 4.0 / 6));
  return {select(range > 0, select(hue < 0, hue + 1, hue), 0),
          select(value > 0, range / value, 0), value};
}

/// The colour of `hue` whose channels span from `least` to `most`.
static Pixel paint(Scalar hue, Scalar least, Scalar most) {
  Scalar sector = hue * 6;
  auto mix = [&](Scalar part) {
    return least + clampToUnit(part) * (most - least);
  };
  return {mix(abs(sector - 3) - 1), mix(2 - abs(sector - 2)),
          mix(2 - abs(sector - 4))};
}

static Pixel toRGB(const Pixel &hsv) {
  auto [hue, saturation, value] = hsv;
  return paint(hue, (1 - saturation) * value, value);
}

static void mapPixels(OpContext &op,
                      function_ref<Pixel(const Pixel &)> change) {
  const Tensor &image = op[0];
  op.requireEqual(image.shape.back(), 3, "expects 3 channels, but got shape ",
                  image.shape);
  op.yield(generate(op, image.dtype, image.shape, [&](Indices at) {
    auto read = [&](Index channel) {
      return image.at(join(at.drop_back(), channel)).widen();
    };
    Pixel pixel = change({read(0), read(1), read(2)});
    return select(at.back() == 0, pixel[0],
                  select(at.back() == 1, pixel[1], pixel[2]))
        .to(image.dtype);
  }));
}

static Scalar getAmount(OpContext &op) {
  return op[1].getScalar().to(widen(op[0].dtype));
}

static void importAdjustHue(OpContext &op) {
  Scalar turn = getAmount(op);
  mapPixels(op, [&](const Pixel &rgb) {
    Pixel hsv = toHSV(rgb);
    Scalar hue = hsv[0] + turn;
    return paint(hue - apply<mlir::math::FloorOp>(hue), getLeast(rgb), hsv[2]);
  });
}

static void importAdjustSaturation(OpContext &op) {
  Scalar factor = getAmount(op);
  mapPixels(op, [&](const Pixel &rgb) {
    auto [hue, saturation, value] = toHSV(rgb);
    return toRGB({hue, clampToUnit(saturation * factor), value});
  });
}

/// Stretches each channel of each image about its mean.
static void importAdjustContrast(OpContext &op) {
  const Tensor &image = op[0];
  Scalar factor = getAmount(op);
  auto dropSpace = [](Indices all) {
    return join(all.drop_back(3), all.back());
  };
  Indices space = Indices(image.shape).take_back(3).drop_back();
  Tensor sums = reduce(
      op, Reducer::Sum, factor.getDType(), dropSpace(image.shape), space,
      [&](Indices at, Indices pixel) {
        return image.at(join(join(at.drop_back(), pixel), at.back())).widen();
      });
  Scalar area = Scalar::fromIndex(op, sums.dtype, product(space));
  op.yield(generate(op, image.dtype, image.shape, [&](Indices at) {
    Scalar mean = sums.at(dropSpace(at)) / area;
    return ((image.at(at).widen() - mean) * factor + mean).to(image.dtype);
  }));
}

void tf::addColorOps(OpTable &table) {
  table.add("RGBToHSV", "T:1+", kFloats,
            [](OpContext &op) { mapPixels(op, toHSV); });
  table.add("HSVToRGB", "T:1+", kFloats,
            [](OpContext &op) { mapPixels(op, toRGB); });
  table.add("AdjustHue", "T:3+ f32:0", kFloats, importAdjustHue);
  table.add("AdjustSaturation", "T:3+ f32:0", kFloats, importAdjustSaturation);
  table.add("AdjustContrastv2", "T:3+ f32:0", kFloats, importAdjustContrast);
}
