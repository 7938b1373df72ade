//===- Schedule.cpp - Share a nest's terms among threads ------------------===//

#include "Schedule.h"

#include "KernelBuilder.h"

using namespace spool::device;

/// A lane is worth its barrier if it saves this many terms.
constexpr int64_t kMinTermsPerLane = 8;

Schedule Schedule::forGrid(int64_t points, int64_t terms, int64_t width,
                           bool areAdjacent, bool maySplit, int64_t threads,
                           int64_t manyThreads) {
  constexpr int64_t kMinRunsPerLane = 4;
  Schedule schedule;
  schedule.areLanesAdjacent = areAdjacent;
  int64_t &lanes = schedule.lanes;
  // Neighbouring threads read at least this many runs together. A short line is
  // better than an idle device, if groups cannot share the terms.
  int64_t line = std::max<int64_t>((areAdjacent ? 32
                                    : maySplit  ? 64
                                                : 8) /
                                       width,
                                   1);
  while (areAdjacent && 2 * lanes <= std::min({line, terms, threads}))
    lanes *= 2;
  int64_t minSlots = areAdjacent ? 1 : std::min({line, kWarpThreads, points});
  while (2 * lanes * minSlots <= threads &&
         2 * lanes * kMinRunsPerLane <= terms && points * lanes < manyThreads)
    lanes *= 2;
  // A thread with a run of points gives them to as many lanes to combine.
  if (!areAdjacent && lanes > 1 && lanes < width)
    lanes = terms >= kMinRunsPerLane * width && width <= threads ? width : 1;
  return schedule;
}

Schedule Schedule::forGroup(int64_t points, int64_t terms, bool areAdjacent,
                            int64_t threads) {
  Schedule schedule;
  schedule.areLanesAdjacent = areAdjacent;
  // A warp reads neighbouring terms together, if there are enough.
  if (areAdjacent && terms >= 2 * kWarpThreads)
    schedule.lanes = std::min(kWarpThreads, threads);
  while (terms >= 4 * kMinTermsPerLane &&
         2 * schedule.lanes * std::max<int64_t>(points, 1) <= threads &&
         2 * schedule.lanes * kMinTermsPerLane <= terms)
    schedule.lanes *= 2;
  return schedule;
}
