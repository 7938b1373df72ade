//===- OpenCL.cpp - The OpenCL API ----------------------------------------===//
//
// The loader is opened at run time, so that a program starts without one.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#define CL_TARGET_OPENCL_VERSION 210
#include <CL/cl_ext.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <unordered_map>

using namespace spool;
using namespace spool::runtime;

// clang-format off
#define SPOOL_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
  X(clCreateCommandQueueWithProperties) X(clCreateProgramWithIL) \
  X(clBuildProgram) X(clGetProgramBuildInfo) X(clCreateKernel) \
  X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clCreateBuffer) \
  X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueCopyBuffer) \
  X(clEnqueueFillBuffer) X(clFinish) X(clReleaseMemObject) X(clReleaseKernel) \
  X(clReleaseProgram) X(clReleaseCommandQueue) X(clReleaseContext) \
  X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) X(clFlush) \
  X(clReleaseEvent)
// clang-format on

// These give whether the call succeeded, and the new object or null.
#define SPOOL_CALL(function, ...) check(function(__VA_ARGS__), #function)
#define SPOOL_ENQUEUE(function, ...)                                           \
  SPOOL_CALL(function, queue, __VA_ARGS__, 0, nullptr, nullptr)
#define SPOOL_CREATE(function, ...) create(#function, function, __VA_ARGS__)

namespace {
/// How much may be copied aside so that uploads need not wait for the queue.
constexpr int64_t kMaxStagedBytes = 16 << 20;

/// What the compiler writes.
constexpr std::pair kSPIRVVersion(1, 2);

struct Functions {
#define SPOOL_DECLARE(name) decltype (&::name)(name) = nullptr;
  SPOOL_OPENCL_FUNCTIONS(SPOOL_DECLARE)
#undef SPOOL_DECLARE
};

class OpenCLDriver final : public Driver, private Functions {
public:
  explicit OpenCLDriver(unsigned ordinal);
  /// Makes a sibling.
  explicit OpenCLDriver(const OpenCLDriver *first)
      : Driver(first), Functions(*first), device(first->device),
        context(first->context) {}
  ~OpenCLDriver() override;

  void open() override;
  std::unique_ptr<Driver> makeSibling() const override {
    return std::make_unique<OpenCLDriver>(this);
  }
  void enter(std::optional<void *>) override;
  void leave() override {}
  void load(std::string_view code) override;
  int64_t upload(DevicePlace target, const void *source,
                 int64_t bytes) override;
  Fence makeFence() override;
  bool launch(const Launch &launch, std::vector<uint64_t> &words) override;

  DeviceBlock allocate(int64_t bytes) override {
    return reinterpret_cast<DeviceBlock>(SPOOL_CREATE(
        clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, nullptr));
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
  void follow(const Fence &fence) override {
    auto *event = static_cast<cl_event>(fence.get());
    SPOOL_CALL(clEnqueueBarrierWithWaitList, queue, 1, &event, nullptr);
  }
  // No caller has memory in this context.
  void finishAll() override {}
  std::string findFault(const void *, int64_t) override {
    return "is not in the memory of an OpenCL device";
  }

private:
  static cl_mem getBuffer(DevicePlace place) {
    return reinterpret_cast<cl_mem>(place.block);
  }
  bool check(int32_t result, const char *function, const std::string &log = "");
  template <typename Function, typename... Arguments>
  auto create(const char *name, Function function, Arguments... arguments)
      -> decltype(function(arguments..., nullptr)) {
    int32_t error = 0;
    auto object = function(arguments..., &error);
    return check(error, name) ? object : nullptr;
  }
  /// For the properties that have 64 bits.
  uint64_t getNumber(cl_device_id of, uint32_t name) {
    uint64_t value = 0;
    SPOOL_CALL(clGetDeviceInfo, of, name, sizeof(value), &value, nullptr);
    return value;
  }
  std::string describe(cl_device_id of, uint32_t name);
  /// The latest version that the device takes, or zeros.
  std::pair<int, int> getSPIRVVersion(cl_device_id of);
  std::vector<cl_device_id> listDevices();
  void dropStaged() {
    staged.clear();
    stagedBytes = 0;
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  bool releasesContext = false;
  cl_command_queue queue = nullptr;
  cl_program program = nullptr;
  std::unordered_map<std::string_view, cl_kernel> kernels;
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

std::string OpenCLDriver::describe(cl_device_id of, uint32_t name) {
  return getText([&](size_t room, void *value, size_t *bytes) {
    int32_t result = clGetDeviceInfo(of, name, room, value, bytes);
    // That is how a device from before OpenCL 2.1 says that it takes no IL.
    if (name != CL_DEVICE_IL_VERSION || result != CL_INVALID_VALUE)
      check(result, "clGetDeviceInfo");
    return result;
  });
}

std::pair<int, int> OpenCLDriver::getSPIRVVersion(cl_device_id of) {
  constexpr std::string_view kPrefix = "SPIR-V_";
  std::string list = describe(of, CL_DEVICE_IL_VERSION);
  std::pair latest(0, 0);
  for (size_t at = list.find(kPrefix); at != std::string::npos;
       at = list.find(kPrefix, at + 1)) {
    char *end = nullptr;
    auto major =
        static_cast<int>(std::strtol(&list[at + kPrefix.size()], &end, 10));
    auto minor =
        static_cast<int>(*end == '.' ? std::strtol(end + 1, nullptr, 10) : 0);
    latest = std::max(latest, std::pair(major, minor));
  }
  return latest;
}

bool OpenCLDriver::check(int32_t result, const char *function,
                         const std::string &log) {
  if (result == 0)
    return true;
  bool isExhausted = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                     result == CL_OUT_OF_RESOURCES ||
                     result == CL_OUT_OF_HOST_MEMORY ||
                     result == CL_INVALID_BUFFER_SIZE;
  fail(isExhausted ? kResourceExhausted
       : queue     ? kInternal
                   : kUnavailable,
       std::string(function) + " failed with OpenCL error " +
           std::to_string(result) + (log.empty() ? "" : ": ") + log);
  return false;
}

/// The devices of all platforms, with those that Spool can use first, and
/// among them the GPUs.
std::vector<cl_device_id> OpenCLDriver::listDevices() {
  // Some drivers start up in the first of these calls, without a lock.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  // PoCL's default way of running a group's threads silently drops some
  // branches that follow a barrier. Only the environment can choose another.
  setenv("POCL_WORK_GROUP_METHOD", "cbs", /*overwrite=*/0);
  isolateOpenCLDrivers(reinterpret_cast<void *>(clGetPlatformIDs));
  std::vector<cl_device_id> devices;
  uint32_t count = 0;
  int32_t result = clGetPlatformIDs(0, nullptr, &count);
  if (result == CL_PLATFORM_NOT_FOUND_KHR ||
      !check(result, "clGetPlatformIDs") || count == 0)
    return {};
  std::vector<cl_platform_id> platforms(count);
  if (!SPOOL_CALL(clGetPlatformIDs, count, platforms.data(), nullptr))
    return {};
  for (cl_platform_id platform : platforms) {
    result = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (result == CL_DEVICE_NOT_FOUND)
      continue;
    if (!check(result, "clGetDeviceIDs"))
      return {};
    devices.resize(devices.size() + count);
    if (!SPOOL_CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count,
                    devices.data() + devices.size() - count, nullptr))
      return {};
  }
  std::multimap<std::pair<bool, bool>, cl_device_id> ranked;
  for (cl_device_id each : devices)
    ranked.emplace(
        std::pair(getSPIRVVersion(each) < kSPIRVVersion,
                  !(getNumber(each, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU)),
        each);
  devices.clear();
  for (const auto &entry : ranked)
    devices.push_back(entry.second);
  return devices;
}

static std::string describeVersion(std::pair<int, int> version) {
  return std::to_string(version.first) + "." + std::to_string(version.second);
}

OpenCLDriver::OpenCLDriver(unsigned ordinal) : Driver(abi::DeviceAPI::OpenCL) {
  openLibrary("libOpenCL.so.1", "the OpenCL loader");
#define SPOOL_FIND(name)                                                       \
  name = reinterpret_cast<decltype(name)>(findSymbol(#name));
  SPOOL_OPENCL_FUNCTIONS(SPOOL_FIND)
#undef SPOOL_FIND
  if (getStatus() != kOk)
    return;
  noteStart();
  std::vector<cl_device_id> devices = listDevices();
  auto refuse = [&](const std::string &reason) {
    fail(kUnavailable,
         reason + explainMissingOpenCLDrivers(
                      reinterpret_cast<void *>(clGetPlatformIDs)));
  };
  if (devices.empty())
    refuse("there is no OpenCL device");
  if (!checkDeviceNumber("OpenCL", ordinal, devices.size()))
    return;
  device = devices[ordinal];
  if (std::pair version = getSPIRVVersion(device); version < kSPIRVVersion)
    refuse(
        "OpenCL device " + std::to_string(ordinal) + ", " +
        describe(device, CL_DEVICE_NAME) +
        (version.first == 0
             ? ", does not take SPIR-V; AMD's and NVIDIA's own drivers take "
               "none, so use the target cuda for NVIDIA's GPUs, and otherwise "
               "a driver that does, such as Intel's, PoCL or Mesa's Rusticl"
             : ", takes only SPIR-V " + describeVersion(version) +
                   ", and Spool needs " + describeVersion(kSPIRVVersion)));
  limits.threads = getNumber(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  limits.sharedBytes = getNumber(device, CL_DEVICE_LOCAL_MEM_SIZE);
}

// No failure matters here, and its message could run out of memory.
OpenCLDriver::~OpenCLDriver() {
  for (auto [name, kernel] : kernels)
    if (kernel)
      clReleaseKernel(kernel);
  if (program)
    clReleaseProgram(program);
  if (queue)
    clReleaseCommandQueue(queue);
  if (releasesContext)
    clReleaseContext(context);
}

void OpenCLDriver::open() {
  context =
      SPOOL_CREATE(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  releasesContext = context != nullptr;
}

void OpenCLDriver::enter(std::optional<void *>) {
  if (!queue)
    queue = SPOOL_CREATE(clCreateCommandQueueWithProperties, context, device,
                         nullptr);
}

Fence OpenCLDriver::makeFence() {
  cl_event event = nullptr;
  if (!SPOOL_CALL(clEnqueueMarkerWithWaitList, queue, 0, nullptr, &event))
    return nullptr;
  Fence fence(event, clReleaseEvent);
  // Another queue may wait only for work that has been sent to the device.
  SPOOL_CALL(clFlush, queue);
  return fence;
}

void OpenCLDriver::load(std::string_view code) {
  // A copy is aligned for SPIR-V's words.
  if (!program)
    program = SPOOL_CREATE(clCreateProgramWithIL, context,
                           std::string(code).data(), code.size());
  if (!program)
    return;
  std::string options = "-cl-denorms-are-zero";
  if (getNumber(device, CL_DEVICE_SINGLE_FP_CONFIG) &
      CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (int32_t result = clBuildProgram(program, 1, &device, options.c_str(),
                                      nullptr, nullptr))
    check(result, "clBuildProgram",
          getText([&](size_t room, void *value, size_t *bytes) {
            return clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG,
                                         room, value, bytes);
          }));
}

int64_t OpenCLDriver::upload(DevicePlace target, const void *source,
                             int64_t bytes) {
  bool blocks = stagedBytes + bytes > kMaxStagedBytes;
  if (!blocks) {
    const char *first = static_cast<const char *>(source);
    source = staged.emplace_back(first, first + bytes).data();
    stagedBytes += bytes;
  }
  if (SPOOL_ENQUEUE(clEnqueueWriteBuffer, getBuffer(target), blocks,
                    target.offset, bytes, source) &&
      blocks)
    dropStaged();
  return blocks;
}

bool OpenCLDriver::launch(const Launch &launch, std::vector<uint64_t> &words) {
  cl_kernel &kernel = kernels[launch.kernel];
  if (!kernel)
    kernel = SPOOL_CREATE(clCreateKernel, program,
                          std::string(launch.kernel).c_str());
  if (!kernel)
    return false;
  static_assert(sizeof(cl_mem) == sizeof(uint64_t), "a cl_mem is one word");
  uint32_t number = 0;
  for (uint64_t &word : words)
    if (!SPOOL_CALL(clSetKernelArg, kernel, number++, sizeof(word), &word))
      return false;
  if (launch.sharedBytes > 0 &&
      !SPOOL_CALL(clSetKernelArg, kernel, number, launch.sharedBytes, nullptr))
    return false;
  size_t group = launch.threads, total = group * launch.groups;
  return SPOOL_ENQUEUE(clEnqueueNDRangeKernel, kernel, 1, nullptr, &total,
                       &group);
}

std::unique_ptr<Driver> runtime::createOpenCLDriver(unsigned device) {
  return std::make_unique<OpenCLDriver>(device);
}
