//===- Memory.cpp - Device memory and pinned memory -----------------------===//
//
// Device addresses lie in a range that the host can neither read nor write. The
// data is elsewhere, and a table of pages leads to it.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

using namespace emulator;

constexpr uint64_t kPageBytes = 1 << 16, kNumPages = 1 << 19;
/// All that the real driver promises.
constexpr uint64_t kAlignment = 256;

static uint64_t firstAddress;
static Allocation *pages[kNumPages];
/// All allocations, by their start.
static auto &allocations = *new std::map<uint64_t, Allocation *>;

static uint64_t getCapacity() { return getNumber("MEMORY", uint64_t(4) << 30); }

/// With one to spare, so that an overrun does not reach a neighbour.
static uint64_t countPages(uint64_t bytes) {
  return (kAlignment + bytes + kPageBytes - 1) / kPageBytes + 1;
}

static Allocation **getPage(uint64_t address) {
  return &pages[(address - firstAddress) / kPageBytes];
}

/// Goes round the range, so that a freed address stays invalid for long.
static uint64_t findFreeAddress(uint64_t bytes) {
  if (!firstAddress) {
    void *range = mmap(nullptr, kNumPages * kPageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
      stopProcess("cannot reserve addresses for the device");
    firstAddress = reinterpret_cast<uint64_t>(range);
  }
  static uint64_t next;
  for (uint64_t tried = 0, run = 0; tried < 2 * kNumPages; ++tried) {
    if (next == kNumPages)
      next = run = 0;
    run = pages[next++] ? 0 : run + 1;
    if (run == countPages(bytes))
      return firstAddress + (next - run) * kPageBytes + kAlignment;
  }
  return 0;
}

Allocation *emulator::allocate(Device &device, uint64_t bytes, bool isPinned) {
  static unsigned numAllocations;
  uint64_t start = isPinned ? 0 : findFreeAddress(bytes);
  void *data = nullptr;
  if ((!isPinned && !start) || posix_memalign(&data, kAlignment, bytes) != 0)
    return nullptr;
  auto *allocation = new Allocation;
  allocation->number = ++numAllocations;
  allocation->start = isPinned ? reinterpret_cast<uint64_t>(data) : start;
  allocation->bytes = bytes;
  allocation->data = static_cast<char *>(memset(data, kPoison, bytes));
  allocation->device = &device;
  allocation->isPinned = isPinned;
  if (!isPinned)
    std::fill_n(getPage(start), countPages(bytes), allocation);
  return allocations[allocation->start] = allocation;
}

void emulator::release(Allocation *allocation) {
  if (!allocation->isPinned)
    std::fill_n(getPage(allocation->start), countPages(allocation->bytes),
                nullptr);
  allocations.erase(allocation->start);
  free(allocation->data);
  delete allocation;
}

bool emulator::isDeviceAddress(uint64_t address) {
  return firstAddress && address - firstAddress < kNumPages * kPageBytes;
}

Allocation *emulator::findAllocation(uint64_t address) {
  Allocation *found = nullptr;
  if (isDeviceAddress(address))
    found = *getPage(address);
  else if (auto after = allocations.upper_bound(address);
           after != allocations.begin())
    found = std::prev(after)->second;
  return found && found->holds(address, 1) ? found : nullptr;
}

void emulator::loseAllocations(const Device &device) {
  for (auto next = allocations.begin(); next != allocations.end();)
    if (Allocation *allocation = (next++)->second;
        allocation->device == &device)
      release(allocation);
}

void Allocation::addUse(const Stream &stream, const Work &work, Span span,
                        bool writes) {
  for (auto next = uses.begin(); next != uses.end();) {
    std::deque<Use> &list = next->second;
    while (!list.empty() && isKnownDone(list.front().work))
      list.pop_front();
    for (auto use = list.rbegin();
         use != list.rend() && !stream.comesAfter(use->work); ++use)
      if ((writes || use->writes) && span.overlaps(use->span))
        stopProcess("a race between streams: %s on stream %u %s allocation %u "
                    "(%lu bytes), which %s on stream %u may still be %s",
                    work.function, work.stream, writes ? "writes" : "reads",
                    number, bytes, use->work.function, use->work.stream,
                    use->writes ? "writing" : "reading");
    next = list.empty() ? uses.erase(next) : std::next(next);
  }
  uses[work.stream].push_back({work, span, writes});
}

const Work *Allocation::findUnfinishedWork() const {
  for (const auto &[stream, list] : uses)
    if (!isKnownDone(list.back().work))
      return &list.back().work;
  return nullptr;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  SPOOL_ENTER(Context);
  require(bytes > 0, "at least one byte");
  Device &device = *getCurrentDevice();
  bool fits =
      bytes <= getCapacity() && device.allocatedBytes <= getCapacity() - bytes;
  Allocation *allocation = fits ? allocate(device, bytes, false) : nullptr;
  if (!allocation)
    return CUDA_ERROR_OUT_OF_MEMORY;
  device.allocatedBytes += bytes;
  holdings.bytes += bytes;
  *address = allocation->start;
  note("allocated %zu bytes as allocation %u", bytes, allocation->number);
  return CUDA_SUCCESS;
}

static CUresult allocatePinned(void **address, size_t bytes) {
  require(bytes > 0, "at least one byte");
  Allocation *allocation = allocate(*getCurrentDevice(), bytes, true);
  if (!allocation)
    return CUDA_ERROR_OUT_OF_MEMORY;
  holdings.pinnedBytes += bytes;
  *address = allocation->data;
  note("pinned %zu bytes as allocation %u", bytes, allocation->number);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes) {
  SPOOL_ENTER(Context);
  return allocatePinned(address, bytes);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  SPOOL_ENTER(Context);
  require(flags < 8, "known flags");
  return allocatePinned(address, bytes);
}

static CUresult freeAllocation(uint64_t address, bool isPinned) {
  Allocation *allocation = findAllocation(address);
  require(allocation && allocation->start == address &&
              allocation->isPinned == isPinned,
          "the start of an allocation of its kind");
  if (const Work *work = allocation->findUnfinishedWork())
    stopProcess("%s frees allocation %u, which %s on stream %u may still be "
                "using",
                Call::getFunction(), allocation->number, work->function,
                work->stream);
  (isPinned ? holdings.pinnedBytes : holdings.bytes) -= allocation->bytes;
  if (!isPinned)
    allocation->device->allocatedBytes -= allocation->bytes;
  release(allocation);
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  SPOOL_ENTER(Context);
  return freeAllocation(address, false);
}

CUresult cuMemFreeHost(void *address) {
  SPOOL_ENTER(Context);
  return freeAllocation(reinterpret_cast<uint64_t>(address), true);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
  SPOOL_ENTER(Context);
  *total = getCapacity();
  *available = *total - std::min(*total, getCurrentDevice()->allocatedBytes);
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *bytes,
                                 CUdeviceptr address) {
  SPOOL_ENTER(Context);
  Allocation *allocation = findAllocation(address);
  if (!allocation)
    return CUDA_ERROR_NOT_FOUND;
  if (start)
    *start = allocation->start;
  if (bytes)
    *bytes = allocation->bytes;
  return CUDA_SUCCESS;
}

/// Gives null values for an address that the driver does not know.
static void describePointer(void *value, CUpointer_attribute attribute,
                            uint64_t address) {
  auto give = [&](auto answer) { memcpy(value, &answer, sizeof(answer)); };
  const Allocation *found = findAllocation(address);
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return give(reinterpret_cast<uintptr_t>(found ? found->device : nullptr));
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    if (!found)
      return give(0);
    return give(found->isPinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    return give(found ? address : 0);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return give(0);
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return give(found ? found->device->ordinal : -2); // CU_DEVICE_INVALID
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return give(found ? found->start : 0);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return give(found ? found->bytes : 0);
  default:
    stopProcess("pointer attribute %d is not emulated", attribute);
  }
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  SPOOL_ENTER(Driver);
  if (!findAllocation(address))
    return CUDA_ERROR_INVALID_VALUE;
  describePointer(value, attribute, address);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes,
                                void **values, CUdeviceptr address) {
  SPOOL_ENTER(Driver);
  for (unsigned index = 0; index < count; ++index)
    describePointer(values[index], attributes[index], address);
  return CUDA_SUCCESS;
}
