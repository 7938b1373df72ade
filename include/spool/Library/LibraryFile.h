//===- LibraryFile.h - Load a precompiled model's code ----------*- C++ -*-===//

#ifndef SPOOL_LIBRARY_LIBRARYFILE_H
#define SPOOL_LIBRARY_LIBRARYFILE_H

#include "llvm/Support/Error.h"

#include <memory>

struct SpoolLibrary;

namespace spool {

/// Whether `path` holds native code, such as a library from `writeLibrary`, and
/// so no model to compile.
bool isLibraryFile(llvm::StringRef path);

/// The code stays loaded for as long as the result lives.
llvm::Expected<std::shared_ptr<const SpoolLibrary>>
loadLibraryFile(llvm::StringRef path);

} // namespace spool

#endif // SPOOL_LIBRARY_LIBRARYFILE_H
