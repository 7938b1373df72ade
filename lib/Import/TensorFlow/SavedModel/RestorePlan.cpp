//===- RestorePlan.cpp - Which saved tensor each variable gets ------------===//

#include "SavedModel/RestorePlan.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

namespace {

/// An output of a node.
struct Source {
  const proto::NodeDef *node = nullptr;
  int output = 0;
};

/// The nodes of the graph or of one call of a function.
class Scope {
public:
  explicit Scope(
      const google::protobuf::RepeatedPtrField<proto::NodeDef> &nodes) {
    for (const proto::NodeDef &node : nodes)
      sources[node.name()] = {&node};
  }

  void bindArgument(StringRef name, Source source) { sources[name] = source; }

  /// `input` is such as `node`, `^node`, `node:2` or `node:tensors:2`.
  Source find(StringRef input) const {
    Source source = sources.lookup(input.ltrim('^').split(':').first);
    llvm::to_integer(input.rsplit(':').second, source.output, 10);
    return source;
  }

  /// What makes input `position` of `node`, looking through identities.
  Source trace(const proto::NodeDef &node, int position) const {
    Source source =
        position < node.input_size() ? find(node.input(position)) : Source();
    // The count ends the walk in a graph that has a cycle.
    for (size_t steps = 0;
         steps < sources.size() && source.node &&
         source.node->op() == "Identity" && source.node->input_size() > 0;
         ++steps)
      source = find(source.node->input(0));
    return source;
  }

private:
  llvm::StringMap<Source> sources;
};

class Planner {
public:
  explicit Planner(const proto::GraphDef &graph) {
    for (const proto::FunctionDef &function : graph.library().function())
      functions[function.signature().name()] = &function;
  }

  void visit(const proto::NodeDef &node, const Scope &scope);

  std::vector<Restoration> plan;
  /// The call at which the limits on nesting or on inlined nodes were passed.
  const proto::NodeDef *excess = nullptr;

private:
  void visitAssignment(const proto::NodeDef &node, const Scope &scope,
                       int input = 1);
  void visitCall(const proto::NodeDef &node, const Scope &scope);

  llvm::StringMap<const proto::FunctionDef *> functions;
  llvm::StringSet<> activeCalls;
  uint64_t numInlined = 0;
};

} // namespace

static const proto::AttrValue &getAttribute(const proto::NodeDef &node,
                                            const std::string &name) {
  auto found = node.attr().find(name);
  return found == node.attr().end() ? proto::AttrValue::default_instance()
                                    : found->second;
}

/// Element `index` of a constant vector of strings.
static std::optional<StringRef> getString(Source source, int index) {
  if (!source.node || source.node->op() != "Const")
    return std::nullopt;
  const auto &strings =
      getAttribute(*source.node, "value").tensor().string_val();
  // The last string repeats to fill the shape.
  return strings.empty()
             ? StringRef()
             : StringRef(strings[std::min(index, strings.size() - 1)]);
}

void Planner::visitAssignment(const proto::NodeDef &node, const Scope &scope,
                              int input) {
  Source variable = scope.trace(node, 0);
  auto [restore, output] = scope.trace(node, input);
  if (!variable.node || !restore || restore->op() != "RestoreV2")
    return;
  const auto &dtypes = getAttribute(*restore, "dtypes").list().type();
  if (output < 0 || output >= dtypes.size() ||
      dtypes[output] == proto::DT_VARIANT)
    return;
  std::optional<StringRef> key = getString(scope.trace(*restore, 1), output);
  std::optional<StringRef> slice = getString(scope.trace(*restore, 2), output);
  if (key && slice)
    plan.push_back(
        {variable.node->name(), *key, *slice,
         node.op() == "LookupTableImportV2" ? variable.node : nullptr,
         input == 1});
}

void Planner::visitCall(const proto::NodeDef &node, const Scope &scope) {
  StringRef name = getAttribute(node, "f").func().name();
  const proto::FunctionDef *function = functions.lookup(name);
  if (!function || excess || !activeCalls.insert(name).second)
    return;
  numInlined +=
      function->node_def_size() + function->signature().input_arg_size();
  if (activeCalls.size() > limits::kNesting ||
      numInlined > limits::kInlinedNodes) {
    excess = &node;
    return;
  }
  Scope body(function->node_def());
  for (int position = 0; position < function->signature().input_arg_size();
       ++position)
    body.bindArgument(function->signature().input_arg(position).name(),
                      scope.trace(node, position));
  for (const proto::NodeDef &inner : function->node_def())
    visit(inner, body);
  activeCalls.erase(name);
}

void Planner::visit(const proto::NodeDef &node, const Scope &scope) {
  if (node.op() == "Assign" || node.op() == "AssignVariableOp")
    visitAssignment(node, scope);
  else if (node.op() == "LookupTableImportV2")
    for (int input : {1, 2})
      visitAssignment(node, scope, input);
  else if (node.op() == "StatefulPartitionedCall")
    visitCall(node, scope);
}

llvm::Expected<std::vector<Restoration>>
tf::planRestore(const proto::GraphDef &graph, StringRef restoreOp) {
  Scope scope(graph.node());
  llvm::SetVector<const proto::NodeDef *> needed;
  auto need = [&](StringRef input) {
    if (const proto::NodeDef *node = scope.find(input).node)
      needed.insert(node);
  };
  need(restoreOp);
  Planner planner(graph);
  size_t numVisited = 0;
  while (numVisited < needed.size()) {
    const proto::NodeDef &node = *needed[numVisited++];
    planner.visit(node, scope);
    llvm::for_each(node.input(), need);
  }
  if (planner.excess)
    return makeError(ErrorCode::Unimplemented,
                     planner.excess->name() +
                         ": the functions that restore the variables nest too "
                         "deeply or have too many nodes");
  return std::move(planner.plan);
}
