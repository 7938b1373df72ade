/* A program that uses what version 2 of the format added. */

#include "counter.h"

#include <stdio.h>

static void count(counter_model *model, const SpoolLimits *limits) {
  int64_t one = 1;
  int32_t step = 1;
  counter_inputs inputs = {{SPOOL_INT32, 1, &one, &step, NULL}};
  counter_outputs outputs;
  printf("set %d, ", counter_set_limits(model, limits, NULL));
  printf("call %d\n", counter_call(model, &inputs, &outputs, NULL));
  counter_release(&outputs);
}

int main(void) {
  counter_model *model;
  if (counter_create(NULL, &model, NULL) != SPOOL_OK)
    return 1;
  count(model, &(SpoolLimits){.memoryBytes = 1});
  count(model, &(SpoolLimits){.memoryBytes = 1 << 30, .timeoutSeconds = 600});
  count(model, NULL);
  counter_destroy(model);
  return 0;
}
