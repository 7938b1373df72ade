/* Estimates the period of a wave with one model, and halves that until it is at
 * most 1 with another. */

#include "decay.h"
#include "period.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSteps = 48 };

static SpoolError error;

static void check(int32_t code) {
  if (code == SPOOL_OK)
    return;
  fprintf(stderr, "error: %s\n", error.message);
  exit(1);
}

static float estimatePeriod(float period) {
  float wave[kSteps];
  for (int step = 0; step < kSteps; ++step)
    wave[step] = sinf(6.2831853f * (float)step / period);
  const int64_t shape[] = {kSteps, 1};

  period_model *model;
  period_inputs inputs = {.in_waves = {SPOOL_FLOAT32, 2, shape, wave}};
  period_outputs outputs;
  check(period_create(NULL, &model, &error));
  check(period_call(model, &inputs, &outputs, &error));
  float estimate = *(const float *)outputs.out_periods.data;
  period_release(&outputs);
  period_destroy(model);
  return estimate;
}

static int countHalvings(float value) {
  const float start[] = {value, 0};
  const int64_t shape[] = {2};

  decay_model *model;
  decay_inputs inputs = {.in_start = {SPOOL_FLOAT32, 1, shape, start}};
  decay_outputs outputs;
  check(decay_create(NULL, &model, &error));
  check(decay_call(model, &inputs, &outputs, &error));
  int steps = (int)outputs.out_path.shape[0];
  decay_release(&outputs);
  decay_destroy(model);
  return steps;
}

int main(void) {
  float period = estimatePeriod(12);
  printf("period %.0f, %d halvings\n", period, countHalvings(period));
  return 0;
}
