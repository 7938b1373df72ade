//===- spool-compile.cpp - Write a model as a library and a header --------===//

#include "../Common/Flags.h"

#include "spool/Compiler/WriteLibrary.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Support/Error.h"
#include "spool/Support/Tool.h"

#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace spool;

static constexpr StringLiteral kUsage =
    R"(Compile a model to a library that needs no compiler, and a C header.

usage: spool-compile MODEL -o LIBRARY [options]

MODEL is a GraphDef (binary or text), a SavedModel folder, or a .onnx or .mlir
file. LIBRARY ends in .so (shared) or .a (static).
)";

static llvm::Error addFeed(ImportOptions &entry, StringRef value) {
  if (value.empty() || value.starts_with("=") || value.ends_with("="))
    return checkValue(false, "NAME or NAME=TYPE");
  return parseFeed(value).moveInto(entry.feeds.emplace_back());
}

/// Splits at spaces outside quotes. No shell sees the words.
static std::vector<std::string> splitCommand(StringRef command) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver strings(allocator);
  SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(command, strings, words);
  return {words.begin(), words.end()};
}

static llvm::Error run(int argc, char **argv) {
  CommonFlags common;
  LibraryOptions library;
  std::string cxx;
  // One for each signature. The flags fill in the last.
  std::vector entries = {common.options.entry};
  entries[0].feedDeclaredInputs = true;
  std::vector<Flag> flags = {
      {"o", "LIBRARY", "", &library.path},
      {"input", "NAME[=TYPE]",
       "make a tensor an input, of a type such as float32[8,?]; by default the "
       "model's inputs, as it declares them",
       [&](StringRef value) { return addFeed(entries.back(), value); }},
      {"output", "NAME",
       "make a tensor an output; by default the model's outputs",
       [&](StringRef name) {
         entries.back().fetches.push_back(name.str());
         return llvm::Error::success();
       }},
      {"signature", "KEY",
       "the SavedModel signature or MLIR function to compile; several share "
       "the variables, and each may be followed by its own --input and "
       "--output",
       [&](StringRef key) {
         if (!entries.back().signature.empty())
           entries.emplace_back().feedDeclaredInputs = true;
         entries.back().signature = key;
         return llvm::Error::success();
       }},
      {"keep-variables", "",
       "let callers read and set all variables; by default those that no "
       "signature assigns become constants",
       &library.keepsVariables},
      {"name", "NAME",
       "what the C functions start with; by default from LIBRARY",
       &library.name},
      {"header", "FILE",
       "where the header goes; by default NAME.h, beside LIBRARY",
       &library.headerPath},
      {"triple", "TRIPLE",
       "the system to compile for, such as aarch64-linux-gnu", &library.triple},
      {"cpu", "CPU",
       "the oldest CPU to run on, such as x86-64-v3 or cortex-a72; by default "
       "this one, or with --triple the oldest of all",
       &library.cpu},
      {"cxx", "COMMAND", "the C++ compiler that builds the runtime and links",
       &cxx}};
  Command command = {
      "spool-compile", kUsage,
      "lstm.pb --input='x=float32[1,?,40]' --output=logits -o liblstm.so",
      flags};
  return command.run(argc, argv, common, [&] {
    if (library.path.empty())
      return command.refuse("name the library to write with -o");
    library.cxx = splitCommand(cxx);
    for (ImportOptions &entry : entries)
      entry.gradientBudget = common.options.entry.gradientBudget;
    common.options.entry = entries.front();
    library.moreEntries.assign(entries.begin() + 1, entries.end());
    return writeLibrary(common.model, common.options, library);
  });
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
