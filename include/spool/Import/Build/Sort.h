//===- Sort.h - Sorting, and finding equal rows -----------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_SORT_H
#define SPOOL_IMPORT_BUILD_SORT_H

#include "spool/Import/Build/Rows.h"

namespace spool::build {

/// The positions of the `count` highest or lowest of `size` values. Ties keep
/// their order.
Tensor rankValues(Emitter &emitter, DType dtype, Index size, Index count,
                  bool isFalling, function_ref<Scalar(Index)> getValue);

/// Those values, and then their positions, along the last dimension of `x`.
std::pair<Tensor, Tensor> takeBest(const Tensor &x, Index count,
                                   bool isFalling);

/// A matrix with a row for each slice of `x` along `axis`.
Tensor listSlices(const Tensor &x, int64_t axis);

/// -1, 0 or 1 as row `lhs` of the matrix `keys` is before, equal to or after
/// row `rhs`. NaN comes last, and equals no NaN of another row.
Scalar compareRows(const Tensor &keys, Index lhs, Index rhs);

/// The positions of the rows of `keys`, by rising value. Ties keep their order.
/// Takes linear time if they are sorted already.
Tensor sortRows(const Tensor &keys);

/// Sets of equal rows.
struct Groups {
  /// Numbers them by rising value.
  static Groups sort(const Tensor &keys);
  /// Numbers them by their first occurrence, in linear time.
  static Groups hash(const Tensor &keys);

  /// The first row that equals `row`.
  Index getFirstEqual(Index row) const {
    return firsts.at({ids.at({row}).toIndex()}).toIndex();
  }

  /// The group of each row, and the first row of each group.
  Tensor ids, firsts;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_SORT_H
