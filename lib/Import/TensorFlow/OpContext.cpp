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

bool OpContext::checkInput(size_t index, const OperandRule &rule,
                           std::optional<DType> &mainDType) {
  Tensor &input = inputs[index];
  bool keepsReference = rule.kind == Kind::Reference ||
                        (rule.kind == Kind::Absent && rule.isTakenAsItIs);
  if (!keepsReference)
    input = importer.variables.readReference(input);
  if (rule.kind == Kind::Absent || isHalted())
    return !isHalted();
  auto reject = [&](const Twine &wanted, StringRef found) {
    emitter.refuse(ErrorCode::InvalidArgument, "expects input " + Twine(index) +
                                                   " to be " + wanted +
                                                   ", but got " + found);
    return false;
  };
  if (input.kind != rule.kind)
    return reject(describe(rule.kind), describe(input.kind));
  if (input.kind != Kind::Data)
    return true;

  DTypeSet dtype = getDTypeSet(input.dtype);
  if (!(dtype & rule.dtypes))
    return reject(rule.dtypes == kIndices
                      ? "int32 or int64"
                      : getName(static_cast<DType>(llvm::Log2_32(rule.dtypes))),
                  getName(input.dtype));
  if (rule.hasMainDType) {
    if (mainDType && *mainDType != input.dtype)
      return reject(getName(*mainDType), getName(input.dtype));
    mainDType = input.dtype;
    if (!(dtype & getNode().entry->dtypes))
      refuseUnsupported(getNode().op + " of " + getName(input.dtype));
  }

  if (!input.isRanked() && rule.isTakenAsItIs)
    return !isHalted();
  input = getRanked(input);
  StringRef bound = rule.minRank == rule.maxRank ? ""
                    : rule.minRank > 0           ? " or more"
                                                 : " or less";
  return require(input.getRank() >= rule.minRank &&
                     input.getRank() <= rule.maxRank,
                 "expects input ", index, " to have rank ",
                 rule.minRank > 0 ? rule.minRank : rule.maxRank, bound,
                 ", but got shape ", input.shape);
}

void OpContext::import() {
  const OpEntry &entry = *getNode().entry;
  SmallVector<const OperandRule *> rules = *entry.getRules(inputs.size());
  std::optional<DType> mainDType = findDType("T");
  if (isHalted())
    return;
  VariantNumbers variants(*this, rules, inputs);
  for (auto [index, rule] : llvm::enumerate(rules))
    if (!checkInput(index, *rule, mainDType))
      return;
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
