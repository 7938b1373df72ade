#include "total.h"

#include <stdio.h>

/* CUDA's driver, which needs no toolkit to be declared. */
int cuInit(unsigned flags);
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuStreamCreate(void **stream, unsigned flags);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes);

int main(void) {
  const int64_t shape[] = {32};
  const float gain[32] = {7}, loss[32] = {2};
  const uint8_t hostInputs[] = {0, 1};
  float sum[32];
  int device;
  void *context, *stream, *address;
  if (cuInit(0) || cuDeviceGet(&device, 0) ||
      cuDevicePrimaryCtxRetain(&context, device) ||
      cuCtxPushCurrent_v2(context) || cuStreamCreate(&stream, 1) ||
      cuMemAlloc_v2(&address, sizeof(gain)) ||
      cuMemcpyHtoDAsync_v2(address, gain, sizeof(gain), stream))
    return 1;

  total_inputs mixed = {{SPOOL_FLOAT32, 1, shape, address, NULL},
                        {SPOOL_FLOAT32, 1, shape, loss, NULL}};
  total_inputs again = {mixed.in_gain, mixed.in_gain};
  SpoolPlacement placement = {stream, hostInputs, 1};
  total_outputs first, second;
  total_model *model;
  SpoolStats stats;
  SpoolError error;
  if (total_create(NULL, &model, &error) ||
      total_call_on_device(model, &mixed, &first, &placement, &error) ||
      total_call_on_device(model, &again, &second, NULL, &error)) {
    puts(error.message);
    return 1;
  }
  total_library()->getStats((SpoolModel *)model, &stats);
  total_destroy(model);
  if (cuMemcpyDtoH_v2(sum, second.out_new.data, sizeof(sum)))
    return 1;
  printf("host %g\n", *(const float *)first.out_new.data);
  printf("device %g\n", sum[0]);
  printf("transfers %d\n", (int)(stats.uploads + stats.downloads));
  total_release(&first);
  total_release(&second);
  return 0;
}
