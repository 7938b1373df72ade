//===- Launches.cpp - Check a launch, run it, and record what it did ------===//

#include "Modules.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <unistd.h>
#include <utility>

using namespace emulator;

/// How many groups fit on a multiprocessor whatever `ptxas` does, which may
/// take all the registers that the kernel's directives leave it.
static int getOccupancy(const Function &function, unsigned threads,
                        uint64_t dynamicSharedBytes) {
  constexpr unsigned kRegisters = 1 << 16, kMaxPerThread = 256;
  auto roundToWarps = [](unsigned count) {
    return (count + kWarpSize - 1) / kWarpSize * kWarpSize;
  };
  const KernelInfo &info = *function.info;
  const Device &device = *function.module->device;
  if (dynamicSharedBytes > function.maxDynamicSharedBytes)
    return 0;
  unsigned promised = roundToWarps(info.threads ? info.threads : threads) *
                      std::max(info.minGroups, 1u);
  unsigned registers =
      std::clamp(kRegisters / promised, 1u,
                 info.maxRegisters ? info.maxRegisters : kMaxPerThread);
  uint64_t sharedBytes =
      info.sharedBytes + dynamicSharedBytes + device.reservedSharedBytes;
  return std::min<uint64_t>(
      {uint64_t(device.groupsPerProcessor),
       device.threadsPerProcessor / roundToWarps(threads),
       kRegisters / (registers * roundToWarps(threads)),
       device.sharedBytesPerProcessor / std::max<uint64_t>(sharedBytes, 1)});
}

/// Compiling takes longer than running most kernels, so a kernel is optimised
/// only once it has run for about as long as that will take.
static void optimizeIfHot(Function &function, double seconds) {
  if (function.code != function.info->run)
    return;
  constexpr double kToLookInCache = 0.02;
  double before =
      std::exchange(function.secondsRun, function.secondsRun + seconds);
  const std::string &ptx = function.module->ptx;
  const char *name = function.info->name;
  if (function.secondsRun < 0.3 + 5e-4 * function.info->instructions &&
      !(before < kToLookInCache && function.secondsRun >= kToLookInCache &&
        isTranslated(ptx, name)) &&
      !getNumber("OPTIMIZE", 0))
    return;
  std::string errors;
  const ModuleInfo *optimized = translate(ptx, name, errors);
  if (!optimized)
    stopProcess("cannot optimise %s: %s", name, errors.c_str());
  function.code = optimized->kernels->run;
}

static void writeCounts(const char *path, const Launch &launch,
                        const Counts &counts) {
  std::string line = std::string("{\"kernel\": \"") + launch.kernel->name + '"';
  auto add = [&](const char *name, uint64_t value, const char *before = ", ") {
    line += before + ('"' + std::string(name)) + "\": " + std::to_string(value);
  };
  add("groups", launch.grid.getCount());
  add("threads", launch.group.getCount());
  add("shared_bytes", launch.sharedBytes);
  line += launch.isCooperative ? ", \"cooperative\": true"
                               : ", \"cooperative\": false";
  add("barriers", counts.barriers);
  add("shuffles", counts.shuffles);
  add("mma", counts.products);
  add("vector_loads", counts.loads.vectors);
  add("scalar_loads", counts.loads.scalars);
  add("vector_stores", counts.stores.vectors);
  add("scalar_stores", counts.stores.scalars);
  line += ", \"allocations\": [";
  for (const Region *region : counts.regions) {
    add("number", region->number,
        region == counts.regions.front() ? "{" : ", {");
    add("size", region->bytes);
    add("loaded", region->loaded.bytes);
    add("stored", region->stored.bytes);
    line += '}';
  }
  line += "]}\n";
  // One write, so that several processes can share the file.
  FILE *file = fopen(path, "ae");
  if (!file || write(fileno(file), line.data(), line.size()) < 0)
    stopProcess("cannot write to %s", path);
  fclose(file);
}

/// Gives whether this launch is to fault. Does not return if it is to hang.
static bool imitateFault() {
  static uint64_t numLaunches;
  ++numLaunches;
  while (numLaunches == getNumber("HANG", 0))
    pause();
  if (numLaunches == getNumber("FAULT", 0))
    stickyError = CUDA_ERROR_ILLEGAL_ADDRESS;
  return stickyError;
}

static Region *findRegion(uint64_t address) {
  Allocation *allocation = findAllocation(address);
  if (allocation && allocation->isPinned)
    settleCopies(allocation->start, allocation->bytes);
  else if (allocation && allocation->device != getCurrentDevice())
    return nullptr;
  return allocation;
}

static void checkPointers(const KernelInfo &info, void **parameters) {
  require(parameters || !*info.parameters, "the kernel's parameters");
  for (size_t index = 0; info.parameters[index]; ++index) {
    if (info.parameters[index] != 'p')
      continue;
    uint64_t address = *static_cast<uint64_t *>(parameters[index]);
    require(!address || findAllocation(address) || findAllocation(address - 1),
            "pointers that are null or into an allocation");
  }
}

static CUresult launchKernel(CUfunction handle, Extent grid, Extent group,
                             unsigned dynamicSharedBytes, CUstream streamHandle,
                             void **parameters, bool isCooperative) {
  Function &function = getFunction(handle);
  const KernelInfo &info = *function.info;
  Stream &stream = getStream(streamHandle);
  uint64_t groups = grid.getCount(), threads = group.getCount();
  require(groups > 0 && grid.x < 1u << 31 && grid.y < 1 << 16 &&
              grid.z < 1 << 16,
          "a grid that is neither empty nor too large");
  require(threads > 0 && threads <= kMaxThreads && group.z <= 64,
          "1 to 1024 threads in a group");
  require(!info.threads || threads == info.threads,
          "as many threads as the kernel declares");
  require(dynamicSharedBytes <= function.maxDynamicSharedBytes,
          "no more shared memory than the function's attribute allows");
  checkPointers(info, parameters);
  if (isCooperative) {
    require(getNumber("COOPERATIVE", 1), "a device that supports it");
    if (groups > uint64_t(stream.device->processors) *
                     getOccupancy(function, threads, dynamicSharedBytes))
      return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  }
  uint64_t sharedBytes = info.sharedBytes + dynamicSharedBytes;
  note("launched %lu x %lu with %lu bytes%s: %s", groups, threads, sharedBytes,
       isCooperative ? ", cooperative" : "", info.name);
  if (imitateFault())
    return CUDA_SUCCESS;

  using Clock = std::chrono::steady_clock;
  Clock::time_point last = Clock::now();
  auto getCode = [&] {
    std::chrono::duration<double> passed = Clock::now() - last;
    optimizeIfHot(function, passed.count());
    last = Clock::now();
    return function.code;
  };
  Launch launch{&info,         getCode,
                findRegion,    grid,
                group,         sharedBytes,
                parameters,    function.module->variables.data(),
                isCooperative, getNumber("RACES", 1) != 0};
  Counts counts = runGrid(launch);
  getCode();

  Work work = function.module->launches[stream.id] = stream.addWork();
  for (Region *region : counts.regions) {
    auto &allocation = static_cast<Allocation &>(*region);
    if (region->loaded.bytes)
      allocation.addUse(stream, work, region->loaded.span, false);
    if (region->stored.bytes)
      allocation.addUse(stream, work, region->stored.span, true);
  }
  if (const char *path = getSetting("COUNTS"))
    writeCounts(path, launch, counts);
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups,
                                                     CUfunction function,
                                                     int threads,
                                                     size_t sharedBytes) {
  SPOOL_ENTER(Context);
  require(threads > 0 && threads <= int(kMaxThreads),
          "1 to 1024 threads in a group");
  *groups = getOccupancy(getFunction(function), threads, sharedBytes);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra) {
  SPOOL_ENTER(Context);
  require(!extra, "no extra options");
  return launchKernel(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
                      sharedBytes, stream, parameters, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX,
                                   unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY,
                                   unsigned blockZ, unsigned sharedBytes,
                                   CUstream stream, void **parameters) {
  SPOOL_ENTER(Context);
  return launchKernel(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
                      sharedBytes, stream, parameters, true);
}
