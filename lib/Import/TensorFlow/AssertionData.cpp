//===- AssertionData.cpp - Do without what assertions show ----------------===//

#include "AssertionData.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace spool::tf;
using llvm::StringRef;
using Nodes = google::protobuf::RepeatedPtrField<proto::NodeDef>;

static bool hasAssertion(const Nodes &nodes) {
  return llvm::any_of(nodes, [](const proto::NodeDef &node) {
    return node.op() == "Assert" && node.input_size() > 1;
  });
}

static bool hideData(Nodes &nodes) {
  constexpr const char *kUnknown = "spool unknown value";
  llvm::StringSet<> constants;
  for (const proto::NodeDef &node : nodes)
    if (node.op() == "Const")
      constants.insert(node.name());
  // Each is inside the loop and the branch of its assertion.
  std::vector<proto::NodeDef> standIns;
  for (proto::NodeDef &node : nodes) {
    if (node.op() != "Assert" || node.input().empty())
      continue;
    for (std::string &input : llvm::drop_begin(*node.mutable_input())) {
      if (StringRef(input).starts_with("^") ||
          constants.contains(StringRef(input).split(':').first))
        continue;
      proto::NodeDef &standIn = standIns.emplace_back();
      input = kUnknown + std::to_string(standIns.size());
      standIn.set_name(input);
      standIn.set_op("Const");
      standIn.add_input("^" + node.input(0));
      auto &value = *(*standIn.mutable_attr())["value"].mutable_tensor();
      value.set_dtype(proto::DT_STRING);
      value.add_string_val("?");
    }
  }
  nodes.Add(standIns.begin(), standIns.end());
  return !standIns.empty();
}

std::optional<proto::GraphDef>
spool::tf::hideAssertionData(const proto::GraphDef &graph) {
  if (!hasAssertion(graph.node()) &&
      llvm::none_of(graph.library().function(), [](const auto &function) {
        return hasAssertion(function.node_def());
      }))
    return std::nullopt;
  std::optional<proto::GraphDef> copy = graph;
  bool hides = hideData(*copy->mutable_node());
  for (proto::FunctionDef &function :
       *copy->mutable_library()->mutable_function())
    hides |= hideData(*function.mutable_node_def());
  if (!hides)
    copy.reset();
  return copy;
}
