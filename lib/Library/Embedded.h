//===- Embedded.h - The copy of the runtime in the compiler -----*- C++ -*-===//
//
// With these inside it, a program that writes libraries has no file to find.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_LIBRARY_EMBEDDED_H
#define SPOOL_LIB_LIBRARY_EMBEDDED_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace spool {

struct EmbeddedFile {
  /// From the top of the source tree.
  llvm::StringRef path;
  llvm::StringRef contents;
};

/// The runtime as it was built for the host.
llvm::StringRef getRuntimeArchive();

/// The files that it takes to build the runtime for another target.
llvm::ArrayRef<EmbeddedFile> getRuntimeSources();

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_EMBEDDED_H
