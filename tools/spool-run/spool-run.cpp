//===- spool-run.cpp - Compile a model and run it -------------------------===//

#include "CommandLine.h"
#include "LastResort.h"
#include "MadeUpInputs.h"

#include "spool/Compiler/Npy.h"
#include "spool/Support/Error.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Support/Tool.h"

#include "llvm/ADT/Statistic.h"
#include "llvm/Support/Format.h"

#include <chrono>

using namespace mlir;
using namespace spool;

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

static void printTensors(StringRef kind, ArrayRef<TensorSpec> specs,
                         ArrayRef<std::string> others) {
  for (const TensorSpec &spec : specs)
    llvm::outs() << "  " << kind << ' ' << spec.name << ": "
                 << spec.describeType() << '\n';
  for (StringRef name : others)
    llvm::outs() << "  " << kind << ' ' << name
                 << ": unsupported or unknown type\n";
}

static llvm::Error describe(const CommandLine &line) {
  auto signatures = describeModel(line.model);
  if (!signatures)
    return signatures.takeError();
  for (const SignatureDescription &signature : *signatures) {
    llvm::outs() << (signature.key.empty() ? "graph" : "signature ")
                 << signature.key << '\n';
    printTensors("input", signature.inputs, signature.otherInputs);
    printTensors("output", signature.outputs, signature.otherOutputs);
    for (const MissingOp &missing : signature.missingOps)
      llvm::outs() << "  missing op " << missing.op << " (node " << missing.node
                   << ")\n";
  }
  return llvm::Error::success();
}

namespace {
/// A compiled model, after its first call.
struct Run {
  llvm::Expected<std::vector<TensorData>> call() const {
    return isOnDevice ? model->callOnDevice(inputs) : model->call(inputs);
  }

  std::unique_ptr<CompiledModel> model;
  Milliseconds compileTime;
  bool isOnDevice;
  /// The outputs are on the host in any case.
  std::vector<TensorData> inputs, outputs;
};
} // namespace

/// The median time of calls that go on for at least `duration` and `minCalls`.
static llvm::Expected<Milliseconds>
timeCalls(const Run &run, Milliseconds duration, size_t minCalls) {
  std::vector<Milliseconds> times;
  for (auto begin = Clock::now();
       times.size() < minCalls || Clock::now() - begin < duration;) {
    auto start = Clock::now();
    if (llvm::Error error = run.call().takeError())
      return error;
    times.emplace_back(Clock::now() - start);
  }
  llvm::sort(times);
  return times[times.size() / 2];
}

static llvm::Error benchmark(const Run &run) {
  if (llvm::Error error = timeCalls(run, Milliseconds(100), 1).takeError())
    return error;
  auto runTime = timeCalls(run, Milliseconds(1000), 5);
  if (!runTime)
    return runTime.takeError();
  llvm::outs() << llvm::format("{\"compile_ms\": %.3f, \"run_ms\": %.6f}\n",
                               run.compileTime.count(), runTime->count());
  return llvm::Error::success();
}

static void printStats(const DeviceStats &stats) {
  llvm::outs() << "{\"launches\": " << stats.launches
               << ", \"uploads\": " << stats.uploads
               << ", \"uploaded_bytes\": " << stats.uploadedBytes
               << ", \"downloads\": " << stats.downloads
               << ", \"downloaded_bytes\": " << stats.downloadedBytes
               << ", \"synchronizations\": " << stats.synchronizations << "}\n";
}

static llvm::Expected<Run> compileAndCall(const CommandLine &line,
                                          const CompileOptions &options,
                                          ArrayRef<TensorData> inputs) {
  if (line.passStatistics)
    llvm::EnableStatistics(/*DoPrintOnExit=*/false);
  auto start = Clock::now();
  auto model = CompiledModel::compile(line.model, options);
  if (!model)
    return model.takeError();
  Milliseconds compileTime = Clock::now() - start;
  if (line.passStatistics)
    llvm::PrintStatistics(llvm::errs());
  Run run{std::move(*model), compileTime, line.onDevice, inputs, {}};
  auto copyAll = [&](std::vector<TensorData> &tensors,
                     auto copy) -> llvm::Error {
    if (line.onDevice)
      for (TensorData &tensor : tensors)
        if (llvm::Error error =
                copy(tensor, options.target.device).moveInto(tensor))
          return error;
    return llvm::Error::success();
  };
  if (llvm::Error error = copyAll(run.inputs, copyToDevice))
    return error;
  LastResort lastResort(options.limits.timeoutSeconds);
  if (llvm::Error error = run.call().moveInto(run.outputs))
    return error;
  if (llvm::Error error = copyAll(run.outputs, copyToHost))
    return error;
  return run;
}

/// None if the model cannot tell them.
static std::vector<Feed> findDeclaredInputs(const CommandLine &line,
                                            ImportOptions entry) {
  entry.feeds.clear();
  entry.feedDeclaredInputs = true;
  auto model =
      llvm::expectedToOptional(LoadedModel::open(line.model, line.options));
  auto inputs = model
                    ? llvm::expectedToOptional((*model)->describeInputs(entry))
                    : std::nullopt;
  return inputs.value_or(std::vector<Feed>());
}

/// Whether `run` failed in a way that other inputs may mend.
static bool hasBadInputs(llvm::Expected<Run> &run) {
  if (run)
    return false;
  bool isBad = false;
  run = llvm::handleErrors(
      run.takeError(), [&](std::unique_ptr<CodedError> error) {
        isBad = error->getCode() == ErrorCode::InvalidArgument;
        return llvm::Error(std::move(error));
      });
  return isBad;
}

/// Tries each way to make up the missing inputs. If all fail, the error is that
/// of the first. Only a failed run tells that inputs are missing, since one
/// that is given may cut others off.
static llvm::Expected<Run>
callWithMadeUpInputs(const CommandLine &line, const CompileOptions &given,
                     ArrayRef<TensorData> givenInputs) {
  llvm::Expected<Run> run = compileAndCall(line, given, givenInputs);
  if (!hasBadInputs(run))
    return run;
  std::vector<Feed> declared = findDeclaredInputs(line, given.entry);
  std::vector<Feed> feeds;
  for (Guess guess : kGuesses) {
    CompileOptions options = given;
    std::vector<TensorData> inputs = givenInputs;
    llvm::Error error = addMadeUpInputs(declared, guess, options.entry, inputs);
    if (!error && inputs.size() == givenInputs.size())
      return run;
    llvm::Expected<Run> next =
        error ? std::move(error) : compileAndCall(line, options, inputs);
    bool goesOn = hasBadInputs(next);
    if (next || feeds.empty()) {
      llvm::consumeError(run.takeError());
      run = std::move(next);
      feeds = options.entry.feeds;
    } else {
      llvm::consumeError(next.takeError());
    }
    if (!goesOn)
      break;
  }
  for (const Feed &feed : llvm::drop_begin(feeds, givenInputs.size()))
    llvm::errs() << "made up input " << feed.name << ": "
                 << feed.type->describeType() << '\n';
  return run;
}

/// Prints the outputs that have no file, and gives the others to `files`.
static llvm::Error deliverOutputs(const CommandLine &line, const Run &run,
                                  OutputFiles &files) {
  for (auto [output, tensor] : llvm::zip(line.outputs, run.outputs))
    if (!output.path.empty())
      if (llvm::Error error =
              files.add(output.path, [&tensor = tensor](raw_ostream &os) {
                writeNpy(tensor, os);
              }))
        return error;
  for (auto [index, tensor] : llvm::enumerate(run.outputs)) {
    if (!line.outputs.empty() && !line.outputs[index].path.empty())
      continue;
    llvm::outs() << run.model->getOutputs()[index].name << ": "
                 << tensor.getSpec().describeType() << '\n';
    tensor.print(llvm::outs());
    llvm::outs() << '\n';
  }
  return llvm::Error::success();
}

/// Times one more call, since the first also pays for touching its memory.
static llvm::Error profile(const CommandLine &line, const Run &run,
                           Profile &times, OutputFiles &files) {
  times.clear();
  run.model->resetVariables();
  if (llvm::Error error = run.model->call(run.inputs).takeError())
    return error;
  times.print(llvm::outs());
  if (line.trace.empty())
    return llvm::Error::success();
  return files.add(line.trace, [&](raw_ostream &os) { times.writeTrace(os); });
}

static llvm::Error compileAndRun(const CommandLine &line) {
  CompileOptions options = line.options;
  if (line.onDevice && options.target.name != "cuda" &&
      !isLibraryFile(line.model))
    return makeError(ErrorCode::InvalidArgument,
                     "--on-device needs the target cuda");
  options.cpu.usesCache = !line.benchmark && !line.passStatistics;
  std::vector<TensorData> inputs;
  for (const CommandLine::Binding &input : line.inputs) {
    if (llvm::Error error = readNpy(input.path).moveInto(inputs.emplace_back()))
      return error;
    options.entry.feeds.push_back({input.name, inputs.back().getSpec()});
  }
  for (const CommandLine::Binding &output : line.outputs)
    options.entry.fetches.push_back(output.name);

  if (line.profile || !line.trace.empty())
    options.profile = std::make_shared<Profile>();

  llvm::Expected<Run> run = line.benchmark || options.profile
                                ? callWithMadeUpInputs(line, options, inputs)
                                : compileAndCall(line, options, inputs);
  if (!run)
    return run.takeError();
  OutputFiles files(line.model);
  if (run->inputs.size() > inputs.size())
    llvm::errs()
        << "no output is printed or written, since inputs were made up\n";
  else if (llvm::Error error = deliverOutputs(line, *run, files))
    return error;
  if (line.stats && line.onDevice)
    if (llvm::Error error = run->call().takeError())
      return error;
  if (line.stats)
    printStats(run->model->getDeviceStats());
  if (line.benchmark)
    if (llvm::Error error = benchmark(*run))
      return error;
  if (options.profile)
    if (llvm::Error error = profile(line, *run, *options.profile, files))
      return error;
  if (llvm::Error error = flushStandardOutput())
    return error;
  // One of the model's threads would take a Ctrl-C that has to wait.
  run->model.reset();
  return files.commit();
}

static llvm::Error run(int argc, char **argv) {
  CommandLine line;
  return line.getCommand().run(argc, argv, line, [&] {
    return line.describe ? describe(line) : compileAndRun(line);
  });
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
