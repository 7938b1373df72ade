//===- Variables.cpp - A model's variables during import ------------------===//

#include "Variables.h"

#include "Constants.h"
#include "Graph/Graph.h"
#include "ModelFile.h"

using namespace spool;
using namespace spool::tf;

/// Nodes with one key stand for one variable.
static std::string getKey(const proto::NodeDef &node) {
  auto getText = [&](StringRef name) {
    const proto::AttrValue *attr = findAttr(node, name);
    return attr ? attr->s() : std::string();
  };
  std::string sharedName = getText("shared_name");
  return getText("container") + '\n' +
         (sharedName.empty() ? node.name() : sharedName);
}

VariableTable::VariableTable(Emitter &emitter, const ModelFile &file)
    : emitter(emitter) {
  for (const proto::NodeDef &node : file.graph.node()) {
    if (llvm::is_contained({"VarHandleOp", "Variable", "VariableV2"},
                           node.op()))
      nodes[node.name()] = &node;
    if (auto saved = file.variables.find(node.name());
        saved != file.variables.end())
      variables[getKey(node)].saved = &saved->second;
  }
}

bool VariableTable::hold(StringRef name, const Tensor &value) {
  const proto::NodeDef *node = nodes.lookup(name);
  const proto::AttrValue *dtype = node ? findAttr(*node, "dtype") : nullptr;
  if (!dtype || readDType(dtype->type()) != value.dtype)
    return false;
  Variable &variable = get(*node, value.dtype);
  return !std::exchange(variable.held, value);
}

Variable &VariableTable::get(const proto::NodeDef &node, DType dtype) {
  Variable &variable = variables[getKey(node)];
  if (variable.name.empty()) {
    variable.name = node.name();
    variable.dtype = dtype;
  }
  if (variable.dtype != dtype ||
      (variable.saved && readDType(variable.saved->dtype()) != dtype))
    emitter.refuse(ErrorCode::InvalidArgument, "the variable is declared as " +
                                                   getName(dtype) +
                                                   ", but holds another dtype");
  return variable;
}

Variable &VariableTable::getCounter(const proto::NodeDef &node,
                                    unsigned instance) {
  static const proto::TensorProto zero = [] {
    proto::TensorProto tensor;
    tensor.set_dtype(proto::DT_UINT64);
    return tensor;
  }();
  std::string name = node.name() + ":counter" + std::to_string(instance);
  return variables
      .try_emplace(name, Variable{name, DType::UInt64, &zero, {}, {}})
      .first->second;
}

Tensor VariableTable::peek(const Variable &variable) {
  if (variable.slot && *variable.slot < emitter.state.size())
    return emitter.state[*variable.slot];
  if (variable.held)
    return variable.held;
  return variable.saved ? readConstant(emitter, *variable.saved) : Tensor();
}

Tensor VariableTable::read(const Variable &variable) {
  Tensor value = peek(variable);
  emitter.check(static_cast<bool>(value), ErrorCode::FailedPrecondition,
                Message("the variable '", variable.name,
                        "' has no value; a SavedModel would hold one"));
  return value;
}

Tensor VariableTable::readReference(const Tensor &tensor) {
  return tensor.kind == Kind::Reference ? read(*tensor.variable) : tensor;
}

void VariableTable::assign(Variable &variable, const Tensor &value) {
  if (emitter.isHalted())
    return;
  if (!variable.slot) {
    variable.slot = assigned.size();
    assigned.push_back(&variable);
    emitter.isOutdated = true;
  }
  if (*variable.slot < emitter.state.size())
    emitter.state[*variable.slot] = value;
}
