//===- spool-compile.cpp - Write a model as a library and a header --------===//

#include "../Common/Flags.h"

#include "spool/Compiler/WriteLibrary.h"
#include "spool/Support/Error.h"
#include "spool/Support/ParseType.h"
#include "spool/Support/Tool.h"

#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace spool;

static constexpr StringLiteral kHelpText =
    R"(Compile a model to a library that needs no compiler, and a C header.

usage: spool-compile MODEL -o LIBRARY [options]

MODEL is a GraphDef (binary or text), a SavedModel folder, or a .mlir file.
LIBRARY ends in .so (shared) or .a (static).

  --input=NAME[=TYPE]  make a tensor an input, of a type such as float32[8,?];
                       by default the model's inputs, as it declares them
  --output=NAME        make a tensor an output; by default the model's outputs
  --signature=KEY      the SavedModel signature or MLIR function to compile;
                       several share the variables, and each may be followed by
                       its own --input and --output
  --keep-variables     let callers read and set all variables; by default those
                       that no signature assigns become constants
  --name=NAME          what the C functions start with; by default from LIBRARY
  --header=FILE        where the header goes; by default NAME.h, beside LIBRARY
  --triple=TRIPLE      the system to compile for, such as aarch64-linux-gnu
  --cpu=CPU            the oldest CPU to run on, such as x86-64-v3 or cortex-a72;
                       by default this one, or with --triple the oldest of all
  --cxx=COMMAND        the C++ compiler that builds the runtime and links
  --target=TARGET      where the model runs: cpu (the default), cuda or opencl
  --gpu-arch=ARCH      compile for sm_75 to sm_100, or for OpenCL's generic,
                       instead of for this machine's first device
  -O0                  compile plain reference code
  --remarks            say how each array is stored, and what is optimised
  --help, --version

example:
  spool-compile lstm.pb --input='x=float32[1,?,40]' --output=logits -o liblstm.so
)";

namespace {
/// What getopt gives for each flag.
enum Flag : uint8_t {
  kCPU = kFirstOwnFlag,
  kCXX,
  kHeader,
  kInput,
  kKeepVariables,
  kName,
  kOutput,
  kTriple,
  kLibrary = 'o',
};

struct Request : CommonFlags {
  LibraryOptions library;
};
} // namespace

static constexpr option kLongFlags[] = {
    {"cpu", required_argument, nullptr, kCPU},
    {"cxx", required_argument, nullptr, kCXX},
    {"header", required_argument, nullptr, kHeader},
    {"input", required_argument, nullptr, kInput},
    {"keep-variables", no_argument, nullptr, kKeepVariables},
    {"name", required_argument, nullptr, kName},
    {"output", required_argument, nullptr, kOutput},
    {"triple", required_argument, nullptr, kTriple}};

static constexpr StringLiteral kTool = "spool-compile";

static llvm::Error refuse(const Twine &message) {
  return makeUsageError(kTool, message);
}

static llvm::Error addFeed(ImportOptions &entry, StringRef value) {
  auto [name, type] = value.split('=');
  if (name.empty() || value.ends_with("="))
    return refuse("--input takes NAME or NAME=TYPE, but got '" + value + "'");
  entry.feeds.push_back({name.str(), std::nullopt});
  if (type.empty())
    return llvm::Error::success();
  return parseTensorType(type).moveInto(entry.feeds.back().type);
}

/// Splits at spaces outside quotes. No shell sees the words.
static std::vector<std::string> splitCommand(StringRef command) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver strings(allocator);
  SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(command, strings, words);
  return {words.begin(), words.end()};
}

static llvm::Error apply(Request &request, int flag, StringRef value) {
  CompileOptions &options = request.options;
  LibraryOptions &library = request.library;
  switch (flag) {
  case kLibrary:
    library.path = value;
    break;
  case kInput:
    return addFeed(options.entry, value);
  case kOutput:
    options.entry.fetches.push_back(value.str());
    break;
  case kKeepVariables:
    library.keepsVariables = true;
    break;
  case kName:
    library.name = value;
    break;
  case kHeader:
    library.headerPath = value;
    break;
  case kTriple:
    library.triple = value;
    break;
  case kCPU:
    library.cpu = value;
    break;
  case kCXX:
    library.cxx = splitCommand(value);
    break;
  default:
    llvm_unreachable("a flag has no case");
  }
  return llvm::Error::success();
}

static llvm::Error run(int argc, char **argv) {
  Request request;
  request.options.entry.feedDeclaredInputs = true;
  auto applyOwn = [&](int flag, StringRef value) {
    return apply(request, flag, value);
  };
  if (llvm::Error error =
          parseFlags(kTool, argc, argv, request, {"o:", kLongFlags, applyOwn}))
    return error;
  if (request.help) {
    llvm::outs() << kHelpText;
    return llvm::Error::success();
  }
  if (request.version) {
    printVersion(llvm::outs());
    return llvm::Error::success();
  }
  if (request.library.path.empty())
    return refuse("name the library to write with -o");
  std::vector<ImportOptions> &entries = request.earlierEntries;
  entries.push_back(request.options.entry);
  request.options.entry = entries.front();
  request.library.moreEntries.assign(entries.begin() + 1, entries.end());
  return writeLibrary(request.model, request.options, request.library);
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
