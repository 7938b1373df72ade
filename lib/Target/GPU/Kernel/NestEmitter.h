//===- NestEmitter.h - Write a nest's loops into a kernel -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H

#include "Nest.h"
#include "Schedule.h"

namespace spool::device {

class NestEmitter {
public:
  using Values = KernelBuilder::Values;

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

  /// An operand's memory, which is null for a scalar, and its subscripts.
  const View &getView(unsigned operand) const { return views[operand]; }
  Indices getPosition(unsigned operand, const Indices &counters);
  /// Computes one step of the op, given the inputs that its body uses.
  Values emitPayload(const Indices &counters,
                     function_ref<Value(unsigned operand)> getInput,
                     ValueRange results);

  // For a nest with a combiner.
  Value combine(Value lhs, Value rhs);
  Value buildNeutral();
  /// Gives lane 0 the result of all. Every thread of the group must get here.
  Value combineLanes(const Schedule &schedule, Index lane, Value partial);
  /// Whether that uses the scratch memory, which is free after a barrier.
  bool usesScratch(const Schedule &schedule) const;

  /// Indexed by chunk and point.
  std::optional<View> partials;
  /// Makes this the second kernel, whose terms are the `partials`.
  bool combinesPartials = false;
  /// If set, a condition on writing the results that are not on chip.
  Value writesMemoryIf;

private:
  Values emitBody(const Indices &counters, ValueRange results);
  Values emitTerms(Index point, Indices counters, Index first, int64_t step,
                   Values results);

  KernelBuilder &kernel;
  const Nest &nest;
  Indices extents;
  Indices origins;
  /// By operand. A scalar has an empty one.
  SmallVector<View, 4> views;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
