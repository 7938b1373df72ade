//===- KeptBlock.cpp - Device memory that outlasts a call -----------------===//

#include "KeptBlock.h"

#include <algorithm>

using namespace spool;
using namespace spool::runtime;

// More than this goes back to the driver, since other libraries share the
// device.
static constexpr size_t kMaxBlocks = 1024;
static constexpr int64_t kMaxBytes = int64_t{1} << 30;
// Below this, new blocks cost less than waiting for other streams.
static constexpr int64_t kBlocksWorthAWait = 8;
static constexpr int64_t kBytesWorthAWait = 32 << 20;

bool ReturnedBlocks::tryAdd(DeviceBlock block, int64_t bytes,
                            bool isExposed) noexcept {
  std::lock_guard lock(mutex);
  if (entries.size() == kMaxBlocks || totalBytes + bytes > kMaxBytes)
    return false;
  try {
    entries.push_back({block, bytes, isExposed ? numWaitsBegun + 1 : 0});
  } catch (const std::bad_alloc &) {
    return false;
  }
  totalBytes += bytes;
  return true;
}

template <typename Predicate>
DeviceBlock ReturnedBlocks::takeIf(Predicate predicate) {
  std::lock_guard lock(mutex);
  auto found = std::find_if(entries.begin(), entries.end(), predicate);
  if (found == entries.end())
    return 0;
  DeviceBlock block = found->block;
  totalBytes -= found->bytes;
  *found = entries.back();
  entries.pop_back();
  return block;
}

DeviceBlock ReturnedBlocks::take(int64_t bytes) {
  return takeIf([&](const Entry &entry) {
    return entry.bytes == bytes && entry.numWaits <= numWaitsEnded;
  });
}

bool ReturnedBlocks::reclaim(Driver &driver) {
  {
    std::lock_guard lock(mutex);
    int64_t count = 0, bytes = 0;
    for (const Entry &entry : entries) {
      if (entry.numWaits > numWaitsEnded) {
        ++count;
        bytes += entry.bytes;
      }
    }
    if (count < kBlocksWorthAWait && bytes < kBytesWorthAWait)
      return false;
    ++numWaitsBegun;
  }
  driver.finishAll();
  if (driver.getStatus() == kOk)
    numWaitsEnded = numWaitsBegun;
  return true;
}

void ReturnedBlocks::release(std::optional<int64_t> bytes) noexcept {
  while (DeviceBlock block = takeIf([&](const Entry &entry) {
           return !bytes || entry.bytes == *bytes;
         }))
    keeper->release(block);
}

KeptBlock::~KeptBlock() {
  if (!block)
    return;
  std::shared_ptr<ReturnedBlocks> returned = home.lock();
  if (!returned || !returned->tryAdd(block, bytes, isExposed))
    keeper->release(block);
}
