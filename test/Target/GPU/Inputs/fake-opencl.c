/* Stands for an OpenCL loader with one device. Asked which IL it takes, the
 * device gives the error in FAKE_OPENCL_ERROR, or else FAKE_OPENCL_IL. */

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
  const char *text = name == kName ? "old" : "";
  if (name == kILVersion && getenv("FAKE_OPENCL_ERROR"))
    return atoi(getenv("FAKE_OPENCL_ERROR"));
  if (name == kILVersion)
    text = getenv("FAKE_OPENCL_IL");
  if (bytes)
    *bytes = strlen(text) + 1;
  if (value)
    strncpy(value, text, room);
  return 0;
}

void *clCreateContext(void *properties, uint32_t count, void *devices,
                      void *notify, void *data, int32_t *error) {
  enum { kDeviceNotAvailable = -2 };
  *error = kDeviceNotAvailable;
  return NULL;
}

#define UNUSED(name)                                                           \
  void name(void) { abort(); }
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
UNUSED(clEnqueueMarkerWithWaitList)
UNUSED(clEnqueueBarrierWithWaitList)
UNUSED(clFlush)
UNUSED(clReleaseEvent)
