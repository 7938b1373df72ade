/* A stand-in for libcuda.so.1, built against the toolkit's own header. Device
 * memory is the host's and kernels do nothing, but any use that the driver API
 * forbids ends the process. FAIL=NAME makes that function fail, and MEMORY=N
 * leaves N bytes to allocate. */

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  if (!(condition))                                                            \
  fprintf(stderr, "MISUSE in %s: %s\n", __func__, #condition), exit(2)
#define MAY_FAIL()                                                             \
  if (getenv("FAIL") && strcmp(getenv("FAIL"), __func__) == 0)                 \
  return CUDA_ERROR_UNKNOWN
#define IN_CONTEXT()                                                           \
  REQUIRE(depth == 1);                                                         \
  MAY_FAIL()

enum { kMaxBlocks = 256, kMaxFunctions = 64 };
static int initialized, retained, depth, streams, pending, numFunctions;
static char *code;
static size_t allocated;
static struct {
  CUdeviceptr start;
  size_t bytes;
} blocks[kMaxBlocks];
static struct CUfunc_st {
  int numParameters, threads, sharedBytes;
  const char *parameters;
} functions[kMaxFunctions];

static void *reach(CUdeviceptr start, size_t bytes) {
  int block = 0;
  while (block < kMaxBlocks &&
         (start < blocks[block].start ||
          start + bytes > blocks[block].start + blocks[block].bytes))
    ++block;
  REQUIRE(block < kMaxBlocks && bytes > 0);
  pending = 1;
  return (void *)start;
}

__attribute__((destructor)) static void checkReleased(void) {
  if (!getenv("FAIL"))
    fprintf(stderr, "left: %zu bytes, %d streams, %d modules, %d contexts\n",
            allocated, streams, code != NULL, retained + depth);
}

CUresult cuInit(unsigned flags) {
  MAY_FAIL();
  initialized = flags == 0;
  return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_UNKNOWN ? "CUDA_ERROR_UNKNOWN" : "another error";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) {
  REQUIRE(initialized);
  MAY_FAIL();
  *count = 2;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  MAY_FAIL();
  *device = 100 + ordinal;
  return CUDA_SUCCESS;
}
/* The first device is an sm_90, and the second an sm_75. */
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  MAY_FAIL();
  int isFirst = device == 100;
  REQUIRE(isFirst || device == 101);
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    *value = 1024;
    break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    *value = (isFirst ? 227 : 64) << 10;
    break;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    *value = isFirst ? 132 : 40;
    break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    *value = isFirst ? 9 : 7;
    break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    *value = isFirst ? 0 : 5;
    break;
  default:
    REQUIRE(!"a known attribute");
  }
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  MAY_FAIL();
  *context = (CUcontext)&retained;
  retained += device >= 100;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  REQUIRE(device >= 100 && retained-- > 0);
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context == (CUcontext)&retained && retained > 0);
  MAY_FAIL();
  ++depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(depth-- > 0);
  *context = (CUcontext)&retained;
  return CUDA_SUCCESS;
}
CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT();
  REQUIRE(flags == CU_STREAM_NON_BLOCKING);
  *stream = (CUstream)&streams;
  ++streams;
  return CUDA_SUCCESS;
}
CUresult cuStreamDestroy(CUstream stream) {
  REQUIRE(stream == (CUstream)&streams && streams-- > 0);
  return CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream stream) {
  pending = 0;
  IN_CONTEXT();
  REQUIRE(stream == (CUstream)&streams);
  return CUDA_SUCCESS;
}
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  REQUIRE(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER &&
          options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES && !code);
  snprintf(values[0], (size_t)values[1], "the compiler's log");
  IN_CONTEXT();
  *module = (CUmodule)(code = strdup(image));
  fprintf(stderr, "loaded %.13s\n", strstr(code, ".target"));
  return CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule module) {
  REQUIRE(module == (CUmodule)code && !pending);
  free(code);
  code = NULL;
  memset(functions, 0, sizeof(functions));
  numFunctions = 0;
  return CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  IN_CONTEXT();
  char start[100];
  snprintf(start, sizeof(start), ".entry %s(", name);
  const char *entry = strstr((char *)module, start);
  REQUIRE(entry && numFunctions < kMaxFunctions);
  *function = &functions[numFunctions++];
  (*function)->parameters = entry;
  for (const char *at = entry; *at != ')'; ++at)
    (*function)->numParameters += strncmp(at, ".param .u64", 11) == 0;
  (*function)->threads = atoi(strstr(entry, ".maxntid") + 8);
  (*function)->sharedBytes = 48 << 10;
  return CUDA_SUCCESS;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  IN_CONTEXT();
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  function->sharedBytes = value;
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra) {
  IN_CONTEXT();
  REQUIRE(gridX * gridY * gridZ > 0 && stream && !extra);
  REQUIRE((int)(blockX * blockY * blockZ) == function->threads);
  REQUIRE((int)sharedBytes <= function->sharedBytes);
  const char *declaration = function->parameters;
  for (int number = 0; number < function->numParameters; ++number) {
    declaration = strstr(declaration, ".param .u64") + 11;
    CUdeviceptr word = *(CUdeviceptr *)parameters[number];
    if (strncmp(declaration, " .ptr", 5) == 0)
      reach(word, 1);
  }
  fprintf(stderr, "launched %u x %u with %u bytes\n", gridX, blockX, sharedBytes);
  return CUDA_SUCCESS;
}
CUresult cuMemAlloc(CUdeviceptr *start, size_t bytes) {
  IN_CONTEXT();
  if (getenv("MEMORY") && allocated + bytes > (size_t)atol(getenv("MEMORY")))
    return CUDA_ERROR_OUT_OF_MEMORY;
  int block = 0;
  while (block < kMaxBlocks && blocks[block].start)
    ++block;
  REQUIRE(block < kMaxBlocks && bytes > 0);
  *start = blocks[block].start = (CUdeviceptr)calloc(bytes, 1);
  allocated += blocks[block].bytes = bytes;
  return CUDA_SUCCESS;
}
CUresult cuMemFree(CUdeviceptr start) {
  int block = 0;
  while (block < kMaxBlocks && blocks[block].start != start)
    ++block;
  REQUIRE(depth == 1 && !pending && block < kMaxBlocks);
  free((void *)start);
  allocated -= blocks[block].bytes;
  blocks[block].start = blocks[block].bytes = 0;
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes,
                           CUstream stream) {
  IN_CONTEXT();
  REQUIRE(stream);
  memcpy(reach(target, bytes), source, bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  IN_CONTEXT();
  REQUIRE(stream);
  memcpy(target, reach(source, bytes), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  IN_CONTEXT();
  REQUIRE(stream);
  memcpy(reach(target, bytes), reach(source, bytes), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes,
                         CUstream stream) {
  IN_CONTEXT();
  REQUIRE(stream);
  memset(reach(target, bytes), value, bytes);
  return CUDA_SUCCESS;
}
