//===- OpContext.h - What the import of one node works with -----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H

#include "Attributes.h"
#include "Importer.h"

#include "spool/Import/Build/NodeBuilder.h"

namespace spool::tf {

class OpContext : public Attributes, public NodeBuilder {
public:
  OpContext(Importer &importer, CallPath path, const Step &step, Tensors inputs,
            Choices &choices);

  /// Checks the inputs against the op's entry in the table, and runs that.
  void import();
  Tensors takeOutputs() { return std::move(outputs); }

  using NodeBuilder::emitter;

  const Node &getNode() const { return *step.node; }
  const Tensor &operator[](size_t index) const { return inputs[index]; }
  ArrayRef<Tensor> getInputs() const { return inputs; }
  void yield(Tensor output) { outputs.push_back(std::move(output)); }
  void yieldAll(const Tensors &more) { outputs.append(more); }

  Importer &getImporter() const { return importer; }
  /// Inlines one of the functions that the node runs.
  Tensors call(size_t callee, ArrayRef<Tensor> arguments);
  size_t getNumCallees() const { return step.call->callees.size(); }
  /// The class of the containers that this node makes. `number` tells apart
  /// several of one kind and dtype.
  Container &getContainer(Kind kind, std::optional<DType> dtype,
                          size_t number = 0);
  Variable &getVariable(DType dtype);
  /// See `VariableTable::getRandomState`.
  Variable &getRandomState(bool isSeeded);

private:
  Importer &importer;
  CallPath path;
  const Step &step;
  Tensors inputs, outputs;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H
