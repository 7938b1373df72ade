//===- RuntimeParts.h - Which of the runtime a library holds ----*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_RUNTIMEPARTS_H
#define SPOOL_LIB_LIBRARY_RUNTIMEPARTS_H

#include "Embedded.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <vector>

namespace spool {

using FileContents = std::unique_ptr<llvm::MemoryBuffer>;

/// One source file of the runtime.
struct RuntimePart {
  bool isRoutine() const { return path.starts_with("lib/Runtime/Routines/"); }

  /// That of one of `getRuntimeSources()`.
  llvm::StringRef path;
  FileContents object;
};

/// The parts for a library of `model`, with the objects that were built for the
/// host. Of the routines' files, these are only those that its symbols lead to.
llvm::Expected<std::vector<RuntimePart>> selectRuntime(llvm::StringRef model);

/// The licence notices that `SPOOL_NOTICE` has left in `parts`, each once.
std::vector<std::string> getNotices(llvm::ArrayRef<RuntimePart> parts);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_RUNTIMEPARTS_H
