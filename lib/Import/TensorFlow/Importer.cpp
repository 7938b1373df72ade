//===- Importer.cpp - What is shared by all nodes of an import ------------===//

#include "Importer.h"

#include "Build/Regions.h"
#include "OpContext.h"
#include "Scheduler.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace spool;
using namespace spool::tf;

llvm::Error Importer::prepare(const Slice &root) {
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
static Tensors importWithAnswers(Importer &importer, CallPath path,
                                 const Step &step, const Tensors &inputs,
                                 ArrayRef<int64_t> answers) {
  OpContext op(importer, path, step, inputs, answers);
  op.import();
  const std::optional<OpContext::Question> &question = op.getOpenQuestion();
  if (!question)
    return op.takeOutputs();

  importer.emitter.resume();
  return buildCases(
      importer.emitter, question->candidates.size(),
      [&](size_t index) {
        return question->value == question->candidates[index];
      },
      [&](size_t index) {
        SmallVector<int64_t> extended = question->earlierAnswers;
        extended.push_back(question->candidates[index]);
        return importWithAnswers(importer, path, step, inputs, extended);
      });
}

Tensors Importer::importNode(CallPath path, const Step &step,
                             const Tensors &inputs) {
  if (emitter.isHalted())
    return {};
  return importWithAnswers(*this, path, step, inputs, {});
}

CallPath Importer::extendPath(CallPath path, const Node &caller) {
  return paths.try_emplace({path, &caller}, paths.size() + 1).first->second;
}

Container &Importer::getContainer(CallPath path, const Node &node, Kind kind,
                                  std::optional<DType> dtype) {
  return containers.try_emplace({path, &node}, kind, dtype).first->second;
}
