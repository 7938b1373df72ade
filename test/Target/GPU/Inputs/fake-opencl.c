/* Stands for an OpenCL loader with one device. Asked which IL it takes, the
 * device gives the error in FAKE_OPENCL_ERROR. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int32_t listOne(void **objects, uint32_t *count) {
  static char object;
  if (objects)
    *objects = &object;
  if (count)
    *count = 1;
  return 0;
}

int32_t clGetPlatformIDs(uint32_t room, void **platforms, uint32_t *count) {
  return listOne(platforms, count);
}

int32_t clGetDeviceIDs(void *platform, uint64_t type, uint32_t room,
                       void **devices, uint32_t *count) {
  return listOne(devices, count);
}

int32_t clGetDeviceInfo(void *device, uint32_t name, size_t room, void *value,
                        size_t *bytes) {
  enum { kName = 0x102b, kILVersion = 0x105b };
  if (name == kILVersion)
    return atoi(getenv("FAKE_OPENCL_ERROR"));
  if (bytes)
    *bytes = sizeof("old");
  if (value)
    strncpy(value, name == kName ? "old" : "", room);
  return 0;
}

#define UNUSED(name)                                                           \
  void name(void) { abort(); }
UNUSED(clCreateContext)
UNUSED(clCreateCommandQueueWithProperties)
UNUSED(clCreateProgramWithIL)
UNUSED(clBuildProgram)
UNUSED(clGetProgramBuildInfo)
UNUSED(clCreateKernel)
UNUSED(clSetKernelArg)
UNUSED(clEnqueueNDRangeKernel)
UNUSED(clCreateBuffer)
UNUSED(clEnqueueWriteBuffer)
UNUSED(clEnqueueReadBuffer)
UNUSED(clEnqueueCopyBuffer)
UNUSED(clEnqueueFillBuffer)
UNUSED(clFinish)
UNUSED(clReleaseMemObject)
UNUSED(clReleaseKernel)
UNUSED(clReleaseProgram)
UNUSED(clReleaseCommandQueue)
UNUSED(clReleaseContext)
