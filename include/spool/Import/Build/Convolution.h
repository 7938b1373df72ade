//===- Convolution.h - Convolutions, and their transposes -------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_CONVOLUTION_H
#define SPOOL_IMPORT_BUILD_CONVOLUTION_H

#include "spool/Import/Build/SlidingWindow.h"

namespace spool::build {

/// A convolution whose channels may be in groups that do not mix. A filter has
/// its taps, then the inputs of one group, then all outputs.
struct Convolution : SlidingWindow {
  /// `image` has its padding. The terms are computed in `dtype`.
  Tensor apply(const Tensor &image, const Tensor &filter, DType dtype) const;
  /// The gradient of an image of `shape`, given that of the output.
  Tensor applyBackwards(const Tensor &gradient, const Tensor &filter,
                        Indices shape) const;

  /// `shape` with a dimension for the group in front of the channels at `dim`,
  /// unless there is one group. Kernels then find their channels without
  /// dividing.
  Shape splitGroups(Indices shape, size_t dim, Index perGroup) const {
    auto at = static_cast<int64_t>(dim);
    return groups.is(1)
               ? Shape(shape)
               : insertDim(replaceDim(shape, at, perGroup), at, groups);
  }
  /// The same for a position.
  Shape addGroup(Indices position, size_t dim, Index group) const {
    return groups.is(1) ? Shape(position)
                        : insertDim(position, static_cast<int64_t>(dim), group);
  }
  /// The reverse of that.
  std::pair<Shape, Index> takeGroup(Indices position, size_t dim) const {
    if (groups.is(1))
      return {Shape(position), 0};
    return {removeDim(position, static_cast<int64_t>(dim)), position[dim]};
  }
  Tensor splitOutputs(const Tensor &tensor, size_t dim) const {
    return reshape(tensor, splitGroups(tensor.shape, dim, outputsPerGroup));
  }

  Index groups = 1, inputsPerGroup = 1, outputsPerGroup = 1;
  Shape outputShape = {};
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_CONVOLUTION_H
