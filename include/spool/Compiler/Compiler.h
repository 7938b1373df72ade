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

#include "spool/Compiler/Profile.h"
#include "spool/Compiler/TensorData.h"
#include "spool/Import/Source/ModelSource.h"
#include "spool/Library/LibraryFile.h"
#include "spool/Runtime/Host/Runner.h"
#include "spool/Support/Error.h"
#include "spool/Target/Common/Object.h"

namespace spool {

struct CompileOptions {
  /// What to feed and fetch. For MLIR, `signature` names the function.
  ImportOptions entry;
  CodeGenOptions cpu;
  /// Zero means one for each CPU that the process may use.
  unsigned threads = 0;
  /// For a GPU, `cpu` applies to the kernels too.
  TargetOptions target;
  /// For each call, and not for compiling. `writeLibrary` does not store them.
  CallLimits limits = {};
  /// If set, gets the time of each node in each call. It takes a model that is
  /// compiled here, for the CPU. `writeLibrary` ignores it.
  std::shared_ptr<Profile> profile = nullptr;
};

/// Reads a GraphDef, a SavedModel, a `.onnx` file, or MLIR in a `.mlir` or
/// `.mlirbc` file.
SourceOrError openModel(llvm::StringRef path);

/// Lists the ways to call the model at `path`.
llvm::Expected<std::vector<SignatureDescription>>
describeModel(llvm::StringRef path);

/// Native code for one signature of a model. Any number of threads may call it
/// at once; calls that assign variables take turns.
class CompiledModel {
public:
  /// `path` is what `openModel` takes, or a shared library from `writeLibrary`,
  /// which needs no compiling. The result has variables of its own;
  /// `LoadedModel` gives ones that share them.
  static llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(llvm::StringRef path, const CompileOptions &options);
  /// The same for a model that has been read, which need not outlive the
  /// result.
  static llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(const ModelSource &source, const CompileOptions &options);
  virtual ~CompiledModel();

  /// In the order of the feeds and fetches, where those were given.
  virtual llvm::ArrayRef<TensorSpec> getInputs() const = 0;
  virtual llvm::ArrayRef<TensorSpec> getOutputs() const = 0;

  /// A call that fails leaves the variables as they were.
  llvm::Expected<std::vector<TensorData>>
  call(llvm::ArrayRef<TensorData> arguments);
  /// The same for the target `cuda`, where the `data` of the arguments and of
  /// the results are addresses on the device, or as `placement` says. Any
  /// stream may use a result, which may be dropped before that use has ended.
  llvm::Expected<std::vector<TensorData>>
  callOnDevice(llvm::ArrayRef<TensorData> arguments,
               const Placement &placement = {});

  /// Whether a call can change what later calls give.
  virtual bool hasVariables() const = 0;

  /// Gives the variables the values that they were saved with.
  virtual void resetVariables() = 0;

  /// Replaces `CompileOptions::limits` for calls that start later. A library of
  /// format version 1 refuses any limit.
  virtual llvm::Error setLimits(const CallLimits &limits) = 0;

  /// Asks the calls in progress to fail with the code `Cancelled`.
  virtual void cancel() = 0;

  /// What the call that ended last asked of a GPU.
  virtual DeviceStats getDeviceStats() const = 0;

protected:
  /// Gets one argument for each input, and may throw `std::bad_alloc`. Without
  /// a `placement`, all is on the host.
  virtual llvm::Expected<std::vector<TensorData>>
  run(llvm::ArrayRef<TensorData> arguments, const Placement *placement) = 0;

private:
  llvm::Expected<std::vector<TensorData>>
  checkAndRun(llvm::ArrayRef<TensorData> arguments, const Placement *placement);
};

/// Copy a tensor to and from a CUDA device, on its default stream, and wait for
/// that. Strings stay on the host.
llvm::Expected<TensorData> copyToDevice(const TensorData &tensor,
                                        unsigned device = 0);
llvm::Expected<TensorData> copyToHost(const TensorData &tensor,
                                      unsigned device = 0);

/// A model that has been read, and its variables, which all the signatures that
/// it compiles share. Any thread may use it. Its files may change meanwhile.
class LoadedModel {
public:
  /// Takes the same paths as `CompiledModel::compile`, and compiles nothing.
  /// `options.entry` is not used.
  static llvm::Expected<std::shared_ptr<LoadedModel>>
  open(llvm::StringRef path, const CompileOptions &options = {});
  virtual ~LoadedModel();

  /// Where it runs: `cpu`, `cuda` or `opencl`. A library decides that itself.
  virtual llvm::StringRef getTarget() const = 0;

  /// A plain graph has none.
  virtual std::vector<std::string> getSignatureKeys() const = 0;

  /// The result may outlive this. The signatures of one library also share
  /// their limits, and `cancel`.
  virtual llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(const ImportOptions &entry) = 0;

  /// A library has only those that it can change.
  virtual llvm::ArrayRef<TensorSpec> listVariables() const = 0;
  /// Gives copies, all from between the same two calls.
  virtual llvm::Expected<std::vector<TensorData>>
  getVariables(llvm::ArrayRef<std::string> names) = 0;
  /// Copies all of the values, or else none. A signature that has one of these
  /// variables as a constant is compiled again by its next call.
  virtual llvm::Error setVariables(llvm::ArrayRef<std::string> names,
                                   llvm::ArrayRef<TensorData> values) = 0;
  /// Gives the variables the values that they were saved with.
  virtual void resetVariables() = 0;

  /// What `compile` would take, as the model declares it.
  virtual llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &entry) const = 0;
  virtual llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &entry) const = 0;

  /// Prints the program after `stage`, which is one of
  /// `getPrintableStages()`. A library has none.
  virtual llvm::Error printIR(const ImportOptions &entry, llvm::StringRef stage,
                              llvm::raw_ostream &os) = 0;
};

/// Prints the ops that the front ends import, as Markdown.
void printSupportedOps(llvm::raw_ostream &os);

} // namespace spool

#endif // SPOOL_COMPILER_COMPILER_H
