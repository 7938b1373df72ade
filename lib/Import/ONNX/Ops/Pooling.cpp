//===- Pooling.cpp - Pooling ----------------------------------------------===//

#include "Ops/Windows.h"

#include "spool/Import/Build/Formulas.h"
#include "spool/Import/Build/Gradients.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

namespace {
/// The windows over input 0, with its channels last.
struct Pooling : SlidingWindow {
  explicit Pooling(OpContext &op);

  /// Combines `formula` of the pixels and their positions in the padded image.
  Tensor
  reduce(Reducer reducer, DType dtype, Scalar filler,
         function_ref<Scalar(Scalar pixel, Indices output, Indices source)>
             formula) const;
  /// How many taps of a window lie in the image, or also in its padding.
  Index countTaps(Indices output, bool withPadding) const;

  OpContext &op;
  Tensor image;
  bool isGlobal;
};
} // namespace

Pooling::Pooling(OpContext &op)
    : op(op), image(toChannelsLast(op[0])),
      isGlobal(op.getOpName().starts_with("Global")) {
  Indices space = onnx::getSpace(op[0]);
  op.require(isGlobal || op.hasAttribute("kernel_shape"),
             "expects a kernel_shape");
  Shape taps = isGlobal ? Shape(space)
                        : getWindowSizes(op, "kernel_shape", space.size(), 1);
  slides = readWindow(op, op[0].shape[0], space, taps).slides;
  for (size_t dim : getSpace()) {
    Slide &slide = slides[dim];
    op.require(max(slide.before, slide.after) <= slide.getReach(),
               "the padding must be smaller than the window");
    if (isGlobal)
      slide.steps = 1;
  }
}

Tensor
Pooling::reduce(Reducer reducer, DType dtype, Scalar filler,
                function_ref<Scalar(Scalar, Indices, Indices)> formula) const {
  SlidingWindow wider = *this;
  if (op.getBool("ceil_mode"))
    for (Slide &slide : wider.slides)
      slide.after = slide.after + (slide.stride - 1);
  Tensor padded = wider.padImage(image, filler);
  return build::reduce(op, reducer, dtype, getOutputShape(image.shape.back()),
                       getTaps(), [&](Indices at, Indices tap) {
                         Shape source = isGlobal
                                            ? join(join(at[0], tap), at.back())
                                            : locate(at, tap, at.back());
                         return formula(padded.at(source), at, source);
                       });
}

Index Pooling::countTaps(Indices output, bool withPadding) const {
  Index area = 1;
  for (size_t dim : getSpace()) {
    const Slide &slide = slides[dim];
    auto countBefore = [&](Index end) {
      return min(
          ceilDiv(max(end - output[dim] * slide.stride, 0), slide.dilation),
          slide.taps);
    };
    Index end = slide.before + slide.size;
    // ONNX's tests count the taps of a dilated window that hang over the
    // padding. PyTorch has no such windows, and counts those of no other.
    if ((withPadding && !slide.dilation.is(1)) ||
        (slide.before.is(0) && slide.after.is(0) && !op.getBool("ceil_mode"))) {
      area = area * slide.taps;
      continue;
    }
    Index skipped = withPadding ? 0 : countBefore(slide.before);
    area =
        area * (countBefore(withPadding ? end + slide.after : end) - skipped);
  }
  return area;
}

static void importMaxPool(OpContext &op) {
  Pooling pool(op);
  if (op.isHalted())
    return;
  const Tensor &x = op[0];
  Scalar lowest = Scalar::getLowest(op, x.dtype);
  Tensor maxima =
      pool.reduce(Reducer::Max, x.dtype, lowest,
                  [](Scalar pixel, Indices, Indices) { return pixel; });
  op.yield(toChannelsFirst(preferFirst(maxima)));
  if (!op.givesOutput(1))
    return;
  Indices space = getSpace(x);
  Scalar none = Scalar::getHighest(op, DType::Int64);
  Tensor firsts = pool.reduce(
      Reducer::Min, DType::Int64, lowest,
      [&](Scalar pixel, Indices at, Indices source) {
        Condition isBest = pixel == maxima.at(at) || isNaN(pixel);
        Shape position;
        for (size_t dim : pool.getSpace()) {
          position.push_back(source[dim] - pool.slides[dim].before);
          isBest = isBest && isInRange(position.back(), space[dim - 1]);
        }
        return select(isBest, toPosition(op, linearize(position, space)), none);
      });
  bool isColumnMajor = op.getBool("storage_order");
  op.yield(
      toChannelsFirst(generate(op, DType::Int64, firsts.shape, [&](Indices at) {
        Index offset = firsts.at(at).toIndex();
        if (isColumnMajor) {
          Shape position =
              delinearize(offset, llvm::map_to_vector(space, [](Index size) {
                            return max(size, 1);
                          }));
          offset = linearize(Shape(llvm::reverse(position)),
                             Shape(llvm::reverse(space)));
        }
        Index plane = at[0] * x.shape[1] + at.back();
        return toPosition(op, offset + plane * product(space));
      })));
}

static void importAveragePool(OpContext &op) {
  Pooling pool(op);
  if (op.isHalted())
    return;
  DType dtype = op[0].dtype;
  bool withPadding = op.getBool("count_include_pad");
  Tensor sums =
      pool.reduce(Reducer::Sum, widen(dtype), 0,
                  [](Scalar pixel, Indices, Indices) { return pixel.widen(); });
  op.yield(toChannelsFirst(generate(op, dtype, sums.shape, [&](Indices at) {
    Scalar sum = sums.at(at);
    return (sum /
            Scalar::fromIndex(op, sums.dtype, pool.countTaps(at, withPadding)))
        .to(dtype);
  })));
}

static void importLpPool(OpContext &op) {
  Pooling pool(op);
  if (op.isHalted())
    return;
  DType dtype = op[0].dtype;
  auto p = static_cast<double>(op.getPositive("p", 2));
  Tensor sums = pool.reduce(Reducer::Sum, widen(dtype), 0,
                            [&](Scalar pixel, Indices, Indices) {
                              return power(abs(pixel.widen()), p);
                            });
  op.yield(toChannelsFirst(map(
      sums, dtype, [&](Scalar sum) { return power(sum, 1 / p).to(dtype); })));
}

static void importMaxUnpool(OpContext &op) {
  const Tensor &x = op[0], &indices = op[1];
  Shape taps = getWindowSizes(op, "kernel_shape", getSpace(x).size(), 1);
  Shape sizes = readTransposedWindow(op, x.shape[0], getSpace(x), taps)
                    .collect(&Slide::size);
  Shape shape = op[2] ? op.getShape(op[2])
                      : insertDim(Indices(sizes).drop_back(), 1, x.shape[1]);
  op.requireAddressable(shape);
  if (!op.requireShape(indices.shape, x.shape, "the indices") ||
      !op.requireInRange(indices, product(shape), "index"))
    return;
  op.yield(reshape(updateEach(x.shape, zeros(op, x.dtype, {product(shape)}),
                              [&](Indices at, const Tensor &all) {
                                Index offset = indices.at(at).toIndex();
                                return all.with({offset}, x.at(at));
                              }),
                   shape));
}

void onnx::addPoolingOps(OpTable &table) {
  table.add("MaxPool GlobalMaxPool", "T:3+", kReals, importMaxPool);
  table.add("AveragePool GlobalAveragePool", "T:3+", kFloats,
            importAveragePool);
  table.add("LpPool GlobalLpPool", "T:3+", kFloats, importLpPool);
  table.add("MaxUnpool", "T:3+ int int:1?", kFloats, importMaxUnpool);
}
