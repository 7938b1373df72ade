//===- Implementations.cpp - Choose functions by device -------------------===//

#include "Graph/Implementations.h"

#include "Graph/Graph.h"
#include "spool_graph.pb.h"

#include <map>

using namespace spool;
using namespace spool::tf;
using proto::FunctionDef;
using proto::NodeDef;

using NodeDefs = google::protobuf::RepeatedPtrField<NodeDef>;

namespace {
/// A forward function gives the plain one's results, and then values that it
/// saves. The backward function takes gradients, and then those values.
enum class Part : uint8_t { Plain, Forward, Backward };

class Selector {
public:
  explicit Selector(const proto::FunctionDefLibrary &library);

  bool hasChoices() const { return !preferred.empty(); }
  /// `function` is null for the main graph.
  void select(NodeDefs &nodes, FunctionDef *function) const;

private:
  const FunctionDef *findCallee(const NodeDef &node) const;
  const FunctionDef *findPreferred(const FunctionDef &function,
                                   Part part) const;
  void swapForward(NodeDef &call, NodeDefs &nodes, FunctionDef *function) const;

  llvm::StringMap<const FunctionDef *> functions;
  std::map<std::pair<StringRef, Part>, const FunctionDef *> preferred;
};
} // namespace

static StringRef getText(const FunctionDef &function, const char *name) {
  auto attr = function.attr().find(name);
  return attr == function.attr().end() ? StringRef() : attr->second.s();
}

static Part getPart(const FunctionDef &function) {
  if (!getText(function, "forward_function_name").empty())
    return Part::Backward;
  return getText(function, "backward_function_name").empty() ? Part::Plain
                                                             : Part::Forward;
}

static bool prefersCPU(const FunctionDef &function) {
  return getText(function, "api_preferred_device") == "CPU";
}

static int countArguments(const FunctionDef &function) {
  return function.signature().input_arg_size();
}

static int countResults(const FunctionDef &function) {
  return function.signature().output_arg_size();
}

static bool isCall(const NodeDef &node) {
  return StringRef(node.op()).ends_with("PartitionedCall");
}

static void setCallee(NodeDef &call, const FunctionDef &callee) {
  auto &attrs = *call.mutable_attr();
  attrs["f"].mutable_func()->set_name(callee.signature().name());
  attrs["Tout"].mutable_list()->clear_type();
  for (const auto &result : callee.signature().output_arg())
    attrs["Tout"].mutable_list()->add_type(result.type());
}

Selector::Selector(const proto::FunctionDefLibrary &library) {
  for (const FunctionDef &function : library.function()) {
    functions[function.signature().name()] = &function;
    if (StringRef api = getText(function, "api_implements");
        !api.empty() && prefersCPU(function))
      preferred.try_emplace({api, getPart(function)}, &function);
  }
}

const FunctionDef *Selector::findCallee(const NodeDef &node) const {
  const proto::AttrValue *callee = isCall(node) ? findAttr(node, "f") : nullptr;
  return functions.lookup(callee ? callee->func().name() : node.op());
}

const FunctionDef *Selector::findPreferred(const FunctionDef &function,
                                           Part part) const {
  auto found = preferred.find({getText(function, "api_implements"), part});
  return found == preferred.end() ? nullptr : found->second;
}

/// The saved values differ between implementations, so a forward call changes
/// together with the backward calls beside it. Any other use of a saved value,
/// as by a gradient in another function, gets it from a copy of the old call.
void Selector::swapForward(NodeDef &call, NodeDefs &nodes,
                           FunctionDef *function) const {
  const FunctionDef &old = *findCallee(call);
  const FunctionDef *plain = findPreferred(old, Part::Plain);
  const FunctionDef *forward = findPreferred(old, Part::Forward);
  if (!plain || !forward || countArguments(*forward) != countArguments(old))
    return;
  const FunctionDef *backward =
      functions.lookup(getText(*forward, "backward_function_name"));
  int numResults = countResults(*plain);
  int numSaved = countResults(*forward) - numResults;
  if (!backward || numSaved < 0 || numSaved > countArguments(*backward))
    return;
  int numGradients = countArguments(*backward) - numSaved;

  std::string prefix = call.name() + (function ? ":output:" : ":");
  auto isSaved = [&](StringRef edge) {
    int output = 0;
    return edge.consume_front(prefix) && !edge.getAsInteger(10, output) &&
           output >= numResults;
  };
  // Without saved values, nothing ties a backward call to this one.
  auto isOwnGradient = [&](const NodeDef &node) {
    const FunctionDef *callee = isCall(node) ? findCallee(node) : nullptr;
    if (!callee || getPart(*callee) != Part::Backward ||
        !getText(*callee, "backward_function_name").empty() ||
        findPreferred(*callee, Part::Forward) != forward ||
        countResults(*callee) != countResults(*backward))
      return false;
    int count = countArguments(*callee);
    return count > numGradients && count <= node.input_size() &&
           std::none_of(node.input().begin(),
                        node.input().begin() + numGradients, isSaved) &&
           std::all_of(node.input().begin() + numGradients,
                       node.input().begin() + count, isSaved);
  };
  SmallVector<NodeDef *> gradients;
  SmallVector<std::string *> otherUses;
  for (NodeDef &node : nodes) {
    if (isOwnGradient(node))
      gradients.push_back(&node);
    else
      for (std::string &input : *node.mutable_input())
        if (isSaved(input))
          otherUses.push_back(&input);
  }
  if (function)
    for (auto &result : *function->mutable_ret())
      if (isSaved(result.second))
        otherUses.push_back(&result.second);

  if (!otherUses.empty()) {
    // The copy would repeat any assignment.
    if (llvm::any_of(old.signature().input_arg(), [](const auto &argument) {
          return argument.type() == proto::DT_RESOURCE;
        }))
      return;
    constexpr const char *kSuffix = "/default_implementation";
    NodeDef &copy = *nodes.Add();
    copy = call;
    copy.set_name(call.name() + kSuffix);
    for (std::string *use : otherUses)
      use->insert(call.name().size(), kSuffix);
  }
  for (NodeDef *gradient : gradients) {
    std::vector<std::string> controls(
        gradient->input().begin() + countArguments(*findCallee(*gradient)),
        gradient->input().end());
    gradient->mutable_input()->DeleteSubrange(
        numGradients, gradient->input_size() - numGradients);
    for (int saved : llvm::seq(numSaved))
      gradient->add_input(prefix + std::to_string(numResults + saved));
    gradient->mutable_input()->Add(controls.begin(), controls.end());
    setCallee(*gradient, *backward);
  }
  setCallee(call, *forward);
}

void Selector::select(NodeDefs &nodes, FunctionDef *function) const {
  // The copies that are added meanwhile stay as they are.
  for (int index : llvm::seq(nodes.size())) {
    NodeDef &node = nodes[index];
    const FunctionDef *old = findCallee(node);
    if (!old || prefersCPU(*old))
      continue;
    if (getPart(*old) == Part::Forward && isCall(node))
      swapForward(node, nodes, function);
    const FunctionDef *plain = findPreferred(*old, Part::Plain);
    if (getPart(*old) != Part::Plain || !plain ||
        countArguments(*plain) != countArguments(*old) ||
        countResults(*plain) != countResults(*old))
      continue;
    // In a function, the results of a call by op type are known by their names.
    auto haveOneName = [](const auto &x, const auto &y) {
      return x.name() == y.name();
    };
    if (isCall(node))
      setCallee(node, *plain);
    else if (!function ||
             llvm::equal(old->signature().output_arg(),
                         plain->signature().output_arg(), haveOneName))
      node.set_op(plain->signature().name());
  }
}

/// Puts the CPU's branch in place of the others, whose ops Spool may lack.
static void selectBranches(NodeDefs &nodes) {
  llvm::StringMap<int64_t> positions;
  for (const NodeDef &node : nodes)
    if (node.op() == "DeviceIndex")
      if (const proto::AttrValue *names = findAttr(node, "device_names"))
        positions[node.name()] =
            llvm::find(names->list().s(), "CPU") - names->list().s().begin();
  if (positions.empty())
    return;
  for (NodeDef &node : nodes) {
    if (!StringRef(node.op()).ends_with("Case") || node.input().empty() ||
        !findAttr(node, "branches"))
      continue;
    auto position = positions.find(StringRef(node.input(0)).split(':').first);
    auto &branches =
        *(*node.mutable_attr())["branches"].mutable_list()->mutable_func();
    if (position != positions.end() && position->second < branches.size())
      llvm::fill(branches, proto::NameAttrList(
                               branches[static_cast<int>(position->second)]));
  }
}

void tf::selectImplementations(proto::GraphDef &graph) {
  Selector selector(graph.library());
  auto select = [&](NodeDefs &nodes, FunctionDef *function) {
    selectBranches(nodes);
    if (selector.hasChoices())
      selector.select(nodes, function);
  };
  select(*graph.mutable_node(), nullptr);
  for (FunctionDef &function : *graph.mutable_library()->mutable_function())
    select(*function.mutable_node_def(), &function);
}
