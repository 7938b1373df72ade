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

/// If `contents` starts with a byte order mark, as text saved on Windows does,
/// gives the rest as UTF-8.
std::optional<std::string> decodeMarkedText(llvm::StringRef contents);

/// Reads MLIR's text or bytecode, from standard input if `path` is `-`. Refuses
/// text that is known to crash the parser, as very deep nesting does.
llvm::Expected<InputFile> readMLIRFile(llvm::StringRef path);

} // namespace spool

#endif // SPOOL_SUPPORT_INPUTFILES_H
