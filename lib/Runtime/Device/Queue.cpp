//===- Queue.cpp - Pooled memory and batched copies on a device -----------===//

#include "Queue.h"

#include "spool/Runtime/Core/Tensor.h"

#include <utility>

using namespace spool;
using namespace spool::runtime;

/// A size that this many calls have not asked for goes back to the driver.
static constexpr uint64_t kCallsBetweenTrims = 32;

/// There are four sizes to each doubling.
static int64_t roundUpToClass(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 256);
  int64_t unit = int64_t{1} << (61 - __builtin_clzll(bytes));
  return (bytes + unit - 1) / unit * unit;
}

Queue::~Queue() {
  attempt([&] { driver->enter(); });
  releaseUnused(/*all=*/true);
  attempt([&] { driver->leave(); });
}

void Queue::beginCall() {
  stats = {};
  driver->clearStatus();
  attempt([&] { driver->enter(); });
}

DeviceStats Queue::endCall() {
  finish();
  if (++callCount % kCallsBetweenTrims == 0)
    releaseUnused(/*all=*/false);
  attempt([&] { driver->leave(); });
  return stats;
}

void Queue::finish() {
  flush();
  if (!std::exchange(isBusy, false))
    return;
  ++stats.synchronizations;
  attempt([&] { driver->finish(); });
}

void Queue::releaseUnused(bool all) {
  for (auto &[bytes, list] : freeLists) {
    if (std::exchange(list.usedLately, false) && !all)
      continue;
    for (DeviceBlock block : list.blocks)
      attempt([&] { driver->release(block); });
    list.numOwned -= list.blocks.size();
    list.blocks.clear();
  }
}

DeviceBlock Queue::allocate(int64_t bytes) {
  DeviceBlock block = 0;
  if (getStatus() == kOk)
    attempt([&] { block = takeBlock(bytes); });
  return block;
}

DeviceBlock Queue::takeBlock(int64_t bytes) {
  int64_t rounded = roundUpToClass(bytes);
  FreeList &list = freeLists[rounded];
  list.usedLately = true;
  if (!list.blocks.empty()) {
    DeviceBlock block = list.blocks.back();
    list.blocks.pop_back();
    return block;
  }
  if (list.blocks.capacity() <= list.numOwned)
    list.blocks.reserve(2 * list.numOwned + 1);
  DeviceBlock block = driver->allocate(rounded);
  if (getStatus() == kResourceExhausted) {
    driver->clearStatus();
    finish();
    releaseUnused(/*all=*/true);
    if (getStatus() != kOk)
      return 0;
    block = driver->allocate(rounded);
  }
  list.numOwned += block != 0;
  if (getStatus() == kResourceExhausted) {
    driver->clearStatus();
    driver->fail(kResourceExhausted, "out of device memory for a buffer of " +
                                         std::to_string(bytes) + " bytes");
  }
  return block;
}

void Queue::recycle(DeviceBlock block, int64_t bytes) {
  if (!block)
    return;
  if (block == batch.source || block == batch.target)
    flush();
  freeLists[roundUpToClass(bytes)].blocks.push_back(block);
}

void Queue::upload(DevicePlace target, const void *source, int64_t bytes) {
  if (bytes == 0 || !flush())
    return;
  ++stats.uploads;
  stats.uploadedBytes += bytes;
  isBusy = true;
  attempt([&] { driver->upload(target, source, bytes); });
}

void Queue::download(void *target, DevicePlace source, int64_t bytes) {
  if (bytes == 0 || !flush())
    return;
  ++stats.downloads;
  stats.downloadedBytes += bytes;
  ++stats.synchronizations;
  attempt([&] { driver->download(target, source, bytes); });
  isBusy = getStatus() != kOk;
}

static bool fitsGroup(const Launch &launch, const DeviceLimits &limits) {
  return launch.threads <= limits.threads &&
         launch.sharedBytes <= limits.sharedBytes;
}

bool Queue::load() {
  if (!isLoaded)
    driver->load(code);
  return isLoaded = getStatus() == kOk;
}

bool Queue::fitsTogether(const Launch &launch) {
  bool fits = false;
  if (getStatus() == kOk && fitsGroup(launch, driver->getLimits()))
    attempt([&] {
      fits = load() && launch.groups <= driver->countResidentGroups(launch);
    });
  return fits;
}

bool Queue::launch(const Launch &launch, std::vector<uint64_t> &words) {
  bool hasStarted = launch.groups <= 0;
  if (!hasStarted && flush())
    attempt([&] { hasStarted = start(launch, words); });
  return hasStarted;
}

bool Queue::start(const Launch &launch, std::vector<uint64_t> &words) {
  if (launch.groups > INT32_MAX)
    driver->fail(kResourceExhausted, "cannot launch " +
                                         std::to_string(launch.groups) +
                                         " groups of threads");
  else if (!fitsGroup(launch, driver->getLimits()))
    driver->fail(kResourceExhausted,
                 "the model was compiled for a larger device: a kernel needs " +
                     std::to_string(launch.threads) + " threads and " +
                     std::to_string(launch.sharedBytes) + " bytes on chip");
  if (getStatus() != kOk || !load())
    return false;
  isBusy = true;
  bool hasStarted = driver->launch(launch, words);
  stats.launches += hasStarted;
  return hasStarted;
}

void Queue::launch(const char *kernel, std::optional<int64_t> variant,
                   int64_t count, std::vector<uint64_t> &words) {
  constexpr int64_t kThreads = abi::kRuntimeKernelThreads;
  attempt([&] {
    std::string name = kernel + (variant ? std::to_string(*variant) : "");
    launch({*kernelNames.insert(name).first, (count + kThreads - 1) / kThreads,
            kThreads, 0},
           words);
  });
}

bool Queue::Batch::tryAppend(DevicePlace to, DevicePlace from, int64_t bytes) {
  // Within one block a row might read what another writes.
  if (to.block != target || bytes != rowBytes || from.block == target ||
      source == target || (source && from.block && from.block != source) ||
      (to.offset - offsets[0]) % bytes != 0)
    return false;
  if (seen.empty() && to.offset <= offsets.end()[-2])
    for (size_t index = 0; index < offsets.size(); index += 2)
      seen.insert(offsets[index]);
  if (!seen.empty() && !seen.insert(to.offset).second)
    return false;
  source = source ? source : from.block;
  offsets.insert(offsets.end(), {to.offset, from.block ? from.offset : -1});
  return true;
}

void Queue::Batch::join() {
  for (size_t index = 2; index < offsets.size(); ++index) {
    int64_t previous = offsets[index - 2];
    if (offsets[index] != (previous < 0 ? -1 : previous + rowBytes))
      return;
  }
  rowBytes *= static_cast<int64_t>(offsets.size() / 2);
  offsets.resize(2);
}

void Queue::moveRow(DevicePlace target, DevicePlace source, int64_t bytes,
                    std::optional<abi::Element> summed) {
  attempt([&] {
    if (!batch.offsets.empty() && summed == batch.summed &&
        batch.tryAppend(target, source, bytes))
      return;
    if (flush())
      batch = {target.block,
               source.block,
               bytes,
               summed,
               {target.offset, source.block ? source.offset : -1},
               {}};
  });
}

bool Queue::flush() {
  if (!batch.offsets.empty()) {
    Batch rows = std::exchange(batch, {});
    if (getStatus() == kOk)
      attempt([&] { launchRows(rows); });
  }
  return getStatus() == kOk;
}

void Queue::launchRows(Batch &rows) {
  rows.join();
  auto count = static_cast<int64_t>(rows.offsets.size() / 2);
  if (count == 1 && !rows.summed) {
    ++stats.launches;
    isBusy = true;
    DevicePlace target{rows.target, rows.offsets[0]};
    if (rows.source)
      driver->copy(target, {rows.source, rows.offsets[1]}, rows.rowBytes);
    else
      driver->zero(target, rows.rowBytes);
    return;
  }

  int64_t bits = rows.rowBytes;
  for (int64_t offset : rows.offsets)
    bits |= std::max<int64_t>(offset, 0);
  int64_t unit = rows.summed     ? getByteWidth(*rows.summed)
                 : bits % 4 == 0 ? 4
                                 : 1;
  for (int64_t &offset : rows.offsets)
    offset = offset < 0 ? -1 : offset / unit;
  int64_t tableBytes = 2 * count * static_cast<int64_t>(sizeof(int64_t));
  uint64_t width = rows.rowBytes / unit, total = width * count;
  std::vector<uint64_t> words{rows.target, 0, rows.source, 0,
                              /*table=*/0, 0, width,       total};
  DeviceBlock table = words[4] = allocate(tableBytes);
  upload({table, 0}, rows.offsets.data(), tableBytes);
  launch(rows.summed ? abi::kAddRowsKernel : abi::kCopyRowsKernel,
         rows.summed ? static_cast<int64_t>(*rows.summed) : unit,
         static_cast<int64_t>(total), words);
  recycle(table, tableBytes);
}
