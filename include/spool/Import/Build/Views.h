//===- Views.h - Slices, reshapes and concatenations ------------*- C++ -*-===//
//
// These trust their operands: the op that calls them has made the checks.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_VIEWS_H
#define SPOOL_IMPORT_BUILD_VIEWS_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// Evenly spaced positions in each dimension of a tensor.
struct Window {
  /// All of `shape`.
  explicit Window(Indices shape)
      : offsets(shape.size(), 0), sizes(shape), strides(shape.size(), 1),
        dropped(shape.size(), false) {}

  Window &narrow(int64_t dim, Index offset, Index size);
  /// Takes one position, and leaves the dimension out of the window's shape.
  Window &pick(int64_t dim, Index offset);
  Shape getShape() const;
  /// Where a position in the window is in the whole tensor.
  Shape locate(Indices position) const;

  Shape offsets, sizes, strides;
  SmallVector<bool, 4> dropped;
};

Tensor extract(const Tensor &tensor, const Window &window);
/// A copy of `tensor` with `part` in the window.
Tensor insert(const Tensor &part, const Tensor &tensor, const Window &window);

Tensor reshape(const Tensor &tensor, Indices shape);
Tensor concatenate(ArrayRef<Tensor> parts, int64_t axis);
Tensor pad(const Tensor &tensor, Indices before, Indices after, Scalar filler);

/// `shape` with a dimension more, less or other.
Shape insertDim(Indices shape, int64_t dim, Index size);
Shape removeDim(Indices shape, int64_t dim);
Shape replaceDim(Indices shape, int64_t dim, Index size);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_VIEWS_H
