//===- Loader.h - Open and call a precompiled model -------------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_LIBRARY_LOADER_H
#define SPOOL_LIB_COMPILER_LIBRARY_LOADER_H

#include "spool/Compiler/Compiler.h"

struct SpoolLibrary;
struct SpoolModel;

namespace spool {

llvm::Expected<tf::SignatureDescription> describeLibrary(llvm::StringRef path);

/// An instance of the model in a shared library that `writeLibrary` wrote.
class LibraryModel {
public:
  /// The feeds and fetches order the inputs and pick the outputs.
  static llvm::Expected<std::unique_ptr<LibraryModel>>
  open(llvm::StringRef path, const CompileOptions &options);
  LibraryModel(const LibraryModel &) = delete;
  LibraryModel &operator=(const LibraryModel &) = delete;
  ~LibraryModel();

  llvm::ArrayRef<TensorSpec> getInputs() const { return inputs; }
  llvm::ArrayRef<TensorSpec> getOutputs() const { return outputs; }

  /// Takes one argument for each input.
  llvm::Expected<std::vector<TensorData>>
  call(llvm::ArrayRef<TensorData> arguments);
  bool hasVariables() const;
  void resetVariables();
  llvm::Error setLimits(const CallLimits &limits);
  void cancel();
  DeviceStats getDeviceStats() const;

private:
  LibraryModel() = default;

  /// Keeps the code loaded. Outputs share it.
  std::shared_ptr<const SpoolLibrary> library;
  SpoolModel *model = nullptr;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  /// The library's position for each of those.
  llvm::SmallVector<unsigned> inputPositions;
  llvm::SmallVector<unsigned> outputPositions;
};

} // namespace spool

#endif // SPOOL_LIB_COMPILER_LIBRARY_LOADER_H
