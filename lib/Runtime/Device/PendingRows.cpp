//===- PendingRows.cpp - Move many rows with few launches -----------------===//

#include "PendingRows.h"

#include <algorithm>
#include <map>
#include <tuple>

using namespace spool;
using namespace spool::runtime;

/// Random indices have neighbours now and then, which come as one longer row.
static constexpr int64_t kMaxRowsInRun = 8;
/// Up to this many places for each row, an array of counts beats a map.
static constexpr int64_t kMaxPlacesPerRow = 16;

void RowBatch::join() {
  for (size_t index = 2; index < offsets.size(); ++index) {
    int64_t previous = offsets[index - 2];
    if (offsets[index] != (previous < 0 ? -1 : previous + rowBytes))
      return;
  }
  rowBytes *= countRows();
  offsets.resize(2);
}

bool RowBatch::isEven() const {
  for (size_t index = 4; index < offsets.size(); ++index)
    if (offsets[index] - offsets[index - 2] !=
        offsets[index - 2] - offsets[index - 4])
      return false;
  return true;
}

void PendingRows::clear() {
  rows.clear();
  // `clear` would take time for each bucket that there has ever been.
  blocks.erase(blocks.begin(), blocks.end());
  element.reset();
  mayRepeat = false;
}

bool PendingRows::tryAdd(DevicePlace to, DevicePlace from, int64_t bytes,
                         std::optional<abi::Element> summed) {
  auto find = [&](DeviceBlock block) -> Use * {
    auto found = blocks.find(block);
    return found == blocks.end() ? nullptr : &found->second;
  };
  bool isFirst = rows.empty();
  bool hasNewSource = isFirst || from.block != rows.back().from.block;
  Use *target =
      !isFirst && to.block == rows.back().to.block ? written : find(to.block);
  if (isFirst) {
    rowBytes = bytes;
  } else {
    // A row that moves within its block goes alone.
    if (to.block == from.block || rows[0].to.block == rows[0].from.block ||
        (summed && element && summed != element))
      return false;
    if (bytes != rowBytes &&
        (bytes % rowBytes != 0 || bytes / rowBytes > kMaxRowsInRun))
      return false;
    if (target &&
        (!target->isWritten || (to.offset != target->high + rowBytes &&
                                (to.offset - target->low) % rowBytes != 0)))
      return false;
    if (Use *source = hasNewSource ? find(from.block) : nullptr;
        source && source->isWritten)
      return false;
  }

  int64_t last = to.offset + bytes - rowBytes;
  mayRepeat |= target && to.offset <= target->high;
  written = target ? target : &(blocks[to.block] = {true, to.offset, last});
  written->low = std::min(written->low, to.offset);
  written->high = std::max(written->high, last);
  if (hasNewSource && from.block)
    blocks.emplace(from.block, Use{false});
  if (summed)
    element = summed;
  for (; to.offset <= last; to.offset += rowBytes, from.offset += rowBytes)
    rows.push_back({to, from, summed.has_value()});
  return true;
}

std::vector<size_t> PendingRows::countRepeats() {
  std::vector<size_t> repeats;
  if (!mayRepeat)
    return repeats;
  int64_t numPlaces = 0;
  for (auto &[block, use] : blocks) {
    use.firstPlace = numPlaces;
    numPlaces += (use.high - use.low) / rowBytes + 1;
  }
  repeats.reserve(rows.size());
  auto countIn = [&](auto counts) {
    for (const Row &row : rows) {
      const Use &use = blocks[row.to.block];
      repeats.push_back(
          counts[use.firstPlace + (row.to.offset - use.low) / rowBytes]++);
    }
  };
  if (numPlaces <= kMaxPlacesPerRow * static_cast<int64_t>(rows.size()))
    countIn(std::vector<size_t>(numPlaces));
  else
    countIn(std::unordered_map<int64_t, size_t>());
  return repeats;
}

std::vector<RowBatch> PendingRows::sort(bool isAnAddress) {
  DeviceBlock lowestTarget = UINT64_MAX, lowestSource = UINT64_MAX;
  size_t numTargets = 0;
  for (const auto &[block, use] : blocks) {
    DeviceBlock &lowest = use.isWritten ? lowestTarget : lowestSource;
    lowest = std::min(lowest, block);
    numTargets += use.isWritten;
  }
  size_t numSources = blocks.size() - numTargets;
  if (numSources == 0)
    lowestSource = rows[0].from.block;
  bool spansBlocks = isAnAddress && (numTargets > 1 || numSources > 1);

  std::vector<size_t> repeats = countRepeats();
  std::map<std::tuple<size_t, bool, DeviceBlock, DeviceBlock>, RowBatch> sorted;
  auto last = sorted.end();
  for (size_t index = 0; index < rows.size(); ++index) {
    auto [to, from, adds] = rows[index];
    DeviceBlock target = spansBlocks ? lowestTarget : to.block;
    DeviceBlock source = spansBlocks || !from.block ? lowestSource : from.block;
    std::tuple key(repeats.empty() ? 0 : repeats[index], adds, target, source);
    if (last == sorted.end() || last->first != key)
      last = sorted
                 .try_emplace(key, RowBatch{target,
                                            source,
                                            rowBytes,
                                            adds ? element : std::nullopt,
                                            {}})
                 .first;
    std::vector<int64_t> &offsets = last->second.offsets;
    offsets.push_back(static_cast<int64_t>(to.block - target) + to.offset);
    offsets.push_back(from.block ? static_cast<int64_t>(from.block - source) +
                                       from.offset
                                 : -1);
  }

  std::vector<RowBatch> batches;
  batches.reserve(sorted.size());
  for (auto &[key, batch] : sorted) {
    // The driver cannot copy across two blocks, even if they are neighbours.
    if (!spansBlocks)
      batch.join();
    batches.push_back(std::move(batch));
  }
  return batches;
}
