//===- LibraryFile.h - Load a precompiled model's code ----------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_LIBRARY_LIBRARYFILE_H
#define SPOOL_LIB_COMPILER_LIBRARY_LIBRARYFILE_H

#include "llvm/Support/Error.h"

#include <memory>

struct SpoolLibrary;

namespace spool {

/// The code stays loaded for as long as the result lives.
llvm::Expected<std::shared_ptr<const SpoolLibrary>>
loadLibraryFile(llvm::StringRef path);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_LIBRARY_LIBRARYFILE_H
