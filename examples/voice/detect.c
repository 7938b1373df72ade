/* Reads 16-bit mono audio at 16 kHz from standard input, and prints when
 * someone speaks. docs/onnx.md shows how to build it with Silero's detector. */

#include "voice.h"

#include <stdio.h>
#include <string.h>

/* The model sees each chunk after the last samples of the one before. */
enum { kRate = 16000, kChunk = 512, kContext = 64, kState = 128 };

static float window[kContext + kChunk], state[2][kState];

static int readChunk(void) {
  int16_t samples[kChunk];
  if (fread(samples, sizeof(samples), 1, stdin) != 1)
    return 0;
  memmove(window, window + kChunk, kContext * sizeof(float));
  for (int index = 0; index < kChunk; ++index)
    window[kContext + index] = (float)samples[index] / 32768;
  return 1;
}

int main(void) {
  const int64_t windowShape[] = {1, kContext + kChunk};
  const int64_t stateShape[] = {2, 1, kState}, rate = kRate;
  voice_inputs inputs = {.in_input = {SPOOL_FLOAT32, 2, windowShape, window},
                         .in_state = {SPOOL_FLOAT32, 3, stateShape, state},
                         .in_sr = {SPOOL_INT64, 0, NULL, &rate}};
  voice_model *model;
  SpoolError error;
  int32_t status = voice_create(NULL, &model, &error);
  int wasSpeech = 0;
  for (long chunk = 0; status == SPOOL_OK && readChunk(); ++chunk) {
    voice_outputs outputs;
    status = voice_call(model, &inputs, &outputs, &error);
    if (status != SPOOL_OK)
      break;
    float chance = *(const float *)outputs.out_output.data;
    memcpy(state, outputs.out_stateN.data, sizeof(state));
    voice_release(&outputs);
    /* Two thresholds, so that a short dip does not end a phrase. */
    int isSpeech = chance > (wasSpeech ? 0.35F : 0.5F);
    if (isSpeech != wasSpeech)
      printf("%.2f s: %s\n", (double)chunk * kChunk / kRate,
             isSpeech ? "speech" : "silence");
    wasSpeech = isSpeech;
  }
  if (status != SPOOL_OK)
    fprintf(stderr, "error: %s\n", error.message);
  voice_destroy(model);
  return status != SPOOL_OK;
}
