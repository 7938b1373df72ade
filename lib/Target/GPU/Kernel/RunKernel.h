//===- RunKernel.h - A kernel that moves runs of neighbours -----*- C++ -*-===//
//
// Several loops count as one, whose steps a thread takes a few at a time: a
// run. Each operand finds a run in its own way, so an operand that is
// contiguous needs no division, whatever is broadcast beside it. A run moves as
// one vector if it is contiguous and aligned, which the kernel tests, and else
// element by element. That decides no result.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_RUNKERNEL_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_RUNKERNEL_H

#include "NestEmitter.h"

#include "spool/Target/GPU/Machine.h"

namespace spool::device {

constexpr int64_t kVectorBytes = 16;

/// From the outermost to the innermost.
using Loops = SmallVector<unsigned>;

/// A step of some loops that count as one.
struct Coordinate {
  ArrayRef<unsigned> loops;
  Index step;
};

/// `width` steps from `start`, which is a step that exists and a multiple of
/// `width`. Those past the loops' end read what the first does, and write
/// nothing.
struct Run {
  Coordinate start;
  int64_t width;
  /// Where the other loops are.
  SmallVector<Coordinate, 2> others;
};

/// Memory whose address is linear in the loops' counters.
struct Access {
  /// With one dimension.
  View view;
  /// By loop.
  Indices strides;
  /// Pairs of loops of which the first is known to step over all of the second.
  SmallVector<std::pair<unsigned, unsigned>> nested;
};

/// Whether `nest` only writes its results, at linear addresses. Computing one
/// of its steps twice then does no harm.
bool suitsRuns(const Nest &nest);

/// Whether the steps of `loop` read or write neighbours in `operand`.
bool isContiguous(const Nest &nest, mlir::OpOperand &operand, unsigned loop);

/// `loops`, without those that have one step.
Loops dropUnitLoops(const Nest &nest, ArrayRef<unsigned> loops);

inline Index minimum(mlir::OpBuilder &at, Index lhs, Index rhs) {
  return {at, at.createOrFold<mlir::arith::MinUIOp>(at.getUnknownLoc(),
                                                    lhs.materialize(at),
                                                    rhs.materialize(at))};
}

class RunKernel : public KernelBuilder {
public:
  /// `hostExtents` may end with a loop that is not the nest's.
  RunKernel(const Nest &nest, const Indices &hostExtents,
            const GPUMachine &machine);

  Index count(ArrayRef<unsigned> loops) const {
    return multiply(extents, loops);
  }

  /// None for a scalar, or if a subscript is not linear.
  std::optional<Access> getAccess(unsigned operand);
  /// For a flat `buffer` that has an element for each step of `loops`.
  Access getDenseAccess(Value buffer, ArrayRef<unsigned> loops);
  /// Promises that this kernel writes nothing that it reads through `view`.
  void markReadOnly(const View &view);
  /// Lets a group have a multiprocessor's registers to itself.
  void takeAllRegisters();

  /// The elements of each of `runs`, which differ only in their steps. No load
  /// waits for another.
  SmallVector<Values> loadRuns(const Access &access, ArrayRef<Run> runs);
  SmallVector<Values> loadRuns(unsigned operand, ArrayRef<Run> runs);
  void storeRun(ValueRange elements, const Access &access, const Run &run);
  /// For each element of `run`, the counters that the nest's body uses.
  SmallVector<Indices> getCounters(const Run &run);
  /// Whether the `number`th element of `run` is before the loops' end.
  Value exists(const Run &run, int64_t number);

  /// Elements as the vector that memory holds, and back.
  Value pack(ValueRange elements);
  Values unpack(Value vector, Type element);
  /// The address of an element of a flat view.
  Index getAddress(const View &view, Index offset);

  Values choose(Value condition, function_ref<Values()> ifTrue,
                function_ref<Values()> ifFalse);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Index select(Value condition, Index ifTrue, Index ifFalse);

  const Nest &nest;
  const Indices extents;
  NestEmitter emitter;

private:
  /// Loops that an access walks with one stride.
  struct Span {
    Index size;
    Index stride;
  };
  /// From the innermost.
  using Spans = SmallVector<Span, 4>;

  Spans collapse(const Access &access, ArrayRef<unsigned> loops);
  Indices split(const Spans &spans, const Coordinate &place);
  Index locate(const Access &access, const Coordinate &place);
  Index locateStart(const Access &access, const Run &run);
  Indices locateEach(const Access &access, const Run &run);
  Value isVector(const Access &access, const Run &run);
  SmallVector<Indices> getCounters(const Run &run,
                                   function_ref<bool(unsigned loop)> isUsed);
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_RUNKERNEL_H
