//===- OpContext.cpp - What the import of one node works with -------------===//

#include "OpContext.h"

#include "VariantNumbers.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

OpContext::OpContext(Importer &importer, CallPath path, const Step &step,
                     Tensors inputs, Choices &choices)
    : Attributes(importer.emitter, *step.node->def),
      NodeBuilder(importer.emitter, choices), importer(importer), path(path),
      step(step), inputs(std::move(inputs)) {}

void OpContext::import() {
  const OpEntry &entry = *getNode().entry;
  SmallVector<const OperandRule *> rules = *entry.getRules(inputs.size());
  std::optional<DType> mainDType = findDType("T");
  if (isHalted())
    return;
  VariantNumbers variants(*this, rules, inputs);
  OperandChecker checker{*this, getNode().op, entry.dtypes, mainDType};
  for (auto [index, rule, input] : llvm::enumerate(rules, inputs)) {
    bool keepsReference = rule->kind == Kind::Reference ||
                          (rule->kind == Kind::Absent && rule->isTakenAsItIs);
    if (!keepsReference)
      input = importer.variables.readReference(input);
    if (!checker.check(index, *rule, input))
      return;
  }
  entry.import(*this);
  variants.restore(outputs);
  for (const Tensor &output : outputs)
    checkShape(emitter, output.shape);
}

Tensors OpContext::call(size_t callee, ArrayRef<Tensor> arguments) {
  bool branches = getNode().getRole() == Role::Branch;
  llvm::SaveAndRestore branch(importer.branch,
                              branches ? callee : importer.branch);
  return importer.importSlice(*step.call->callees[callee], Tensors(arguments),
                              importer.extendPath(path, getNode(), callee));
}

Container &OpContext::getContainer(Kind kind, std::optional<DType> dtype,
                                   size_t number) {
  return importer.getContainer(path, getNode(), kind, dtype, number);
}

Variable &OpContext::getVariable(DType dtype) {
  return importer.variables.get(def, dtype,
                                importer.getFullName(path, getNode()));
}

Variable &OpContext::getRandomState(bool isSeeded) {
  return importer.variables.getRandomState(
      importer.getFullName(path, getNode()), isSeeded);
}
