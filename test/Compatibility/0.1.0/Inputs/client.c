/* A program that uses the header that this release wrote for counter.mlir. */

#include "counter.h"

#include <stdio.h>

static void count(counter_model *model, int32_t step) {
  int64_t one = 1;
  counter_inputs inputs = {{SPOOL_INT32, 1, &one, &step, NULL}};
  counter_outputs outputs;
  SpoolError error;
  if (counter_call(model, &inputs, &outputs, &error) == SPOOL_OK)
    printf("total %d\n", *(const int32_t *)outputs.out_total.data);
  else
    printf("code %d, %s\n", error.code, error.message);
  counter_release(&outputs);
}

int main(void) {
  const SpoolLibrary *library = counter_library();
  printf("%s: %s -> %s\n", library->name, library->inputs[0].name,
         library->outputs[0].name);
  SpoolOptions options = {.threads = 2};
  counter_model *model;
  if (counter_create(&options, &model, NULL) != SPOOL_OK)
    return 1;
  count(model, 1);
  count(model, -60);
  count(model, 4);
  counter_reset(model);
  counter_cancel(model);
  count(model, 0);
  counter_destroy(model);
  return 0;
}
