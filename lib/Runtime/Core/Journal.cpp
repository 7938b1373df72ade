//===- Journal.cpp - Undo what a call wrote to variables ------------------===//

#include "spool/Runtime/Core/Journal.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

using namespace spool;
using namespace spool::runtime;

static constexpr int64_t kPageBytes = 4096;

void Journal::watch(void *data, int64_t bytes) {
  regions.push_back({static_cast<char *>(data), bytes, bytes});
}

Journal::Region *Journal::findRegion(const char *address) {
  for (size_t left = regions.size(); left > 0; --left, ++lastFound) {
    lastFound = lastFound < regions.size() ? lastFound : 0;
    Region &region = regions[lastFound];
    if (address >= region.data && address < region.data + region.bytes)
      return &region;
  }
  return nullptr;
}

bool Journal::record(char *place, int64_t bytes) {
  constexpr int64_t kUnit = sizeof(Record);
  int64_t needed = kUnit + (bytes + kUnit - 1) / kUnit * kUnit;
  if (needed > roomBytes) {
    int64_t pageBytes = std::max(needed, kPageBytes);
    void *memory = heap.allocate(sizeof(Page) + pageBytes);
    if (!memory)
      return false;
    lastPage = new (memory) Page{lastPage};
    room = reinterpret_cast<char *>(lastPage + 1);
    roomBytes = pageBytes;
  }
  lastRecord = new (room) Record{lastRecord, place, bytes};
  std::memcpy(lastRecord + 1, place, bytes);
  room += needed;
  roomBytes -= needed;
  return true;
}

bool Journal::recordRuns(char *first, int64_t runBytes, int64_t elementBytes,
                         const int64_t *sizes, const int64_t *strides,
                         int64_t rank) {
  if (rank == 0)
    return record(first, runBytes);
  for (int64_t index = 0; index < *sizes; ++index)
    if (!recordRuns(first + index * *strides * elementBytes, runBytes,
                    elementBytes, sizes + 1, strides + 1, rank - 1))
      return false;
  return true;
}

bool Journal::preserve(char *first, int64_t elementBytes, ShapeRef sizes,
                       ShapeRef strides) {
  Region *region = findRegion(first);
  if (!region || region->allowance < 0)
    return true;
  int64_t count = sizes.countElements();
  if (count == 0)
    return true;
  // The last dimensions make one run, as far as they are contiguous.
  int64_t rank = sizes.getRank(), run = 1;
  for (; rank > 0 && (strides[rank - 1] == run || sizes[rank - 1] == 1); --rank)
    run *= sizes[rank - 1];
  constexpr int64_t kBytesPerRun = 2 * sizeof(Record);
  region->allowance -= count * elementBytes + count / run * kBytesPerRun;
  if (region->allowance < 0)
    return record(region->data, region->bytes);
  return recordRuns(first, run * elementBytes, elementBytes, sizes.begin(),
                    strides.begin(), rank);
}

void Journal::finish(bool undoes) {
  for (; undoes && lastRecord; lastRecord = lastRecord->previous)
    std::memcpy(lastRecord->place, lastRecord + 1, lastRecord->bytes);
  while (lastPage)
    heap.deallocate(std::exchange(lastPage, lastPage->previous));
  regions.clear();
  lastRecord = nullptr;
  roomBytes = 0;
}
