//===- Archive.h - Pack a model with a runtime of its own -------*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_ARCHIVE_H
#define SPOOL_LIB_LIBRARY_ARCHIVE_H

#include "RuntimeParts.h"

namespace spool {

/// Makes a static library of these object files.
///
/// The runtime's symbols are hidden, and their names get a hash of its code. So
/// in one program, models with the same runtime share a copy, and none meets
/// the runtime of another version of Spool.
llvm::Expected<FileContents> buildArchive(llvm::StringRef model,
                                          llvm::ArrayRef<RuntimePart> runtime,
                                          std::vector<FileContents> weights);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_ARCHIVE_H
