//===- Signatures.cpp - Join signatures over one state --------------------===//

#include "Signatures.h"

#include "spool/Conversion/Passes.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/StringSet.h"

#include <map>
#include <set>

using namespace mlir;
using namespace spool;

/// The names of the variables that any of `entries` assigns.
static llvm::Expected<std::vector<std::string>>
findAssigned(const ModelSource &source, MLIRContext &context,
             ArrayRef<ImportOptions> entries) {
  std::set<std::string> names;
  for (ImportOptions entry : entries) {
    entry.sharesWeights = true;
    auto program = source.loadProgram(context, entry);
    if (!program)
      return program.takeError();
    auto convention = arrangeSignature(*program, {});
    if (!convention)
      return convention.takeError();
    for (const StateArgument &state : convention->state)
      if (state.kind == StateArgument::Variable)
        names.insert(state.spec.name);
  }
  return std::vector(names.begin(), names.end());
}

/// Moves all of `from` to `into`, under new names where the old are taken.
static void mergeModules(ModuleOp from, ModuleOp into) {
  SymbolTable fromSymbols(from), intoSymbols(into);
  for (auto symbol : llvm::to_vector(from.getOps<SymbolOpInterface>()))
    // This fails only in unregistered ops, which do not parse.
    if (intoSymbols.lookup(symbol.getName()))
      (void)fromSymbols.renameToUnique(symbol, {&intoSymbols});
  into.getBody()->getOperations().splice(into.end(),
                                         from.getBody()->getOperations());
}

/// Gives slots to the variables that have none, and then to the random streams.
static void assignSlots(ArrayRef<CallingConvention> conventions,
                        LibraryContents &contents) {
  std::map<std::pair<StateArgument::Kind, std::string>, int64_t> slots;
  for (auto [slot, spec] : llvm::enumerate(contents.variables))
    slots[{StateArgument::Variable, spec.name}] = static_cast<int64_t>(slot);
  for (StateArgument::Kind kind :
       {StateArgument::Variable, StateArgument::Counter})
    for (const CallingConvention &convention : conventions)
      for (const StateArgument &state : convention.state) {
        if (state.kind != kind ||
            !slots.try_emplace({kind, state.spec.name}, slots.size()).second)
          continue;
        contents.initialValues.push_back(state.initial);
        if (kind == StateArgument::Variable)
          contents.variables.push_back(
              {state.spec.name, state.initial.dtype, state.initial.shape});
      }
  for (auto [signature, convention] :
       llvm::zip_equal(contents.signatures, conventions))
    for (const StateArgument &state : convention.state)
      signature.uses.push_back({state.kind == StateArgument::Seed
                                    ? StateUse::kSeed
                                    : slots.at({state.kind, state.spec.name}),
                                state.isAssigned});
}

llvm::Expected<OwningOpRef<ModuleOp>>
spool::loadSignatures(const ModelSource &source, MLIRContext &context,
                      ArrayRef<ImportOptions> entries, bool keepsVariables,
                      LibraryContents &contents) {
  std::vector<std::string> kept;
  if (keepsVariables) {
    for (const auto &[name, value] : source.getVariables()) {
      kept.push_back(name);
      contents.variables.push_back({name, value.dtype, value.shape});
      contents.initialValues.push_back(value);
    }
  } else if (entries.size() > 1) {
    if (llvm::Error error =
            findAssigned(source, context, entries).moveInto(kept))
      return error;
  }

  OwningOpRef<ModuleOp> module;
  std::vector<CallingConvention> conventions;
  llvm::StringSet<> keys;
  for (ImportOptions entry : entries) {
    llvm::append_range(entry.keptVariables, kept);
    entry.sharesWeights = true;
    LibrarySignatureContents &signature = contents.signatures.emplace_back();
    if (llvm::Error error =
            source.describeOrder(entry).moveInto(signature.order))
      return error;
    if (!keys.insert(signature.order.key).second)
      return makeError(ErrorCode::InvalidArgument, "the signature '" +
                                                       signature.order.key +
                                                       "' is given twice");
    auto program = source.loadProgram(context, entry);
    if (!program)
      return program.takeError();
    if (llvm::Error error = arrangeSignature(*program, entry.keptVariables)
                                .moveInto(conventions.emplace_back()))
      return error;
    for (const TensorSpec &spec : llvm::concat<TensorSpec>(
             conventions.back().inputs, conventions.back().outputs))
      if (spec.dtype == DType::String)
        return makeError(ErrorCode::Unimplemented,
                         spec.name + ": a library's inputs and outputs cannot "
                                     "be strings; use spool-run, spool.load or "
                                     "the C++ API");
    signature.inputs = conventions.back().inputs;
    signature.outputs = conventions.back().outputs;
    if (module)
      mergeModules(*program->module, *module);
    else
      module = std::move(program->module);
    signature.entryPoint =
        (kEntryPointPrefix + program->function.getName()).str();
  }
  assignSlots(conventions, contents);
  return module;
}
