//===- MainOp.cpp - What a main op does to variables ----------------------===//

#include "SavedModel/MainOp.h"

#include "Graph/Graph.h"

#include "llvm/ADT/SetVector.h"

using namespace spool;
using namespace spool::tf;
using proto::NodeDef;
using Nodes = llvm::SetVector<const NodeDef *>;

/// TensorFlow takes the first of these that the model has.
static std::string getMainOpName(const proto::MetaGraphDef &metaGraph) {
  const std::string key = "__saved_model_init_op";
  if (auto signature = metaGraph.signature_def().find(key);
      signature != metaGraph.signature_def().end())
    if (auto op = signature->second.outputs().find(key);
        op != signature->second.outputs().end())
      return op->second.name();
  for (const char *name : {"saved_model_main_op", "legacy_init_op"})
    if (auto found = metaGraph.collection_def().find(name);
        found != metaGraph.collection_def().end() &&
        found->second.node_list().value_size() > 0)
      return found->second.node_list().value(0);
  return "";
}

static bool mayAssign(const NodeDef &node, int position) {
  if (const proto::AttrValue *read =
          findAttr(node, "_read_only_resource_inputs");
      read && llvm::is_contained(read->list().i(), position))
    return false;
  if (const OpEntry *entry = OpTable::get().find(node.op()))
    return llvm::is_contained(
        {Role::Effect, Role::Call, Role::Branch, Role::Loop}, entry->role);
  return !llvm::is_contained({"IsVariableInitialized", "VarIsInitializedOp"},
                             node.op());
}

static bool holdsStrings(const NodeDef &variable) {
  const proto::AttrValue *dtype = findAttr(variable, "dtype");
  return dtype && dtype->type() == proto::DT_STRING;
}

static bool isTable(const NodeDef &node) {
  return llvm::is_contained(
      {"HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2"},
      node.op());
}

namespace {
class Search {
public:
  explicit Search(const proto::GraphDef &graph) {
    for (const NodeDef &node : graph.node())
      nodes[node.name()] = &node;
  }

  const NodeDef *find(StringRef input) const {
    return nodes.lookup(parseTensorName(input.ltrim('^')).first);
  }

  /// `root`, and all that it needs through the nodes that `passes` accepts.
  Nodes collect(const NodeDef *root,
                function_ref<bool(const NodeDef &)> passes) const {
    Nodes found;
    found.insert(root);
    for (size_t next = 0; next < found.size(); ++next)
      if (const NodeDef &node = *found[next]; passes(node))
        for (StringRef input : node.input())
          if (const NodeDef *source = find(input))
            found.insert(source);
    return found;
  }

  /// The nodes that the group `root` runs, or else `root` itself.
  SmallVector<const NodeDef *> getParts(StringRef root) const {
    auto isGroup = [](const NodeDef &node) { return node.op() == "NoOp"; };
    const NodeDef *node = find(root);
    return llvm::filter_to_vector(
        node ? collect(node, isGroup) : Nodes(),
        [&](const NodeDef *part) { return !isGroup(*part); });
  }

  /// The variable that `input` is a handle or a reference to, or null.
  const NodeDef *findVariable(StringRef input) const {
    const NodeDef *node = input.starts_with("^") ? nullptr : find(input);
    bool isCopied = false;
    // The count ends the walk in a graph that has a cycle.
    for (size_t steps = nodes.size();
         steps > 0 && node && node->input_size() > 0 &&
         llvm::is_contained(
             {"Enter", "Identity", "RefEnter", "RefSwitch", "Switch"},
             node->op());
         --steps) {
      isCopied |= !StringRef(node->op()).starts_with("Ref");
      node = find(node->input(0));
    }
    StringRef op = node ? StringRef(node->op()) : "";
    bool isReference = op == "Variable" || op == "VariableV2";
    return op == "VarHandleOp" || (isReference && !isCopied) ? node : nullptr;
  }

private:
  llvm::StringMap<const NodeDef *> nodes;
};
} // namespace

MainOp tf::findMainOp(const proto::MetaGraphDef &metaGraph) {
  Search search(metaGraph.graph_def());
  MainOp mainOp;
  mainOp.name = getMainOpName(metaGraph);
  Nodes variables;
  for (const NodeDef *part : search.getParts(mainOp.name)) {
    bool assigns = false;
    for (const NodeDef *node :
         search.collect(part, [](const NodeDef &) { return true; }))
      for (int position : llvm::seq(node->input_size()))
        if (const NodeDef *variable =
                search.findVariable(node->input(position));
            variable && mayAssign(*node, position)) {
          variables.insert(variable);
          assigns |= !holdsStrings(*variable);
        }
    if (assigns)
      mainOp.targets.push_back(part->name());
  }
  for (const NodeDef *variable : variables)
    (holdsStrings(*variable) ? mainOp.stringVariables : mainOp.variables)
        .push_back(variable->name());
  return mainOp;
}

std::vector<TableInitializer> tf::findTableInitializers(const ModelFile &file) {
  if (llvm::none_of(file.graph.node(), isTable))
    return {};
  Search search(file.graph);
  llvm::MapVector<const NodeDef *, std::vector<std::string>> targets;
  for (const NodeDef *part : search.getParts(file.mainOp.name))
    for (const NodeDef *node :
         search.collect(part, [](const NodeDef &) { return true; }))
      if (isTable(*node))
        targets[node].push_back(part->name());
  for (const NodeDef &node : file.graph.node()) {
    bool fills = StringRef(node.op()).starts_with("InitializeTable") ||
                 node.op() == "LookupTableImportV2";
    const NodeDef *table =
        fills && node.input_size() > 0 ? search.find(node.input(0)) : nullptr;
    if (table && table->op() == "HashTableV2")
      targets.try_emplace(table, 1, node.name());
  }
  std::vector<TableInitializer> initializers;
  for (auto &[table, nodes] : targets)
    initializers.push_back({table, std::move(nodes)});
  return initializers;
}
