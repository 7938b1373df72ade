//===- Graph.cpp - Mutate a GraphDef --------------------------------------===//
//
// Most changes keep the names resolvable, so that the import gets to the ops.
//
//===----------------------------------------------------------------------===//

#include "Mutators/Mutators.h"
#include "OpTable.h"

#include "llvm/ADT/SetVector.h"

using namespace spool;
using namespace spool::fuzz;
using namespace spool::tf::proto;

namespace {
/// Changes the nodes of the graph itself, or those of one of its functions.
class GraphMutator {
public:
  GraphMutator(GraphDef &graph, Random &random);

  void mutate();
  void graft(const GraphDef &donor);

private:
  NodeDef &pickNode() { return random.pick(*nodes); }
  std::string pickEdge();
  std::string &pickInput(NodeDef &node);
  DataType pickDType();
  NodeDef &addNode(NodeDef node);
  std::string addSource();
  void fillTensor(TensorProto &tensor, DataType dtype);

  void changeOp(NodeDef &node);
  void changeInputs(NodeDef &node);
  void changeAttribute(NodeDef &node);
  void changeConstant();
  void changeDType();
  void changeFunction();
  void bypass(NodeDef &node);

  GraphDef &graph;
  Random &random;
  FunctionDef *function = nullptr;
  google::protobuf::RepeatedPtrField<NodeDef> *nodes;
};
} // namespace

GraphMutator::GraphMutator(GraphDef &graph, Random &random)
    : graph(graph), random(random), nodes(graph.mutable_node()) {
  if (!graph.library().function().empty() && !random.oneIn(3)) {
    function = &random.pick(*graph.mutable_library()->mutable_function());
    nodes = function->mutable_node_def();
  }
  if (nodes->empty())
    addSource();
}

std::string GraphMutator::pickEdge() {
  const NodeDef &node = pickNode();
  if (!node.input().empty() && random.oneIn(2))
    return random.pick(node.input());
  return node.name() +
         (random.oneIn(6) ? ":" + std::to_string(random.below(3)) : "");
}

std::string &GraphMutator::pickInput(NodeDef &node) {
  return node.input().empty() ? *node.add_input()
                              : random.pick(*node.mutable_input());
}

DataType GraphMutator::pickDType() {
  if (random.oneIn(4))
    return static_cast<DataType>(random.below(DT_UINT64 + 1));
  return random.pick({DT_FLOAT, DT_INT32, DT_INT32, DT_INT64, DT_BOOL});
}

NodeDef &GraphMutator::addNode(NodeDef node) {
  node.set_name("n" + std::to_string(random.below(1 << 20)));
  return *nodes->Add() = std::move(node);
}

void GraphMutator::fillTensor(TensorProto &tensor, DataType dtype) {
  tensor.set_dtype(dtype);
  tensor.clear_tensor_content();
  int64_t count = 1;
  for (const auto &dim : tensor.tensor_shape().dim())
    count = std::min<int64_t>(count * std::clamp<int64_t>(dim.size(), 0, 8), 8);
  tensor.clear_int_val();
  tensor.clear_int64_val();
  tensor.clear_float_val();
  tensor.clear_bool_val();
  while (count-- > 0) {
    int64_t value = random.getInteger();
    if (dtype == DT_INT64)
      tensor.add_int64_val(value);
    else if (dtype == DT_FLOAT)
      tensor.add_float_val(static_cast<float>(value));
    else if (dtype == DT_BOOL)
      tensor.add_bool_val(value > 1);
    else
      tensor.add_int_val(static_cast<int32_t>(value));
  }
}

/// Adds a constant or an input of any type, and gives its name.
std::string GraphMutator::addSource() {
  NodeDef &node = addNode({});
  bool isInput = !function && random.oneIn(2);
  DataType dtype = pickDType();
  TensorShapeProto shape;
  for (int rank = random.pick({0, 0, 1, 1, 1, 2, 2, 3, 4, 5}); rank > 0; --rank)
    shape.add_dim()->set_size(random.oneIn(12) ? random.getInteger()
                              : isInput        ? random.below(6) - 2
                                               : random.below(4));
  auto &attributes = *node.mutable_attr();
  attributes["dtype"].set_type(dtype);
  node.set_op(isInput ? "Placeholder" : "Const");
  if (isInput) {
    *attributes["shape"].mutable_shape() = shape;
  } else {
    *attributes["value"].mutable_tensor()->mutable_tensor_shape() = shape;
    fillTensor(*attributes["value"].mutable_tensor(), dtype);
  }
  return node.name();
}

void GraphMutator::changeOp(NodeDef &node) {
  const std::vector<tf::OpFamily> &families = tf::OpTable::get().getFamilies();
  const tf::OpFamily *family = &random.pick(families);
  for (const tf::OpFamily &own : families)
    if (llvm::is_contained(own.ops, node.op()) && !random.oneIn(4))
      family = &own;
  node.set_op(random.pick(family->ops).str());
}

void GraphMutator::changeInputs(NodeDef &node) {
  std::string edge = pickEdge();
  switch (random.below(4)) {
  case 0:
    return node.add_input(edge);
  case 1:
    return node.add_input("^" + pickNode().name());
  case 2:
    return pickInput(node).swap(pickInput(node));
  default:
    pickInput(node).swap(*node.mutable_input()->rbegin());
    return node.mutable_input()->RemoveLast();
  }
}

/// Borrowing from another node also moves an Enter to another frame, and makes
/// a call run another function.
void GraphMutator::changeAttribute(NodeDef &node) {
  const NodeDef &other = random.oneIn(4) ? pickNode() : node;
  if (other.attr().empty())
    return;
  auto [name, value] =
      *std::next(other.attr().begin(), random.below(other.attr().size()));
  if (value.has_func() && !graph.library().function().empty())
    value.mutable_func()->set_name(
        random.pick(graph.library().function()).signature().name());
  else if (&other == &node)
    mutateMessage(value, random);
  (*node.mutable_attr())[name] = value;
  if (random.oneIn(8))
    node.mutable_attr()->erase(name);
}

void GraphMutator::changeConstant() {
  std::vector<AttrValue *> values;
  for (NodeDef &node : *nodes)
    for (auto &[name, value] : *node.mutable_attr())
      if (value.has_tensor() || value.has_shape())
        values.push_back(&value);
  if (values.empty())
    return;
  AttrValue &value = *random.pick(values);
  if (value.has_shape())
    return mutateMessage(*value.mutable_shape(), random);
  TensorProto &tensor = *value.mutable_tensor();
  std::string &content = *tensor.mutable_tensor_content();
  size_t width = tensor.dtype() == DT_INT64 ? 8 : 4;
  if (content.size() >= width && !random.oneIn(3)) {
    int64_t entry = random.getInteger();
    std::memcpy(&content[random.below(content.size() / width) * width], &entry,
                width);
    return;
  }
  if (random.oneIn(2))
    mutateMessage(*tensor.mutable_tensor_shape(), random);
  if (!random.oneIn(8))
    fillTensor(tensor, tensor.dtype());
}

/// Replaces one dtype with another everywhere, so that the nodes still agree.
void GraphMutator::changeDType() {
  DataType from = random.pick({DT_FLOAT, DT_FLOAT, DT_DOUBLE, DT_INT32});
  auto to = static_cast<DataType>(random.below(DT_UINT64 + 1));
  auto change = [&](NodeDef &node) {
    for (auto &[name, value] : *node.mutable_attr()) {
      if (value.type() == from)
        value.set_type(to);
      else if (value.tensor().dtype() == from)
        fillTensor(*value.mutable_tensor(), to);
    }
  };
  llvm::for_each(*graph.mutable_node(), change);
  for (FunctionDef &each : *graph.mutable_library()->mutable_function())
    llvm::for_each(*each.mutable_node_def(), change);
}

void GraphMutator::changeFunction() {
  if (!function || function->ret().empty())
    return mutateMessage(graph, random);
  if (random.oneIn(4))
    return mutateMessage(*function->mutable_signature(), random);
  auto result = std::next(function->mutable_ret()->begin(),
                          random.below(function->ret().size()));
  result->second = random.oneIn(3) ? addSource() : pickEdge();
}

/// Removes the node. Its users read one of its inputs instead.
void GraphMutator::bypass(NodeDef &node) {
  std::string source = node.input().empty() ? pickEdge() : pickInput(node);
  for (NodeDef &user : *nodes)
    for (std::string &input : *user.mutable_input())
      if (llvm::StringRef(input).ltrim('^').split(':').first == node.name())
        input = source;
  node.Swap(&*nodes->rbegin());
  nodes->RemoveLast();
}

void GraphMutator::mutate() {
  NodeDef *node = &pickNode();
  // Constants and inputs are most of the nodes, and have their own changes.
  for (int tries = 0; tries < 3 && node->input().empty(); ++tries)
    node = &pickNode();
  switch (random.below(16)) {
  case 0:
  case 1:
    return changeOp(*node);
  case 2:
  case 3:
    pickInput(*node) = pickEdge();
    return;
  case 4:
  case 5:
    pickInput(*node) = addSource();
    return;
  case 6:
    return changeInputs(*node);
  case 7:
  case 8:
  case 9:
    return changeAttribute(*node);
  case 10:
  case 11:
  case 12:
    return changeConstant();
  case 13:
    return random.oneIn(2) ? changeDType() : changeFunction();
  case 14:
    return graft(GraphDef(graph));
  default:
    return bypass(*node);
  }
}

void GraphMutator::graft(const GraphDef &donor) {
  if (donor.node().empty())
    return;
  NodeDef node = random.pick(donor.node());
  for (int tries = 0; tries < 8 && node.input().empty(); ++tries)
    node = random.pick(donor.node());
  // The new node goes on this edge.
  std::string &edge = pickInput(pickNode());
  std::string first = edge.empty() ? pickEdge() : edge;
  for (auto [index, input] : llvm::enumerate(*node.mutable_input())) {
    auto source =
        llvm::find_if(donor.node(), [&name = input](const NodeDef &other) {
          return other.name() == name && other.input().empty();
        });
    if (index > 0 && source != donor.node().end() &&
        (!function || source->op() == "Const"))
      input = addNode(*source).name();
    else
      input = index == 0 ? first : pickEdge();
  }
  std::string name = addNode(std::move(node)).name();
  if (function || random.oneIn(2))
    edge = name;
  else
    edge = first;
}

void fuzz::pruneGraph(GraphDef &graph, Random &random) {
  if (graph.node().empty())
    return;
  llvm::StringMap<const NodeDef *> nodes;
  for (const NodeDef &node : graph.node())
    nodes[node.name()] = &node;
  llvm::SetVector<const NodeDef *> kept;
  // The later of two, as the first nodes are mostly constants.
  kept.insert(&graph.node(std::max(random.below(graph.node_size()),
                                   random.below(graph.node_size()))));
  for (size_t next = 0; next < kept.size(); ++next)
    for (llvm::StringRef input : kept[next]->input())
      if (const NodeDef *source =
              nodes.lookup(input.ltrim('^').split(':').first))
        kept.insert(source);
  GraphDef pruned;
  for (const NodeDef &node : graph.node())
    if (kept.contains(&node))
      *pruned.add_node() = node;
  graph.mutable_node()->Swap(pruned.mutable_node());
}

void fuzz::mutateGraph(GraphDef &graph, Random &random) {
  GraphMutator(graph, random).mutate();
}

void fuzz::graftNode(GraphDef &graph, const GraphDef &donor, Random &random) {
  GraphMutator(graph, random).graft(donor);
}
