//===- Nest.h - A linalg op as points and terms -----------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_NEST_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_NEST_H

#include "KernelBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool::device {

/// A `linalg` op on buffers, as `points` that each combine some `terms`.
struct Nest {
  explicit Nest(mlir::linalg::LinalgOp op);

  /// Whether a kernel can do all that `op` does.
  static bool isSupported(mlir::linalg::LinalgOp op);
  /// Whether `op` copies one block of bytes.
  static bool isPlainCopy(mlir::linalg::LinalgOp op);
  /// Whether `op` counts out the slots for a scatter or a gather. The host
  /// keeps those, and would have to read them back.
  static bool onlyListsSlots(mlir::linalg::LinalgOp op);

  /// The product of these loops' extents, with `guess` for a dynamic one.
  int64_t estimate(ArrayRef<unsigned> loops, int64_t guess) const;
  int64_t estimatePoints() const { return estimate(pointLoops, 64); }
  int64_t estimateTerms() const { return estimate(termLoops, 1024); }
  /// The extents, computed on the host.
  Indices getExtents(mlir::OpBuilder &host) const;
  /// The largest input, or null.
  mlir::OpOperand *findLargestInput() const;
  /// Whether the last subscript of `operand` changes from term to term.
  bool hasAdjacentTerms(mlir::OpOperand &operand) const;

  mutable mlir::linalg::LinalgOp op;
  /// Dynamic where no operand's type says.
  SmallVector<int64_t> extents;
  SmallVector<unsigned> pointLoops;
  SmallVector<unsigned> termLoops;
  /// Whether a point's results stay where they are from term to term.
  bool accumulates = true;
  /// The op that adds a term to the one result, if their order is free.
  Operation *combiner = nullptr;
  /// The product that is the term of a sum.
  Operation *product = nullptr;
  /// The fill that gives the result its first value, which this does instead.
  mlir::linalg::FillOp fill;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_NEST_H
