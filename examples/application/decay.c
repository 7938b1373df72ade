#include "decay.h"

#include <stdio.h>

int main(void) {
  const int64_t shape[] = {2};
  const float start[] = {8, 4};
  decay_inputs inputs = {.in_start = {SPOOL_FLOAT32, 1, shape, start}};
  decay_outputs outputs;
  decay_model *model;
  SpoolError error;
  if (decay_create(NULL, &model, &error) != SPOOL_OK ||
      decay_call(model, &inputs, &outputs, &error) != SPOOL_OK) {
    fprintf(stderr, "error: %s\n", error.message);
    decay_destroy(model);
    return 1;
  }
  const float *slope = outputs.out_slope.data;
  printf("%d steps, slope %g\n", (int)outputs.out_path.shape[0], slope[0]);
  decay_release(&outputs);
  decay_destroy(model);
  return 0;
}
