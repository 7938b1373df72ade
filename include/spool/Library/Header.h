//===- Header.h - The C header of a precompiled model -----------*- C++ -*-===//

#ifndef SPOOL_LIBRARY_HEADER_H
#define SPOOL_LIBRARY_HEADER_H

#include "spool/Library/Format.h"

namespace spool {

/// How every such header starts.
constexpr llvm::StringLiteral kHeaderMark = "/* Written by spool-compile.";

/// The runs of ASCII letters and digits in `text`, joined with underscores.
std::string joinWords(llvm::StringRef text);

std::string buildHeader(const LibraryContents &contents);

} // namespace spool

#endif // SPOOL_LIBRARY_HEADER_H
