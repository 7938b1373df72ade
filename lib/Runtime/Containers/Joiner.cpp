//===- Joiner.cpp - Make one tensor from the values of slots --------------===//

#include "Joiner.h"

#include <cstring>

using namespace spool;
using namespace spool::runtime;

/// A smaller copy takes no longer than waking another thread.
static constexpr uint64_t kMinThreadedBytes = 256 << 10;
static constexpr uint64_t kMaxPrefetchBytes = 1024;

bool Joiner::isWorthAView() const {
  if (numRuns != 1 || !runs[0].data)
    return false;
  // A small view would keep a large buffer alive, and make a list that is
  // written later copy all of it.
  return !lastBuffer ||
         totalBytes >=
             static_cast<uint64_t>(Buffer::get(lastBuffer)->bytes) / 4;
}

void Joiner::copyRange(char *target, uint64_t begin, uint64_t end) const {
  const Run *last = runs + numRuns;
  const Run *next = std::upper_bound<const Run *>(
      runs, last, begin,
      [](uint64_t offset, const Run &run) { return offset < run.offset; });
  for (; begin < end; ++next) {
    const Run &run = next[-1];
    // The hardware cannot guess where a run starts.
    if (last - next > 2 && next[1].data) {
      uint64_t bytes =
          std::min(next[2].offset - next[1].offset, kMaxPrefetchBytes);
      for (uint64_t offset = 0; offset < bytes; offset += abi::kAlignment)
        __builtin_prefetch(next[1].data + offset);
    }
    uint64_t stop = next == last ? end : std::min(end, next->offset);
    if (run.data)
      std::memcpy(target + begin, run.data + (begin - run.offset),
                  stop - begin);
    else
      std::memset(target + begin, 0, stop - begin);
    begin = stop;
  }
}

void Joiner::copyOnDevice(char *target) const {
  for (int64_t index = 0; index < numRuns; ++index) {
    uint64_t begin = runs[index].offset;
    uint64_t end = index + 1 < numRuns ? runs[index + 1].offset : totalBytes;
    context.device->copy(target + begin, runs[index].data,
                         static_cast<int64_t>(end - begin));
  }
}

Status Joiner::finish(Element element, ShapeRef shape, Tensor *&result) {
  if (isWorthAView()) {
    SPOOL_TRY(
        makeView(context, lastBuffer, runs[0].data, element, shape, result));
  } else {
    SPOOL_TRY(makeUninitialized(context, element, shape, result));
    auto copy = [&](uint64_t begin, uint64_t end) {
      copyRange(getData(result), begin, end);
    };
    if (context.device)
      copyOnDevice(getData(result));
    else if (totalBytes >= kMinThreadedBytes)
      context.threads.parallelFor(static_cast<int64_t>(totalBytes), copy);
    else
      copy(0, totalBytes);
  }
  context.heap.deallocate(runs);
  return kOk;
}
