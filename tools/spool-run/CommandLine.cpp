//===- CommandLine.cpp - The flags of spool-run ---------------------------===//

#include "CommandLine.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using namespace spool;

static constexpr unsigned kMaxThreads = 1024;

static constexpr StringLiteral kUsage = R"(Compile a model and run it once.

usage: spool-run MODEL [options]

MODEL is a GraphDef (binary or text), a SavedModel folder, a .onnx or .mlir
file, or a shared library from spool-compile.
NAME is a tensor name (x or x:0), or a key of the signature.
)";

Command CommandLine::getCommand() {
  std::vector<Flag> flags = {
      {"input", "NAME=FILE.npy", "feed a tensor",
       [this](StringRef value) {
         auto [name, path] = value.split('=');
         inputs.push_back({name.str(), path.str()});
         return checkValue(!name.empty() && !path.empty(), "NAME=FILE.npy");
       }},
      {"output", "NAME[=FILE.npy]",
       "fetch a tensor, and print it unless given a file; by default all of "
       "the model's outputs are printed",
       [this](StringRef value) {
         auto [name, path] = value.split('=');
         outputs.push_back({name.str(), path.str()});
         return checkValue(!name.empty() && !value.ends_with("="),
                           "NAME or NAME=FILE.npy");
       }},
      {"signature", "KEY", "the SavedModel signature or MLIR function to call",
       &options.entry.signature},
      {"describe", "", "list signatures, inputs, outputs and missing ops",
       &describe},
      {"dynamic", "", "keep the dimensions that the model leaves unknown",
       &options.entry.dynamic},
      {"device", "N", "which GPU to use, from 0",
       [&device = options.target.device](StringRef value) {
         return checkValue(llvm::to_integer(value, device, 10) &&
                               device <= INT32_MAX,
                           "a number from 0");
       }},
      {"on-device", "",
       "keep the inputs and outputs on the CUDA device; --stats then counts a "
       "second call",
       &onDevice},
      {"stats", "", "print a call's launches, transfers and waits", &stats},
      {"threads", "N", "use N threads instead of one for each CPU",
       [&threads = options.threads](StringRef value) {
         return checkValue(llvm::to_integer(value, threads, 10) &&
                               threads > 0 && threads <= kMaxThreads,
                           "a number from 1 to " + Twine(kMaxThreads));
       }},
      {"memory-limit", "SIZE",
       "fail a call that needs more memory, such as 512M or 2G",
       [&bytes = options.limits.memoryBytes](StringRef value) {
         bytes = parseSize(value).value_or(0);
         return checkValue(
             bytes > 0,
             "a positive number of bytes, or a size such as 512M or 2G");
       }},
      {"timeout", "SECONDS",
       "fail a call that takes longer; compiling is not timed",
       [&seconds = options.limits.timeoutSeconds](StringRef value) {
         return checkValue(llvm::to_float(value, seconds) && seconds > 0,
                           "a positive number of seconds");
       }},
      {"benchmark", "",
       "also print the compile time and the median run time; makes up any "
       "missing inputs, and then gives no outputs",
       &benchmark},
      {"profile", "",
       "print where the time of a call goes, by node; makes up inputs as "
       "--benchmark does",
       &profile},
      {"trace", "FILE.json", "also write that profile for Perfetto", &trace},
      {"pass-statistics", "", "count how often each optimisation was made",
       &passStatistics}};
  return {"spool-run", kUsage,
          "lstm.pb --input=x=x.npy --output=logits=logits.npy", flags};
}
