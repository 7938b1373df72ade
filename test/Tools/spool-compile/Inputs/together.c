/* Uses the three models of header.mlir in one program. */

#include "model_2_odd_names.h"
#include "sink.h"
#include "spin.h"

#include <assert.h>
#include <pthread.h>

static int hasEnded;

static void *cancelUntilEnded(void *model) {
  while (!__atomic_load_n(&hasEnded, __ATOMIC_RELAXED))
    spin_cancel(model);
  return NULL;
}

static SpoolTensor getScalar(int32_t dtype, const void *data) {
  SpoolTensor tensor = {dtype, 0, NULL, data, NULL};
  return tensor;
}

int main(void) {
  int32_t values[] = {1, 20, 300};
  model_2_odd_names_model *names;
  model_2_odd_names_inputs inputs;
  model_2_odd_names_outputs outputs;
  inputs.in_int = getScalar(SPOOL_INT32, &values[0]);
  inputs.in_a_b_2 = getScalar(SPOOL_INT32, &values[1]);
  inputs.in_a_b = getScalar(SPOOL_UINT32, &values[2]);
  assert(!model_2_odd_names_create(NULL, &names, NULL));
  assert(!model_2_odd_names_call(names, &inputs, &outputs, NULL));
  assert(*(const int32_t *)outputs.out_error_1.data == 21);
  assert(*(const int32_t *)outputs.out.data == 300);
  model_2_odd_names_release(&outputs);
  model_2_odd_names_destroy(names);

  spin_model *spin;
  spin_outputs never;
  pthread_t other;
  assert(!spin_create(NULL, &spin, NULL));
  assert(!pthread_create(&other, NULL, cancelUntilEnded, spin));
  assert(spin_call(spin, &never, NULL) == SPOOL_CANCELLED);
  __atomic_store_n(&hasEnded, 1, __ATOMIC_RELAXED);
  pthread_join(other, NULL);
  SpoolLimits limits = {.timeoutSeconds = 0.01};
  assert(!spin_set_limits(spin, &limits, NULL));
  assert(spin_call(spin, &never, NULL) == SPOOL_DEADLINE_EXCEEDED);
  spin_release(&never);
  spin_destroy(spin);

  sink_model *sink;
  int64_t shape[] = {2, 0};
  sink_inputs empty = {{SPOOL_FLOAT32, 2, shape, NULL, NULL}};
  assert(!sink_create(NULL, &sink, NULL));
  assert(!sink_call(sink, &empty, NULL));
  shape[0] = 3;
  assert(sink_call(sink, &empty, NULL) == SPOOL_INVALID_ARGUMENT);
  sink_destroy(sink);
  return 0;
}
