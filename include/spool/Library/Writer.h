//===- Writer.h - Compile a model to a library ------------------*- C++ -*-===//

#ifndef SPOOL_LIBRARY_WRITER_H
#define SPOOL_LIBRARY_WRITER_H

#include "spool/Library/Format.h"
#include "spool/Target/Common/Target.h"

#include "llvm/Support/MemoryBuffer.h"

namespace spool {

/// `LibraryOptions` describes the fields that it has too.
struct LibraryPlan {
  std::vector<ImportOptions> entries;
  bool keepsVariables;
  std::vector<std::string> cxx;
  llvm::StringRef fileName;
};

/// Gives the bytes of the library. `contents` has its name and kind, and gets
/// the rest.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
buildLibrary(const ModelSource &source, const Target &target,
             const LibraryPlan &plan, LibraryContents &contents);

} // namespace spool

#endif // SPOOL_LIBRARY_WRITER_H
