//===- ONNXFuzzer.cpp - Fuzz the import of an ONNX model ------------------===//

#include "Harness.h"
#include "Mutators/Mutators.h"

#include "spool/Import/ONNX/ONNXSource.h"

using namespace spool;
using namespace spool::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  SourceOrError source = parseONNXSource(llvm::toStringRef({data, size}));
  if (!isAccepted(source.takeError()))
    return 0;
  ImportOptions options;
  options.feedDeclaredInputs = options.flattensOutputs = true;
  if (size % 2)
    options.wrongGuesses.emplace();
  // The importer verifies its IR, and reports a failure as Internal.
  isAccepted((*source)->loadProgram(getContext(), options).takeError());
  return 0;
}

static onnx::proto::Model parseModel(const uint8_t *data, size_t size) {
  onnx::proto::Model model;
  model.ParseFromArray(data, static_cast<int>(size));
  model.DiscardUnknownFields();
  return model;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed) {
  Random random(seed);
  if (random.oneIn(50))
    return LLVMFuzzerMutate(data, size, maxSize);
  onnx::proto::Model model = parseModel(data, size);
  if (random.oneIn(16))
    mutateMessage(model, random);
  do
    mutateONNX(*model.mutable_graph(), model.graph(), random);
  while (random.oneIn(3));
  return giveInput(model.SerializeAsString(), data, maxSize);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t firstSize,
                                 const uint8_t *second, size_t secondSize,
                                 uint8_t *out, size_t maxSize, unsigned seed) {
  Random random(seed);
  onnx::proto::Model model = parseModel(first, firstSize);
  mutateONNX(*model.mutable_graph(), parseModel(second, secondSize).graph(),
             random);
  return giveInput(model.SerializeAsString(), out, maxSize);
}
