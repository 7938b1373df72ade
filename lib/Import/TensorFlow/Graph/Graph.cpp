//===- Graph.cpp - Nodes and edges, with names resolved -------------------===//

#include "Graph/Graph.h"

#include "spool_graph.pb.h"

#include "spool/Support/Error.h"

using namespace spool;
using namespace spool::tf;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;

const proto::AttrValue *tf::findAttr(const proto::NodeDef &node,
                                     StringRef name) {
  auto attr = node.attr().find(name.str());
  return attr == node.attr().end() ? nullptr : &attr->second;
}

std::pair<StringRef, unsigned> tf::parseTensorName(StringRef name) {
  auto [node, suffix] = name.rsplit(':');
  unsigned output = 0;
  if (suffix.getAsInteger(10, output) || output > kMaxOutputs)
    return {name, 0};
  return {node, output};
}

Error tf::makeNodeError(StringRef node, const Twine &message) {
  return makeError(ErrorCode::InvalidArgument, node + ": " + message);
}

namespace {
class GraphReader {
public:
  GraphReader(const Library &library, bool isFunction)
      : library(library), isFunction(isFunction) {}

  Expected<std::unique_ptr<Graph>> readMain(const proto::GraphDef &def,
                                            ArrayRef<std::string> feeds,
                                            ArrayRef<std::string> fetches,
                                            ArrayRef<std::string> targets);
  Expected<std::unique_ptr<Graph>> readFunction(const proto::FunctionDef &def);

private:
  using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

  void addArgument(StringRef name);
  Error addNodes(const NodeDefs &defs);
  Error connect();
  std::optional<Edge> findEdge(StringRef name) const;
  std::optional<unsigned> findOutput(const Node &node, StringRef name) const;
  void addResult(Edge edge);

  const Library &library;
  bool isFunction;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  llvm::StringMap<unsigned> nodeIds, argumentIds;
  /// The argument that replaces each fed edge.
  llvm::DenseMap<std::pair<unsigned, unsigned>, unsigned> fed;
};
} // namespace

void GraphReader::addArgument(StringRef name) {
  argumentIds[name] = graph->numArguments++;
  graph->nodes.emplace_back().name = name;
}

Error GraphReader::addNodes(const NodeDefs &defs) {
  const OpTable &table = OpTable::get();
  for (const proto::NodeDef &def : defs) {
    if (!nodeIds.try_emplace(def.name(), graph->nodes.size()).second)
      return makeNodeError(def.name(), "two nodes have this name");
    Node &node = graph->nodes.emplace_back();
    node.name = def.name();
    node.op = def.op();
    node.def = &def;
    node.entry =
        table.find(library.findFunction(node.op) ? "PartitionedCall" : node.op);
  }
  return Error::success();
}

unsigned tf::countNamedOutputs(const Node &node, ArrayRef<StringRef> names) {
  int64_t count = 0;
  for (StringRef name : names) {
    StringRef length = name.split('*').second;
    const proto::AttrValue *attr =
        length.empty() ? nullptr : findAttr(*node.def, length);
    count += attr ? std::clamp<int64_t>(attr->i(), 0, kMaxOutputs) : 1;
  }
  return std::min<int64_t>(count, kMaxOutputs);
}

/// The position of the output that a function's node calls `name`.
std::optional<unsigned> GraphReader::findOutput(const Node &node,
                                                StringRef name) const {
  SmallVector<StringRef> names;
  if (const proto::FunctionDef *callee = library.findFunction(node.op))
    for (const auto &output : callee->signature().output_arg())
      names.push_back(output.name());
  else if (node.entry)
    names = node.entry->outputNames;
  if (names.empty())
    return 0;
  auto *found = llvm::find_if(
      names, [&](StringRef listed) { return listed.split('*').first == name; });
  if (found == names.end())
    return std::nullopt;
  return countNamedOutputs(node, {names.begin(), found});
}

std::optional<Edge> GraphReader::findEdge(StringRef name) const {
  if (isFunction && argumentIds.contains(name))
    return Edge{argumentIds.at(name), 0};

  // In a function the form is `node:output_name:index`.
  auto [path, output] = parseTensorName(name);
  auto [nodeName, outputName] =
      isFunction ? path.split(':') : std::pair(path, StringRef());
  auto node = nodeIds.find(nodeName);
  if (node == nodeIds.end())
    return std::nullopt;
  if (!outputName.empty()) {
    std::optional<unsigned> first =
        findOutput(graph->nodes[node->second], outputName);
    if (!first)
      return std::nullopt;
    output += *first;
  }
  if (auto argument = fed.find({node->second, output}); argument != fed.end())
    return Edge{argument->second, 0};
  return Edge{node->second, output};
}

Error GraphReader::connect() {
  for (Node &node : llvm::drop_begin(graph->nodes, graph->numArguments)) {
    for (StringRef input : node.def->input()) {
      bool isControl = input.consume_front("^");
      std::optional<Edge> edge = findEdge(input);
      if (!edge)
        return makeNodeError(node.name,
                             "its input '" + input + "' does not exist");
      if (!isControl) {
        if (node.op != "Reshape" || !node.inputs.empty())
          graph->nodes[edge->node].isOnlyReshaped = false;
        node.inputs.push_back(*edge);
        continue;
      }
      // A node whose output is fed still runs for a control edge.
      auto source = nodeIds.find(input);
      bool runs = edge->node < graph->numArguments && !isFunction &&
                  source != nodeIds.end() &&
                  !graph->nodes[source->second].isPlaceholder();
      node.controls.push_back(runs ? source->second : edge->node);
    }
  }
  return Error::success();
}

void GraphReader::addResult(Edge edge) {
  graph->results.push_back(edge);
  graph->nodes[edge.node].isOnlyReshaped = false;
}

Expected<std::unique_ptr<Graph>>
GraphReader::readMain(const proto::GraphDef &def, ArrayRef<std::string> feeds,
                      ArrayRef<std::string> fetches,
                      ArrayRef<std::string> targets) {
  auto unknown = [](StringRef name) {
    return makeError(ErrorCode::NotFound,
                     "the graph has no tensor named '" + name + "'");
  };
  for (const std::string &name : feeds)
    addArgument(name);
  if (Error error = addNodes(def.node()))
    return error;
  for (auto [index, name] : llvm::enumerate(feeds)) {
    std::optional<Edge> edge = findEdge(name);
    if (!edge)
      return unknown(name);
    if (edge->node < graph->numArguments)
      return makeNodeError(name, "it is fed twice");
    fed[{edge->node, edge->output}] = index;
  }
  if (Error error = connect())
    return error;
  for (const std::string &name : fetches) {
    std::optional<Edge> edge = findEdge(name);
    if (!edge)
      return unknown(name);
    addResult(*edge);
  }
  for (const std::string &name : targets) {
    auto node = nodeIds.find(name);
    if (node == nodeIds.end())
      return unknown(name);
    graph->effects.push_back(node->second);
  }
  return std::move(graph);
}

Expected<std::unique_ptr<Graph>>
GraphReader::readFunction(const proto::FunctionDef &def) {
  const proto::OpDef &signature = def.signature();
  for (const auto &argument : signature.input_arg())
    addArgument(argument.name());
  if (Error error = addNodes(def.node_def()))
    return error;
  if (Error error = connect())
    return error;

  for (const auto &output : signature.output_arg()) {
    auto source = def.ret().find(output.name());
    std::optional<Edge> edge =
        source == def.ret().end() ? std::nullopt : findEdge(source->second);
    if (!edge)
      return makeNodeError(signature.name(),
                           "no node gives its result '" + output.name() + "'");
    addResult(*edge);
  }
  for (const auto &control : def.control_ret()) {
    auto node = nodeIds.find(control.second);
    if (node == nodeIds.end())
      return makeNodeError(signature.name(), "its control result '" +
                                                 control.second +
                                                 "' does not exist");
    graph->effects.push_back(node->second);
  }
  for (auto [id, node] : llvm::enumerate(graph->nodes))
    if (node.getRole() == Role::Effect)
      graph->effects.push_back(id);
  return std::move(graph);
}

Library::Library(const proto::GraphDef &def) : def(def) {
  for (const proto::FunctionDef &function : def.library().function())
    definitions[function.signature().name()] = &function;
}

Expected<const Graph &> Library::getMain(ArrayRef<std::string> feeds,
                                         ArrayRef<std::string> fetches,
                                         ArrayRef<std::string> targets) {
  auto graph = GraphReader(*this, /*isFunction=*/false)
                   .readMain(def, feeds, fetches, targets);
  if (!graph)
    return graph.takeError();
  return *graphs.emplace_back(std::move(*graph));
}

static SmallVector<StringRef> getCalleeNames(const Node &node) {
  auto get = [&](StringRef attrName) -> StringRef {
    const proto::AttrValue *attr = findAttr(*node.def, attrName);
    return attr ? StringRef(attr->func().name()) : StringRef();
  };
  if (node.getRole() == Role::Loop)
    return {get("cond"), get("body")};
  if (node.op == "For")
    return {get("body")};
  if (node.getRole() == Role::Call)
    return {node.op.ends_with("PartitionedCall") ? get("f") : node.op};
  const proto::AttrValue *branches = findAttr(*node.def, "branches");
  if (!branches || branches->list().func().empty())
    return {get("then_branch"), get("else_branch")};
  SmallVector<StringRef> names;
  for (const proto::NameAttrList &branch : branches->list().func())
    names.push_back(branch.name());
  return names;
}

Expected<const Graph &>
Library::getFunction(const proto::FunctionDef &function) {
  auto graph = GraphReader(*this, /*isFunction=*/true).readFunction(function);
  if (!graph)
    return graph.takeError();
  return *graphs.emplace_back(std::move(*graph));
}

Expected<SmallVector<const Graph *>> Library::getCallees(const Node &node) {
  SmallVector<const Graph *> callees;
  if (node.op == "SymbolicGradient") {
    // The gradient of an op depends on its attributes.
    const proto::AttrValue *f = findAttr(*node.def, "f");
    const Graph *&callee = gradients[f && findFunction(f->func().name())
                                         ? f->func().name()
                                         : node.def->SerializeAsString()];
    if (!callee) {
      Expected<const Graph &> gradient = getGradient(node);
      if (!gradient)
        return gradient.takeError();
      callee = &*gradient;
    }
    return SmallVector<const Graph *>{callee};
  }
  for (StringRef name : getCalleeNames(node)) {
    const proto::FunctionDef *definition = findFunction(name);
    if (!definition && name.empty())
      return makeNodeError(node.name, "an attribute that names its function is "
                                      "missing or has the wrong type");
    if (!definition)
      return makeError(ErrorCode::NotFound,
                       node.name + ": the model has no function named '" +
                           name + "'");
    const Graph *&callee = functions[name];
    if (!callee) {
      Expected<const Graph &> graph = getFunction(*definition);
      if (!graph)
        return graph.takeError();
      callee = &*graph;
    }
    callees.push_back(callee);
  }
  return callees;
}
