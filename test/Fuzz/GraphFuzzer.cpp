//===- GraphFuzzer.cpp - Fuzz the import of a GraphDef --------------------===//

#include "Harness.h"
#include "ModelFile.h"
#include "Mutators/Mutators.h"

#include <google/protobuf/text_format.h>

using namespace spool;
using namespace spool::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  auto model = tf::Model::parse(llvm::toStringRef({data, size}));
  if (isAccepted(model.takeError()))
    importModel(*model);
  return 0;
}

static tf::proto::GraphDef parseGraph(const uint8_t *data, size_t size) {
  tf::proto::GraphDef graph;
  llvm::consumeError(
      tf::parseModelMessage("", llvm::toStringRef({data, size}), graph));
  graph.DiscardUnknownFields();
  return graph;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed) {
  google::protobuf::LogSilencer silencer;
  Random random(seed);
  if (random.oneIn(50))
    return LLVMFuzzerMutate(data, size, maxSize);
  tf::proto::GraphDef graph = parseGraph(data, size);
  if (random.oneIn(100)) {
    std::string text;
    google::protobuf::TextFormat::PrintToString(graph, &text);
    mutateBytes(text);
    return giveInput(text, data, maxSize);
  }
  if (random.oneIn(4))
    pruneGraph(graph, random);
  do
    mutateGraph(graph, random);
  while (random.oneIn(3));
  return giveInput(graph.SerializeAsString(), data, maxSize);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t firstSize,
                                 const uint8_t *second, size_t secondSize,
                                 uint8_t *out, size_t maxSize, unsigned seed) {
  google::protobuf::LogSilencer silencer;
  Random random(seed);
  tf::proto::GraphDef graph = parseGraph(first, firstSize);
  graftNode(graph, parseGraph(second, secondSize), random);
  return giveInput(graph.SerializeAsString(), out, maxSize);
}
