//===- Schedule.cpp - Share a nest's terms among threads ------------------===//

#include "Schedule.h"

#include "KernelBuilder.h"

using namespace spool::device;

/// About as many groups as keep a large GPU busy.
constexpr int64_t kManyGroups = 1024;

/// A lane is worth its barrier if it saves this many terms.
constexpr int64_t kMinTermsPerLane = 8;

/// A warp reads neighbouring terms together, if there are enough.
static Schedule startSchedule(int64_t terms, bool areAdjacent,
                              int64_t threads) {
  Schedule schedule;
  schedule.areLanesAdjacent = areAdjacent;
  if (areAdjacent && terms >= 2 * kWarpThreads)
    schedule.lanes = std::min(kWarpThreads, threads);
  return schedule;
}

Schedule Schedule::forGrid(int64_t points, int64_t terms, bool areAdjacent,
                           int64_t threads) {
  Schedule schedule = startSchedule(terms, areAdjacent, threads);
  int64_t &lanes = schedule.lanes;
  // Otherwise a warp reads neighbouring points together.
  int64_t minSlots = areAdjacent ? 1 : std::min(kWarpThreads, points);
  while (2 * lanes * minSlots <= threads &&
         2 * lanes * kMinTermsPerLane <= terms &&
         points * lanes < kManyGroups * threads / 2)
    lanes *= 2;
  constexpr int64_t kMinTermsPerChunkAndLane = 32;
  int64_t groups = llvm::divideCeilSigned(points, threads / lanes);
  int64_t most = terms / lanes / kMinTermsPerChunkAndLane;
  if (most > 4)
    schedule.chunks = std::clamp<int64_t>(kManyGroups / groups, 1, most);
  return schedule;
}

Schedule Schedule::forGroup(int64_t points, int64_t terms, bool areAdjacent,
                            int64_t threads) {
  Schedule schedule = startSchedule(terms, areAdjacent, threads);
  while (terms >= 4 * kMinTermsPerLane &&
         2 * schedule.lanes * std::max<int64_t>(points, 1) <= threads &&
         2 * schedule.lanes * kMinTermsPerLane <= terms)
    schedule.lanes *= 2;
  return schedule;
}
