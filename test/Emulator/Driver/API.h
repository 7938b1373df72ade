//===- API.h - The part of the CUDA driver API that is emulated -----------===//
//
// Declared here so that building needs no toolkit. If cuda.h was included
// first, as declarations.test does, this file is checked against it.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_DRIVER_API_H
#define SPOOL_TEST_EMULATOR_DRIVER_API_H

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
#define SPOOL_CUDA_RESULTS(X)                                                  \
  X(CUDA_SUCCESS, 0)                                                           \
  X(CUDA_ERROR_INVALID_VALUE, 1)                                               \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                               \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                                             \
  X(CUDA_ERROR_INVALID_DEVICE, 101)                                            \
  X(CUDA_ERROR_INVALID_PTX, 218)                                               \
  X(CUDA_ERROR_NOT_FOUND, 500)                                                 \
  X(CUDA_ERROR_NOT_READY, 600)                                                 \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                           \
  X(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720)                              \
  X(CUDA_ERROR_UNKNOWN, 999)

#define SPOOL_CUDA_CONSTANTS(X)                                                \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                              \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                        \
  X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                         \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                              \
  X(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)                               \
  X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                                 \
  X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)                           \
  X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                     \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                    \
  X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41)                                \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                          \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                          \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)              \
  X(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 95)                                \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                 \
  X(CU_EVENT_DISABLE_TIMING, 2)                                                \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                        \
  X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                     \
  X(CU_MEMORYTYPE_HOST, 1)                                                     \
  X(CU_MEMORYTYPE_DEVICE, 2)                                                   \
  X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                           \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                       \
  X(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)                                    \
  X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                        \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                    \
  X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                 \
  X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                       \
  X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                          \
  X(CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                        \
  X(CU_STREAM_NON_BLOCKING, 1)

/// One end of a copy of rows.
struct CopySide {
  size_t xInBytes, y;
  int memoryType;
  void *host;
  unsigned long long device;
  void *array;
  size_t pitch;
};
struct CopyOfRows {
  CopySide source, target;
  size_t widthInBytes, height;
};

#ifdef CUDA_VERSION
#define SPOOL_CHECK(name, value) static_assert(name == (value));
SPOOL_CUDA_RESULTS(SPOOL_CHECK)
SPOOL_CUDA_CONSTANTS(SPOOL_CHECK)
#define SPOOL_CHECK_FIELD(theirs, ours)                                        \
  static_assert(offsetof(CUDA_MEMCPY2D, theirs) == offsetof(CopyOfRows, ours));
SPOOL_CHECK_FIELD(srcY, source.y)
SPOOL_CHECK_FIELD(srcMemoryType, source.memoryType)
SPOOL_CHECK_FIELD(srcHost, source.host)
SPOOL_CHECK_FIELD(srcDevice, source.device)
SPOOL_CHECK_FIELD(srcPitch, source.pitch)
SPOOL_CHECK_FIELD(dstXInBytes, target.xInBytes)
SPOOL_CHECK_FIELD(dstDevice, target.device)
SPOOL_CHECK_FIELD(WidthInBytes, widthInBytes)
SPOOL_CHECK_FIELD(Height, height)
#else
#define SPOOL_DEFINE(name, value) name = (value),
enum CUresult { SPOOL_CUDA_RESULTS(SPOOL_DEFINE) };
enum { SPOOL_CUDA_CONSTANTS(SPOOL_DEFINE) };
#undef SPOOL_DEFINE
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUdevice_attribute = int;
using CUfunction_attribute = int;
using CUjit_option = int;
using CUpointer_attribute = int;
using CUstreamCaptureStatus = int;
using CUDA_MEMCPY2D = CopyOfRows;
namespace emulator {
struct Device;
struct Event;
struct Function;
struct Module;
struct Stream;
} // namespace emulator
using CUcontext = emulator::Device *;
using CUevent = emulator::Event *;
using CUfunction = emulator::Function *;
using CUmodule = emulator::Module *;
using CUstream = emulator::Stream *;
#endif

#pragma GCC visibility push(default)
extern "C" {
// Devices.cpp
CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int *version);
CUresult cuGetErrorName(CUresult error, const char **name);
CUresult cuDeviceGetCount(int *count);
CUresult cuDeviceGet(CUdevice *handle, int ordinal);
CUresult cuDeviceGetName(char *name, int bytes, CUdevice handle);
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice handle);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice handle);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice handle);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext *context);
CUresult cuCtxGetCurrent(CUcontext *context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxGetDevice(CUdevice *handle);

// Streams.cpp
CUresult cuCtxSynchronize();
CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamDestroy_v2(CUstream stream);
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status);
CUresult cuStreamQuery(CUstream stream);
CUresult cuStreamSynchronize(CUstream stream);
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
CUresult cuEventCreate(CUevent *event, unsigned flags);
CUresult cuEventDestroy_v2(CUevent event);
CUresult cuEventRecord(CUevent event, CUstream stream);
CUresult cuEventQuery(CUevent event);
CUresult cuEventSynchronize(CUevent event);

// Memory.cpp
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuMemAllocHost_v2(void **address, size_t bytes);
CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags);
CUresult cuMemFreeHost(void *address);
CUresult cuMemGetInfo_v2(size_t *available, size_t *total);
CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *bytes,
                                 CUdeviceptr address);
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                               CUdeviceptr address);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes,
                                void **values, CUdeviceptr address);

// Copies.cpp
CUresult cuMemcpyHtoD_v2(CUdeviceptr target, const void *source, size_t bytes);
CUresult cuMemcpyDtoH_v2(void *target, CUdeviceptr source, size_t bytes);
CUresult cuMemcpyDtoD_v2(CUdeviceptr target, CUdeviceptr source, size_t bytes);
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void *source,
                              size_t bytes, CUstream stream);
CUresult cuMemcpyDtoHAsync_v2(void *target, CUdeviceptr source, size_t bytes,
                              CUstream stream);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source,
                              size_t bytes, CUstream stream);
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream);
CUresult cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t count);
CUresult cuMemsetD32_v2(CUdeviceptr target, unsigned value, size_t count);
CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count,
                         CUstream stream);
CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count,
                          CUstream stream);

// Modules.cpp
CUresult cuModuleLoadData(CUmodule *module, const void *image);
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values);
CUresult cuModuleUnload(CUmodule module);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name);
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value);

// Launches.cpp
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups,
                                                     CUfunction function,
                                                     int threads,
                                                     size_t sharedBytes);
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra);
CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX,
                                   unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY,
                                   unsigned blockZ, unsigned sharedBytes,
                                   CUstream stream, void **parameters);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

#endif // SPOOL_TEST_EMULATOR_DRIVER_API_H
