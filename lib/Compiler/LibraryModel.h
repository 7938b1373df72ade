//===- LibraryModel.h - Open and call a precompiled model -------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_LIBRARYMODEL_H
#define SPOOL_LIB_COMPILER_LIBRARYMODEL_H

#include "spool/Compiler/Compiler.h"

namespace spool {

llvm::Expected<std::vector<SignatureDescription>>
describeLibrary(llvm::StringRef path);

/// An instance of the model in a shared library that `writeLibrary` wrote. The
/// feeds and fetches of a signature order its inputs and pick its outputs.
llvm::Expected<std::shared_ptr<LoadedModel>>
openLibrary(llvm::StringRef path, const CompileOptions &options);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_LIBRARYMODEL_H
