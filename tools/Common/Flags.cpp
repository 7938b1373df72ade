//===- Flags.cpp - What spool-run and spool-compile both take -------------===//

#include "Flags.h"

#include "llvm/Config/llvm-config.h"

using namespace mlir;
using namespace spool;

namespace {
/// What getopt gives for each flag.
enum Flag : uint8_t {
  kPositional = 1,
  kGPUArch,
  kRemarks,
  kSignature,
  kTarget,
  kVersion,
  kMissingValue = ':',
  kUnknown = '?',
  kOptimize = 'O',
  kHelp = 'h',
};
} // namespace

static constexpr StringLiteral kLetters = "-:O:h";
static constexpr option kNames[] = {
    {"gpu-arch", required_argument, nullptr, kGPUArch},
    {"help", no_argument, nullptr, kHelp},
    {"remarks", no_argument, nullptr, kRemarks},
    {"signature", required_argument, nullptr, kSignature},
    {"target", required_argument, nullptr, kTarget},
    {"version", no_argument, nullptr, kVersion},
    {}};

llvm::Error spool::makeUsageError(StringRef tool, const Twine &message) {
  return makeError(ErrorCode::InvalidArgument,
                   message + "; see " + tool + " --help");
}

void spool::printVersion(raw_ostream &os) {
  os << "Spool " SPOOL_VERSION ", on LLVM " LLVM_VERSION_STRING "\n";
}

llvm::Error spool::parseFlags(StringRef tool, int argc, char **argv,
                              CommonFlags &common, const OwnFlags &own) {
  CompileOptions &options = common.options;
  // `word` is the argument in which getopt found `flag`.
  auto apply = [&](int flag, StringRef word, StringRef value) -> llvm::Error {
    switch (flag) {
    case kPositional:
      if (!common.model.empty())
        return makeUsageError(tool, "expected one model, but got '" +
                                        common.model + "' and '" + value + "'");
      common.model = value;
      break;
    case kSignature:
      if (!options.entry.signature.empty()) {
        common.earlierEntries.push_back(options.entry);
        options.entry.feeds.clear();
        options.entry.fetches.clear();
      }
      options.entry.signature = value;
      break;
    case kTarget:
      options.target.name = value;
      break;
    case kGPUArch:
      options.target.gpuArch = value;
      break;
    case kOptimize:
      if (!llvm::is_contained({"0", "1", "2", "3"}, value))
        return makeUsageError(tool,
                              "there is no optimisation level '" + value + "'");
      options.cpu.optimize = value != "0";
      break;
    case kRemarks:
      options.cpu.remarkStream = &llvm::errs();
      break;
    case kHelp:
      common.help = true;
      break;
    case kVersion:
      common.version = true;
      break;
    case kMissingValue:
      return makeUsageError(tool, word + " needs a value");
    case kUnknown:
      return makeUsageError(tool, "unknown option '" + word + "'");
    default:
      return own.apply(flag, value);
    }
    return llvm::Error::success();
  };

  std::string letters = (kLetters + own.letters).str();
  SmallVector<option> names(own.names);
  llvm::append_range(names, kNames);
  while (optind < argc) {
    StringRef word = argv[optind];
    int flag = getopt_long(argc, argv, letters.c_str(), names.data(), nullptr);
    if (flag == -1)
      break;
    if (llvm::Error error = apply(flag, word, optarg))
      return error;
  }
  // These follow a `--`.
  for (StringRef word : ArrayRef(argv + optind, argv + argc))
    if (llvm::Error error = apply(kPositional, word, word))
      return error;
  if (common.model.empty() && !common.help && !common.version)
    return makeUsageError(tool, "no model was given");
  return llvm::Error::success();
}
