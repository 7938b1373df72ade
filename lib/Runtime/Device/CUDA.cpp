//===- CUDA.cpp - The CUDA driver API -------------------------------------===//

#include "CUDAFunctions.h"
#include "Driver.h"

#include <atomic>
#include <cstring>
#include <unordered_map>

using namespace spool;
using namespace spool::runtime;
using namespace spool::runtime::cuda;

/// Gives whether the call succeeded.
#define SPOOL_CALL(function, ...) check(function(__VA_ARGS__), #function)

namespace {
// Only pinned memory is sure to be copied without a wait, so uploads go through
// a ring of it.
constexpr size_t kNumSegments = 4;
constexpr int64_t kSegmentBytes = 4 << 20;
/// The device fetches one piece while the host stages the next.
constexpr int64_t kPieceBytes = 1 << 20;

class CUDADriver final : public Driver, private Functions {
public:
  explicit CUDADriver(unsigned ordinal);
  /// Makes a sibling.
  explicit CUDADriver(const CUDADriver *first)
      : Driver(first), Functions(*first), ordinal(first->ordinal),
        device(first->device), cooperates(first->cooperates),
        context(first->context) {}
  ~CUDADriver() override;

  void open() override;
  std::unique_ptr<Driver> makeSibling() const override {
    return std::make_unique<CUDADriver>(this);
  }
  void enter(std::optional<void *> callerStream) override;
  void leave() override;
  void load(std::string_view code) override;
  int64_t countResidentGroups(const Launch &launch) override;
  bool launch(const Launch &launch, std::vector<uint64_t> &words) override;
  std::string findFault(const void *address, int64_t bytes) override;
  int64_t upload(DevicePlace target, const void *source,
                 int64_t bytes) override;
  Fence makeFence() override;
  void finish() override;

  DeviceBlock allocate(int64_t bytes) override {
    DeviceBlock block = 0;
    return SPOOL_CALL(cuMemAlloc_v2, &block, bytes) ? block : 0;
  }
  void release(DeviceBlock block) override {
    if (isCurrent)
      SPOOL_CALL(cuMemFree_v2, block);
  }
  void download(void *target, DevicePlace source, int64_t bytes) override {
    SPOOL_CALL(cuMemcpyDtoHAsync_v2, target, getAddress(source), bytes, stream);
    finish();
  }
  void copy(DevicePlace target, DevicePlace source, int64_t bytes) override {
    SPOOL_CALL(cuMemcpyDtoDAsync_v2, getAddress(target), getAddress(source),
               bytes, stream);
  }
  void zero(DevicePlace target, int64_t bytes) override {
    SPOOL_CALL(cuMemsetD8Async, getAddress(target), 0, bytes, stream);
  }
  void follow(const Fence &fence) override {
    SPOOL_CALL(cuStreamWaitEvent, stream, fence.get(), 0);
  }
  void finishAll() override {
    if (isCurrent)
      check(cuCtxSynchronize(), "cuCtxSynchronize");
  }

private:
  struct Kernel {
    void *function = nullptr;
    /// The size of a group that was last asked about, and how many such fit.
    std::pair<int64_t, int64_t> groupSize;
    int64_t residentGroups = 0;
  };
  struct Segment {
    void *memory = nullptr;
    /// Follows the last upload from it, if the ring has moved on since.
    Fence end;
  };
  /// The allocation that an address is in. Zeros if CUDA knows of none.
  struct Range {
    unsigned type = 0;
    unsigned isManaged = 0;
    int ordinal = 0;
    uint64_t start = 0;
    size_t size = 0;

    bool contains(uint64_t address) const { return address - start < size; }
  };

  Range findRange(uint64_t address);
  /// Gives whether it had to wait.
  bool moveToNextSegment();
  /// Null after a failure.
  Kernel *findKernel(std::string_view name);
  static uint64_t getAddress(DevicePlace place) {
    return place.block + place.offset;
  }
  bool check(int result, const char *function, const char *log = "");
  int getAttribute(int attribute);

  int ordinal;
  int device = 0;
  bool cooperates = false;
  void *context = nullptr;
  bool releasesContext = false;
  bool isCurrent = false;
  void *ownStream = nullptr;
  void *stream = nullptr;
  std::array<Segment, kNumSegments> ring;
  size_t segment = 0;
  int64_t stagedBytes = 0;
  void *module = nullptr;
  std::unordered_map<std::string_view, Kernel> kernels;
};
} // namespace

bool CUDADriver::check(int result, const char *function, const char *log) {
  if (result == 0)
    return true;
  const char *name = nullptr;
  if (cuGetErrorName(result, &name) != 0)
    name = "an unknown error";
  fail(result == kErrorOutOfMemory ? kResourceExhausted
       : context                   ? kInternal
                                   : kUnavailable,
       std::string(function) + " failed with " + name + (*log ? ": " : "") +
           log);
  return false;
}

int CUDADriver::getAttribute(int attribute) {
  int value = 0;
  SPOOL_CALL(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

CUDADriver::CUDADriver(unsigned number)
    : Driver(abi::DeviceAPI::CUDA), ordinal(static_cast<int>(number)) {
  openLibrary("libcuda.so.1", "NVIDIA's driver");
#define SPOOL_FIND(name, ...)                                                  \
  name = reinterpret_cast<decltype(name)>(findSymbol(#name));
  SPOOL_CUDA_FUNCTIONS(SPOOL_FIND)
#undef SPOOL_FIND
  if (getStatus() != kOk)
    return;
  // Another library may have started CUDA.
  int result = cuInit(0), count = 0;
  if (!check(
          result, "cuInit",
          result == kErrorNotInitialized
              ? "CUDA cannot work in a process that was forked after it started"
              : ""))
    return;
  noteStart();
  if (!SPOOL_CALL(cuDeviceGetCount, &count) ||
      !checkDeviceNumber("CUDA", number, count) ||
      !SPOOL_CALL(cuDeviceGet, &device, ordinal))
    return;
  limits.threads = getAttribute(kDeviceMaxThreadsPerBlock);
  limits.sharedBytes = getAttribute(kDeviceMaxSharedMemoryPerBlockOptIn);
  cooperates = getAttribute(kDeviceCooperativeLaunch) != 0;
  limits.processors = cooperates ? getAttribute(kDeviceMultiprocessors) : 1;
  limits.capability = 10 * getAttribute(kDeviceCapabilityMajor) +
                      getAttribute(kDeviceCapabilityMinor);
}

CUDADriver::~CUDADriver() {
  // No failure matters here, and its message could run out of memory.
  if (void *popped = nullptr; context && cuCtxPushCurrent_v2(context) == 0) {
    for (Segment &each : ring) {
      each.end.reset();
      if (each.memory)
        cuMemFreeHost(each.memory);
    }
    if (module)
      cuModuleUnload(module);
    if (ownStream)
      cuStreamDestroy_v2(ownStream);
    cuCtxPopCurrent_v2(&popped);
  }
  if (releasesContext)
    cuDevicePrimaryCtxRelease_v2(device);
}

void CUDADriver::open() {
  // The primary context is the one that other libraries in the process use.
  if (!SPOOL_CALL(cuDevicePrimaryCtxRetain, &context, device))
    return;
  // The last release would reset it, and making it again takes far longer than
  // a call. So the first reference to each is kept for good.
  static std::atomic<uint64_t> kept;
  uint64_t bit = uint64_t{1} << ordinal % 64;
  releasesContext = (kept.fetch_or(bit) & bit) != 0;
}

void CUDADriver::enter(std::optional<void *> callerStream) {
  isCurrent = SPOOL_CALL(cuCtxPushCurrent_v2, context);
  if (isCurrent && !callerStream && !ownStream)
    SPOOL_CALL(cuStreamCreate, &ownStream, kStreamNonBlocking);
  stream = callerStream.value_or(ownStream);
  if (int status = 0; isCurrent && callerStream &&
                      SPOOL_CALL(cuStreamIsCapturing, stream, &status) &&
                      status != 0)
    fail(kFailedPrecondition,
         "the stream is being captured, and a call cannot be part of a CUDA "
         "graph, since it waits for the device");
}

void CUDADriver::leave() {
  void *popped = nullptr;
  if (isCurrent)
    SPOOL_CALL(cuCtxPopCurrent_v2, &popped);
  isCurrent = false;
}

CUDADriver::Range CUDADriver::findRange(uint64_t address) {
  Range range;
  int attributes[] = {kPointerMemoryType, kPointerIsManaged,
                      kPointerDeviceOrdinal, kPointerRangeStart,
                      kPointerRangeSize};
  void *values[] = {&range.type, &range.isManaged, &range.ordinal, &range.start,
                    &range.size};
  SPOOL_CALL(cuPointerGetAttributes, std::size(attributes), attributes, values,
             address);
  return range;
}

std::string CUDADriver::findFault(const void *address, int64_t bytes) {
  auto first = reinterpret_cast<uint64_t>(address);
  Range range = findRange(first);
  if (!range.isManaged && range.type != kMemoryDevice)
    return "is not in the memory of a CUDA device";
  if (!range.isManaged && range.ordinal != ordinal)
    return "is on CUDA device " + std::to_string(range.ordinal) +
           ", but the model is on device " + std::to_string(ordinal);
  // An allocator may have mapped several ranges end to end.
  if (uint64_t last = first + bytes - 1;
      !range.contains(last) && findRange(last).type != range.type)
    return "reaches past the end of its memory on the device";
  return {};
}

Fence CUDADriver::makeFence() {
  void *event = nullptr;
  if (!SPOOL_CALL(cuEventCreate, &event, kEventDisableTiming))
    return nullptr;
  Fence fence(event, cuEventDestroy_v2);
  SPOOL_CALL(cuEventRecord, event, stream);
  return fence;
}

bool CUDADriver::moveToNextSegment() {
  ring[segment].end = makeFence();
  size_t next = (segment + 1) % kNumSegments;
  Fence &end = ring[next].end;
  bool waits = end != nullptr;
  if (getStatus() != kOk ||
      (waits && !SPOOL_CALL(cuEventSynchronize, end.get())))
    return false;
  end.reset();
  segment = next;
  stagedBytes = 0;
  return waits;
}

int64_t CUDADriver::upload(DevicePlace target, const void *source,
                           int64_t bytes) {
  uint64_t address = getAddress(target);
  if (auto first = reinterpret_cast<uint64_t>(source); bytes >= kPieceBytes) {
    if (Range range = findRange(first);
        range.type == kMemoryHost && range.contains(first + bytes - 1)) {
      SPOOL_CALL(cuMemcpyHtoDAsync_v2, address, source, bytes, stream);
      return 0;
    }
  }
  int64_t numWaits = 0;
  for (int64_t done = 0; done < bytes;) {
    int64_t piece = std::min(bytes - done, kPieceBytes);
    if (stagedBytes + piece > kSegmentBytes)
      numWaits += moveToNextSegment();
    void *&memory = ring[segment].memory;
    if (getStatus() != kOk ||
        (!memory && !SPOOL_CALL(cuMemHostAlloc, &memory, kSegmentBytes, 0)))
      break;
    char *staged = static_cast<char *>(memory) + stagedBytes;
    std::memcpy(staged, static_cast<const char *>(source) + done, piece);
    stagedBytes +=
        (piece + abi::kAlignment - 1) / abi::kAlignment * abi::kAlignment;
    SPOOL_CALL(cuMemcpyHtoDAsync_v2, address + done, staged, piece, stream);
    done += piece;
  }
  return numWaits;
}

void CUDADriver::finish() {
  if (!SPOOL_CALL(cuStreamSynchronize, stream))
    return;
  for (Segment &each : ring)
    each.end.reset();
  segment = 0;
  stagedBytes = 0;
}

void CUDADriver::load(std::string_view code) {
  // The driver would only say that the code is invalid.
  constexpr std::string_view kTarget = ".target sm_";
  const char *number = code.data() + code.find(kTarget) + kTarget.size();
  if (int64_t wanted = std::strtol(number, nullptr, 10);
      wanted > limits.capability)
    return fail(kResourceExhausted,
                "the model was compiled for a larger device: it needs sm_" +
                    std::to_string(wanted) + ", and this is an sm_" +
                    std::to_string(limits.capability));
  std::array<char, 2048> log{};
  int options[] = {kJITErrorLog, kJITErrorLogBytes};
  // A size is passed in place of a pointer.
  void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1)};
  check(cuModuleLoadDataEx(&module, std::string(code).c_str(),
                           std::size(options), options, values),
        "cuModuleLoadDataEx", log.data());
}

CUDADriver::Kernel *CUDADriver::findKernel(std::string_view name) {
  Kernel &kernel = kernels[name];
  if (void *found = nullptr; !kernel.function) {
    // More than 48 KiB has to be asked for, and a later launch may need more.
    if (!SPOOL_CALL(cuModuleGetFunction, &found, module,
                    std::string(name).c_str()) ||
        !SPOOL_CALL(cuFuncSetAttribute, found, kFunctionMaxDynamicSharedBytes,
                    static_cast<int>(limits.sharedBytes)))
      return nullptr;
    kernel.function = found;
  }
  return &kernel;
}

int64_t CUDADriver::countResidentGroups(const Launch &launch) {
  Kernel *kernel = cooperates ? findKernel(launch.kernel) : nullptr;
  if (!kernel)
    return 0;
  std::pair size(launch.threads, launch.sharedBytes);
  if (int count = 0; kernel->groupSize != size) {
    if (!SPOOL_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &count,
                    kernel->function, launch.threads, launch.sharedBytes))
      return 0;
    kernel->groupSize = size;
    kernel->residentGroups = count * limits.processors;
  }
  return kernel->residentGroups;
}

bool CUDADriver::launch(const Launch &launch, std::vector<uint64_t> &words) {
  Kernel *kernel = findKernel(launch.kernel);
  if (!kernel)
    return false;
  std::vector<void *> parameters;
  parameters.reserve(words.size());
  for (uint64_t &word : words)
    parameters.push_back(&word);
  if (!launch.isTogether)
    return SPOOL_CALL(cuLaunchKernel, kernel->function, launch.groups, 1, 1,
                      launch.threads, 1, 1, launch.sharedBytes, stream,
                      parameters.data(), nullptr);
  int result = cuLaunchCooperativeKernel(
      kernel->function, launch.groups, 1, 1, launch.threads, 1, 1,
      launch.sharedBytes, stream, parameters.data());
  // Under MPS a process may have fewer multiprocessors than the device.
  if (result == kErrorCooperativeLaunchTooLarge) {
    kernel->residentGroups = launch.groups - 1;
    return false;
  }
  return check(result, "cuLaunchCooperativeKernel");
}

std::unique_ptr<Driver> runtime::createCUDADriver(unsigned device) {
  return std::make_unique<CUDADriver>(device);
}
