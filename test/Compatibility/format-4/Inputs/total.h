/* Written by spool-compile. Do not edit.
 * The model total, for x86-64 on x86_64-pc-linux-gnu. Its own names are at the end. */

#ifndef SPOOL_MODEL_total_H
#define SPOOL_MODEL_total_H

/*===- Library.h - The interface of a precompiled model -----------*- C -*-===*\
|*
|* Version 4 of the format of the libraries that spool-compile writes. A model's
|* own header holds a copy of this one. A later version may add fields at the
|* end of SpoolLibrary, and changes nothing that is here.
|*
\*===----------------------------------------------------------------------===*/

#ifndef SPOOL_C_LIBRARY_H
#define SPOOL_C_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPOOL_FORMAT_VERSION 4

/* A bool is one byte that is 0 or 1. A complex number is a pair of floats. */
enum SpoolDType {
  SPOOL_BOOL = 1,
  SPOOL_INT8 = 2,
  SPOOL_INT16 = 3,
  SPOOL_INT32 = 4,
  SPOOL_INT64 = 5,
  SPOOL_UINT8 = 6,
  SPOOL_UINT16 = 7,
  SPOOL_UINT32 = 8,
  SPOOL_UINT64 = 9,
  SPOOL_FLOAT16 = 10,
  SPOOL_BFLOAT16 = 11,
  SPOOL_FLOAT32 = 12,
  SPOOL_FLOAT64 = 13,
  SPOOL_COMPLEX64 = 14,
  SPOOL_COMPLEX128 = 15
};

/* TensorFlow's codes, with its numbers. */
enum SpoolCode {
  SPOOL_OK = 0,
  SPOOL_CANCELLED = 1,
  SPOOL_INVALID_ARGUMENT = 3,
  SPOOL_DEADLINE_EXCEEDED = 4,
  SPOOL_NOT_FOUND = 5,
  SPOOL_PERMISSION_DENIED = 7,
  SPOOL_RESOURCE_EXHAUSTED = 8,
  SPOOL_FAILED_PRECONDITION = 9,
  SPOOL_ABORTED = 10,
  SPOOL_OUT_OF_RANGE = 11,
  SPOOL_UNIMPLEMENTED = 12,
  SPOOL_INTERNAL = 13,
  SPOOL_UNAVAILABLE = 14,
  SPOOL_DATA_LOSS = 15
};

/* A contiguous row-major tensor. Its data is in host memory, unless a
 * SpoolPlacement says otherwise. */
typedef struct SpoolTensor {
  int32_t dtype;
  int32_t rank;
  const int64_t *shape;
  const void *data;
  /* What keeps an output's shape and data alive. Ignored in an input. */
  void *owner;
} SpoolTensor;

/* What a model takes or gives. A rank or a dimension of -1 is unknown. */
typedef struct SpoolTensorSpec {
  const char *name;
  int32_t dtype;
  int32_t rank;
  const int64_t *shape;
} SpoolTensorSpec;

typedef struct SpoolError {
  int32_t code;
  /* Ends with a null. A longer message is cut short with "...". */
  char message[4092];
} SpoolError;

/* Zeros are the defaults. */
typedef struct SpoolOptions {
  /* At most 1024. Zero is one for each CPU that the process may use. */
  int32_t threads;
  /* Which of the target's devices to use. The CPU has only device 0. */
  int32_t device;
} SpoolOptions;

/* What each call may use. Zero is no limit. Since version 2. */
typedef struct SpoolLimits {
  /* The bytes that a call holds at one time, its outputs included. Past them it
   * fails with SPOOL_RESOURCE_EXHAUSTED. */
  int64_t memoryBytes;
  /* The time from a call's turn to its end. Past it the call fails with
   * SPOOL_DEADLINE_EXCEEDED, at the next step of a loop. */
  double timeoutSeconds;
} SpoolLimits;

/* What a call asked of a GPU. */
typedef struct SpoolStats {
  /* Kernels, and copies and fills within the device. */
  int64_t launches;
  int64_t uploads;
  int64_t uploadedBytes;
  int64_t downloads;
  int64_t downloadedBytes;
  /* How often the host waited for the device, as it does for each download. */
  int64_t synchronizations;
} SpoolStats;

/* Where a signature's order came from. Since version 3. */
enum SpoolOrder {
  /* The inputs are sorted by name, which may not be how the saved function took
   * them. */
  SPOOL_INPUT_ORDER_UNKNOWN = 1,
  /* The outputs are sorted by name, so that output_10 precedes output_2. */
  SPOOL_OUTPUTS_SORTED = 2
};

/* One way to call a model. Since version 3. */
typedef struct SpoolSignature {
  /* Empty for a plain graph. */
  const char *key;
  size_t numInputs;
  const SpoolTensorSpec *inputs;
  size_t numOutputs;
  const SpoolTensorSpec *outputs;
  /* The sum of some of SpoolOrder. */
  int32_t order;
} SpoolSignature;

/* Where the tensors of a call on a CUDA device are, and where its work goes.
 * Zeros put all tensors on the device. Since version 4. */
typedef struct SpoolPlacement {
  /* A CUstream or a cudaStream_t of the device's primary context. Null is the
   * default stream. The inputs need only be ready for work queued there. */
  void *stream;
  /* Null, or a byte for each input that is 1 if its data is on the host. */
  const uint8_t *hostInputs;
  /* Whether the outputs' data goes to the host. */
  int32_t hostOutputs;
} SpoolPlacement;

/* One instance of a model, with its own variables and memory. */
typedef struct SpoolModel SpoolModel;

/* A function that returns int32_t gives a SpoolCode. It also fills `error`,
 * unless that is null. */
typedef struct SpoolLibrary {
  int32_t formatVersion;
  const char *name;
  /* This, the inputs, the outputs and `call` are those of the first signature.
   * Empty for a plain graph. */
  const char *signature;
  /* Where the model runs: "cpu", "cuda" or "opencl". */
  const char *target;
  const char *triple;
  const char *cpu;
  size_t numInputs;
  const SpoolTensorSpec *inputs;
  size_t numOutputs;
  const SpoolTensorSpec *outputs;
  /* Those that can change, with the places in random streams. The rest are
   * constants. */
  size_t numVariables;

  /* `options` may be null. Fails if this CPU cannot run the code. */
  int32_t (*create)(const struct SpoolLibrary *library,
                    const SpoolOptions *options, SpoolModel **model,
                    SpoolError *error);
  /* `model` may be null, and has no call in progress. */
  void (*destroy)(SpoolModel *model);
  /* Only reads the inputs. A failure leaves the variables as they were and the
   * outputs zeroed. Threads may call one model at once; calls that assign
   * variables take turns. */
  int32_t (*call)(SpoolModel *model, const SpoolTensor *inputs,
                  size_t numInputs, SpoolTensor *outputs, size_t numOutputs,
                  SpoolError *error);
  /* Frees an output and zeroes it, on any thread and even after `destroy`. A
   * zeroed one is left alone. */
  void (*release)(SpoolTensor *output);
  /* Gives the variables the values that they were saved with. */
  void (*reset)(SpoolModel *model);
  /* Asks the calls in progress to fail with SPOOL_CANCELLED. */
  void (*cancel)(SpoolModel *model);

  /* These two are there only if `target` is not "cpu". */

  /* For the call that ended last. */
  void (*getStats)(SpoolModel *model, SpoolStats *stats);
  /* Internal. Since version 4 it does nothing. */
  void (*stopTransfers)(SpoolModel *model);

  /* The struct ends here if `formatVersion` is 1. */

  /* For calls that start later, from any thread. Null `limits` are none. */
  int32_t (*setLimits)(SpoolModel *model, const SpoolLimits *limits,
                       SpoolError *error);

  /* The struct ends here if `formatVersion` is 2. */

  /* All of them work on the same variables. */
  size_t numSignatures;
  const SpoolSignature *signatures;
  /* The variables that can be read and set. */
  size_t numNamedVariables;
  const SpoolTensorSpec *namedVariables;

  /* As `call`, for the signature at this position. */
  int32_t (*callSignature)(SpoolModel *model, size_t signature,
                           const SpoolTensor *inputs, size_t numInputs,
                           SpoolTensor *outputs, size_t numOutputs,
                           SpoolError *error);
  /* Gives copies, to be released like outputs. No call falls between two. */
  int32_t (*getVariables)(SpoolModel *model, const char *const *names,
                          SpoolTensor *values, size_t count, SpoolError *error);
  /* Copies all of the values, or else none. */
  int32_t (*setVariables)(SpoolModel *model, const char *const *names,
                          const SpoolTensor *values, size_t count,
                          SpoolError *error);

  /* The struct ends here if `formatVersion` is 3. */

  /* As `callSignature`, with data on the device. It fails unless `target` is
   * "cuda". A null `placement` is all zeros. It returns when its work has
   * ended, so any stream may use the outputs, and `release` may come before
   * such a use has ended. An empty output has no data. */
  int32_t (*callOnDevice)(SpoolModel *model, size_t signature,
                          const SpoolTensor *inputs, size_t numInputs,
                          SpoolTensor *outputs, size_t numOutputs,
                          const SpoolPlacement *placement, SpoolError *error);
} SpoolLibrary;

/* Every shared library also exports these two, for programs that use dlsym:
 *
 *   const int32_t spoolFormatVersion;
 *   const SpoolLibrary *spoolGetLibrary(void);
 */

#ifdef __cplusplus
}
#endif

#endif /* SPOOL_C_LIBRARY_H */

#ifdef __cplusplus
extern "C" {
#endif

/* One instance, with its own variables and memory. */
typedef struct total_model total_model;

/* Describes the model, and holds the functions that those below call. */
const SpoolLibrary *total_library(void);

/* `options` and `error` may be null. Fails if this CPU cannot run the code. */
static inline int32_t total_create(
    const SpoolOptions *options, total_model **model, SpoolError *error) {
  const SpoolLibrary *library = total_library();
  SpoolModel *made;
  int32_t code = library->create(library, options, &made, error);
  *model = (total_model *)made;
  return code;
}

static inline void total_destroy(total_model *model) {
  total_library()->destroy((SpoolModel *)model);
}

typedef struct total_inputs {
  SpoolTensor in_gain; /* "gain": float32[32] */
  SpoolTensor in_loss; /* "loss": float32[32] */
} total_inputs;

typedef struct total_outputs {
  SpoolTensor out_new; /* "new": float32[32] */
} total_outputs;

/* Threads may call one model at once. Release the outputs after use. */
static inline int32_t total_call(
    total_model *model, const total_inputs *inputs, total_outputs *outputs, SpoolError *error) {
  SpoolTensor in[2];
  SpoolTensor out[1];
  int32_t code;
  in[0] = inputs->in_gain;
  in[1] = inputs->in_loss;
  code = total_library()->call((SpoolModel *)model, in, 2, out, 1, error);
  outputs->out_new = out[0];
  return code;
}

#if SPOOL_FORMAT_VERSION >= 4
/* The same with data on the device. `placement` may be null. */
static inline int32_t total_call_on_device(
    total_model *model, const total_inputs *inputs, total_outputs *outputs, const SpoolPlacement *placement, SpoolError *error) {
  SpoolTensor in[2];
  SpoolTensor out[1];
  int32_t code;
  in[0] = inputs->in_gain;
  in[1] = inputs->in_loss;
  code = total_library()->callOnDevice((SpoolModel *)model, 0, in, 2, out, 1, placement, error);
  outputs->out_new = out[0];
  return code;
}
#endif

/* Frees the outputs of a call, even of one that failed. */
static inline void total_release(total_outputs *outputs) {
  total_library()->release(&outputs->out_new);
}

/* The variable "sum": float32[32] */

/* Gives the variables the values that they were saved with. */
static inline void total_reset(total_model *model) {
  total_library()->reset((SpoolModel *)model);
}

/* Asks the calls in progress to fail with SPOOL_CANCELLED. */
static inline void total_cancel(total_model *model) {
  total_library()->cancel((SpoolModel *)model);
}

/* If an older model's header came first, its version of the format holds. */
#if SPOOL_FORMAT_VERSION >= 2
/* Limits the memory and the time of each call that starts later. */
static inline int32_t total_set_limits(
    total_model *model, const SpoolLimits *limits, SpoolError *error) {
  return total_library()->setLimits((SpoolModel *)model, limits, error);
}
#endif

#if SPOOL_FORMAT_VERSION >= 3
/* Gives copies of variables. Free each with total_library()->release. */
static inline int32_t total_get_variables(
    total_model *model, const char *const *names, SpoolTensor *values,
    size_t count, SpoolError *error) {
  return total_library()->getVariables(
      (SpoolModel *)model, names, values, count, error);
}

/* Copies all of the values, or else none. */
static inline int32_t total_set_variables(
    total_model *model, const char *const *names, const SpoolTensor *values,
    size_t count, SpoolError *error) {
  return total_library()->setVariables(
      (SpoolModel *)model, names, values, count, error);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
