/* Version 1 of the format, as it was released. Never change this file:
 * libraries and programs that were built to it are out there. */

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int32_t dtype, rank;
  const int64_t *shape;
  const void *data;
  void *owner;
} Tensor;

typedef struct {
  const char *name;
  int32_t dtype, rank;
  const int64_t *shape;
} Spec;

typedef struct {
  int32_t code;
  char message[4092];
} Error;

typedef struct {
  int32_t threads, device;
} Options;

typedef struct {
  int64_t launches, uploads, uploadedBytes, downloads, downloadedBytes,
      synchronizations;
} Stats;

typedef struct Library {
  int32_t formatVersion;
  const char *name, *signature, *target, *triple, *cpu;
  size_t numInputs;
  const Spec *inputs;
  size_t numOutputs;
  const Spec *outputs;
  size_t numVariables;
  int32_t (*create)(const struct Library *, const Options *, void **, Error *);
  void (*destroy)(void *);
  int32_t (*call)(void *, const Tensor *, size_t, Tensor *, size_t, Error *);
  void (*release)(Tensor *);
  void (*reset)(void *);
  void (*cancel)(void *);
  /* Only if the target is not "cpu". */
  void (*getStats)(void *, Stats *);
  void (*stopTransfers)(void *);
} Library;

enum { kInt32 = 4, kFloat32 = 12, kNumDTypes = 15 };
enum { kCancelled = 1, kInvalidArgument = 3, kNotFound = 5, kOutOfRange = 11 };
