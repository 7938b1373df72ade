//===- Copies.cpp - Copies and fills --------------------------------------===//
//
// Pinned memory belongs to a copy until the host has seen the copy end. Only
// then does a download arrive, and the host must not have written there.
// Pageable memory is copied during the call, as the real driver stages it.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <string>

using namespace emulator;

namespace {
struct PinnedCopy {
  Work work;
  char *host;
  /// What was uploaded, or what is to arrive.
  std::string data;
  bool isDownload;
};

/// One end of a copy. It has no allocation if it is pageable.
struct End {
  Allocation *allocation;
  uint64_t address;
  char *data;

  bool isPinned() const { return allocation && allocation->isPinned; }
};
} // namespace

static auto &pinnedCopies = *new std::list<PinnedCopy>;

template <typename Predicate>
static void settleIf(Predicate isDue) {
  pinnedCopies.remove_if([&](const PinnedCopy &copy) {
    if (!isDue(copy))
      return false;
    std::string_view found(copy.host, copy.data.size());
    if (copy.isDownload ? found.find_first_not_of(kPoison) != found.npos
                        : found != copy.data)
      stopProcess("the host wrote to pinned memory that %s on stream %u may "
                  "still have been using",
                  copy.work.function, copy.work.stream);
    if (copy.isDownload)
      copy.data.copy(copy.host, copy.data.size());
    return true;
  });
}

void emulator::settleFinishedCopies() {
  settleIf([](const PinnedCopy &copy) { return isKnownDone(copy.work); });
}

void emulator::settleCopies(uint64_t address, uint64_t bytes) {
  settleIf([&](const PinnedCopy &copy) {
    auto start = reinterpret_cast<uint64_t>(copy.host);
    return Span{address, address + bytes}.overlaps(
        {start, start + copy.data.size()});
  });
}

static End onDevice(uint64_t address, size_t bytes) {
  require(bytes > 0, "at least one byte");
  Allocation *allocation = findAllocation(address);
  require(allocation && allocation->holds(address, bytes),
          "device memory that lies within one allocation");
  return {allocation, address, allocation->getData(address)};
}

static End onHost(const void *pointer, size_t bytes) {
  auto address = reinterpret_cast<uint64_t>(pointer);
  require(pointer && !isDeviceAddress(address), "an address on the host");
  Allocation *allocation = findAllocation(address);
  require(!allocation || allocation->holds(address, bytes),
          "pinned memory that lies within one allocation");
  return {allocation, address,
          static_cast<char *>(const_cast<void *>(pointer))};
}

static void use(const End &end, size_t bytes, const Stream &stream,
                const Work &work, bool writes) {
  if (end.allocation)
    end.allocation->addUse(stream, work, {end.address, end.address + bytes},
                           writes);
  if (end.isPinned())
    settleCopies(end.address, bytes);
}

static void transfer(const End &target, const End &source, size_t bytes,
                     Stream &stream) {
  require(!Span{target.address, target.address + bytes}.overlaps(
              {source.address, source.address + bytes}),
          "a source and a target that do not overlap");
  Work work = stream.addWork();
  use(source, bytes, stream, work, false);
  use(target, bytes, stream, work, true);
  if (source.isPinned())
    pinnedCopies.push_back({work, source.data, {source.data, bytes}, false});
  if (target.isPinned()) {
    pinnedCopies.push_back({work, target.data, {source.data, bytes}, true});
    memset(target.data, kPoison, bytes);
  } else {
    memcpy(target.data, source.data, bytes);
  }
}

static CUresult upload(CUdeviceptr target, const void *source, size_t bytes,
                       CUstream stream) {
  note("uploaded %zu bytes", bytes);
  transfer(onDevice(target, bytes), onHost(source, bytes), bytes,
           getStream(stream));
  return CUDA_SUCCESS;
}

static CUresult download(void *target, CUdeviceptr source, size_t bytes,
                         CUstream stream) {
  note("downloaded %zu bytes", bytes);
  transfer(onHost(target, bytes), onDevice(source, bytes), bytes,
           getStream(stream));
  return CUDA_SUCCESS;
}

static CUresult copy(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                     CUstream stream) {
  note("copied %zu bytes", bytes);
  transfer(onDevice(target, bytes), onDevice(source, bytes), bytes,
           getStream(stream));
  return CUDA_SUCCESS;
}

template <typename T>
static CUresult fill(CUdeviceptr target, T value, size_t count,
                     CUstream handle) {
  require(target % sizeof(T) == 0, "an aligned address");
  size_t bytes = count * sizeof(T);
  note("filled %zu bytes", bytes);
  End end = onDevice(target, bytes);
  Stream &stream = getStream(handle);
  use(end, bytes, stream, stream.addWork(), true);
  std::fill_n(reinterpret_cast<T *>(end.data), count, value);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void *source,
                              size_t bytes, CUstream stream) {
  SPOOL_ENTER(Context);
  return upload(target, source, bytes, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *target, CUdeviceptr source, size_t bytes,
                              CUstream stream) {
  SPOOL_ENTER(Context);
  return download(target, source, bytes, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source,
                              size_t bytes, CUstream stream) {
  SPOOL_ENTER(Context);
  return copy(target, source, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count,
                         CUstream stream) {
  SPOOL_ENTER(Context);
  return fill(target, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count,
                          CUstream stream) {
  SPOOL_ENTER(Context);
  return fill(target, value, count, stream);
}

static End getRow(const CopySide &side, size_t row, size_t bytes) {
  require(side.pitch >= side.xInBytes + bytes, "a pitch that holds a row");
  size_t offset = (side.y + row) * side.pitch + side.xInBytes;
  if (side.memoryType == CU_MEMORYTYPE_HOST)
    return onHost(static_cast<char *>(side.host) + offset, bytes);
  require(side.memoryType == CU_MEMORYTYPE_DEVICE, "host or device memory");
  return onDevice(side.device + offset, bytes);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream) {
  SPOOL_ENTER(Context);
  size_t bytes = rows->widthInBytes;
  note("copied %zu rows of %zu bytes", rows->height, bytes);
  for (size_t row = 0; row < rows->height; ++row)
    transfer(getRow(rows->target, row, bytes), getRow(rows->source, row, bytes),
             bytes, getStream(stream));
  return CUDA_SUCCESS;
}

// The calls without a stream use the legacy one, and wait only as far as the
// driver's "API synchronization behavior" promises.

CUresult cuMemcpyHtoD_v2(CUdeviceptr target, const void *source, size_t bytes) {
  SPOOL_ENTER(Context);
  getStream(nullptr).finish();
  if (bytes == 0)
    return CUDA_SUCCESS;
  upload(target, source, bytes, nullptr);
  if (onHost(source, bytes).isPinned())
    getStream(nullptr).finish();
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH_v2(void *target, CUdeviceptr source, size_t bytes) {
  SPOOL_ENTER(Context);
  if (bytes > 0)
    download(target, source, bytes, nullptr);
  getStream(nullptr).finish();
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  SPOOL_ENTER(Context);
  return bytes ? copy(target, source, bytes, nullptr) : CUDA_SUCCESS;
}

CUresult cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t count) {
  SPOOL_ENTER(Context);
  return count ? fill(target, value, count, nullptr) : CUDA_SUCCESS;
}

CUresult cuMemsetD32_v2(CUdeviceptr target, unsigned value, size_t count) {
  SPOOL_ENTER(Context);
  return count ? fill(target, value, count, nullptr) : CUDA_SUCCESS;
}
