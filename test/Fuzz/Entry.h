//===- Entry.h - libFuzzer's interface --------------------------*- C++ -*-===//

#ifndef SPOOL_TEST_FUZZ_ENTRY_H
#define SPOOL_TEST_FUZZ_ENTRY_H

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t firstSize,
                                 const uint8_t *second, size_t secondSize,
                                 uint8_t *out, size_t maxSize, unsigned seed);
}
// NOLINTEND(readability-identifier-naming)

#endif // SPOOL_TEST_FUZZ_ENTRY_H
