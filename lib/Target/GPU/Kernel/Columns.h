//===- Columns.h - Share the columns of a step among groups -----*- C++ -*-===//
//
// Each group keeps some columns of a product's weights, computes those columns
// of its result, and goes on with them through the element-wise ops that
// follow. A cell slices its gates out of one product, so a group has the same
// columns of each slice.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_COLUMNS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_COLUMNS_H

#include "Nest.h"

#include "spool/Analysis/BufferUses.h"

namespace spool::device {

/// A loop or a dimension of which each group has the same part in each period.
struct Cut {
  bool operator==(const Cut &other) const {
    return position == other.position && period == other.period;
  }
  bool operator!=(const Cut &other) const { return !(*this == other); }

  unsigned position;
  int64_t period;
};

/// The input of a sum that is the same on every step and for every row.
struct Weights {
  OpOperand *use;
  /// The loop of its points that has the most steps.
  unsigned columnLoop;
  /// Its size, in a GPU's registers.
  int64_t words;
};

/// The dimension of `source` that the `loop` of a nest indexes through `use`,
/// if each slice between them starts at a multiple of `period` and is one long.
/// With no period, each starts at zero.
std::optional<unsigned> findIndexedDim(OpOperand &use, unsigned loop,
                                       Value source, int64_t period = 0);

struct SharedColumns {
  /// `rowLoops` are the loops that are already shared out.
  SharedColumns(ArrayRef<Nest> nests, ArrayRef<Weights> weights,
                const llvm::DenseMap<Operation *, unsigned> &rowLoops);

  /// How `use` cuts `source`, of which it is a view.
  std::optional<Cut> findCut(OpOperand &use, Value source) const;
  /// Whether each group touches only its own columns of what is written.
  bool isOwn(const BufferAccess &access) const;

  /// For a `linalg` op, its loop. Every group does all of any other op.
  llvm::DenseMap<Operation *, Cut> loops;
  /// For a base that is written, its dimension.
  llvm::DenseMap<Value, Cut> dims;

private:
  bool tryCut(const Nest &nest, Cut loop);
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_COLUMNS_H
