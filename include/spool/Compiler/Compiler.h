//===- Compiler.h - Load, compile and call a model --------------*- C++ -*-===//
//
// The API for programs that embed Spool. Every error is a CodedError.
//
//   CompileOptions options;
//   options.entry.feedDeclaredInputs = true;
//   auto model = CompiledModel::compile("saved_model", options);
//   auto outputs = (*model)->call({input});
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_COMPILER_COMPILER_H
#define SPOOL_COMPILER_COMPILER_H

#include "spool/Compiler/TensorData.h"
#include "spool/Import/TensorFlow/Model.h"
#include "spool/Runtime/Runner.h"
#include "spool/Support/Error.h"
#include "spool/Target/CPU/Executable.h"
#include "spool/Target/GPU/Machine.h"

#include <mutex>

namespace spool {

class LibraryModel;

struct CompileOptions {
  /// What to feed and fetch. For MLIR, `signature` names the function.
  tf::ImportOptions entry;
  CPUOptions cpu;
  /// Zero means one for each CPU that the process may run on.
  unsigned threads = 0;
  /// For a GPU, `cpu` applies to the kernels too.
  TargetOptions target;
  /// For each call, and not for compiling. `writeLibrary` does not store them.
  CallLimits limits = {};
};

/// Whether `path` holds native code, such as a library from `writeLibrary`, and
/// so no model to compile.
bool isLibraryFile(llvm::StringRef path);

/// Lists the ways to call the model at `path`.
llvm::Expected<std::vector<tf::SignatureDescription>>
describeModel(llvm::StringRef path);

/// Native code for one signature of a model, and the model's variables. Any
/// number of threads may call it at once; calls that assign variables take
/// turns.
class CompiledModel {
public:
  /// `path` is a GraphDef, a SavedModel, MLIR in a `.mlir` or `.mlirbc` file,
  /// or a shared library from `writeLibrary`, which needs no compiling.
  static llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(llvm::StringRef path, const CompileOptions &options);
  /// The same for a TensorFlow model that is in memory.
  static llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(const tf::Model &source, const CompileOptions &options);
  ~CompiledModel();

  /// In the order of the feeds and fetches, where those were given.
  llvm::ArrayRef<TensorSpec> getInputs() const { return inputs; }
  llvm::ArrayRef<TensorSpec> getOutputs() const { return outputs; }

  /// A call that fails leaves the variables as they were.
  llvm::Expected<std::vector<TensorData>>
  call(llvm::ArrayRef<TensorData> arguments);

  /// Whether a call can change what later calls give.
  bool hasVariables() const;

  /// Gives the variables the values that they were saved with.
  void resetVariables();

  /// Replaces `CompileOptions::limits` for calls that start later. A library of
  /// format version 1 refuses any limit.
  llvm::Error setLimits(const CallLimits &limits);

  /// Asks the calls in progress to fail with the code `Cancelled`.
  void cancel();

  /// What the call that ended last asked of a GPU.
  DeviceStats getDeviceStats() const;

private:
  struct Variable {
    HostTensor initial;
    HostTensor current;
  };

  explicit CompiledModel(unsigned threads);
  template <typename Source>
  static llvm::Expected<std::unique_ptr<CompiledModel>>
  loadAndCompile(const Source &source, const CompileOptions &options);
  static HostTensor toHostTensor(const TensorData &tensor);
  llvm::Error checkArguments(llvm::ArrayRef<TensorData> arguments) const;
  llvm::Expected<std::vector<TensorData>>
  callExecutable(llvm::ArrayRef<TensorData> arguments);

  // The code takes the inputs and then the variables, and gives the outputs and
  // then the variables' new values.
  std::unique_ptr<CPUExecutable> executable;
  /// If set, this does the work of the executable, variables and runner.
  std::unique_ptr<LibraryModel> library;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<Variable> variables;
  std::mutex variablesMutex;
  Runner runner;
};

} // namespace spool

#endif // SPOOL_COMPILER_COMPILER_H
