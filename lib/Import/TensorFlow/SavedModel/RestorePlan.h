//===- RestorePlan.h - Which saved tensor each variable gets ----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_RESTOREPLAN_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_RESTOREPLAN_H

#include "spool_graph.pb.h"

#include "llvm/Support/Error.h"

#include <vector>

namespace spool::tf {

/// One assignment from a checkpoint to a variable or a table.
struct Restoration {
  /// The variable's node in the graph.
  llvm::StringRef variable;
  llvm::StringRef key;
  llvm::StringRef shapeAndSlice;
  /// That node if it is a table, which gets its keys or else its values.
  const proto::NodeDef *table = nullptr;
  bool isKeys = false;
};

/// Finds what running the node `restoreOp` would assign. TensorFlow 1 and 2
/// name their keys differently, but both spell them out in such a subgraph. The
/// result points into `graph`.
llvm::Expected<std::vector<Restoration>>
planRestore(const proto::GraphDef &graph, llvm::StringRef restoreOp);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_RESTOREPLAN_H
