//===- Variables.h - A model's variables during import ----------*- C++ -*-===//
//
// A variable is a constant until an assignment to it is seen. The import then
// starts over with the variable as part of the emitter's state.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H

#include "Build/Emitter.h"

#include "spool/Import/Source/ModelSource.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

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
  /// The value of `kRandomAttr`, if it is the state of a random op.
  StringRef random;
  /// Whether a main op that has not run would change it.
  bool isPending = false;
  /// Only one that is held may change it, if its node leaves it open.
  bool keepsShape = true;
};

class VariableTable {
public:
  VariableTable(Emitter &emitter, const ModelFile &file,
                const ImportOptions &options);

  /// `fullName` tells the inlined copies of `node` apart.
  Variable &get(const proto::NodeDef &node, DType dtype, StringRef fullName);
  /// Makes `value` what the variable of the node `name` starts with. Fails
  /// unless that is a variable of its dtype, and not yet held.
  bool hold(StringRef name, const Tensor &value);
  /// How far a random op has got in its stream, as a uint64. Without a seed,
  /// two more follow it, which choose the stream.
  Variable &getRandomState(StringRef fullName, bool isSeeded);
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
  std::string getKey(const proto::NodeDef &node, StringRef fullName) const;
  void addToState(Variable &variable);

  Emitter &emitter;
  const ModelFile &file;
  llvm::StringSet<> kept;
  llvm::StringMap<StringRef> aliases;
  llvm::StringMap<const proto::NodeDef *> nodes;
  llvm::StringMap<Variable> variables;
  SmallVector<Variable *> assigned;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
