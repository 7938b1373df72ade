//===- IndependentRows.h - Rows that never meet in a loop -------*- C++ -*-===//
//
// Internal. Works on buffers, for any target.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_ANALYSIS_INDEPENDENTROWS_H
#define SPOOL_ANALYSIS_INDEPENDENTROWS_H

#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace spool {

/// Whether a slice suits a caller in one dimension of its source.
using SliceTest = llvm::function_ref<bool(mlir::memref::SubViewOp, unsigned)>;

/// The dimension of `source` that `dim` of its `view` shows, and shows alone.
std::optional<unsigned> traceDim(mlir::Value view, unsigned dim,
                                 mlir::Value source, SliceTest suits);

/// A way to share out a loop, in which each worker runs all the steps on its
/// own rows and never waits for another. All compute the same scalars.
///
/// A base that is written and not in `dims` is either allocated in the loop, so
/// that each worker can have its own, or never read in it, so that one worker
/// can write it for all. A kernel that is not in `loops` writes only those.
struct IndependentRows {
  /// `loop` must hold no container op and carry no buffer. The number of rows
  /// is more than one, or else comes from outside the loop. If there is no way,
  /// `mixer` may be given an op in which the rows meet.
  static std::optional<IndependentRows> find(mlir::Operation *loop,
                                             bool allowTotals = false,
                                             mlir::Operation **mixer = nullptr);

  /// May be dynamic.
  int64_t count = 0;
  Sizes::Size size;
  /// For a `linalg` op or a copy, which of its loops goes over the rows.
  llvm::DenseMap<mlir::Operation *, unsigned> loops;
  /// For a base that is written, which of its dimensions has the rows.
  llvm::DenseMap<mlir::Value, unsigned> dims;
  /// For a base that one kernel folds all rows into, the op that does it. Each
  /// worker needs a total of its own.
  llvm::DenseMap<mlir::Value, mlir::Operation *> totals;
};

} // namespace spool

#endif // SPOOL_ANALYSIS_INDEPENDENTROWS_H
