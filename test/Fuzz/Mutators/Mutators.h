//===- Mutators.h - Changes to an input that keep its structure -*- C++ -*-===//

#ifndef SPOOL_TEST_FUZZ_MUTATORS_MUTATORS_H
#define SPOOL_TEST_FUZZ_MUTATORS_MUTATORS_H

#include "Entry.h"

#include "spool_graph.pb.h"
#include "spool_onnx.pb.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

namespace spool::fuzz {

class Random {
public:
  explicit Random(unsigned seed) : engine(seed) {}

  /// Zero if `end` is.
  int below(size_t end) { return end ? static_cast<int>(engine() % end) : 0; }
  bool oneIn(size_t count) { return below(count) == 0; }
  template <typename Range>
  decltype(auto) pick(Range &&range) {
    return range[below(std::size(range))];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// Mostly small, and otherwise near the end of some integer type.
  int64_t getInteger() {
    if (!oneIn(4))
      return below(9) - 2;
    uint64_t power = uint64_t{1} << pick({4, 5, 8, 16, 31, 32, 40, 59, 62, 63});
    return static_cast<int64_t>((oneIn(4) ? -power : power) + below(3) - 1);
  }

private:
  std::mt19937 engine;
};

/// Hands `input` to libFuzzer, unless it is too long.
inline size_t giveInput(llvm::StringRef input, uint8_t *data, size_t maxSize) {
  return input.size() > maxSize ? 0 : llvm::copy(input, data) - data;
}

/// One of libFuzzer's own mutations.
inline void mutateBytes(std::string &bytes) {
  size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()), size,
                                bytes.size()));
}

/// Sets, adds or removes one field at any depth.
void mutateMessage(google::protobuf::Message &message, Random &random);

/// Changes an op, an edge, an attribute, a constant, a function or a frame.
void mutateGraph(tf::proto::GraphDef &graph, Random &random);
/// Keeps one node and those that it reads. A small graph imports quickly, and
/// has no other fault to end the import early.
void pruneGraph(tf::proto::GraphDef &graph, Random &random);
/// Puts a node of `donor`, with the constants that it reads, into `graph`.
void graftNode(tf::proto::GraphDef &graph, const tf::proto::GraphDef &donor,
               Random &random);

/// Changes an op, an edge, an attribute, a constant or a type, at any depth.
/// An op or an attribute may come from `donor`.
void mutateONNX(onnx::proto::Graph &graph, const onnx::proto::Graph &donor,
                Random &random);

struct SavedModelFiles {
  std::string model;
  std::string index;
  std::vector<std::string> shards;
};
/// Changes one of the files, and mostly repairs the checksums afterwards.
void mutateSavedModel(SavedModelFiles &files, Random &random);

/// Changes a line that has something of Spool's. `ops` are the names to use.
void mutateIR(std::string &text, llvm::ArrayRef<std::string> ops,
              Random &random);

} // namespace spool::fuzz

#endif // SPOOL_TEST_FUZZ_MUTATORS_MUTATORS_H
