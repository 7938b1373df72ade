//===- Graph.h - Nodes and edges, with names resolved -----------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRAPH_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRAPH_H

#include "OpTable.h"

namespace spool::tf {

namespace proto {
class AttrValue;
class FunctionDef;
class GraphDef;
class NodeDef;
} // namespace proto

/// No node has more outputs. It bounds the tables that are sized by a number
/// from the file.
constexpr unsigned kMaxOutputs = 1U << 20;

/// One output of a node.
struct Edge {
  unsigned node;
  unsigned output;
};

struct Node {
  Role getRole() const { return entry ? entry->role : Role::Pure; }
  bool isPlaceholder() const {
    return op == "Placeholder" || op == "PlaceholderV2";
  }

  StringRef name;
  StringRef op;
  /// Null for an argument.
  const proto::NodeDef *def = nullptr;
  /// Null for an argument, and for an op that Spool lacks.
  const OpEntry *entry = nullptr;
  SmallVector<Edge, 2> inputs;
  SmallVector<unsigned, 0> controls;
  /// Whether the order of its elements is all that matters of its result.
  bool isOnlyReshaped = true;
};

/// A function, or a model's graph between the tensors fed and those fetched.
struct Graph {
  /// The arguments come first.
  std::vector<Node> nodes;
  unsigned numArguments = 0;
  SmallVector<Edge> results;
  /// The nodes that run whether or not a result needs them.
  SmallVector<unsigned> effects;
};

const proto::AttrValue *findAttr(const proto::NodeDef &node, StringRef name);

/// How many outputs of `node` some of the names in its op's entry stand for.
unsigned countNamedOutputs(const Node &node, ArrayRef<StringRef> names);

/// Splits `x:1` into its node and its output.
std::pair<StringRef, unsigned> parseTensorName(StringRef name);

/// An error that starts with the name of the node at fault.
llvm::Error makeNodeError(StringRef node, const llvm::Twine &message);

/// Reads the graphs of one model, each when it is first needed.
class Library {
public:
  explicit Library(const proto::GraphDef &def);

  llvm::Expected<const Graph &> getMain(ArrayRef<std::string> feeds,
                                        ArrayRef<std::string> fetches,
                                        ArrayRef<std::string> targets = {});
  /// The functions that a node runs: a loop's condition and then its body, or
  /// the branches in order.
  llvm::Expected<SmallVector<const Graph *>> getCallees(const Node &node);

  const proto::FunctionDef *findFunction(StringRef name) const {
    return definitions.lookup(name);
  }
  llvm::Expected<const Graph &> getFunction(const proto::FunctionDef &function);

private:
  /// The function that a SymbolicGradient calls.
  llvm::Expected<const Graph &> getGradient(const Node &node);

  const proto::GraphDef &def;
  /// The gradients that the model does not spell out.
  std::vector<std::shared_ptr<proto::FunctionDef>> derived;
  llvm::StringMap<const Graph *> gradients;
  llvm::StringMap<const proto::FunctionDef *> definitions;
  llvm::StringMap<const Graph *> functions;
  std::vector<std::unique_ptr<Graph>> graphs;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_GRAPH_H
