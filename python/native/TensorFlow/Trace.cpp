//===- Trace.cpp - A traced function and its compiled code ----------------===//

#include "Trace.h"

#include "../Common.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringSet.h"

using namespace spool;
using namespace spool::python;

Trace::Trace(std::unique_ptr<ModelSource> source,
             std::vector<TraceInput> inputs, CompileOptions options,
             std::string advice)
    : inputs(std::move(inputs)), options(std::move(options)),
      source(std::move(source)), advice(std::move(advice)) {}

llvm::Error Trace::advise(llvm::Error error) const {
  return llvm::handleErrors(std::move(error), [&](const CodedError &cause) {
    bool isLacking = cause.getCode() == ErrorCode::Unimplemented;
    return makeError(cause.getCode(),
                     cause.getText() + (isLacking ? advice : ""));
  });
}

llvm::Expected<llvm::ArrayRef<char>> Trace::getNeeded() {
  std::lock_guard lock(mutex);
  if (needed)
    return *needed;
  std::shared_lock compiling(*compilerMutex);
  auto feeds = source->describeInputs(options.entry);
  if (!feeds)
    return advise(feeds.takeError());
  llvm::StringSet<> names;
  for (const Feed &feed : *feeds)
    names.insert(feed.name);
  std::vector<char> found;
  for (const TraceInput &input : inputs) {
    found.push_back(input.isVariable || names.contains(input.name));
    // The importer says what is wrong with it.
    if (found.back() && !input.spec)
      return Executable::compile(*source, options).takeError();
  }
  return needed.emplace(std::move(found));
}

CompileOptions Trace::getOptions(const Variant *variant) const {
  CompileOptions chosen = options;
  ImportOptions &entry = chosen.entry;
  for (auto [index, input, isNeeded] : llvm::enumerate(inputs, *needed)) {
    if (!isNeeded)
      continue;
    TensorSpec spec = *input.spec;
    if (variant && !spec.shape)
      spec.shape.emplace(variant->ranks[index], -1);
    if (!input.isVariable)
      entry.feeds.push_back({input.name, spec});
    else if (variant && variant->originals[index] != static_cast<int>(index))
      entry.aliases.emplace_back(input.name,
                                 inputs[variant->originals[index]].name);
    else
      entry.heldVariables.push_back(spec);
  }
  return chosen;
}

llvm::Expected<const Trace::Code *> Trace::getCode(const Variant &variant) {
  std::lock_guard lock(mutex);
  if (auto known = versions.find(variant); known != versions.end())
    return &known->second;
  std::shared_lock compiling(*compilerMutex);
  Code code;
  if (llvm::Error error = Executable::compile(*source, getOptions(&variant),
                                              /*holdsVariables=*/true)
                              .moveInto(code.executable))
    return advise(std::move(error));
  llvm::StringMap<int> positions;
  for (auto [index, input] : llvm::enumerate(inputs))
    positions[input.name] = static_cast<int>(index);
  for (const TensorSpec &input : code.executable->inputs)
    code.sources.push_back(positions.at(input.name));
  for (const StateArgument &state : code.executable->state)
    code.sources.push_back(state.kind == StateArgument::Variable
                               ? positions.at(state.spec.name)
                               : -1);
  return &versions.emplace(variant, std::move(code)).first->second;
}

llvm::Error Trace::printIR(llvm::StringRef stage, llvm::raw_ostream &os) {
  if (llvm::Error error = getNeeded().takeError())
    return error;
  std::shared_lock compiling(*compilerMutex);
  return Executable::printIR(*source, getOptions(nullptr),
                             /*holdsVariables=*/true, stage, os);
}
