//===- CUDA.cpp - The CUDA driver API -------------------------------------===//
//
// The functions and numbers are declared here, under the names that the library
// exports, so that building needs no CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include <unordered_map>

using namespace spool;
using namespace spool::runtime;

#define SPOOL_CUDA_FUNCTIONS(X)                                                \
  X(cuInit, unsigned flags)                                                    \
  X(cuGetErrorName, int error, const char **name)                              \
  X(cuDeviceGetCount, int *count)                                              \
  X(cuDeviceGet, int *device, int ordinal)                                     \
  X(cuDeviceGetAttribute, int *value, int attribute, int device)               \
  X(cuDevicePrimaryCtxRetain, void **context, int device)                      \
  X(cuDevicePrimaryCtxRelease_v2, int device)                                  \
  X(cuCtxPushCurrent_v2, void *context)                                        \
  X(cuCtxPopCurrent_v2, void **context)                                        \
  X(cuStreamCreate, void **stream, unsigned flags)                             \
  X(cuStreamDestroy_v2, void *stream)                                          \
  X(cuStreamSynchronize, void *stream)                                         \
  X(cuModuleLoadDataEx, void **module, const void *image, unsigned numOptions, \
    int *options, void **values)                                               \
  X(cuModuleUnload, void *module)                                              \
  X(cuModuleGetFunction, void **function, void *module, const char *name)      \
  X(cuFuncSetAttribute, void *function, int attribute, int value)              \
  X(cuLaunchKernel, void *function, unsigned gridX, unsigned gridY,            \
    unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,         \
    unsigned sharedBytes, void *stream, void **parameters, void **extra)       \
  X(cuMemAlloc_v2, uint64_t *address, size_t bytes)                            \
  X(cuMemFree_v2, uint64_t address)                                            \
  X(cuMemcpyHtoDAsync_v2, uint64_t target, const void *source, size_t bytes,   \
    void *stream)                                                              \
  X(cuMemcpyDtoHAsync_v2, void *target, uint64_t source, size_t bytes,         \
    void *stream)                                                              \
  X(cuMemcpyDtoDAsync_v2, uint64_t target, uint64_t source, size_t bytes,      \
    void *stream)                                                              \
  X(cuMemsetD8Async, uint64_t target, unsigned char value, size_t bytes,       \
    void *stream)

#define SPOOL_COOPERATIVE_FUNCTIONS(X)                                         \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *count, void *function,   \
    int threads, size_t sharedBytes)                                           \
  X(cuLaunchCooperativeKernel, void *function, unsigned gridX, unsigned gridY, \
    unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,         \
    unsigned sharedBytes, void *stream, void **parameters)

/// Gives whether the call succeeded.
#define SPOOL_CALL(function, ...) check(function(__VA_ARGS__), #function)

namespace {
constexpr int kErrorOutOfMemory = 2;
constexpr int kErrorCooperativeLaunchTooLarge = 720;
constexpr int kDeviceMaxThreadsPerBlock = 1;
constexpr int kDeviceMultiprocessors = 16;
constexpr int kDeviceCapabilityMajor = 75;
constexpr int kDeviceCapabilityMinor = 76;
constexpr int kDeviceCooperativeLaunch = 95;
constexpr int kDeviceMaxSharedMemoryPerBlockOptIn = 97;
constexpr int kFunctionMaxDynamicSharedBytes = 8;
constexpr int kJITErrorLog = 5;
constexpr int kJITErrorLogBytes = 6;
constexpr unsigned kStreamNonBlocking = 1;

class CUDADriver final : public Driver {
public:
  explicit CUDADriver(unsigned ordinal);
  ~CUDADriver() override;

  void enter() override;
  void leave() override;
  void load(std::string_view code) override;
  int64_t countResidentGroups(const Launch &launch) override;
  bool launch(const Launch &launch, std::vector<uint64_t> &words) override;

  DeviceBlock allocate(int64_t bytes) override {
    DeviceBlock block = 0;
    return SPOOL_CALL(cuMemAlloc_v2, &block, bytes) ? block : 0;
  }
  void release(DeviceBlock block) override { SPOOL_CALL(cuMemFree_v2, block); }
  // The driver stages pageable memory before it returns.
  void upload(DevicePlace target, const void *source, int64_t bytes) override {
    SPOOL_CALL(cuMemcpyHtoDAsync_v2, getAddress(target), source, bytes, stream);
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
  void finish() override { SPOOL_CALL(cuStreamSynchronize, stream); }

private:
  struct Kernel {
    void *function = nullptr;
    /// The size of a group that was last asked about, and how many such fit.
    std::pair<int64_t, int64_t> groupSize;
    int64_t residentGroups = 0;
  };

  /// Null after a failure.
  Kernel *findKernel(std::string_view name);
  static uint64_t getAddress(DevicePlace place) {
    return place.block + place.offset;
  }
  bool check(int result, const char *function, const char *log = "");
  int getAttribute(int attribute);

#define SPOOL_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  SPOOL_CUDA_FUNCTIONS(SPOOL_DECLARE) // NOLINT(readability-identifier-naming)
  SPOOL_COOPERATIVE_FUNCTIONS(
      SPOOL_DECLARE) // NOLINT(readability-identifier-naming)
#undef SPOOL_DECLARE

  int device = 0;
  void *context = nullptr;
  bool isCurrent = false;
  void *stream = nullptr;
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
       : stream                    ? kInternal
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

CUDADriver::CUDADriver(unsigned ordinal) {
  openLibrary("libcuda.so.1", "NVIDIA's driver");
#define SPOOL_FIND(name, ...)                                                  \
  name = reinterpret_cast<decltype(name)>(findSymbol(#name));
  SPOOL_CUDA_FUNCTIONS(SPOOL_FIND)
  int count = 0;
  if (getStatus() != kOk || !SPOOL_CALL(cuInit, 0) ||
      !SPOOL_CALL(cuDeviceGetCount, &count) ||
      !checkDeviceNumber("CUDA", ordinal, count) ||
      !SPOOL_CALL(cuDeviceGet, &device, static_cast<int>(ordinal)))
    return;
  limits.threads = getAttribute(kDeviceMaxThreadsPerBlock);
  limits.sharedBytes = getAttribute(kDeviceMaxSharedMemoryPerBlockOptIn);
  if (getAttribute(kDeviceCooperativeLaunch)) {
    SPOOL_COOPERATIVE_FUNCTIONS(SPOOL_FIND)
    limits.processors = getAttribute(kDeviceMultiprocessors);
  }
#undef SPOOL_FIND
  limits.capability = 10 * getAttribute(kDeviceCapabilityMajor) +
                      getAttribute(kDeviceCapabilityMinor);
}

CUDADriver::~CUDADriver() {
  if (!context)
    return;
  enter();
  if (module)
    SPOOL_CALL(cuModuleUnload, module);
  if (stream)
    SPOOL_CALL(cuStreamDestroy_v2, stream);
  leave();
  SPOOL_CALL(cuDevicePrimaryCtxRelease_v2, device);
}

void CUDADriver::enter() {
  // The primary context is the one that other libraries in the process use.
  if (!context && !SPOOL_CALL(cuDevicePrimaryCtxRetain, &context, device))
    return;
  isCurrent = SPOOL_CALL(cuCtxPushCurrent_v2, context);
  if (isCurrent && !stream)
    SPOOL_CALL(cuStreamCreate, &stream, kStreamNonBlocking);
}

void CUDADriver::leave() {
  void *popped = nullptr;
  if (isCurrent)
    SPOOL_CALL(cuCtxPopCurrent_v2, &popped);
  isCurrent = false;
}

void CUDADriver::load(std::string_view code) {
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
  Kernel *kernel =
      cuLaunchCooperativeKernel ? findKernel(launch.kernel) : nullptr;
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
