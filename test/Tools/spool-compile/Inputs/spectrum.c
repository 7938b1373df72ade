/* Prints what the function `spectrum` of routines.mlir makes of four numbers.
 */

#include "spectrum.h"

#include <stdio.h>

int main(void) {
  const int64_t shape[] = {4};
  const float x[] = {1, 2, 3, 4};
  spectrum_inputs inputs = {.in_x = {SPOOL_FLOAT32, 1, shape, x, NULL}};
  spectrum_outputs outputs;
  spectrum_model *model;
  if (spectrum_create(NULL, &model, NULL) != SPOOL_OK ||
      spectrum_call(model, &inputs, &outputs, NULL) != SPOOL_OK)
    return 1;
  const float *parts = outputs.out_y.data;
  for (int64_t index = 0; index < outputs.out_y.shape[0]; ++index)
    printf("%g%+gi ", parts[2 * index], parts[2 * index + 1]);
  spectrum_release(&outputs);
  spectrum_destroy(model);
  return 0;
}
