/* Reads 16 waves of 48 steps as raw floats, and prints their periods. */

#include "period.h"

#include <stdio.h>

enum { kSteps = 48, kWaves = 16 };

int main(void) {
  static float waves[kSteps][kWaves];
  if (fread(waves, sizeof(waves), 1, stdin) != 1) {
    fprintf(stderr, "error: expected %d floats\n", kSteps * kWaves);
    return 1;
  }
  const int64_t shape[] = {kSteps, kWaves};
  period_inputs inputs = {.in_waves = {SPOOL_FLOAT32, 2, shape, waves}};
  period_outputs outputs;
  period_model *model;
  SpoolError error;
  if (period_create(NULL, &model, &error) != SPOOL_OK ||
      period_call(model, &inputs, &outputs, &error) != SPOOL_OK) {
    fprintf(stderr, "error: %s\n", error.message);
    period_destroy(model);
    return 1;
  }
  const float *periods = outputs.out_periods.data;
  for (int wave = 0; wave < kWaves; ++wave)
    printf("%.2f%c", periods[wave], wave + 1 < kWaves ? ' ' : '\n');
  period_release(&outputs);
  period_destroy(model);
  return 0;
}
