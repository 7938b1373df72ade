//===- LoadedModels.h - The two kinds of LoadedModel ------------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_LOADEDMODELS_H
#define SPOOL_LIB_COMPILER_LOADEDMODELS_H

#include "spool/Compiler/Compiler.h"

namespace spool {

/// Compiles each signature when it is asked for.
std::shared_ptr<LoadedModel>
makeSourceModel(std::unique_ptr<ModelSource> source,
                const CompileOptions &options);

llvm::Expected<std::vector<SignatureDescription>>
describeLibrary(llvm::StringRef path);

/// An instance of the model in a shared library that `writeLibrary` wrote. The
/// feeds and fetches of a signature order its inputs and pick its outputs.
llvm::Expected<std::shared_ptr<LoadedModel>>
openLibrary(llvm::StringRef path, const CompileOptions &options);

/// Keeps `source` only if the code may have to be compiled again.
llvm::Expected<std::unique_ptr<CompiledModel>>
compileSignature(std::shared_ptr<const ModelSource> source,
                 const CompileOptions &options);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_LOADEDMODELS_H
