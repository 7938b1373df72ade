//===- Schedule.h - Share a nest's terms among threads ----------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H

#include <cstdint>

namespace spool::device {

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

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_SCHEDULE_H
