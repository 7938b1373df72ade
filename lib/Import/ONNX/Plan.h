//===- Plan.h - Which nodes run, and in what order --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_PLAN_H
#define SPOOL_LIB_IMPORT_ONNX_PLAN_H

#include "ModelFile.h"

#include "spool/Import/Source/ModelSource.h"

#include "llvm/ADT/SetVector.h"

namespace spool::onnx {

/// The part of a graph that some of its values need.
struct Plan {
  const proto::Graph *graph = nullptr;
  SmallVector<StringRef> inputs, outputs;
  SmallVector<const proto::Tensor *> initializers;
  /// Each comes after those that it reads.
  SmallVector<const proto::Node *> nodes;
  /// The names that it reads and does not define.
  llvm::SetVector<StringRef> captures;
  /// How many nodes it has with all that they run, and how deep those nest.
  uint64_t size = 0;
  unsigned height = 0;
};

class Planner {
public:
  explicit Planner(const ModelFile &file) : file(file) {}

  /// Plans the main graph. The values in `fed` are not computed.
  Expected<Plan> planMain(ArrayRef<StringRef> fed,
                          ArrayRef<StringRef> fetched) {
    return plan(file.getGraph(), fed, fetched, /*depth=*/0);
  }

  /// For a subgraph or a function that a planned node runs.
  const Plan &getPlan(const proto::Graph &graph) const {
    return *plans.at(&graph);
  }

  /// Of all that was planned, each once.
  std::vector<MissingOp> missingOps;
  SmallVector<const proto::Node *> randomNodes;

private:
  Expected<Plan> plan(const proto::Graph &graph, ArrayRef<StringRef> inputs,
                      ArrayRef<StringRef> outputs, unsigned depth);
  Expected<const Plan *> planInner(const proto::Graph &graph, unsigned depth);
  /// Gives the names that `node` reads.
  Expected<SmallVector<StringRef>> planNode(const proto::Node &node,
                                            Plan &outer, unsigned depth);

  const ModelFile &file;
  llvm::DenseMap<const proto::Graph *, std::unique_ptr<Plan>> plans;
  llvm::StringSet<> missingNames;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_PLAN_H
