//===- Rows.h - Moving, counting and grouping rows --------------*- C++ -*-===//
//
// What the ops on segments, sparse and ragged tensors are made of.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROWS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROWS_H

#include "Ops/Shared.h"

#include "spool/Import/Build/Sort.h"

namespace spool::tf {

//===----------------------------------------------------------------------===//
// In Gather.cpp
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// In Sort.cpp
//===----------------------------------------------------------------------===//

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
