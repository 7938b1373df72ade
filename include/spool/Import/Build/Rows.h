//===- Rows.h - Moving and counting rows ------------------------*- C++ -*-===//
//
// A row is all that lies under a position in a tensor's leading dimensions.
// Positions and counts are vectors of int64. Indices are trusted: the op has
// checked them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_ROWS_H
#define SPOOL_IMPORT_BUILD_ROWS_H

#include "spool/Import/Build/Views.h"

namespace spool::build {

inline Scalar toPosition(Emitter &emitter, Index index) {
  return Scalar::fromIndex(emitter, DType::Int64, index);
}

/// `vector` as a matrix of one column.
inline Tensor toColumn(const Tensor &vector) {
  return reshape(vector, {vector.shape[0], 1});
}

Tensor gatherRows(const Tensor &tensor, const Tensor &positions);

/// Null for a plain replacement.
using Combiner = Scalar (*)(Scalar, Scalar);
Scalar keepLower(Scalar old, Scalar x);
Scalar keepHigher(Scalar old, Scalar x);

/// Combines the rows of `updates` under the positions of `outer`, in order,
/// into the rows of `target` that `locate` gives, unless it says to skip them.
Tensor scatterRows(const Tensor &target, const Tensor &updates, Indices outer,
                   Combiner combine,
                   function_ref<std::pair<Shape, Condition>(Indices)> locate);

/// How often each of the `count` ids occurs.
Tensor countIds(const Tensor &ids, Index count);

/// The window of all that lies under `position` in the leading dimensions.
Window getRowWindow(Indices shape, Indices position);

/// The row-major offsets of the positions in `shape` at which `predicate`
/// holds.
Tensor findOffsets(Emitter &emitter, Indices shape,
                   function_ref<Condition(Indices)> predicate);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_ROWS_H
