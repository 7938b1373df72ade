//===- Devices.cpp - Two devices and their primary contexts ---------------===//

#include "Memory.h"
#include "Streams.h"

#include <cstdio>

using namespace emulator;

/// An H100's figures, and a T4's.
static Device devices[] = {
    {0, "Emulated sm_90", 90, 132, 2048, 32, 228 << 10, 1 << 10},
    {1, "Emulated sm_75", 75, 40, 1024, 16, 64 << 10, 0}};
constexpr int kNumDevices = std::size(devices);
/// Handles differ from ordinals, so that mixing them up shows.
constexpr CUdevice kFirstHandle = 100;

constexpr int kMaxDepth = 64;
static thread_local Device *contextStack[kMaxDepth];
static thread_local int depth;

Device *emulator::getCurrentDevice() {
  return depth ? contextStack[depth - 1] : nullptr;
}

static Device &getDevice(CUdevice handle) {
  require(handle >= kFirstHandle && handle < kFirstHandle + kNumDevices,
          "a device from cuDeviceGet");
  return devices[handle - kFirstHandle];
}

static void requireRetained(CUcontext context) {
  require((context == &devices[0] || context == &devices[1]) &&
              context->retained,
          "a context that is retained");
}

CUresult cuInit(unsigned flags) {
  SPOOL_ENTER(Nothing);
  require(flags == 0, "no flags");
  for (Device &device : devices)
    device.processors = getNumber("PROCESSORS", device.processors);
  Call::markInitialized();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  SPOOL_ENTER(Nothing);
  *version = 12080;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  switch (error) {
#define SPOOL_NAME(result, value)                                              \
  case result:                                                                 \
    *name = #result;                                                           \
    return CUDA_SUCCESS;
    SPOOL_CUDA_RESULTS(SPOOL_NAME)
#undef SPOOL_NAME
  }
  *name = nullptr;
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
  SPOOL_ENTER(Driver);
  *count = kNumDevices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *handle, int ordinal) {
  SPOOL_ENTER(Driver);
  if (ordinal < 0 || ordinal >= kNumDevices)
    return CUDA_ERROR_INVALID_DEVICE;
  *handle = kFirstHandle + ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice handle) {
  SPOOL_ENTER(Driver);
  snprintf(name, bytes, "%s", getDevice(handle).name);
  return CUDA_SUCCESS;
}

static int getAttribute(const Device &device, CUdevice_attribute attribute) {
  bool isLarge = device.ordinal == 0;
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    return kMaxThreads;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    return kDefaultSharedBytes;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return kWarpSize;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return device.processors;
  case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
    return 0;
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
    return isLarge ? 2619000 : 5001000;
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
    return isLarge ? 5120 : 256;
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
    return (isLarge ? 50 : 4) << 20;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    return device.threadsPerProcessor;
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    return 1;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return device.capability / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return device.capability % 10;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return device.sharedBytesPerProcessor;
  case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    return getNumber("COOPERATIVE", 1);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return device.getSharedBytesPerGroup();
  default:
    stopProcess("device attribute %d is not emulated", attribute);
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice handle) {
  SPOOL_ENTER(Driver);
  *value = getAttribute(getDevice(handle), attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice handle) {
  SPOOL_ENTER(Driver);
  if (stickyError)
    return stickyError;
  *context = &getDevice(handle);
  ++(*context)->retained;
  ++holdings.contexts;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice handle) {
  SPOOL_ENTER(Driver);
  Device &device = getDevice(handle);
  requireRetained(&device);
  --holdings.contexts;
  if (--device.retained == 0) {
    finishAllStreams(device);
    loseAllocations(device);
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  SPOOL_ENTER(Driver);
  requireRetained(context);
  require(depth < kMaxDepth, "earlier contexts to have been popped");
  contextStack[depth++] = context;
  ++holdings.pushedContexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  SPOOL_ENTER(Driver);
  require(depth > 0, "a current context");
  if (context)
    *context = getCurrentDevice();
  --depth;
  --holdings.pushedContexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  SPOOL_ENTER(Driver);
  *context = getCurrentDevice();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  SPOOL_ENTER(Driver);
  if (depth > 0) {
    --depth;
    --holdings.pushedContexts;
  }
  if (context) {
    requireRetained(context);
    contextStack[depth++] = context;
    ++holdings.pushedContexts;
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *handle) {
  SPOOL_ENTER(Context);
  *handle = kFirstHandle + getCurrentDevice()->ordinal;
  return CUDA_SUCCESS;
}
