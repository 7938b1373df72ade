//===- Schedule.h - How to run a kernel's loops -----------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_CPU_KERNEL_SCHEDULE_H
#define SPOOL_LIB_TARGET_CPU_KERNEL_SCHEDULE_H

#include "Kernel.h"

#include "spool/Target/CPU/Machine.h"

namespace spool {

/// What the other threads are doing around a kernel.
enum class Threads : uint8_t {
  Idle,
  /// They share its neighbours, so its data is in their caches.
  Near,
  /// They have work of their own.
  Taken
};

/// Parallel loops run in their order, outside the reductions. Each step of the
/// innermost covers a tile of `rows` by `vectors` vectors of `lanes`.
struct Schedule {
  Schedule(const Kernel &kernel, const Machine &machine, Threads threads);

  /// How many steps of `loop` one full tile covers.
  int64_t getTileSize(unsigned loop) const;

  std::optional<unsigned> vectorLoop;
  int64_t lanes = 1;
  /// How many of the lanes fit in one register.
  int64_t lanesInRegister = 1;
  int64_t vectors = 1;
  /// A parallel loop along which loaded vectors are used again, or turned.
  std::optional<unsigned> rowLoop;
  int64_t rows = 1;
  /// Inputs that run along the rows, so that a tile loads them turned.
  llvm::SmallVector<unsigned, 1> turnedInputs;
  /// If not 0, blocks of this many row tiles go outermost, to stay in cache.
  int64_t rowTilesInBlock = 0;

  /// A large input that the reduction reads from end to end,
  /// and how many elements ahead to fetch it.
  std::optional<unsigned> streamedInput;
  int64_t prefetchDistance = 0;

  /// Up to two loops whose tiles threads share out, the outer one first.
  llvm::SmallVector<unsigned, 2> threadedLoops;
  /// The fewest points for which threads are worth waking.
  int64_t minThreadedPoints = 0;

  /// Small enough to unroll whole.
  bool isTiny = false;
};

/// How many lanes fit in a register: 1 if the body cannot work on vectors.
int64_t countLanes(const Kernel &kernel, const Machine &machine);

/// Emits the loops of `kernel` where `builder` is.
void emitKernel(mlir::OpBuilder &builder, const Kernel &kernel,
                const Schedule &schedule);

} // namespace spool

#endif // SPOOL_LIB_TARGET_CPU_KERNEL_SCHEDULE_H
