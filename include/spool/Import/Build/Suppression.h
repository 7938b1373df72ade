//===- Suppression.h - Non-maximum suppression ------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_SUPPRESSION_H
#define SPOOL_IMPORT_BUILD_SUPPRESSION_H

#include "spool/Import/Build/NodeBuilder.h"

namespace spool::build {

/// The score of a box that can no longer be picked.
constexpr double kGone = -std::numeric_limits<double>::infinity();

/// The boxes in the order picked. Entries past `count` are zeros.
struct Picks {
  Tensor classes, boxes, scores;
  Index count;
};

/// What the score of `box` becomes when `winner`, of the same class, is picked.
using Rescore =
    function_ref<Scalar(Index kind, Index winner, Index box, Scalar score)>;

/// Picks the best box that is left, up to `total` times and `perClass` times in
/// a class. `scores` has a row for each class. Of equal scores the first wins.
/// A pick costs one pass over the classes, and one over its own row.
Picks pickBoxes(NodeBuilder &op, const Tensor &scores, Scalar threshold,
                Index perClass, Index total, Rescore rescore);

/// The intersection over the union of two boxes, each at a position in `boxes`
/// and given by any two opposite corners.
Scalar getOverlap(const Tensor &boxes, Indices first, Indices second);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_SUPPRESSION_H
