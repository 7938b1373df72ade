//===- OutputFiles.h - Write all of a run's files, or none ------*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_RUN_OUTPUTFILES_H
#define SPOOL_TOOLS_SPOOL_RUN_OUTPUTFILES_H

#include "spool/Compiler/TensorData.h"

#include "llvm/Support/FileSystem.h"

#include <vector>

namespace spool {

/// Tensors go to temporary files beside their destinations, which change only
/// in `commit`.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  llvm::Error add(llvm::StringRef path, const TensorData &tensor);
  llvm::Error commit();

private:
  struct StagedFile {
    std::string destination;
    llvm::sys::fs::TempFile temporary;
  };

  std::vector<StagedFile> files;
  /// Devices and pipes, which cannot be replaced and so are written late.
  std::vector<std::pair<std::string, TensorData>> streams;
};

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_RUN_OUTPUTFILES_H
