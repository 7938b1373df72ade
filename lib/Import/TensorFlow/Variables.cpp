//===- Variables.cpp - A model's variables during import ------------------===//

#include "Variables.h"

#include "Constants.h"
#include "Graph/Graph.h"
#include "ModelFile.h"

#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::tf;

/// Nodes with one key stand for one variable.
std::string VariableTable::getKey(const proto::NodeDef &node,
                                  StringRef fullName) const {
  if (const proto::NodeDef *original = nodes.lookup(aliases.lookup(fullName));
      original && original != &node)
    return getKey(*original, "");
  auto getText = [&](StringRef name) {
    const proto::AttrValue *attr = findAttr(node, name);
    return attr ? attr->s() : std::string();
  };
  // TensorFlow's shared name for a variable that shares with no other.
  constexpr StringRef kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  std::string sharedName = getText("shared_name");
  if (sharedName == kAnonymous)
    sharedName = fullName;
  return getText("container") + '\n' +
         (sharedName.empty() ? node.name() : sharedName);
}

VariableTable::VariableTable(Emitter &emitter, const ModelFile &file,
                             const ImportOptions &options)
    : emitter(emitter), file(file),
      kept(llvm::from_range, options.keptVariables) {
  for (const auto &[alias, original] : options.aliases)
    aliases[alias] = original;
  llvm::StringSet<> changed(llvm::from_range, file.mainOp.variables);
  for (const proto::NodeDef &node : file.graph.node()) {
    if (llvm::is_contained({"VarHandleOp", "Variable", "VariableV2"},
                           node.op()))
      nodes[node.name()] = &node;
    if (changed.contains(node.name()))
      pending.insert(&variables[getKey(node, node.name())]);
    if (auto saved = file.variables.find(node.name());
        saved != file.variables.end()) {
      Variable &variable = variables[getKey(node, node.name())];
      variable.name = file.getVariableName(node.name());
      savedValues[&variable] = &saved->second;
      variable.dtype =
          readDType(saved->second.dtype()).value_or(variable.dtype);
    }
  }
}

bool VariableTable::hold(StringRef name, const Tensor &value) {
  const proto::NodeDef *node = nodes.lookup(name);
  const proto::AttrValue *dtype = node ? findAttr(*node, "dtype") : nullptr;
  if (!dtype || readDType(dtype->type()) != value.dtype)
    return false;
  Variable &variable = get(*node, value.dtype, name);
  const proto::AttrValue *shape = findAttr(*node, "shape");
  auto sizes = shape ? readShape(shape->shape()) : std::nullopt;
  variable.keepsShape = sizes && !llvm::is_contained(*sizes, -1);
  return !std::exchange(variable.held, value);
}

Variable &VariableTable::get(const proto::NodeDef &node, DType dtype,
                             StringRef fullName) {
  Variable &variable = variables[getKey(node, fullName)];
  if (variable.name.empty()) {
    variable.name = node.name();
    variable.dtype = dtype;
  }
  const proto::TensorProto *saved = savedValues.lookup(&variable);
  if (variable.dtype != dtype || (saved && readDType(saved->dtype()) != dtype))
    emitter.refuse(ErrorCode::InvalidArgument, "the variable is declared as " +
                                                   getName(dtype) +
                                                   ", but holds another dtype");
  if (pending.contains(&variable))
    emitter.refuse(
        ErrorCode::Unimplemented,
        "the model's main op sets this variable, and Spool lacks its "
        "value: " +
            file.mainOp.obstacle);
  if (saved && !variable.held && kept.contains(variable.name))
    addToState(variable);
  return variable;
}

Variable &VariableTable::getRandomState(StringRef fullName, bool isSeeded) {
  static const proto::TensorProto
      counter =
          makeTensorProto({"", DType::UInt64, SmallVector<int64_t>()}, ""),
      seed = makeTensorProto({"", DType::UInt64, SmallVector<int64_t>{3}}, "");
  Variable &variable = variables[fullName];
  variable.name = fullName;
  variable.dtype = DType::UInt64;
  savedValues[&variable] = isSeeded ? &counter : &seed;
  variable.random = isSeeded ? "counter" : "seed";
  return variable;
}

Tensor VariableTable::peek(const Variable &variable) {
  if (variable.slot && *variable.slot < emitter.state.size())
    return emitter.state[*variable.slot];
  if (variable.held)
    return variable.held;
  return readSaved(variable);
}

Tensor VariableTable::readSaved(const Variable &variable) {
  const proto::TensorProto *saved = savedValues.lookup(&variable);
  return saved ? readConstant(emitter, *saved) : Tensor();
}

Tensor VariableTable::read(const Variable &variable) {
  Tensor value = peek(variable);
  build::check(emitter, static_cast<bool>(value), ErrorCode::FailedPrecondition,
               Message("the variable '", variable.name,
                       "' has no value; a SavedModel would hold one"));
  for (auto [each, number] : watched)
    if (each == &variable)
      value = build::watch(value, number);
  return value;
}

void VariableTable::watch(const Variable &variable, size_t number) {
  // Another handle may have been read already.
  emitter.isOutdated |= watched.emplace(&variable, number).second;
}

Tensor VariableTable::readReference(const Tensor &tensor) {
  return tensor.kind == Kind::Reference ? read(*tensor.variable) : tensor;
}

void VariableTable::addToState(Variable &variable) {
  if (variable.slot)
    return;
  variable.slot = assigned.size();
  assigned.push_back(&variable);
  emitter.isOutdated = true;
}

void VariableTable::assign(Variable &variable, const Tensor &value) {
  if (emitter.isHalted())
    return;
  addToState(variable);
  if (*variable.slot < emitter.state.size())
    emitter.state[*variable.slot] = value;
  if (auto *flag = locals.find(&variable); flag != locals.end())
    assign(flag->second->variable,
           Tensor::get(Scalar::fromCondition(emitter, true)));
}

Condition VariableTable::isInitialized(const Variable &variable) {
  if (peek(variable))
    return true;
  // It may still have been assigned on some of the paths that lead here.
  Tensor flag = peek(getLocal(&variable, [this] {
    return Tensor::get(Scalar::fromCondition(emitter, false));
  }));
  return flag ? flag.getScalar().isNonZero() : false;
}

Variable &VariableTable::getLocal(const void *key,
                                  std::function<Tensor()> start) {
  std::unique_ptr<Local> &local = locals[key];
  if (!local) {
    local = std::make_unique<Local>(Local{{}, std::move(start)});
    addToState(local->variable);
  }
  return local->variable;
}

void VariableTable::beginCall() {
  for (auto &[key, local] : locals)
    assign(local->variable, local->start());
}
