//===- CommandLine.cpp - The flags of spool-run ---------------------------===//

#include "CommandLine.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using namespace spool;

static constexpr unsigned kMaxThreads = 1024;

static SmallVector<StringRef> getStages() {
  SmallVector<StringRef> stages(getPrintableStages());
  stages.push_back("ptx");
  return stages;
}

void CommandLine::printHelp(raw_ostream &os) {
  os << R"(Compile a model and run it once.

usage: spool-run MODEL [options]

MODEL is a GraphDef (binary or text), a SavedModel folder, a .mlir file, or a
shared library from spool-compile.
NAME is a tensor name (x or x:0), or a key of the signature.

  --input=NAME=FILE.npy     feed a tensor
  --output=NAME[=FILE.npy]  fetch a tensor, and print it unless given a file;
                            by default all of the model's outputs are printed
  --signature=KEY           the SavedModel signature or MLIR function to call
  --describe                list signatures, inputs, outputs and missing ops
  --dynamic                 keep the dimensions that the model leaves unknown
  --target=TARGET           where to run: cpu (the default), cuda or opencl
  --device=N                which GPU to use, from 0
  --gpu-arch=ARCH           compile for sm_75 to sm_100, or for OpenCL's generic,
                            instead of for the device
  --stats                   print a call's launches, transfers and waits
  -O0                       compile plain reference code
  --threads=N               use N threads instead of one for each CPU
  --memory-limit=SIZE       fail a call that needs more memory, such as 512M or 2G
  --timeout=SECONDS         fail a call that takes longer; compiling is not timed
  --benchmark               also print the compile time and the median run time
  --remarks                 say how each array is stored, and what is optimised
  --pass-statistics         count how often each optimisation was made
  --print-ir-after=STAGE    print the program to standard error after one of:
                            )"
     << llvm::join(getStages(), ", ") << R"(
  --help, --version

example:
  spool-run lstm.pb --input=x=x.npy --output=logits=logits.npy
)";
}

namespace {
/// What getopt gives for each flag.
enum Flag : uint8_t {
  kBenchmark = kFirstOwnFlag,
  kDescribe,
  kDevice,
  kDynamic,
  kInput,
  kMemoryLimit,
  kOutput,
  kPassStatistics,
  kPrintAfter,
  kStats,
  kThreads,
  kTimeout,
};
} // namespace

static constexpr option kLongFlags[] = {
    {"benchmark", no_argument, nullptr, kBenchmark},
    {"describe", no_argument, nullptr, kDescribe},
    {"device", required_argument, nullptr, kDevice},
    {"dynamic", no_argument, nullptr, kDynamic},
    {"input", required_argument, nullptr, kInput},
    {"memory-limit", required_argument, nullptr, kMemoryLimit},
    {"output", required_argument, nullptr, kOutput},
    {"pass-statistics", no_argument, nullptr, kPassStatistics},
    {"print-ir-after", required_argument, nullptr, kPrintAfter},
    {"stats", no_argument, nullptr, kStats},
    {"threads", required_argument, nullptr, kThreads},
    {"timeout", required_argument, nullptr, kTimeout}};

static constexpr StringLiteral kTool = "spool-run";

static llvm::Error refuse(const Twine &message) {
  return makeUsageError(kTool, message);
}

/// Reads a size such as `1000`, `512M`, `1.5GiB` or `2GB`, with the units of
/// GNU's tools.
static std::optional<int64_t> parseSize(StringRef text) {
  StringRef number = text.take_until(llvm::isAlpha);
  // An exponent's letter is no unit.
  if (text.drop_front(number.size()).starts_with_insensitive("e"))
    number = text;
  std::string unit = text.drop_front(number.size()).lower();
  double bytes = 0;
  if (!llvm::to_float(number.rtrim(), bytes))
    return std::nullopt;
  if (!unit.empty() && unit != "b") {
    size_t power = StringRef("kmgt").find(unit.front());
    StringRef rest = StringRef(unit).drop_front();
    if (power == StringRef::npos ||
        !llvm::is_contained({"", "i", "ib", "b"}, rest))
      return std::nullopt;
    bytes *= std::pow(rest == "b" ? 1000 : 1024, power + 1);
  }
  if (!(bytes >= 1))
    return std::nullopt;
  return bytes < 0x1p63 ? static_cast<int64_t>(bytes) : INT64_MAX;
}

static llvm::Error apply(CommandLine &line, int flag, StringRef value) {
  CompileOptions &options = line.options;
  auto [name, path] = value.split('=');
  switch (flag) {
  case kInput:
    if (name.empty() || path.empty())
      return refuse("--input takes NAME=FILE.npy, but got '" + value + "'");
    line.inputs.push_back({name.str(), path.str()});
    break;
  case kOutput:
    if (name.empty() || value.ends_with("="))
      return refuse("--output takes NAME or NAME=FILE.npy, but got '" + value +
                    "'");
    line.outputs.push_back({name.str(), path.str()});
    break;
  case kDynamic:
    options.entry.dynamic = true;
    break;
  case kDevice:
    if (!llvm::to_integer(value, options.target.device, 10) ||
        options.target.device > INT32_MAX)
      return refuse("--device takes a number from 0, but got '" + value + "'");
    break;
  case kStats:
    line.stats = true;
    break;
  case kThreads:
    if (!llvm::to_integer(value, options.threads, 10) || options.threads == 0 ||
        options.threads > kMaxThreads)
      return refuse("--threads takes a number from 1 to " + Twine(kMaxThreads) +
                    ", but got '" + value + "'");
    break;
  case kMemoryLimit:
    options.limits.memoryBytes = parseSize(value).value_or(0);
    if (options.limits.memoryBytes == 0)
      return refuse(
          "--memory-limit takes a positive number of bytes, or a size "
          "such as 512M or 2G, but got '" +
          value + "'");
    break;
  case kTimeout:
    if (!llvm::to_float(value, options.limits.timeoutSeconds) ||
        !(options.limits.timeoutSeconds > 0))
      return refuse("--timeout takes a positive number of seconds, but got '" +
                    value + "'");
    break;
  case kPrintAfter:
    if (!llvm::is_contained(getStages(), value))
      return makeError(ErrorCode::InvalidArgument,
                       "there is no stage '" + value + "'; the stages are: " +
                           llvm::join(getStages(), ", "));
    options.cpu.printAfter = value;
    options.cpu.printStream = &llvm::errs();
    break;
  case kPassStatistics:
    line.passStatistics = true;
    break;
  case kBenchmark:
    line.benchmark = true;
    break;
  case kDescribe:
    line.describe = true;
    break;
  default:
    llvm_unreachable("a flag has no case");
  }
  return llvm::Error::success();
}

llvm::Expected<CommandLine> CommandLine::parse(int argc, char **argv) {
  CommandLine line;
  auto applyOwn = [&](int flag, StringRef value) {
    return apply(line, flag, value);
  };
  if (llvm::Error error =
          parseFlags(kTool, argc, argv, line, {"", kLongFlags, applyOwn}))
    return error;
  return line;
}
