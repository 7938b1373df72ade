//===- Convolution.cpp - Convolutions, and their transposes ---------------===//

#include "spool/Import/Build/Convolution.h"

#include "spool/Import/Build/Kernels.h"

using namespace spool;
using namespace spool::build;

Tensor Convolution::apply(const Tensor &image, const Tensor &filter,
                          DType dtype) const {
  size_t channel = getChannelDim(), last = getRank() - 1;
  Tensor weights = splitOutputs(filter, last);
  auto getTerm = [&](Indices split, Indices tap) {
    auto [at, group] = takeGroup(split, channel);
    Shape output = normalize(at);
    Scalar pixel =
        image.at(locate(output, tap, group * inputsPerGroup + tap.back()));
    return pixel.to(widen(dtype)) *
           weights.at(addGroup(join(tap, output.back()), last, group))
               .to(widen(dtype));
  };
  return reshape(sumWidened(*filter.emitter, dtype,
                            splitGroups(outputShape, channel, outputsPerGroup),
                            Indices(filter.shape).drop_back(), getTerm),
                 outputShape);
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
  PhasedGradient(const Convolution &conv, const Tensor &filter)
      : emitter(*filter.emitter), conv(conv), filter(filter),
        channels(filter.shape.end()[-2]) {}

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

  Emitter &emitter;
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
      generate(emitter, filter.dtype, join(taps, phases), [&](Indices at) {
        Shape tap;
        for (auto [dim, each] : llvm::enumerate(chosen))
          tap.push_back(at[rank + 1 + dim] + each.first +
                        (each.taps - 1 - at[dim]) *
                            conv.slides[dim + 1].stride);
        return filter.at(join(tap, {at.back(), at[rank]}));
      });
  weights = reshape(weights, join(taps, product(phases)));
  Tensor part = sumWidened(
      emitter, filter.dtype, join(windows, product(phases)), taps,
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
  part = generate(emitter, part.dtype, place.getShape(), [&](Indices at) {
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
  result = zeros(emitter, filter.dtype, join(split, channels));
  addPhases({});
  Window inside(join(whole, channels));
  for (size_t dim : conv.getSpace())
    inside.narrow(static_cast<int64_t>(dim), conv.slides[dim].before,
                  conv.slides[dim].size);
  Tensor image = extract(reshape(result, join(whole, channels)), inside);
  return generate(emitter, image.dtype, conv.arrange(image.shape),
                  [&](Indices at) { return image.at(conv.normalize(at)); });
}

Tensor Convolution::applyBackwards(const Tensor &gradient, const Tensor &filter,
                                   Indices shape) const {
  if (PhasedGradient::suits(*this))
    return PhasedGradient(*this, filter).build(gradient);
  Tensor spaced = spread(gradient);
  size_t channel = getChannelDim(), last = getRank() - 1;
  Tensor weights = splitOutputs(filter, last);
  auto getTerm = [&](Indices split, Indices tap) {
    auto [at, group] = takeGroup(split, channel);
    Shape position = normalize(at);
    Scalar term = spaced.at(
        locateBack(position, tap, group * outputsPerGroup + tap.back()));
    Shape weight = join(tap.drop_back(), {position.back(), tap.back()});
    return term.widen() * weights.at(addGroup(weight, last, group)).widen();
  };
  return reshape(sumWidened(*filter.emitter, filter.dtype,
                            splitGroups(shape, channel, inputsPerGroup),
                            join(getTaps(), outputsPerGroup), getTerm),
                 shape);
}
