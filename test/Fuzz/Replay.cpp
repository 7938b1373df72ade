//===- Replay.cpp - Run a fuzzer on files, without libFuzzer --------------===//

#include "Entry.h"

#include "llvm/FuzzMutate/FuzzerCLI.h"

size_t LLVMFuzzerMutate(uint8_t *, size_t size, size_t) { return size; }

int main(int argc, char **argv) {
  return llvm::runFuzzerOnInputs(argc, argv, LLVMFuzzerTestOneInput);
}
