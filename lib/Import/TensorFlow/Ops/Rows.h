//===- Rows.h - Moving, counting and grouping rows --------------*- C++ -*-===//
//
// What the ops on segments, sparse and ragged tensors are made of. A row is all
// that lies under a position in a tensor's leading dimensions. Positions and
// counts are vectors of int64. Indices are trusted: the op has checked them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROWS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROWS_H

#include "Ops/Shared.h"

namespace spool::tf {

inline Scalar toPosition(Emitter &emitter, Index index) {
  return Scalar::fromIndex(emitter, DType::Int64, index);
}

/// `vector` as a matrix of one column.
inline Tensor toColumn(const Tensor &vector) {
  return reshape(vector, {vector.shape[0], 1});
}

//===----------------------------------------------------------------------===//
// In Gather.cpp
//===----------------------------------------------------------------------===//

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
/// Rows with a negative id are left out.
Tensor scatterById(const Tensor &target, const Tensor &data, const Tensor &ids,
                   Combiner combine);

/// That `ids` has one entry for each row of `data`.
bool requirePrefix(OpContext &op, const Tensor &ids, const Tensor &data,
                   StringRef what);
/// The shape of `count` rows like those of `data` under its `ids`.
Shape getRowsShape(Index count, const Tensor &data, const Tensor &ids);
/// At least -1.
Index findHighest(const Tensor &ids);
/// How often each of the `count` ids occurs.
Tensor countIds(const Tensor &ids, Index count);

//===----------------------------------------------------------------------===//
// In Sort.cpp
//===----------------------------------------------------------------------===//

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

void addSortOps(OpTable &table);

//===----------------------------------------------------------------------===//
// In Sparse.cpp
//===----------------------------------------------------------------------===//

/// That the three are the parts of one sparse tensor.
bool requireSparse(OpContext &op, const Tensor &indices, const Tensor &values,
                   const Tensor &denseShape);
/// That each row of `indices` is a position in `shape`.
bool requireInside(OpContext &op, const Tensor &indices, Indices shape);
/// The position that row `entry` of `indices` lists.
Shape getListedPosition(const Tensor &indices, Index entry, size_t rank);

//===----------------------------------------------------------------------===//
// In Ragged.cpp
//===----------------------------------------------------------------------===//

/// Where each row of `lengths` starts, and then where the last one ends.
Tensor getSplits(const Tensor &lengths);
/// That `splits` rises from 0 to `count`.
bool requireSplits(OpContext &op, const Tensor &splits, Index count);
/// The row of each of the `count` values that `splits` divides.
Tensor getRowIds(const Tensor &splits, Index count);
/// The indices, values and shape of a sparse matrix whose rows have `lengths`
/// of the `values`, at their starts.
Tensors getSparseRows(const Tensor &lengths, const Tensor &values);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROWS_H
