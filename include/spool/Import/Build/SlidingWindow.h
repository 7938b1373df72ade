//===- SlidingWindow.h - A window that moves over an image ------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_SLIDINGWINDOW_H
#define SPOOL_IMPORT_BUILD_SLIDINGWINDOW_H

#include "spool/Import/Build/Views.h"

namespace spool::build {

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
  /// An undilated window may be far larger than the image. A small one keeps
  /// its static size.
  void dropIdleTaps();

  Index size, taps, stride, dilation;
  Index before, after, steps;
};

/// A window over an image or a volume. Positions are in the order batch, space
/// and channel whatever the data format; `arrange` gives the tensor's order. A
/// tap has an entry for each dimension of space.
struct SlidingWindow {
  size_t getRank() const { return slides.size(); }
  /// The dimensions of space.
  auto getSpace() const { return llvm::seq<size_t>(1, getRank() - 1); }
  Shape arrange(Indices position) const;
  Shape normalize(Indices position) const;
  /// In the tensor's order.
  size_t getChannelDim() const { return isChannelFirst ? 1 : getRank() - 1; }

  Tensor padImage(const Tensor &image, Scalar filler) const {
    return pad(image, arrange(collect(&Slide::before)),
               arrange(collect(&Slide::after)), filler);
  }
  Shape getTaps() const {
    return Shape(Indices(collect(&Slide::taps)).drop_front().drop_back());
  }
  Shape getOutputShape(Index channels) const {
    return arrange(join(Indices(collect(&Slide::steps)).drop_back(), channels));
  }
  /// Of the padded image.
  Shape locate(Indices output, Indices tap, Index channel) const;

  /// Puts each element of an output's gradient where its window ends in the
  /// padded image, with zeros between and around them.
  Tensor spread(const Tensor &gradient) const;
  /// Of the spread gradient: the window that has the image's `position` at
  /// `tap`.
  Shape locateBack(Indices position, Indices tap, Index channel) const;

  Shape collect(Index Slide::*field) const {
    return llvm::map_to_vector<4>(
        slides, [&](const Slide &slide) { return slide.*field; });
  }

  SmallVector<Slide, 5> slides;
  bool isChannelFirst = false;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_SLIDINGWINDOW_H
