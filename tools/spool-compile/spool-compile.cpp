//===- spool-compile.cpp - Write a model as a library and a header --------===//
//
// This uses getopt because llvm::cl shares its flags with all of LLVM, and
// prints errors in a form of its own.
//
//===----------------------------------------------------------------------===//

#include "spool/Compiler/WriteLibrary.h"
#include "spool/Support/Error.h"
#include "spool/Support/ParseType.h"
#include "spool/Support/Tool.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

#include <getopt.h>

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
  --signature=KEY      the SavedModel signature or MLIR function to compile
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
  kPositional = 1,
  kCPU,
  kCXX,
  kHeader,
  kGPUArch,
  kInput,
  kName,
  kOutput,
  kRemarks,
  kSignature,
  kTarget,
  kTriple,
  kVersion,
  kMissingValue = ':',
  kOptimize = 'O',
  kHelp = 'h',
  kLibrary = 'o',
};

struct Request {
  std::string model;
  CompileOptions options;
  LibraryOptions library;
  /// If set, this is printed and nothing is compiled.
  StringRef reply;
};
} // namespace

static constexpr const char *kShortFlags = "-:O:o:h";
static constexpr option kLongFlags[] = {
    {"cpu", required_argument, nullptr, kCPU},
    {"cxx", required_argument, nullptr, kCXX},
    {"gpu-arch", required_argument, nullptr, kGPUArch},
    {"header", required_argument, nullptr, kHeader},
    {"help", no_argument, nullptr, kHelp},
    {"input", required_argument, nullptr, kInput},
    {"name", required_argument, nullptr, kName},
    {"output", required_argument, nullptr, kOutput},
    {"remarks", no_argument, nullptr, kRemarks},
    {"signature", required_argument, nullptr, kSignature},
    {"target", required_argument, nullptr, kTarget},
    {"triple", required_argument, nullptr, kTriple},
    {"version", no_argument, nullptr, kVersion},
    {}};

static llvm::Error refuse(const Twine &message) {
  return makeError(ErrorCode::InvalidArgument,
                   message + "; see spool-compile --help");
}

static llvm::Error addFeed(tf::ImportOptions &entry, StringRef value) {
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

/// `word` is the argument in which getopt found `flag`.
static llvm::Error apply(Request &request, int flag, StringRef word,
                         StringRef value) {
  CompileOptions &options = request.options;
  LibraryOptions &library = request.library;
  switch (flag) {
  case kPositional:
    if (!request.model.empty())
      return refuse("expected one model, but got '" + request.model +
                    "' and '" + value + "'");
    request.model = value;
    break;
  case kLibrary:
    library.path = value;
    break;
  case kInput:
    return addFeed(options.entry, value);
  case kOutput:
    options.entry.fetches.push_back(value.str());
    break;
  case kSignature:
    options.entry.signature = value;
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
  case kTarget:
    options.target.name = value;
    break;
  case kGPUArch:
    options.target.gpuArch = value;
    break;
  case kOptimize:
    if (!llvm::is_contained({"0", "1", "2", "3"}, value))
      return refuse("there is no optimisation level '" + value + "'");
    options.cpu.optimize = value != "0";
    break;
  case kRemarks:
    options.cpu.remarkStream = &llvm::errs();
    break;
  case kHelp:
    request.reply = kHelpText;
    break;
  case kVersion:
    request.reply =
        "Spool " SPOOL_VERSION ", on LLVM " LLVM_VERSION_STRING "\n";
    break;
  case kMissingValue:
    return refuse(word + " needs a value");
  default:
    return refuse("unknown option '" + word + "'");
  }
  return llvm::Error::success();
}

static llvm::Error run(int argc, char **argv) {
  Request request;
  request.options.entry.feedDeclaredInputs = true;
  while (optind < argc) {
    StringRef word = argv[optind];
    int flag = getopt_long(argc, argv, kShortFlags, kLongFlags, nullptr);
    if (flag == -1)
      break;
    if (llvm::Error error = apply(request, flag, word, optarg))
      return error;
  }
  // These follow a `--`.
  for (StringRef word : ArrayRef(argv + optind, argv + argc))
    if (llvm::Error error = apply(request, kPositional, word, word))
      return error;

  if (!request.reply.empty()) {
    llvm::outs() << request.reply;
    return llvm::Error::success();
  }
  if (request.model.empty())
    return refuse("no model was given");
  if (request.library.path.empty())
    return refuse("name the library to write with -o");
  return writeLibrary(request.model, request.options, request.library);
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
