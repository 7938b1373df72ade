//===- CUDAFunctions.h - What Spool uses of CUDA's driver -------*- C++ -*-===//
//
// The functions and numbers are declared here, under the names that the library
// exports, so that building needs no CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_CUDAFUNCTIONS_H
#define SPOOL_LIB_RUNTIME_DEVICE_CUDAFUNCTIONS_H

#include <cstddef>
#include <cstdint>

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
  X(cuCtxSynchronize, void)                                                    \
  X(cuStreamCreate, void **stream, unsigned flags)                             \
  X(cuStreamDestroy_v2, void *stream)                                          \
  X(cuStreamIsCapturing, void *stream, int *status)                            \
  X(cuStreamSynchronize, void *stream)                                         \
  X(cuStreamWaitEvent, void *stream, void *event, unsigned flags)              \
  X(cuEventCreate, void **event, unsigned flags)                               \
  X(cuEventDestroy_v2, void *event)                                            \
  X(cuEventRecord, void *event, void *stream)                                  \
  X(cuEventSynchronize, void *event)                                           \
  X(cuModuleLoadDataEx, void **module, const void *image, unsigned numOptions, \
    int *options, void **values)                                               \
  X(cuModuleUnload, void *module)                                              \
  X(cuModuleGetFunction, void **function, void *module, const char *name)      \
  X(cuFuncSetAttribute, void *function, int attribute, int value)              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *count, void *function,   \
    int threads, size_t sharedBytes)                                           \
  X(cuLaunchKernel, void *function, unsigned gridX, unsigned gridY,            \
    unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,         \
    unsigned sharedBytes, void *stream, void **parameters, void **extra)       \
  X(cuLaunchCooperativeKernel, void *function, unsigned gridX, unsigned gridY, \
    unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,         \
    unsigned sharedBytes, void *stream, void **parameters)                     \
  X(cuMemAlloc_v2, uint64_t *address, size_t bytes)                            \
  X(cuMemFree_v2, uint64_t address)                                            \
  X(cuMemHostAlloc, void **memory, size_t bytes, unsigned flags)               \
  X(cuMemFreeHost, void *memory)                                               \
  X(cuPointerGetAttributes, unsigned count, int *attributes, void **values,    \
    uint64_t address)                                                          \
  X(cuMemcpyHtoDAsync_v2, uint64_t target, const void *source, size_t bytes,   \
    void *stream)                                                              \
  X(cuMemcpyDtoHAsync_v2, void *target, uint64_t source, size_t bytes,         \
    void *stream)                                                              \
  X(cuMemcpyDtoDAsync_v2, uint64_t target, uint64_t source, size_t bytes,      \
    void *stream)                                                              \
  X(cuMemsetD8Async, uint64_t target, unsigned char value, size_t bytes,       \
    void *stream)

namespace spool::runtime::cuda {

constexpr int kErrorOutOfMemory = 2;
constexpr int kErrorNotInitialized = 3;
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
constexpr int kPointerMemoryType = 2;
constexpr int kPointerIsManaged = 8;
constexpr int kPointerDeviceOrdinal = 9;
constexpr int kPointerRangeStart = 11;
constexpr int kPointerRangeSize = 12;
constexpr unsigned kMemoryHost = 1;
constexpr unsigned kMemoryDevice = 2;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kEventDisableTiming = 2;

struct Functions {
#define SPOOL_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  SPOOL_CUDA_FUNCTIONS(SPOOL_DECLARE) // NOLINT(readability-identifier-naming)
#undef SPOOL_DECLARE
};

} // namespace spool::runtime::cuda

#endif // SPOOL_LIB_RUNTIME_DEVICE_CUDAFUNCTIONS_H
