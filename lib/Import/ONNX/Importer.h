//===- Importer.h - Build the nodes of a graph ------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_IMPORTER_H
#define SPOOL_LIB_IMPORT_ONNX_IMPORTER_H

#include "Plan.h"

#include "spool/Import/Build/Outline.h"

#include "llvm/ADT/BitVector.h"

namespace spool::onnx {

/// A tensor or a sequence, or an optional that may hold one.
struct Edge : Tensor {
  Edge(Tensor tensor = {}, Condition isPresent = true)
      : Tensor(std::move(tensor)), isPresent(isPresent) {}

  /// Where this is false, the value is a stand-in of the right type.
  Condition isPresent;
};

using Edges = SmallVector<Edge, 1>;

/// Integers that stand for `(values - zero) * scale`. The last two broadcast to
/// the first.
struct Quantized {
  Tensor values, scale, zero;
};

/// Stands for the chain of calls through which a function is being inlined.
using CallPath = unsigned;

/// A call of a function, or the main graph.
struct Frame {
  int64_t opset;
  CallPath path = 0;
  const proto::Node *call = nullptr;
  const Function *function = nullptr;
  const Frame *caller = nullptr;
};

/// The values of one graph. A subgraph also sees those around it.
struct Scope {
  const Edge *find(StringRef name) const;

  const Frame &frame;
  const Scope *outer = nullptr;
  llvm::DenseMap<StringRef, Edge> values{};
};

/// What the nodes share during one import.
class Importer {
public:
  Importer(Emitter &emitter, const ModelFile &file, const Planner &planner,
           const ImportOptions &options, const Plan &main);

  /// Gives nothing if the emitter has halted.
  Edges importGraph(const Plan &plan, ArrayRef<Edge> arguments,
                    const Frame &frame, const Scope *outer);
  Tensor readConstant(const proto::Tensor &tensor);
  void locate(StringRef name);

  /// These remember what earlier attempts have learnt. `number` tells apart
  /// several of one node.
  Container &getContainer(CallPath path, const void *site, DType dtype,
                          size_t number);
  llvm::BitVector &getVaryingValues(const proto::Node &loop) {
    return varying[&loop];
  }

  bool mayGuess() const { return options.wrongGuesses.has_value(); }
  /// See `OpContext::guess`.
  bool guess(const proto::Node &node, Condition condition);

  Emitter &emitter;
  const ModelFile &file;
  const Planner &planner;
  /// Where the emitter's state has each random node's place in its stream.
  llvm::DenseMap<const proto::Node *, size_t> randomSlots;
  /// What the results of DequantizeLinear were made from, in this attempt.
  llvm::DenseMap<Value, Quantized> dequantized;
  bool hasGuessed = false;

private:
  Edges importCall(const proto::Node &node, const Function &function,
                   ArrayRef<Edge> inputs, const Frame &caller);
  void importNode(const proto::Node &node, Scope &scope);
  Edges findAll(ArrayRef<StringRef> names, const Scope &scope);

  const ImportOptions &options;
  llvm::DenseMap<std::pair<CallPath, const proto::Node *>, CallPath> paths;
  std::map<std::tuple<CallPath, const void *, DType, size_t>, Container>
      containers;
  std::map<const proto::Node *, llvm::BitVector> varying;
  const Plan &main;
  /// How many more times a node may be built, in all attempts together.
  uint64_t buildsLeft;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_IMPORTER_H
