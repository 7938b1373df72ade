/* Finds the two variances of a Kalman filter by gradient descent, from made-up
 * readings. docs/gradients.md shows how to build it. */

#include "kalman.h"

#include <math.h>
#include <stdio.h>

enum { kReadings = 20000, kRounds = 200 };

/* A random number with a mean of 0 and a variance of 1. */
static double draw(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return ((double)(state >> 11) * 0x1p-53 - 0.5) * sqrt(12);
}

int main(void) {
  static double readings[kReadings];
  double level = 0, logs[] = {0, 0};
  for (int step = 0; step < kReadings; ++step) {
    level += 0.5 * draw();
    readings[step] = level + 2 * draw();
  }
  const int64_t count = kReadings, two = 2;
  kalman_inputs inputs = {.in_readings = {SPOOL_FLOAT64, 1, &count, readings},
                          .in_logs = {SPOOL_FLOAT64, 1, &two, logs}};
  kalman_model *model;
  SpoolError error;
  int32_t status = kalman_create(NULL, &model, &error);
  for (int round = 0; status == SPOOL_OK && round < kRounds; ++round) {
    kalman_outputs outputs;
    status = kalman_call(model, &inputs, &outputs, &error);
    if (status != SPOOL_OK)
      break;
    const double *slopes = outputs.out_grad_loss_logs_.data;
    for (int which = 0; which < 2; ++which)
      logs[which] -= slopes[which] / kReadings;
    kalman_release(&outputs);
  }
  if (status == SPOOL_OK)
    printf("drift %.1f, noise %.1f\n", exp(logs[0] / 2), exp(logs[1] / 2));
  else
    fprintf(stderr, "error: %s\n", error.message);
  kalman_destroy(model);
  return status != SPOOL_OK;
}
