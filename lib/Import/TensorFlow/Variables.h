//===- Variables.h - A model's variables during import ----------*- C++ -*-===//
//
// A variable is a constant until an assignment to it is seen. The import then
// starts over with the variable as part of the emitter's state.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H

#include "spool/Import/Build/Tensor.h"
#include "spool/Import/Source/ModelSource.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace spool::tf {

using namespace build;

struct ModelFile;
namespace proto {
class NodeDef;
class TensorProto;
} // namespace proto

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

  /// What the model saved for the variable. Absent if that is nothing.
  Tensor readSaved(const Variable &variable);
  /// Absent if the variable has no value.
  Tensor peek(const Variable &variable);
  /// Halts if the variable has no value.
  Tensor read(const Variable &variable);
  /// The value behind `tensor` if it is a reference, or else `tensor`.
  Tensor readReference(const Tensor &tensor);
  /// Makes each read entry `number` of `ImportOptions::watched`.
  void watch(const Variable &variable, size_t number);
  void assign(Variable &variable, const Tensor &value);
  Condition isInitialized(const Variable &variable);
  /// State of the importer's own, which each call starts afresh from `start`.
  /// It has no value in the attempt that first asks for it.
  Variable &getLocal(const void *key, std::function<Tensor()> start);
  void beginCall();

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
  struct Local {
    Variable variable;
    std::function<Tensor()> start;
  };
  /// One whose key is a variable says whether that has been assigned.
  llvm::MapVector<const void *, std::unique_ptr<Local>> locals;
  llvm::DenseMap<const Variable *, const proto::TensorProto *> savedValues;
  std::set<std::pair<const Variable *, size_t>> watched;
  /// Those that a main op which has not run would change.
  llvm::DenseSet<const Variable *> pending;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_VARIABLES_H
