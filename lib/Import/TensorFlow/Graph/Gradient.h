//===- Gradient.h - The gradient of a function ------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRADIENT_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRADIENT_H

#include "Graph/Graph.h"
#include "spool_graph.pb.h"

namespace spool::tf {

/// A function of one node. `numValues` counts its inputs and outputs together.
proto::FunctionDef wrapOp(const proto::NameAttrList &op, int numInputs,
                          int numValues);

/// What the SymbolicGradient `caller` computes: from the arguments of
/// `function` and the gradients of its results, those of its arguments. `graph`
/// is `function` with its names resolved.
llvm::Expected<proto::FunctionDef>
differentiate(const Node &caller, const proto::FunctionDef &function,
              const Graph &graph, const Library &library);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRADIENT_H
