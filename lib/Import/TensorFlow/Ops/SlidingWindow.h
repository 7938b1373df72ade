//===- SlidingWindow.h - A window that moves over an image ------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H

#include "OpContext.h"

namespace spool::tf {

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

  Index size, taps, stride, dilation;
  Index before, after, steps;
};

/// A window over an image or a volume. Positions are in the order batch, space
/// and channel whatever the data format; `arrange` gives the tensor's order. A
/// tap has an entry for each dimension of space.
class Geometry {
public:
  explicit Geometry(OpContext &op);

  size_t getRank() const { return slides.size(); }
  /// The dimensions of space.
  auto getSpace() const { return llvm::seq<size_t>(1, getRank() - 1); }
  Shape arrange(Indices position) const;
  Shape normalize(Indices position) const;
  /// In the tensor's order.
  size_t getChannelDim() const { return isChannelFirst ? 1 : getRank() - 1; }

  /// An attribute with a positive entry for each dimension.
  Shape getSizes(StringRef name) const;
  /// The same for entries that are not an attribute.
  Shape checkSizes(const Shape &sizes, StringRef name) const;
  bool setWindow(Indices imageShape, Indices taps, Indices strides);
  /// For a filter, whose shape starts with its taps.
  bool setFilter(Indices imageShape, Indices filterShape);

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

  SmallVector<Slide, 5> slides;

private:
  Shape collect(Index Slide::*field) const {
    return llvm::map_to_vector<4>(
        slides, [&](const Slide &slide) { return slide.*field; });
  }

  OpContext &op;
  bool isChannelFirst;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H
