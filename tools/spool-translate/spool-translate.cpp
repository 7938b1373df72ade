//===- spool-translate.cpp - Show a model as IR ---------------------------===//

#include "../Common/Flags.h"

#include "spool/Compiler/Executable.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Support/Error.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Support/Tool.h"

#include "mlir/IR/AsmState.h"
#include "llvm/Support/CommandLine.h"

using namespace spool;
using llvm::Error;
using llvm::StringRef;
namespace cl = llvm::cl;

namespace {
/// Not globals, which in the Python module would clash with spool-opt's.
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> modelPath{cl::Positional, cl::desc("MODEL"),
                                 cl::cat(category)};
  cl::list<std::string> inputs{
      "input", cl::value_desc("NAME[=TYPE]"), cl::cat(category),
      cl::desc("Make a tensor an argument, of a type such as "
               "float32[?,4] (default: the model's inputs)")};
  cl::list<std::string> outputs{
      "output", cl::value_desc("NAME"), cl::cat(category),
      cl::desc("Make a tensor a result (default: the model's outputs)")};
  cl::opt<std::string> signature{
      "signature", cl::value_desc("KEY"),
      cl::desc("The SavedModel signature or MLIR function"), cl::cat(category)};
  cl::opt<bool> dynamic{
      "dynamic", cl::cat(category),
      cl::desc("Keep the dimensions that the model declares unknown")};
  cl::opt<std::string> budget{
      "gradient-budget", cl::value_desc("SIZE"), cl::cat(category),
      cl::desc("Keep checkpoints in a loop whose gradient would record more")};
  const std::string stageHelp = "Print the program after one of: " +
                                llvm::join(getPrintableStages(), ", ");
  cl::opt<std::string> stage{"print-ir-after", cl::value_desc("STAGE"),
                             cl::desc(stageHelp), cl::init(kImportStage.str()),
                             cl::cat(category)};
  cl::opt<std::string> target{
      "target", cl::value_desc("TARGET"), cl::init("cpu"), cl::cat(category),
      cl::desc("What the later stages compile for: cpu, cuda or opencl")};
  cl::opt<std::string> gpuArch{
      "gpu-arch", cl::value_desc("ARCH"), cl::cat(category),
      cl::desc("The GPU to compile for (default: this machine's)")};
  cl::opt<bool> reference{"O0", cl::cat(category),
                          cl::desc("Compile plain reference code")};
  cl::opt<bool> listOps{"list-ops", cl::cat(category),
                        cl::desc("Print the supported ops as Markdown")};
  cl::opt<std::string> outputPath{"o", cl::value_desc("FILE"),
                                  cl::desc("Where to write"), cl::init("-"),
                                  cl::cat(category)};
};
} // namespace

static Error translate(Flags &flags, llvm::raw_ostream &os) {
  if (flags.modelPath.empty())
    return makeError(ErrorCode::InvalidArgument, "name a model; see --help");
  CompileOptions compilation;
  compilation.target.name = flags.target;
  compilation.target.gpuArch = flags.gpuArch;
  compilation.cpu.optimize = !flags.reference;
  ImportOptions &options = compilation.entry;
  options.feedDeclaredInputs = true;
  options.fetches = flags.outputs;
  options.signature = flags.signature;
  options.dynamic = flags.dynamic;
  options.gradientBudget = parseSize(flags.budget).value_or(0);
  if (!flags.budget.empty() && options.gradientBudget == 0)
    return makeError(ErrorCode::InvalidArgument,
                     "--gradient-budget takes a size such as 64M");
  for (StringRef input : flags.inputs)
    if (Error error = parseFeed(input).moveInto(options.feeds.emplace_back()))
      return error;

  SourceOrError source = openModel(flags.modelPath);
  if (!source)
    return source.takeError();
  return Executable::printIR(**source, compilation, /*holdsVariables=*/false,
                             flags.stage, os);
}

static Error print(Flags &flags, llvm::raw_ostream &os) {
  if (!flags.listOps)
    return translate(flags, os);
  printSupportedOps(os);
  return Error::success();
}

static Error run(int argc, char **argv) {
  Flags flags;
  mlir::registerAsmPrinterCLOptions();
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Shows a model as Spool's IR.\n\n"
      "  spool-translate graph.pb --input='x=float32[8,?]' --output=y\n");
  if (flags.outputPath == "-")
    return print(flags, llvm::outs());
  std::string text;
  llvm::raw_string_ostream buffer(text);
  if (Error error = print(flags, buffer))
    return error;
  OutputFiles files(flags.modelPath);
  if (Error error = files.add(flags.outputPath,
                              [&](llvm::raw_ostream &os) { os << text; }))
    return error;
  return files.commit();
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
