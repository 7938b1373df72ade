/* Stands for a library that was stored at version 1. It has an output of each
 * dtype, and gives back its input `x` as the first. */

#include "format1.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 1
#endif

static int32_t create(const Library *library, const Options *options,
                      void **model, Error *error) {
  (void)library;
  if (options->threads == 7) {
    *error = (Error){kOutOfRange, "seven threads"};
    return error->code;
  }
  *model = malloc(1);
  return 0;
}

static int32_t call(void *model, const Tensor *inputs, size_t numInputs,
                    Tensor *outputs, size_t numOutputs, Error *error) {
  (void)model;
  if (numInputs != 1 || numOutputs != 1 + kNumDTypes) {
    *error = (Error){kInvalidArgument, "wrong counts"};
    return error->code;
  }
  outputs[0] = inputs[0];
  outputs[0].owner = NULL;
  for (int32_t dtype = 1; dtype <= kNumDTypes; ++dtype) {
    void *zero = calloc(16, 1);
    outputs[dtype] = (Tensor){dtype, 0, NULL, zero, zero};
  }
  return 0;
}

static void release(Tensor *output) { free(output->owner); }
static void ignore(void *model) { (void)model; }

static const int64_t any[] = {-1};
static const Spec input = {"x", kFloat32, 1, any};
#define SCALAR(dtype) {"d" #dtype, dtype, 0, NULL}
static const Spec outputs[] = {{"y", kFloat32, -1, NULL},
                               SCALAR(1),
                               SCALAR(2),
                               SCALAR(3),
                               SCALAR(4),
                               SCALAR(5),
                               SCALAR(6),
                               SCALAR(7),
                               SCALAR(8),
                               SCALAR(9),
                               SCALAR(10),
                               SCALAR(11),
                               SCALAR(12),
                               SCALAR(13),
                               SCALAR(14),
                               SCALAR(15)};
static const Library library = {
    VERSION, "stored",       "echo",  "cpu", "",     "",   1,
    &input,  1 + kNumDTypes, outputs, 0,     create, free, call,
    release, ignore,         ignore,  NULL,  NULL};

const int32_t spoolFormatVersion = VERSION;
const Library *spoolGetLibrary(void) { return &library; }

__attribute__((constructor)) static void announce(void) {
  fputs("loaded\n", stderr);
}
