//===- InputFiles.h - Read files that may hold anything ---------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_SUPPORT_INPUTFILES_H
#define SPOOL_SUPPORT_INPUTFILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace spool {

using InputFile = std::unique_ptr<llvm::MemoryBuffer>;

/// Refuses a device, which may have no end, and a file above `maxBytes`.
llvm::Expected<InputFile> readInputFile(llvm::StringRef path,
                                        uint64_t maxBytes = UINT64_MAX);

/// UTF-8 without a byte order mark, which points into one of the arguments. Any
/// `bytes` that do not start with such a mark are given as they are.
llvm::StringRef decodeText(llvm::StringRef bytes, std::string &storage);

/// Reads MLIR's text or bytecode, from standard input if `path` is `-`. Refuses
/// text that is known to crash the parser, as very deep nesting does.
llvm::Expected<InputFile> readMLIRFile(llvm::StringRef path);

} // namespace spool

#endif // SPOOL_SUPPORT_INPUTFILES_H
