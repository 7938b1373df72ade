//===- Importer.cpp - What is shared by all nodes of an import ------------===//

#include "Importer.h"

#include "OpContext.h"
#include "Scheduler.h"

#include "spool/Import/Build/Regions.h"
#include "spool/Support/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace spool;
using namespace spool::tf;

llvm::Error Importer::prepare(const Slice &root) {
  // Loops in loops whose shapes change are built a number of times that is
  // exponential in their depth.
  constexpr uint64_t kSpareBuilds = 1 << 16, kBuildsPerNode = 256;
  buildsLeft = kSpareBuilds + kBuildsPerNode * root.size;
  for (const Slice *slice : getCalledSlices(root))
    if (llvm::Error error = buildFrames(*slice).moveInto(frames[slice]))
      return error;
  return llvm::Error::success();
}

Tensors Importer::importSlice(const Slice &slice, Tensors arguments,
                              CallPath path) {
  llvm::SaveAndRestore callerLoc(emitter.loc);
  return importFrame(*this, path, *frames.at(&slice), std::move(arguments));
}

void Importer::locate(const Node &node) {
  emitter.loc = mlir::NameLoc::get(emitter.builder.getStringAttr(node.name));
}

/// Imports a node once for each way to answer the questions that it asks and
/// that only the running program can answer.
Tensors Importer::importWithAnswers(CallPath path, const Step &step,
                                    const Tensors &inputs,
                                    ArrayRef<int64_t> answers,
                                    size_t &numForms) {
  if (buildsLeft == 0)
    emitter.refuse(ErrorCode::ResourceExhausted,
                   "the shapes in the loops and branches around it take too "
                   "many attempts to settle");
  if (emitter.isHalted() || emitter.hasRefused()) {
    emitter.halt();
    return {};
  }
  --buildsLeft;
  OpContext op(*this, path, step, inputs, answers);
  op.import();
  const std::optional<OpContext::Question> &question = op.getOpenQuestion();
  if (!question)
    return op.takeOutputs();

  emitter.resume();
  numForms += question->candidates.size() - 1;
  if (numForms > limits::kFormsOfNode) {
    emitter.refuse(ErrorCode::Unimplemented,
                   "it has more than " + llvm::Twine(limits::kFormsOfNode) +
                       " forms, depending on ranks, axes or sizes that are "
                       "known only at run time");
    return {};
  }
  return buildCases(
      emitter, question->candidates.size(),
      [&](size_t index) {
        return question->value == question->candidates[index];
      },
      [&](size_t index) {
        SmallVector<int64_t> extended = question->earlierAnswers;
        extended.push_back(question->candidates[index]);
        return importWithAnswers(path, step, inputs, extended, numForms);
      });
}

Tensors Importer::importNode(CallPath path, const Step &step,
                             const Tensors &inputs) {
  size_t numForms = 1;
  return importWithAnswers(path, step, inputs, {}, numForms);
}

CallPath Importer::extendPath(CallPath path, const Node &caller,
                              size_t callee) {
  auto [entry, isNew] =
      paths.try_emplace({path, &caller, callee}, paths.size() + 1);
  if (isNew)
    calls.push_back(entry->first);
  return entry->second;
}

std::string Importer::getFullName(CallPath path, const Node &node) const {
  std::string name = node.name.str();
  while (path != 0) {
    auto [outer, caller, callee] = calls[path - 1];
    name = (caller->name + ":" + llvm::Twine(callee) + ":" + name).str();
    path = outer;
  }
  return name;
}

Container &Importer::getContainer(CallPath path, const Node &node, Kind kind,
                                  std::optional<DType> dtype) {
  return containers.try_emplace({path, &node}, kind, dtype).first->second;
}
