//===- Signatures.h - Join signatures over one state ------------*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_SIGNATURES_H
#define SPOOL_LIB_LIBRARY_SIGNATURES_H

#include "spool/Library/Format.h"

namespace spool {

/// Gives a module with a public function for each of `entries`, and fills in
/// what `contents` says of them and of the variables.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
loadSignatures(const ModelSource &source, mlir::MLIRContext &context,
               llvm::ArrayRef<ImportOptions> entries, bool keepsVariables,
               LibraryContents &contents);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_SIGNATURES_H
