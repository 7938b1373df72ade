//===- spool-translate.cpp - Show a TensorFlow model as IR ----------------===//

#include "spool/Compiler/Executable.h"
#include "spool/Support/Error.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Support/ParseType.h"
#include "spool/Support/Tool.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace spool;
using llvm::Error;
using llvm::StringRef;
namespace cl = llvm::cl;

static cl::OptionCategory category("Options");
static cl::opt<std::string> modelPath(cl::Positional, cl::desc("MODEL"),
                                      cl::cat(category));
static cl::list<std::string>
    inputs("input", cl::value_desc("NAME[=TYPE]"), cl::cat(category),
           cl::desc("Make a tensor an argument, of a type such as "
                    "float32[?,4] (default: the model's inputs)"));
static cl::list<std::string>
    outputs("output", cl::value_desc("NAME"), cl::cat(category),
            cl::desc("Make a tensor a result (default: the model's outputs)"));
static cl::opt<std::string> signature("signature", cl::value_desc("KEY"),
                                      cl::desc("The SavedModel's signature"),
                                      cl::cat(category));
static cl::opt<bool>
    dynamic("dynamic", cl::cat(category),
            cl::desc("Keep the dimensions that the model declares unknown"));
static cl::opt<bool> listOps("list-ops", cl::cat(category),
                             cl::desc("Print the supported ops as Markdown"));
static cl::opt<std::string> outputPath("o", cl::value_desc("FILE"),
                                       cl::desc("Where to write"),
                                       cl::init("-"), cl::cat(category));

static Error translate(llvm::raw_ostream &os) {
  if (modelPath.empty())
    return makeError(ErrorCode::InvalidArgument, "name a model; see --help");
  ImportOptions options;
  options.feedDeclaredInputs = true;
  options.fetches = outputs;
  options.signature = signature;
  options.dynamic = dynamic;
  for (StringRef input : inputs) {
    auto [name, type] = input.split('=');
    options.feeds.push_back({name.str(), std::nullopt});
    if (!type.empty())
      if (Error error =
              parseTensorType(type).moveInto(options.feeds.back().type))
        return error;
  }

  SourceOrError source = openModel(modelPath);
  if (!source)
    return source.takeError();
  CompileOptions chosen;
  chosen.entry = options;
  return Executable::printIR(**source, chosen, /*holdsVariables=*/false,
                             "import", os);
}

static Error print(llvm::raw_ostream &os) {
  if (!listOps)
    return translate(os);
  printSupportedOps(os);
  return Error::success();
}

static Error run(int argc, char **argv) {
  mlir::registerAsmPrinterCLOptions();
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Shows a TensorFlow model as Spool's IR.\n\n"
      "  spool-translate graph.pb --input='x=float32[8,?]' --output=y\n");
  if (outputPath == "-")
    return print(llvm::outs());
  std::string text;
  llvm::raw_string_ostream buffer(text);
  if (Error error = print(buffer))
    return error;
  OutputFiles files(modelPath);
  if (Error error =
          files.add(outputPath, [&](llvm::raw_ostream &os) { os << text; }))
    return error;
  return files.commit();
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
