/* A program that was built to version 1. It opens a library of counter.mlir. */

#include "format1.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const Library *library;

/* The new total, or else minus the code. */
static int32_t count(void *model, int32_t step, Error *error) {
  int64_t one = 1;
  Tensor input = {kInt32, 1, &one, &step, NULL}, output;
  int32_t code = library->call(model, &input, 1, &output, 1, error);
  int32_t total = code ? -code : *(const int32_t *)output.data;
  assert(code ? !output.data : output.dtype == kInt32 && output.rank == 0);
  library->release(&output);
  library->release(&output);
  return total;
}

static void *countOften(void *model) {
  for (int call = 0; call < 1000; ++call)
    count(model, 1, NULL);
  return NULL;
}

static void refuse(void *model, Tensor input, size_t numInputs) {
  Error error;
  Tensor output;
  assert(library->call(model, &input, numInputs, &output, 1, &error) ==
         kInvalidArgument);
  assert(error.code == kInvalidArgument && !output.owner);
  puts(error.message);
}

int main(int argc, char **argv) {
  assert(argc == 2);
  void *code = dlopen(argv[1], RTLD_NOW);
  assert(code && *(const int32_t *)dlsym(code, "spoolFormatVersion") >= 1);
  library = ((const Library *(*)(void))dlsym(code, "spoolGetLibrary"))();
  printf("%s %s %s\n", library->name, library->signature, library->target);
  assert(library->numInputs == 1 && library->numOutputs == 1);
  assert(library->numVariables == 1);
  assert(!strcmp(library->inputs->name, "steps"));
  assert(library->inputs->rank == 1 && library->inputs->shape[0] == -1);

  Error error;
  void *first, *second;
  assert(library->create(library, &(Options){-1, 0}, &first, &error) ==
         kInvalidArgument);
  assert(library->create(library, &(Options){0, 1}, &first, &error) ==
         kNotFound);
  library->destroy(first);
  assert(!library->create(library, NULL, &first, NULL));
  assert(!library->create(library, &(Options){2, 0}, &second, &error));

  assert(count(first, 1, &error) == 102 && error.code == 0);
  assert(count(first, 4, &error) == 110);
  assert(count(second, 0, &error) == 100);
  assert(count(first, -60, &error) == -kOutOfRange);
  puts(error.message);
  assert(count(first, 0, &error) == 110);
  library->reset(first);
  library->cancel(first);
  assert(count(first, 0, &error) == 100);

  pthread_t other;
  assert(!pthread_create(&other, NULL, countOften, first));
  countOften(first);
  pthread_join(other, NULL);
  assert(count(first, 0, &error) == 4100);

  int32_t steps[2] = {3};
  int64_t one[] = {1, 1}, negative = -1, huge = INT64_MAX;
  refuse(first, (Tensor){kInt32, 1, one, steps, NULL}, 0);
  refuse(NULL, (Tensor){kInt32, 1, one, steps, NULL}, 1);
  refuse(first, (Tensor){0}, 1);
  refuse(first, (Tensor){kFloat32, 1, one, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, 2, one, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, -1, one, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, 1, NULL, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, 1, &negative, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, 1, &huge, steps, NULL}, 1);
  refuse(first, (Tensor){kInt32, 1, one, NULL, NULL}, 1);
  refuse(first, (Tensor){kInt32, 1, one, (char *)steps + 1, NULL}, 1);

  Tensor input = {kInt32, 1, one, steps, NULL}, kept;
  assert(!library->call(second, &input, 1, &kept, 1, NULL));
  library->destroy(first);
  library->destroy(second);
  assert(*(const int32_t *)kept.data == 106);
  library->release(&kept);
  return dlclose(code);
}
