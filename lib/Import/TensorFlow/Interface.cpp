//===- Interface.cpp - The tensors that go into and out of a model --------===//

#include "Interface.h"

#include "Constants.h"
#include "ModelFile.h"

#include "spool/Import/Source/Binding.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;
using llvm::Expected;

llvm::Error tf::findSignature(const ModelFile &file, const std::string &key,
                              Interface &interface) {
  const auto &signatures = file.signatures;
  if (key.empty() && signatures.empty())
    return llvm::Error::success();
  std::string wanted = !key.empty()             ? key
                       : signatures.size() == 1 ? signatures.begin()->first
                                                : "serving_default";
  if (auto found = signatures.find(wanted); found != signatures.end()) {
    interface.key = wanted;
    interface.signature = &found->second;
    return llvm::Error::success();
  }
  std::string keys = llvm::join(llvm::make_first_range(signatures), ", ");
  return makeError(ErrorCode::NotFound, "the model has no signature '" +
                                            wanted + "'; it has " +
                                            (keys.empty() ? "none" : keys));
}

/// For each node, how many TensorFlow 1 loops its outputs are inside.
static std::vector<std::optional<int>> getLoopDepths(const Graph &graph) {
  std::vector<SmallVector<unsigned, 2>> users(graph.nodes.size());
  SmallVector<std::pair<unsigned, int>> pending;
  for (auto [id, node] : llvm::enumerate(graph.nodes)) {
    for (Edge input : node.inputs)
      users[input.node].push_back(id);
    for (unsigned control : node.controls)
      users[control].push_back(id);
    if (node.inputs.empty() && node.controls.empty())
      pending.emplace_back(id, 0);
  }
  std::vector<std::optional<int>> depths(graph.nodes.size());
  while (!pending.empty()) {
    auto [id, depth] = pending.pop_back_val();
    if (depths[id])
      continue;
    Role role = graph.nodes[id].getRole();
    depths[id] = depth + (role == Role::Enter) - (role == Role::Exit);
    for (unsigned user : users[id])
      pending.emplace_back(user, *depths[id]);
  }
  return depths;
}

/// How many outputs of a node that nothing uses are worth printing. Handles and
/// the markers of TensorFlow 1's branches are not.
static size_t countResults(const Graph &graph, const Node &node,
                           bool takesStrings) {
  Role role = node.getRole();
  bool isMarker = node.op == "Identity" && !node.inputs.empty() &&
                  graph.nodes[node.inputs[0].node].getRole() == Role::Switch;
  if (role == Role::Effect || role == Role::Switch || role == Role::Trigger ||
      isMarker || node.isPlaceholder() || node.op == "NoOp" ||
      node.op.starts_with("Var"))
    return 0;
  for (StringRef name : {"T", "dtype"})
    if (const proto::AttrValue *attr = findAttr(*node.def, name);
        attr && attr->has_type() &&
        (!readDType(attr->type()) ||
         (attr->type() == proto::DT_STRING && !takesStrings)))
      return 0;
  if (const proto::AttrValue *types = findAttr(*node.def, "Tout");
      types && types->has_list())
    return types->list().type_size();
  if (!node.entry || role == Role::Merge)
    return 1;
  return std::max<size_t>(countNamedOutputs(node, node.entry->outputNames), 1);
}

static Expected<std::vector<std::string>> findFinalTensors(const Graph &graph) {
  std::vector<std::optional<size_t>> users(graph.nodes.size());
  for (auto [id, node] : llvm::enumerate(graph.nodes)) {
    for (Edge input : node.inputs)
      users[input.node] = id;
    for (unsigned control : node.controls)
      users[control] = id;
  }
  if (!users.empty() && !llvm::is_contained(users, std::nullopt)) {
    // A walk of as many steps as there are nodes ends inside a cycle.
    size_t id = 0;
    for (size_t steps = users.size(); steps > 0; --steps)
      id = *users[id];
    return makeError(
        ErrorCode::InvalidArgument,
        graph.nodes[id].name +
            ": it is in a cycle, and the model has no final tensor");
  }
  std::vector<std::optional<int>> depths = getLoopDepths(graph);
  std::vector<std::string> names;
  // Beside numbers, strings are mostly what a saver or a summary leaves.
  for (bool takesStrings : {false, true}) {
    for (auto [id, node] : llvm::enumerate(graph.nodes))
      if (!users[id] && depths[id].value_or(0) <= 0)
        for (size_t output : llvm::seq(countResults(graph, node, takesStrings)))
          names.push_back(node.name.str() +
                          (output ? ":" + std::to_string(output) : ""));
    if (!names.empty())
      break;
  }
  return names;
}

static std::string
getTensorName(const std::map<std::string, SignatureTensor> &tensors,
              const std::string &name) {
  auto found = tensors.find(name);
  return found == tensors.end() ? name : found->second.name;
}

/// The graph's name for a key of the signature, a variable or a tensor.
static std::string findWatched(const ModelFile &file,
                               const Signature *signature,
                               const std::string &name) {
  if (signature && signature->inputs.count(name))
    return getTensorName(signature->inputs, name);
  for (const auto &[node, variable] : file.variableNames)
    if (variable == name)
      return node.str();
  return signature ? getTensorName(signature->outputs, name) : name;
}

Expected<Interface> tf::resolveInterface(const ModelFile &file,
                                         Library &library,
                                         const ImportOptions &options) {
  Interface interface;
  // Targets stand in for a signature.
  interface.targets = options.targets;
  if (options.targets.empty() || !options.signature.empty())
    if (llvm::Error error = findSignature(file, options.signature, interface))
      return error;
  const Signature *signature = interface.signature;

  for (const Feed &feed : options.feeds) {
    interface.inputNames.push_back(feed.name);
    interface.feeds.push_back(
        signature ? getTensorName(signature->inputs, feed.name) : feed.name);
  }
  interface.outputNames = options.fetches;
  if (options.fetches.empty() && signature) {
    llvm::append_range(interface.outputNames,
                       llvm::make_first_range(signature->outputs));
  } else if (options.fetches.empty() && options.targets.empty()) {
    Expected<const Graph &> whole = library.getMain({}, {});
    if (!whole)
      return whole.takeError();
    if (llvm::Error error =
            findFinalTensors(*whole).moveInto(interface.outputNames))
      return error;
    interface.hasFinalTensors = true;
  }
  for (const std::string &name : interface.outputNames)
    interface.fetches.push_back(
        signature ? getTensorName(signature->outputs, name) : name);
  for (const std::string &name : options.watched) {
    interface.outputNames.push_back(name);
    interface.fetches.push_back(findWatched(file, signature, name));
  }
  return interface;
}

void tf::addDeclaredInputs(Interface &interface, const Slice &slice) {
  if (interface.signature) {
    for (const auto &[key, tensor] : interface.signature->inputs) {
      interface.inputNames.push_back(key);
      interface.feeds.push_back(tensor.name);
    }
    return;
  }
  for (unsigned id : slice.nodes.set_bits())
    if (const Node &node = slice.graph->nodes[id]; node.isPlaceholder())
      interface.feeds.push_back(node.name.str());
  interface.inputNames = interface.feeds;
}

std::optional<TensorSpec> tf::getSpec(StringRef key,
                                      const SignatureTensor &tensor) {
  std::optional<DType> dtype = readDType(tensor.dtype);
  if (!dtype)
    return std::nullopt;
  return TensorSpec{key.str(), *dtype, readShape(tensor.shape)};
}

/// The type attribute and the shape that the graph gives an input, if any.
static std::optional<SignatureTensor>
findDeclaration(const ModelFile &file, const Interface &interface,
                size_t input) {
  if (interface.signature) {
    const auto &inputs = interface.signature->inputs;
    if (auto key = inputs.find(interface.inputNames[input]);
        key != inputs.end())
      return key->second;
  }
  StringRef name = parseTensorName(interface.feeds[input]).first;
  auto node = llvm::find_if(file.graph.node(), [&](const proto::NodeDef &def) {
    return def.name() == name;
  });
  if (node == file.graph.node().end())
    return std::nullopt;
  const proto::AttrValue *dtype = findAttr(*node, "dtype");
  StringRef op = node->op();
  if (!dtype || !(op.starts_with("Placeholder") || op == "Const"))
    return std::nullopt;

  // Graphs this old write an unknown shape as that of a scalar.
  constexpr int kLastVersionWithoutScalars = 21;
  SignatureTensor declared{node->name(), dtype->type(), {}};
  const proto::AttrValue *shape = findAttr(*node, "shape");
  if (shape)
    declared.shape = shape->shape();
  if (shape && !shape->has_shape() &&
      shape->value_case() != proto::AttrValue::VALUE_NOT_SET)
    declared.dtype = proto::DT_INVALID;
  if (!shape ||
      (op == "Placeholder" && declared.shape.dim().empty() &&
       file.graph.versions().producer() <= kLastVersionWithoutScalars))
    declared.shape.set_unknown_rank(true);
  return declared;
}

std::optional<TensorSpec> tf::getDeclaredType(const ModelFile &file,
                                              const Interface &interface,
                                              size_t input) {
  auto declared = findDeclaration(file, interface, input);
  return declared ? getSpec(interface.inputNames[input], *declared)
                  : std::nullopt;
}

Expected<TensorSpec> tf::getInputType(const ModelFile &file,
                                      const Interface &interface,
                                      const ImportOptions &options,
                                      size_t input) {
  const std::string &name = interface.inputNames[input];
  auto declaration = findDeclaration(file, interface, input);
  if (declaration && declaration->dtype == proto::DT_INVALID &&
      !interface.signature)
    return makeNodeError(name,
                         "the attribute 'dtype' or 'shape' has the wrong type");
  auto declared = declaration ? getSpec(name, *declaration) : std::nullopt;
  if (declaration && !declared)
    return makeError(ErrorCode::Unimplemented, name + ": inputs of " +
                                                   getName(declaration->dtype) +
                                                   " are not supported");
  return chooseInputType(
      name, declared,
      input < options.feeds.size() ? options.feeds[input].type : std::nullopt,
      options.dynamic);
}
