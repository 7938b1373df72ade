//===- Nest.h - Share a linalg op's loops among threads ---------*- C++ -*-===//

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

/// Makes a `linalg` op of each `memref.copy` in `root`.
void convertCopiesToNests(Operation *root);

/// How the terms of each point are shared.
struct Schedule {
  /// For a kernel of its own.
  static Schedule forGrid(int64_t points, int64_t terms, bool areAdjacent,
                          int64_t threads);
  /// For one group that does all the points.
  static Schedule forGroup(int64_t points, int64_t terms, bool areAdjacent,
                           int64_t threads);

  /// Among this many threads of a group.
  int64_t lanes = 1;
  /// Whether those are neighbours, rather than the threads of one lane.
  bool areLanesAdjacent = false;
  /// And among this many groups, whose results a second kernel combines.
  int64_t chunks = 1;
};

class NestEmitter {
public:
  /// `extents` are the kernel's own values.
  NestEmitter(KernelBuilder &kernel, const Nest &nest, Indices extents);

  /// Has `loop` go over only `count` of its steps.
  void narrow(unsigned loop, Index first, int64_t count);

  /// Has the group compute the `pass`th set of as many points as it can. With
  /// several chunks, each one's result goes to `partials`.
  void emitPass(const Schedule &schedule, Index pass, Index chunk = 0);

  /// The result's value before any term, and where it goes.
  Value loadInitial(unsigned result, const Indices &counters);
  void storeResult(Value value, unsigned result, const Indices &counters);
  Value loadOperand(unsigned operand, const Indices &counters);

  /// Indexed by chunk and point.
  std::optional<View> partials;
  /// Makes this the second kernel, whose terms are the `partials`.
  bool combinesPartials = false;
  /// If set, a condition on writing the results that are not on chip.
  Value writesMemoryIf;

private:
  using Values = KernelBuilder::Values;

  Indices getPosition(unsigned operand, const Indices &counters);
  Values emitBody(const Indices &counters, ValueRange results);
  Values emitTerms(Index point, Indices counters, Index first, int64_t step,
                   Values results);
  Value combine(Value lhs, Value rhs);
  Value buildNeutral();
  Value combineLanes(const Schedule &schedule, Index lane, Value partial);

  KernelBuilder &kernel;
  const Nest &nest;
  Indices extents;
  Indices origins;
  /// By operand. A scalar has an empty one.
  SmallVector<View, 4> views;
};

/// Launches `nest` as a product in tiles, if it is one and is large enough.
bool tryLaunchMatmul(const Nest &nest, KernelLibrary &library, int64_t threads,
                     int64_t sharedBytes);

/// The kernel's versions of the host's `extents`.
Indices passExtents(KernelBuilder &kernel, const Indices &extents);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_NEST_H
