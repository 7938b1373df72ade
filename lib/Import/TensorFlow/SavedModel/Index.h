//===- Index.h - A checkpoint's index, which is a LevelDB table -*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_INDEX_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_INDEX_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace spool::tf {

/// CRC-32C, rotated and offset as a checkpoint stores it.
uint32_t computeChecksum(llvm::StringRef bytes);

/// Reads the keys and values of the file at `path`. If that is damaged, the
/// error is a plain `llvm::StringError` with the reason.
llvm::Error readIndex(llvm::StringRef path,
                      llvm::StringMap<std::string> &entries);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_INDEX_H
