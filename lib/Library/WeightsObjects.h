//===- WeightsObjects.h - A large model's weights as objects ----*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_WEIGHTSOBJECTS_H
#define SPOOL_LIB_LIBRARY_WEIGHTSOBJECTS_H

#include "RuntimeParts.h"

#include "spool/Dialect/IR/Weights.h"

#include "llvm/IR/Module.h"

namespace spool {

/// Has `code` refer to the objects of `writeWeights`. `library` is the name of
/// the library, which keeps them apart from those of another.
void referToWeights(llvm::Module &code, llvm::ArrayRef<Weights> weights,
                    llvm::StringRef library);

/// Gives an object file for each of `weights`.
llvm::Expected<std::vector<FileContents>>
writeWeights(llvm::ArrayRef<Weights> weights, llvm::StringRef library,
             const llvm::Triple &triple);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_WEIGHTSOBJECTS_H
