//===- SavedGradients.cpp - Find custom gradients -------------------------===//

#include "SavedModel/SavedGradients.h"

#include "Graph/Graph.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;

/// What `function` calls the tensor that Python calls `name`.
static std::optional<std::string> findTensor(const proto::FunctionDef &function,
                                             StringRef name) {
  StringRef node = parseTensorName(name).first;
  if (llvm::any_of(function.node_def(), [&](const proto::NodeDef &def) {
        return def.name() == node;
      }))
    return name.str();
  std::string argument = node.lower();
  std::replace_if(
      argument.begin(), argument.end(),
      [](char letter) { return !llvm::isAlnum(letter); }, '_');
  for (const auto &each : function.signature().input_arg())
    if (each.name() == argument)
      return argument;
  return std::nullopt;
}

static void link(ModelFile &file, const proto::SavedObjectGraph &objects,
                 const proto::FunctionDef &owner, proto::NodeDef &node,
                 StringRef type, const std::string &function) {
  auto saved = objects.concrete_functions().find(function);
  if (saved == objects.concrete_functions().end() ||
      file.savedGradients.contains(type))
    return;
  SmallVector<std::string> captured;
  for (int id : saved->second.bound_inputs()) {
    if (id < 0 || id >= objects.nodes_size())
      return;
    const auto &tensor = objects.nodes(id).captured_tensor();
    std::optional<std::string> name = findTensor(owner, tensor.name());
    if (!name || tensor.concrete_function() != owner.signature().name())
      return;
    captured.push_back(*name);
  }
  SavedGradient gradient{function, captured.size()};
  // The function gives nothing where Python gave None.
  const proto::StructuredValue &results = saved->second.output_signature();
  for (auto [input, result] :
       llvm::enumerate((results.has_list_value() ? results.list_value()
                                                 : results.tuple_value())
                           .values()))
    if (result.has_tensor_spec_value())
      gradient.inputs.push_back(input);
  file.savedGradients[type] = gradient;
  for (const std::string &name : captured)
    node.add_input(name);
}

void tf::linkSavedGradients(ModelFile &file,
                            const proto::SavedObjectGraph &objects) {
  llvm::StringMap<std::string> functions;
  for (const auto &entry : file.graph.library().registered_gradients())
    functions[entry.registered_op_type()] = entry.gradient_func();
  if (functions.empty())
    return;
  for (proto::FunctionDef &owner :
       *file.graph.mutable_library()->mutable_function())
    for (proto::NodeDef &node : *owner.mutable_node_def())
      if (const proto::AttrValue *type = findAttr(node, "_gradient_op_type");
          type && node.op() == "IdentityN" && functions.contains(type->s()))
        link(file, objects, owner, node, type->s(), functions.at(type->s()));
}
