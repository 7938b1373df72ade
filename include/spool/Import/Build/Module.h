//===- Module.h - The module that a front end fills -------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_MODULE_H
#define SPOOL_IMPORT_BUILD_MODULE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

namespace spool::build {

/// A module with one function, `main`, which has no body yet. Loads the
/// dialects that the emitter uses.
mlir::OwningOpRef<mlir::ModuleOp> createModule(mlir::MLIRContext &context);

/// Tidies, guards and verifies the function once it is built. `strings` are its
/// emitter's.
llvm::Error finishModule(mlir::ModuleOp module,
                         llvm::ArrayRef<llvm::StringRef> strings);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_MODULE_H
