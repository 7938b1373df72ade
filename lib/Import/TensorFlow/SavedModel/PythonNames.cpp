//===- PythonNames.cpp - Names and orders as Python had them --------------===//

#include "SavedModel/PythonNames.h"

#include "Graph/Graph.h"

#include "spool/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <queue>

using namespace spool;
using namespace spool::tf;

/// The objects that each path of attributes leads to, spelt as in a
/// checkpoint's keys. Like TensorFlow, this takes the first of the shortest
/// paths.
static llvm::StringMap<int> findPaths(const proto::SavedObjectGraph &objects) {
  // Longer paths would take quadratic memory, and get their nodes' names.
  constexpr size_t kMaxPathBytes = 4096;
  llvm::StringMap<int> paths;
  std::queue<std::pair<int, std::string>> queue;
  std::vector<bool> isSeen(objects.nodes_size());
  auto visit = [&](int id, std::string path) {
    if (id < 0 || id >= objects.nodes_size() || isSeen[id] ||
        path.size() > kMaxPathBytes)
      return;
    isSeen[id] = true;
    paths[path] = id;
    queue.emplace(id, std::move(path));
  };
  visit(0, "");
  for (; !queue.empty(); queue.pop()) {
    for (const auto &child : objects.nodes(queue.front().first).children()) {
      std::string path = queue.front().second;
      for (char letter : child.local_name())
        path += letter == '.'   ? ".."
                : letter == '/' ? ".S"
                                : std::string{letter};
      visit(child.node_id(), path + '/');
    }
  }
  return paths;
}

llvm::StringMap<std::string>
tf::nameVariables(const proto::SavedObjectGraph &objects,
                  ArrayRef<Restoration> plan) {
  llvm::StringMap<int> paths = findPaths(objects);
  // In the order in which Python's objects list them.
  std::map<std::pair<int, StringRef>, StringRef> wanted;
  llvm::StringSet<> nodes, reserved, taken;
  for (const Restoration &step : plan) {
    if (!nodes.insert(step.variable).second)
      continue;
    auto object = paths.find(step.key.split(".ATTRIBUTES/").first);
    int id = object == paths.end() ? INT_MAX : object->second;
    StringRef name = step.variable;
    if (id != INT_MAX && !objects.nodes(id).variable().name().empty())
      name = objects.nodes(id).variable().name();
    reserved.insert(wanted[{id, step.variable}] = name);
  }
  llvm::StringMap<std::string> names;
  llvm::StringMap<unsigned> repeats;
  for (auto [key, base] : wanted) {
    std::string name = base.str();
    if (!taken.insert(base).second)
      do
        name = (base + "_" + llvm::Twine(++repeats[base])).str();
      while (!reserved.insert(name).second);
    names[key.second] = name;
  }
  return names;
}

/// Nothing if two of them are in one dictionary, which TensorFlow sorts.
static std::optional<size_t>
countOrderedTensors(const proto::StructuredValue &value) {
  size_t count = value.has_tensor_spec_value(), numKeys = 0;
  SmallVector<const proto::StructuredValue *> parts;
  for (const auto *sequence : {&value.list_value(), &value.tuple_value()})
    llvm::append_range(parts, llvm::make_pointer_range(sequence->values()));
  for (const auto &field : value.dict_value().fields())
    parts.push_back(&field.second);
  for (const proto::StructuredValue *part : parts) {
    std::optional<size_t> inner = countOrderedTensors(*part);
    if (!inner || (*inner > 0 && value.has_dict_value() && ++numKeys > 1))
      return std::nullopt;
    count += *inner;
  }
  return count;
}

/// TensorFlow wraps each signature in a function that takes the inputs by name,
/// and passes them to the user's function in that one's order. A signature that
/// was loaded and saved again has several such wrappers.
static std::vector<std::string>
findSavedOrder(const Library &library, const proto::SavedObjectGraph &objects,
               const proto::NodeDef *call, llvm::StringMap<StringRef> keys) {
  std::vector<std::string> order;
  for (unsigned depth = 0; call && depth < limits::kNesting; ++depth) {
    const proto::AttrValue *attr = findAttr(*call, "f");
    StringRef name = attr ? StringRef(attr->func().name()) : "";
    const proto::FunctionDef *callee = library.findFunction(name);
    if (!callee)
      break;
    order.clear();
    llvm::StringMap<StringRef> inner;
    for (auto [input, argument] :
         llvm::zip(call->input(), callee->signature().input_arg()))
      if (auto key = keys.find(input); key != keys.end())
        order.emplace_back(inner[argument.name()] = key->second);
    if (!name.starts_with("__inference_signature_wrapper")) {
      auto saved = objects.concrete_functions().find(name.str());
      bool hasOrder =
          saved == objects.concrete_functions().end() ||
          countOrderedTensors(saved->second.canonicalized_input_signature());
      return depth > 0 && hasOrder ? order : std::vector<std::string>();
    }
    keys = std::move(inner);
    auto next =
        llvm::find_if(callee->node_def(), [](const proto::NodeDef &node) {
          return findAttr(node, "f");
        });
    call = next == callee->node_def().end() ? nullptr : &*next;
  }
  return {};
}

void tf::findSavedOrders(ModelFile &file,
                         const proto::SavedObjectGraph &objects) {
  Library library(file.graph);
  llvm::StringMap<const proto::NodeDef *> nodes;
  for (const proto::NodeDef &node : file.graph.node())
    nodes[node.name()] = &node;
  for (Signature &signature : llvm::make_second_range(file.signatures)) {
    if (signature.outputs.empty())
      continue;
    llvm::StringMap<StringRef> keys;
    for (const auto &[key, tensor] : signature.inputs)
      keys[parseTensorName(tensor.name).first] = key;
    StringRef output = signature.outputs.begin()->second.name;
    std::vector<std::string> order = findSavedOrder(
        library, objects, nodes.lookup(parseTensorName(output).first),
        std::move(keys));
    if (order.size() == signature.inputs.size())
      signature.savedOrder = std::move(order);
  }
}
