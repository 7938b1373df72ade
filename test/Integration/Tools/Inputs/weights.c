/* Prints the results of the model that write_weights.py writes. */

#include "weights.h"

#include <stdio.h>

int main(void) {
  weights_outputs outputs;
  weights_model *model;
  if (weights_create(NULL, &model, NULL) != SPOOL_OK ||
      weights_call(model, &outputs, NULL) != SPOOL_OK)
    return 1;
  printf("%g\n%g\n", *(const float *)outputs.out_result0.data,
         *(const float *)outputs.out_result1.data);
  weights_release(&outputs);
  weights_destroy(model);
  return 0;
}
