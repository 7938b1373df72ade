//===- Sampling.cpp - Read images at computed places ----------------------===//

#include "Ops/Interpolation.h"
#include "Ops/Windows.h"

#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

static Scalar toReal(Emitter &emitter, DType dtype, Index index) {
  return Scalar::fromIndex(emitter, dtype, index);
}

/// Mirrors `x` at `low` and `high` until it lies between them.
static Scalar reflect(Scalar x, Scalar low, Scalar high) {
  Scalar span = high - low, period = 2 * span, folded = abs(x - low) % period;
  folded = min(folded, period - folded);
  return low + select(span > 0, folded, 0);
}

static void importGridSample(OpContext &op) {
  enum Method : uint8_t { Linear, Cubic, Nearest };
  enum Padding : uint8_t { Zeros, Border, Reflection };
  const Tensor &x = op[0], &grid = op[1];
  Indices space = getSpace(x);
  auto rank = static_cast<int64_t>(space.size());
  size_t method = op.getChoice("mode", {"linear", "cubic", "nearest",
                                        "bilinear", "bicubic"}) %
                  3;
  size_t padding =
      op.getChoice("padding_mode", {"zeros", "border", "reflection"});
  double margin = op.getBool("align_corners") ? 0 : 0.5;
  op.require(product(space) > 0, "the image is empty");
  if (!op.require(grid.getRank() == x.getRank() &&
                      grid.shape[0] == x.shape[0] && grid.shape.back() == rank,
                  "a grid of shape ", grid.shape, " does not fit shape ",
                  x.shape))
    return;
  DType dtype = widen(x.dtype);
  int64_t taps = method == Nearest ? 1 : method == Linear ? 2 : 4;
  Shape shape = insertDim(Indices(grid.shape).drop_back(), 1, x.shape[1]);
  op.yield(sumWidened(
      op, x.dtype, shape, Shape(rank, taps), [&](Indices at, Indices tap) {
        Shape source(at.take_front(2));
        Scalar weight = Scalar::get(op, dtype, 1);
        Condition isInside = true;
        for (int64_t dim : llvm::seq(rank)) {
          Scalar last = toReal(op, dtype, space[dim] - 1), high = last + margin;
          Scalar place = (grid.at(join(removeDim(at, 1), Index(rank - 1 - dim)))
                              .to(dtype) +
                          1) /
                         2;
          place = place * (high + margin) - margin;
          Scalar pixel = method == Nearest
                             ? apply<mlir::math::RoundEvenOp>(place)
                             : floor(place);
          if (method != Nearest) {
            pixel = pixel + toReal(op, dtype, tap[dim] + (1 - taps / 2));
            weight = weight * (method == Linear
                                   ? weighLinearly(pixel - place)
                                   : weighCubically(pixel - place, -0.75));
          }
          if (padding == Zeros)
            isInside = isInside && pixel >= 0 && pixel <= last;
          if (padding == Reflection)
            pixel = reflect(pixel, -margin, high);
          source.push_back(clampPixel(pixel, space[dim]));
        }
        return select(isInside, weight * x.at(source).widen(), 0);
      }));
}

static void importAffineGrid(OpContext &op) {
  const Tensor &theta = op[0];
  Shape sizes = op.getShape(op[1]);
  auto rank = static_cast<int64_t>(sizes.size()) - 2;
  if (!op.require(rank == 2 || rank == 3, "expects 4 or 5 sizes") ||
      !op.requireShape(theta.shape, {sizes[0], rank, rank + 1}, "theta"))
    return;
  DType dtype = widen(theta.dtype);
  bool alignsCorners = op.getBool("align_corners");
  op.yield(generate(
      op, theta.dtype, join(removeDim(sizes, 1), Index(rank)), [&](Indices at) {
        Scalar total = theta.at({at[0], at.back(), rank}).widen();
        for (int64_t column : llvm::seq(rank)) {
          Index size = sizes[rank + 1 - column];
          Scalar place =
              toReal(op, dtype, 2 * at[rank - column] + !alignsCorners);
          place = place / toReal(op, dtype, max(size - alignsCorners, 1)) - 1;
          total = total + place * theta.at({at[0], at.back(), column}).widen();
        }
        return total.to(theta.dtype);
      }));
}

/// Stacks what `pool` gives for each of the regions in input 1.
static void
yieldEachRegion(OpContext &op, Indices bins,
                function_ref<Tensor(Index region, Indices shape)> pool) {
  const Tensor &x = op[0];
  Shape shape = join({op[1].shape[0], x.shape[1]}, bins);
  if (!op.require(product(getSpace(x)) > 0, "the image is empty") ||
      !op.requireAddressable(shape))
    return;
  op.yield(updateEach({shape[0]}, zeros(op, x.dtype, shape),
                      [&](Indices at, const Tensor &all) {
                        return insert(
                            convert(pool(at[0], Indices(shape).drop_front()),
                                    x.dtype),
                            all, getRowWindow(shape, at));
                      }));
}

static void importRoiAlign(OpContext &op) {
  const Tensor &x = op[0], &regions = op[1], &images = op[2];
  DType dtype = widen(x.dtype);
  Shape bins = {op.getPositive("output_height", 1),
                op.getPositive("output_width", 1)};
  bool takesMax = op.getChoice("mode", {"avg", "max"});
  bool isCentred = op.getOpset() >= 16 &&
                   op.getChoice("coordinate_transformation_mode",
                                {"half_pixel", "output_half_pixel"}) == 0;
  int64_t ratio = op.getInt("sampling_ratio", 0) == 0
                      ? 0
                      : op.getPositive("sampling_ratio");
  double scale = op.getFloat("spatial_scale", 1);
  op.requireShape(regions.shape, {images.shape[0], 4}, "the regions");
  op.requireInRange(images, x.shape[0], "image");
  yieldEachRegion(op, bins, [&](Index region, Indices shape) {
    Scalar starts[2], sizes[2];
    Shape samples;
    for (int64_t dim : {0, 1}) {
      auto getCorner = [&](int64_t column) {
        return regions.at({region, column - dim}).widen() * scale -
               (isCentred ? 0.5 : 0);
      };
      starts[dim] = getCorner(1);
      Scalar span = getCorner(3) - starts[dim];
      span = isCentred ? span : max(span, 1);
      sizes[dim] = span / toReal(op, dtype, bins[dim]);
      samples.push_back(
          ratio != 0 ? ratio : clamp(ceil(sizes[dim]).toIndex(), 0, INT32_MAX));
    }
    Index image = images.at({region}).toIndex();
    Tensor totals =
        reduce(op, takesMax ? Reducer::Max : Reducer::Sum, dtype, shape,
               join(samples, {2, 2}), [&](Indices at, Indices tap) {
                 Shape source = {image, at[0]};
                 Scalar weight = Scalar::get(op, dtype, 1);
                 for (int64_t dim : {0, 1}) {
                   Index size = x.shape[2 + dim];
                   Scalar within = toReal(op, dtype, tap[dim]) + 0.5,
                          end = toReal(op, dtype, size);
                   within = within / toReal(op, dtype, samples[dim]);
                   Scalar place =
                       starts[dim] +
                       (toReal(op, dtype, at[1 + dim]) + within) * sizes[dim];
                   Condition isNear = place >= -1 && place <= end;
                   place = max(place, 0);
                   place = min(place, end - 1);
                   Scalar pixel = floor(place);
                   pixel = pixel + toReal(op, dtype, tap[2 + dim]);
                   weight =
                       weight * select(isNear, weighLinearly(pixel - place), 0);
                   source.push_back(clampPixel(pixel, size));
                 }
                 return weight * x.at(source).widen();
               });
    Index count = product(samples);
    Scalar divisor = toReal(op, dtype, takesMax ? 1 : count);
    return map(totals, dtype, [&](Scalar total) {
      return select(count > 0, total / divisor, 0);
    });
  });
}

static void importMaxRoiPool(OpContext &op) {
  const Tensor &x = op[0], &regions = op[1];
  DType dtype = widen(x.dtype);
  Shape bins = getWindowSizes(op, "pooled_shape", 2, 1);
  double scale = op.getFloat("spatial_scale", 1);
  if (!op.requireShape(regions.shape, {regions.shape[0], 5}, "the regions"))
    return;
  auto getImage = [&](Indices at) { return regions.at({at[0], 0}); };
  op.requireInRange({regions.shape[0]}, getImage, x.shape[0], "image");
  yieldEachRegion(op, bins, [&](Index region, Indices shape) {
    Scalar starts[2], sizes[2];
    Shape taps;
    for (int64_t dim : {0, 1}) {
      auto getCorner = [&](int64_t column) {
        return apply<mlir::math::RoundOp>(
            regions.at({region, column - dim}).widen() * scale);
      };
      starts[dim] = getCorner(2);
      Scalar span = max(getCorner(4) - starts[dim] + 1, 1);
      sizes[dim] = span / toReal(op, dtype, bins[dim]);
      taps.push_back(clampPixel(sizes[dim] + 2, x.shape[2 + dim]) + 1);
    }
    Index image = getImage({region}).toIndex();
    Tensor maxima = reduce(
        op, Reducer::Max, dtype, shape, taps, [&](Indices at, Indices tap) {
          Shape source = {image, at[0]};
          Condition isInside = true;
          for (int64_t dim : {0, 1}) {
            Scalar bin = toReal(op, dtype, at[1 + dim]);
            Scalar end = ceil((bin + 1) * sizes[dim]) + starts[dim],
                   pixel = max(floor(bin * sizes[dim]) + starts[dim], 0);
            pixel = pixel + toReal(op, dtype, tap[dim]);
            isInside = isInside &&
                       pixel < min(end, toReal(op, dtype, x.shape[2 + dim]));
            source.push_back(clampPixel(pixel, x.shape[2 + dim]));
          }
          return select(isInside, x.at(source).widen(), -INFINITY);
        });
    return map(maxima, dtype,
               [](Scalar best) { return select(best == -INFINITY, 0, best); });
  });
}

static void importDeformConv(OpContext &op) {
  const Tensor &x = op[0], &filter = op[1], &offsets = op[2], &bias = op[3],
               &mask = op[4];
  DType dtype = widen(x.dtype);
  Indices space = getSpace(x), taps = getSpace(filter);
  Index batch = x.shape[0], channels = x.shape[1], outputs = filter.shape[0],
        area = product(taps);
  int64_t groups = op.getPositive("group", 1),
          offsetGroups = op.getPositive("offset_group", 1),
          rank = x.getRank() - 2;
  if (!op.require(
          space.size() == taps.size() && channels == filter.shape[1] * groups &&
              outputs % groups == 0 && channels % offsetGroups == 0 &&
              product(space) > 0,
          "a filter of shape ", filter.shape, " does not fit shape ", x.shape))
    return;
  SlidingWindow window = readWindow(op, batch, space, taps);
  Shape steps(Indices(window.collect(&Slide::steps)).drop_front().drop_back());
  op.requireShape(offsets.shape,
                  join({batch, area * (offsetGroups * rank)}, steps),
                  "the offsets");
  if (mask)
    op.requireShape(mask.shape, join({batch, area * offsetGroups}, steps),
                    "the mask");
  if ((bias && !op.requireShape(bias.shape, {outputs}, "the bias")) ||
      op.isHalted())
    return;
  // What each tap sees at each step, which leaves a matrix product.
  Tensor seen = reduce(
      op, Reducer::Sum, dtype, join(join({batch, channels}, taps), steps),
      Shape(rank, 2), [&](Indices at, Indices corner) {
        Indices tap = at.slice(2, rank), step = at.take_back(rank);
        Index entry = at[1] / max(channels / offsetGroups, 1) * area;
        entry = entry + linearize(tap, taps);
        Scalar weight = mask ? mask.at(join({at[0], entry}, step)).widen()
                             : Scalar::get(op, dtype, 1);
        Shape source(at.take_front(2));
        for (int64_t dim : llvm::seq(rank)) {
          const Slide &slide = window.slides[dim + 1];
          Scalar place = toReal(
              op, dtype, slide.locate(step[dim], tap[dim]) - slide.before);
          place = place +
                  offsets.at(join({at[0], entry * rank + dim}, step)).widen();
          Scalar pixel = floor(place);
          pixel = pixel + toReal(op, dtype, corner[dim]);
          Condition isInside =
              pixel >= 0 && pixel < toReal(op, dtype, slide.size);
          weight = weight * select(isInside, weighLinearly(pixel - place), 0);
          source.push_back(clampPixel(pixel, slide.size));
        }
        return weight * x.at(source).widen();
      });
  Index depth = filter.shape[1] * area;
  seen = reshape(seen, {batch, groups, depth, product(steps)});
  Tensor sums = reshape(
      multiplyAny(op, reshape(filter, {groups, outputs / groups, depth}), seen,
                  dtype),
      join({batch, outputs}, steps));
  op.yield(generate(op, x.dtype, sums.shape, [&](Indices at) {
    Scalar sum = sums.at(at);
    return (bias ? sum + bias.at({at[1]}).widen() : sum).to(x.dtype);
  }));
}

void onnx::addSamplingOps(OpTable &table) {
  table.add("GridSample", "T:3+ float:3+", kFloats, importGridSample);
  table.add("AffineGrid", "T:3 int:1", kFloats, importAffineGrid);
  table.add("RoiAlign", "T:4 T:2 int:1", kFloats, importRoiAlign);
  table.add("MaxRoiPool", "T:4 T:2", kFloats, importMaxRoiPool);
  table.add("DeformConv", "T:3+ T:3+ T T? T?", kFloats, importDeformConv);
}
