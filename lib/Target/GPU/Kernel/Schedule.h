//===- Schedule.h - Share a nest's terms among threads ----------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H

#include <cstdint>

namespace spool::device {

/// How the terms of each point are shared.
struct Schedule {
  /// For a kernel of its own. The terms if they are adjacent, and else the
  /// points, are counted in runs of `width`. `manyThreads` fill the device.
  static Schedule forGrid(int64_t points, int64_t terms, int64_t width,
                          bool areAdjacent, bool maySplit, int64_t threads,
                          int64_t manyThreads);
  /// For one group that does all the points.
  static Schedule forGroup(int64_t points, int64_t terms, bool areAdjacent,
                           int64_t threads);

  /// Among this many threads of a group.
  int64_t lanes = 1;
  /// Whether those are neighbours, rather than the threads of one lane.
  bool areLanesAdjacent = false;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H
