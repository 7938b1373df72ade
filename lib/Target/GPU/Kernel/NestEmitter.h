//===- NestEmitter.h - Write a nest's loops into a kernel -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H

#include "Nest.h"
#include "Schedule.h"

namespace spool::device {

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

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
