//===- NestEmitter.h - Write a nest's loops into a kernel -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H

#include "Nest.h"
#include "Schedule.h"

namespace spool::device {

class NestEmitter {
public:
  using Values = KernelBuilder::Values;

  /// `extents` are the kernel's own values. Without `hasViews` it can only
  /// `hold`, but can do so before the operands exist.
  NestEmitter(KernelBuilder &kernel, const Nest &nest, Indices extents,
              bool hasViews = true);

  /// Has `loop` go over only a group's share of its steps.
  void narrow(unsigned loop, const Share &share);
  Index countPoints() const { return multiply(extents, nest.pointLoops); }

  /// Loads from `view` the terms of an input that this thread needs in its one
  /// pass. `useHeld` has a pass take them from there.
  Values hold(const Schedule &schedule, unsigned operand, const View &view);
  void useHeld(unsigned operand, Values terms);

  /// For a group of one warp, which has operands in its registers. `isOwn` says
  /// that each thread needs the very elements that it holds.
  void emitPassInWarp(int64_t pass, function_ref<bool(unsigned operand)> isOwn);

  /// Has the group compute the `pass`th set of as many points as it can.
  void emitPass(const Schedule &schedule, Index pass);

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

  /// If set, a condition on writing the results that all groups see.
  Value writesMemoryIf;

private:
  struct Role {
    Index lane, point;
    Value exists;
  };

  Role findRole(const Schedule &schedule, Index pass);
  Indices getCounters(Index point) const;
  Index getStep(unsigned loop, const Indices &counters) const;
  Values emitBody(const Indices &counters, ValueRange results);
  Values emitTerms(Indices counters, Index first, int64_t step, Values results);

  KernelBuilder &kernel;
  const Nest &nest;
  Indices extents;
  SmallVector<std::optional<Share>, 4> shares;
  unsigned heldOperand = 0;
  Values held;
  /// By operand. A scalar has an empty one.
  SmallVector<View, 4> views;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_NESTEMITTER_H
