//===- OpenCL.cpp - The OpenCL API ----------------------------------------===//
//
// The functions and numbers are declared here, so that building needs no
// OpenCL headers.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <unordered_map>

using namespace spool;
using namespace spool::runtime;

// X(result, name, parameters)
#define SPOOL_OPENCL_FUNCTIONS(X)                                              \
  X(int32_t, clGetPlatformIDs, uint32_t room, void **platforms,                \
    uint32_t *count)                                                           \
  X(int32_t, clGetDeviceIDs, void *platform, uint64_t type, uint32_t room,     \
    void **devices, uint32_t *count)                                           \
  X(int32_t, clGetDeviceInfo, void *device, uint32_t name, size_t room,        \
    void *value, size_t *bytes)                                                \
  X(void *, clCreateContext, const intptr_t *properties, uint32_t count,       \
    void *const *devices, void *callback, void *data, int32_t *error)          \
  X(void *, clCreateCommandQueueWithProperties, void *context, void *device,   \
    const uint64_t *properties, int32_t *error)                                \
  X(void *, clCreateProgramWithIL, void *context, const void *code,            \
    size_t bytes, int32_t *error)                                              \
  X(int32_t, clBuildProgram, void *program, uint32_t count,                    \
    void *const *devices, const char *options, void *callback, void *data)     \
  X(int32_t, clGetProgramBuildInfo, void *program, void *device,               \
    uint32_t name, size_t room, void *value, size_t *bytes)                    \
  X(void *, clCreateKernel, void *program, const char *name, int32_t *error)   \
  X(int32_t, clSetKernelArg, void *kernel, uint32_t number, size_t bytes,      \
    const void *value)                                                         \
  X(int32_t, clEnqueueNDRangeKernel, void *queue, void *kernel, uint32_t rank, \
    const size_t *offset, const size_t *total, const size_t *group,            \
    SPOOL_EVENTS)                                                              \
  X(void *, clCreateBuffer, void *context, uint64_t flags, size_t bytes,       \
    void *host, int32_t *error)                                                \
  X(int32_t, clEnqueueWriteBuffer, void *queue, void *target, uint32_t blocks, \
    size_t offset, size_t bytes, const void *source, SPOOL_EVENTS)             \
  X(int32_t, clEnqueueReadBuffer, void *queue, void *source, uint32_t blocks,  \
    size_t offset, size_t bytes, void *target, SPOOL_EVENTS)                   \
  X(int32_t, clEnqueueCopyBuffer, void *queue, void *source, void *target,     \
    size_t sourceOffset, size_t targetOffset, size_t bytes, SPOOL_EVENTS)      \
  X(int32_t, clEnqueueFillBuffer, void *queue, void *target,                   \
    const void *pattern, size_t patternBytes, size_t offset, size_t bytes,     \
    SPOOL_EVENTS)                                                              \
  X(int32_t, clFinish, void *queue)                                            \
  X(int32_t, clReleaseMemObject, void *buffer)                                 \
  X(int32_t, clReleaseKernel, void *kernel)                                    \
  X(int32_t, clReleaseProgram, void *program)                                  \
  X(int32_t, clReleaseCommandQueue, void *queue)                               \
  X(int32_t, clReleaseContext, void *context)
#define SPOOL_EVENTS uint32_t numEvents, void *const *events, void **event

// These give whether the call succeeded, and the new object or null.
#define SPOOL_CALL(function, ...) check(function(__VA_ARGS__), #function)
#define SPOOL_ENQUEUE(function, ...)                                           \
  SPOOL_CALL(function, queue, __VA_ARGS__, 0, nullptr, nullptr)
#define SPOOL_CREATE(function, ...) create(#function, function, __VA_ARGS__)

namespace {
constexpr int32_t kDeviceNotFound = -1;
constexpr int32_t kAllocationFailure = -4;
constexpr int32_t kOutOfResources = -5;
constexpr int32_t kOutOfHostMemory = -6;
constexpr int32_t kInvalidValue = -30;
constexpr int32_t kInvalidBufferSize = -61;
constexpr int32_t kPlatformNotFound = -1001;
constexpr uint64_t kTypeGPU = 1 << 2;
constexpr uint64_t kTypeAll = 0xffffffff;
constexpr uint32_t kDeviceType = 0x1000;
constexpr uint32_t kDeviceMaxGroupSize = 0x1004;
constexpr uint32_t kDeviceSingleConfig = 0x101b;
constexpr uint32_t kDeviceLocalBytes = 0x1023;
constexpr uint32_t kDeviceName = 0x102b;
constexpr uint32_t kDeviceILVersion = 0x105b;
constexpr uint64_t kCorrectlyRoundedDivision = 1 << 7;
constexpr uint32_t kProgramBuildLog = 0x1183;
constexpr uint64_t kReadWrite = 1;
/// How much may be copied aside so that uploads need not wait for the queue.
constexpr int64_t kMaxStagedBytes = 16 << 20;

class OpenCLDriver final : public Driver {
public:
  explicit OpenCLDriver(unsigned ordinal);
  ~OpenCLDriver() override;

  void enter() override;
  void leave() override {}
  void load(std::string_view code) override;
  void upload(DevicePlace target, const void *source, int64_t bytes) override;
  void launch(const Launch &launch, std::vector<uint64_t> &words) override;

  DeviceBlock allocate(int64_t bytes) override {
    return reinterpret_cast<DeviceBlock>(
        SPOOL_CREATE(clCreateBuffer, context, kReadWrite, bytes, nullptr));
  }
  void release(DeviceBlock block) override {
    SPOOL_CALL(clReleaseMemObject, getBuffer({block}));
  }
  void download(void *target, DevicePlace source, int64_t bytes) override {
    if (SPOOL_ENQUEUE(clEnqueueReadBuffer, getBuffer(source), /*blocks=*/1,
                      source.offset, bytes, target))
      dropStaged();
  }
  void copy(DevicePlace target, DevicePlace source, int64_t bytes) override {
    SPOOL_ENQUEUE(clEnqueueCopyBuffer, getBuffer(source), getBuffer(target),
                  source.offset, target.offset, bytes);
  }
  void zero(DevicePlace target, int64_t bytes) override {
    char pattern = 0;
    SPOOL_ENQUEUE(clEnqueueFillBuffer, getBuffer(target), &pattern, 1,
                  target.offset, bytes);
  }
  void finish() override {
    if (SPOOL_CALL(clFinish, queue))
      dropStaged();
  }

private:
  static void *getBuffer(DevicePlace place) {
    return reinterpret_cast<void *>(place.block);
  }
  bool check(int32_t result, const char *function, const std::string &log = "");
  template <typename Function, typename... Arguments>
  void *create(const char *name, Function function, Arguments... arguments) {
    int32_t error = 0;
    void *object = function(arguments..., &error);
    return check(error, name) ? object : nullptr;
  }
  /// For the properties that have 64 bits.
  uint64_t getNumber(void *of, uint32_t name) {
    uint64_t value = 0;
    SPOOL_CALL(clGetDeviceInfo, of, name, sizeof(value), &value, nullptr);
    return value;
  }
  std::string describe(void *of, uint32_t name);
  bool takesSPIRV(void *each) {
    return describe(each, kDeviceILVersion).find("SPIR-V") != std::string::npos;
  }
  std::vector<void *> listDevices();
  void dropStaged() {
    staged.clear();
    stagedBytes = 0;
  }

#define SPOOL_DECLARE(result, name, ...) result (*name)(__VA_ARGS__) = nullptr;
  SPOOL_OPENCL_FUNCTIONS(SPOOL_DECLARE)
#undef SPOOL_DECLARE

  void *device = nullptr;
  void *context = nullptr;
  void *queue = nullptr;
  void *program = nullptr;
  std::unordered_map<std::string_view, void *> kernels;
  std::vector<std::vector<char>> staged;
  int64_t stagedBytes = 0;
};
} // namespace

/// The text that `query(room, value, bytes)` gives, or none if it fails.
template <typename Query>
static std::string getText(Query query) {
  size_t bytes = 0;
  if (query(0, nullptr, &bytes) != 0 || bytes == 0)
    return "";
  std::string text(bytes, '\0');
  if (query(bytes, text.data(), nullptr) != 0)
    return "";
  text.pop_back();
  return text;
}

std::string OpenCLDriver::describe(void *of, uint32_t name) {
  return getText([&](size_t room, void *value, size_t *bytes) {
    int32_t result = clGetDeviceInfo(of, name, room, value, bytes);
    // That is how a device from before OpenCL 2.1 says that it takes no IL.
    if (name != kDeviceILVersion || result != kInvalidValue)
      check(result, "clGetDeviceInfo");
    return result;
  });
}

bool OpenCLDriver::check(int32_t result, const char *function,
                         const std::string &log) {
  if (result == 0)
    return true;
  bool isExhausted = result == kAllocationFailure ||
                     result == kOutOfResources || result == kOutOfHostMemory ||
                     result == kInvalidBufferSize;
  fail(isExhausted ? kResourceExhausted
       : queue     ? kInternal
                   : kUnavailable,
       std::string(function) + " failed with OpenCL error " +
           std::to_string(result) + (log.empty() ? "" : ": ") + log);
  return false;
}

/// The devices of all platforms, with those that Spool can use first, and
/// among them the GPUs.
std::vector<void *> OpenCLDriver::listDevices() {
  // Some drivers start up in the first of these calls, without a lock.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  // PoCL's default way of running a group's threads silently drops some
  // branches that follow a barrier. Only the environment can choose another.
  setenv("POCL_WORK_GROUP_METHOD", "cbs", /*overwrite=*/0);
  isolateOpenCLDrivers(reinterpret_cast<void *>(clGetPlatformIDs));
  std::vector<void *> devices;
  uint32_t count = 0;
  int32_t result = clGetPlatformIDs(0, nullptr, &count);
  if (result == kPlatformNotFound || !check(result, "clGetPlatformIDs") ||
      count == 0)
    return {};
  std::vector<void *> platforms(count);
  if (!SPOOL_CALL(clGetPlatformIDs, count, platforms.data(), nullptr))
    return {};
  for (void *platform : platforms) {
    result = clGetDeviceIDs(platform, kTypeAll, 0, nullptr, &count);
    if (result == kDeviceNotFound)
      continue;
    if (!check(result, "clGetDeviceIDs"))
      return {};
    devices.resize(devices.size() + count);
    if (!SPOOL_CALL(clGetDeviceIDs, platform, kTypeAll, count,
                    devices.data() + devices.size() - count, nullptr))
      return {};
  }
  std::multimap<std::pair<bool, bool>, void *> ranked;
  for (void *each : devices)
    ranked.emplace(std::pair(!takesSPIRV(each),
                             !(getNumber(each, kDeviceType) & kTypeGPU)),
                   each);
  devices.clear();
  for (const auto &entry : ranked)
    devices.push_back(entry.second);
  return devices;
}

OpenCLDriver::OpenCLDriver(unsigned ordinal) {
  openLibrary("libOpenCL.so.1", "the OpenCL loader");
#define SPOOL_FIND(result, name, ...)                                          \
  name = reinterpret_cast<decltype(name)>(findSymbol(#name));
  SPOOL_OPENCL_FUNCTIONS(SPOOL_FIND)
#undef SPOOL_FIND
  if (getStatus() != kOk)
    return;
  std::vector<void *> devices = listDevices();
  if (!checkDeviceNumber("OpenCL", ordinal, devices.size()))
    return;
  device = devices[ordinal];
  if (!takesSPIRV(device))
    fail(kUnavailable, "OpenCL device " + std::to_string(ordinal) + ", " +
                           describe(device, kDeviceName) +
                           ", does not take SPIR-V");
  limits.threads = getNumber(device, kDeviceMaxGroupSize);
  limits.sharedBytes = getNumber(device, kDeviceLocalBytes);
}

OpenCLDriver::~OpenCLDriver() {
  for (auto [name, kernel] : kernels)
    if (kernel)
      SPOOL_CALL(clReleaseKernel, kernel);
  if (program)
    SPOOL_CALL(clReleaseProgram, program);
  if (queue)
    SPOOL_CALL(clReleaseCommandQueue, queue);
  if (context)
    SPOOL_CALL(clReleaseContext, context);
}

void OpenCLDriver::enter() {
  if (!context)
    context =
        SPOOL_CREATE(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  if (context && !queue)
    queue = SPOOL_CREATE(clCreateCommandQueueWithProperties, context, device,
                         nullptr);
}

void OpenCLDriver::load(std::string_view code) {
  // A copy is aligned for SPIR-V's words.
  if (!program)
    program = SPOOL_CREATE(clCreateProgramWithIL, context,
                           std::string(code).data(), code.size());
  if (!program)
    return;
  std::string options = "-cl-denorms-are-zero";
  if (getNumber(device, kDeviceSingleConfig) & kCorrectlyRoundedDivision)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (int32_t result = clBuildProgram(program, 1, &device, options.c_str(),
                                      nullptr, nullptr))
    check(result, "clBuildProgram",
          getText([&](size_t room, void *value, size_t *bytes) {
            return clGetProgramBuildInfo(program, device, kProgramBuildLog,
                                         room, value, bytes);
          }));
}

void OpenCLDriver::upload(DevicePlace target, const void *source,
                          int64_t bytes) {
  bool blocks = stagedBytes + bytes > kMaxStagedBytes;
  if (!blocks) {
    const char *first = static_cast<const char *>(source);
    source = staged.emplace_back(first, first + bytes).data();
    stagedBytes += bytes;
  }
  SPOOL_ENQUEUE(clEnqueueWriteBuffer, getBuffer(target), blocks, target.offset,
                bytes, source);
}

void OpenCLDriver::launch(const Launch &launch, std::vector<uint64_t> &words) {
  void *&kernel = kernels[launch.kernel];
  if (!kernel)
    kernel = SPOOL_CREATE(clCreateKernel, program,
                          std::string(launch.kernel).c_str());
  if (!kernel)
    return;
  static_assert(sizeof(void *) == sizeof(uint64_t), "a cl_mem is one word");
  uint32_t number = 0;
  for (uint64_t &word : words)
    if (!SPOOL_CALL(clSetKernelArg, kernel, number++, sizeof(word), &word))
      return;
  if (launch.sharedBytes > 0 &&
      !SPOOL_CALL(clSetKernelArg, kernel, number, launch.sharedBytes, nullptr))
    return;
  size_t group = launch.threads, total = group * launch.groups;
  SPOOL_ENQUEUE(clEnqueueNDRangeKernel, kernel, 1, nullptr, &total, &group);
}

std::unique_ptr<Driver> runtime::createOpenCLDriver(unsigned device) {
  return std::make_unique<OpenCLDriver>(device);
}
