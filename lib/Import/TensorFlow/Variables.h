//===- Variables.h - A model's variables during import ----------*- C++ -*-===//
//
// A variable is a constant until an assignment to it is seen. The import then
// starts over with the variable as part of the emitter's state.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H

#include "Build/Emitter.h"

#include "llvm/ADT/StringMap.h"

namespace spool::tf {

struct ModelFile;
namespace proto {
class NodeDef;
class TensorProto;
} // namespace proto

struct Variable {
  std::string name;
  DType dtype = DType::Float32;
  /// Null if the model has no value for it.
  const proto::TensorProto *saved = nullptr;
  /// The argument with its value, if the caller holds it.
  Tensor held;
  /// Its place in the emitter's state, once it is known to be assigned.
  std::optional<size_t> slot;
};

class VariableTable {
public:
  VariableTable(Emitter &emitter, const ModelFile &file);

  Variable &get(const proto::NodeDef &node, DType dtype);
  /// Makes `value` what the variable of the node `name` starts with. Fails
  /// unless that is a variable of its dtype, and not yet held.
  bool hold(StringRef name, const Tensor &value);
  /// A uint64 that starts at zero, for one `instance` of a node.
  Variable &getCounter(const proto::NodeDef &node, unsigned instance);
  /// In the order of their slots.
  ArrayRef<Variable *> getAssigned() const { return assigned; }

  /// Absent if the variable has no value.
  Tensor peek(const Variable &variable);
  /// Halts if the variable has no value.
  Tensor read(const Variable &variable);
  /// The value behind `tensor` if it is a reference, or else `tensor`.
  Tensor readReference(const Tensor &tensor);
  void assign(Variable &variable, const Tensor &value);

private:
  Emitter &emitter;
  llvm::StringMap<const proto::NodeDef *> nodes;
  llvm::StringMap<Variable> variables;
  SmallVector<Variable *> assigned;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
