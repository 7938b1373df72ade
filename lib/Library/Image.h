//===- Image.h - Describe a model inside its own code -----------*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_IMAGE_H
#define SPOOL_LIB_LIBRARY_IMAGE_H

#include "spool/Library/Format.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace spool {

/// Adds an `abi::LibraryImage` for the entry points in `code`, and the
/// functions that give it out, which become all that `code` exports.
void addLibraryImage(llvm::Module &code, const LibraryContents &contents,
                     const llvm::TargetMachine &target);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_IMAGE_H
