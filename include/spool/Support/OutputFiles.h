//===- OutputFiles.h - Write all of a run's files, or none ------*- C++ -*-===//

#ifndef SPOOL_SUPPORT_OUTPUTFILES_H
#define SPOOL_SUPPORT_OUTPUTFILES_H

#include "llvm/Support/FileSystem.h"

#include <functional>
#include <vector>

namespace spool {

/// Refuses a `path` that is the model at `modelPath`, or a file that TensorFlow
/// wrote in its folder.
llvm::Error checkSparesModel(llvm::StringRef path, llvm::StringRef modelPath);

/// Contents go to temporary files beside their destinations, which change only
/// in `commit`.
class OutputFiles {
public:
  using Writer = std::function<void(llvm::raw_ostream &)>;

  /// No output may replace the file or the SavedModel at `modelPath`.
  explicit OutputFiles(llvm::StringRef modelPath = {}) : modelPath(modelPath) {}
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  /// `writer` may be called as late as in `commit`.
  llvm::Error add(llvm::StringRef path, const Writer &writer);
  /// If one file cannot be replaced, puts back those that were.
  llvm::Error commit();

private:
  struct StagedFile {
    std::string destination;
    llvm::sys::fs::TempFile temporary;
  };

  llvm::Error replaceFiles();

  std::string modelPath;
  std::vector<StagedFile> files;
  /// Devices, pipes and open descriptors, which cannot be replaced and so are
  /// written late.
  std::vector<std::pair<std::string, Writer>> streams;
};

} // namespace spool

#endif // SPOOL_SUPPORT_OUTPUTFILES_H
