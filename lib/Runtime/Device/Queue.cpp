//===- Queue.cpp - Pooled memory and batched copies on a device -----------===//

#include "Queue.h"

#include "spool/Runtime/Core/Tensor.h"

#include <utility>

using namespace spool;
using namespace spool::runtime;

/// A size that this many calls have not asked for goes back to the driver.
static constexpr uint64_t kCallsBetweenTrims = 32;

static int64_t divideUp(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

/// There are four sizes to each doubling.
static int64_t roundUpToClass(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 256);
  int64_t unit = int64_t{1} << (61 - __builtin_clzll(bytes));
  return divideUp(bytes, unit) * unit;
}

Queue::~Queue() {
  if (!driver->isForked()) {
    attempt([&] { driver->enter(/*stream=*/nullptr); });
    releaseUnused(/*all=*/true);
    attempt([&] { driver->leave(); });
  }
  Driver::destroy(std::move(driver));
}

void Queue::beginCall(std::optional<void *> stream) {
  stats = {};
  driver->clearStatus();
  isForked = true;
  attempt([&] {
    isForked = !driver->checkProcess();
    if (!isForked)
      driver->enter(stream);
    if (getStatus() == kOk)
      stats.synchronizations += returned->reclaim(*driver);
  });
}

DeviceStats Queue::endCall() {
  if (isForked)
    return stats;
  finish();
  fences.clear();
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
    returned->release(bytes);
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
  DeviceBlock block = returned->take(rounded);
  if (!block)
    block = driver->allocate(rounded);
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
  if (pending.uses(block))
    flush();
  freeLists[roundUpToClass(bytes)].blocks.push_back(block);
}

std::shared_ptr<KeptBlock> Queue::giveAway(DeviceBlock block, int64_t bytes) {
  std::shared_ptr<KeptBlock> kept;
  if (!flush())
    return kept;
  attempt([&] {
    kept = std::make_shared<KeptBlock>(keeper);
    kept->block = block;
    kept->bytes = roundUpToClass(bytes);
    kept->home = returned;
    --freeLists[kept->bytes].numOwned;
  });
  return kept;
}

void Queue::checkInput(const PlacedInput &input) {
  if (getStatus() != kOk)
    return;
  attempt([&] {
    std::string fault = driver->findFault(input.address, input.bytes);
    if (!fault.empty())
      driver->fail(kInvalidArgument,
                   std::string("input '") + input.name + "' " + fault);
  });
}

std::weak_ptr<void> Queue::makeFence() {
  if (flush())
    attempt([&] { fences.push_back(driver->makeFence()); });
  return getStatus() == kOk ? fences.back() : nullptr;
}

void Queue::follow(const std::weak_ptr<void> &fence) {
  Fence pending = fence.lock();
  if (!pending || !flush())
    return;
  // The next call may be on another stream, and will not follow it again.
  isBusy = true;
  attempt([&] { driver->follow(pending); });
}

void Queue::upload(DevicePlace target, const void *source, int64_t bytes) {
  if (bytes == 0 || !flush())
    return;
  ++stats.uploads;
  stats.uploadedBytes += bytes;
  isBusy = true;
  attempt(
      [&] { stats.synchronizations += driver->upload(target, source, bytes); });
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
    launch({*kernelNames.insert(name).first, divideUp(count, kThreads),
            kThreads, 0},
           words);
  });
}

void Queue::moveRow(DevicePlace target, DevicePlace source, int64_t bytes,
                    std::optional<abi::Element> summed) {
  attempt([&] {
    if (getStatus() == kOk && !pending.tryAdd(target, source, bytes, summed) &&
        flush())
      pending.tryAdd(target, source, bytes, summed);
  });
}

bool Queue::flush() {
  std::vector<RowBatch> batches;
  if (!pending.isEmpty() && getStatus() == kOk)
    attempt([&] { batches = pending.sort(driver->hasAddresses()); });
  pending.clear();
  for (RowBatch &batch : batches)
    if (getStatus() == kOk)
      attempt([&] { launchRows(batch); });
  return getStatus() == kOk;
}

void Queue::launchRows(RowBatch &rows) {
  int64_t count = rows.countRows();
  if (count == 1 && !rows.summed) {
    ++stats.launches;
    isBusy = true;
    DevicePlace target{rows.target, rows.offsets[0]};
    if (rows.offsets[1] >= 0)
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
  bool hasVectors = unit > 1 && bits % abi::kVectorBytes == 0;
  if (hasVectors)
    unit = abi::kVectorBytes;
  std::vector<int64_t> &offsets = rows.offsets;
  for (int64_t &offset : offsets)
    offset = offset < 0 ? -1 : offset >> __builtin_ctzll(unit);

  // A row gets up to a warp before its threads take more than one unit each.
  constexpr int64_t kThreads = abi::kRuntimeKernelThreads, kWarpThreads = 32;
  int64_t width = rows.rowBytes / unit, laneBits = 0, lanes = 1;
  while (lanes < kThreads &&
         lanes * (lanes < kWarpThreads ? 1 : abi::kUnitsPerThread) < width)
    lanes = int64_t{1} << ++laneBits;
  int64_t pieces = divideUp(width, lanes * abi::kUnitsPerThread);

  auto getStep = [&](int side) {
    return count > 1 ? offsets[2 + side] - offsets[side] : 0;
  };
  bool hasTable = !rows.isEven();
  std::vector<uint64_t> words{rows.target, 0, rows.source, 0, /*table=*/0, 0};
  for (int64_t word : {int64_t{hasTable}, offsets[0], getStep(0), offsets[1],
                       getStep(1), width, count, laneBits, pieces})
    words.push_back(word);
  // Nothing may throw between here and its recycling.
  int64_t tableBytes =
      hasTable ? 2 * count * static_cast<int64_t>(sizeof(int64_t)) : 0;
  DeviceBlock table = words[4] = hasTable ? allocate(tableBytes) : 0;
  upload({table, 0}, offsets.data(), tableBytes);
  launch(!rows.summed ? abi::kCopyRowsKernel
         : hasVectors ? abi::kAddVectorsKernel
                      : abi::kAddRowsKernel,
         rows.summed ? static_cast<int64_t>(*rows.summed) : unit,
         divideUp(count, kThreads / lanes) * pieces * kThreads, words);
  recycle(table, tableBytes);
}
