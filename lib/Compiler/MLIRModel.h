//===- MLIRModel.h - Models that are written in MLIR ------------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_MLIRMODEL_H
#define SPOOL_LIB_COMPILER_MLIRMODEL_H

#include "spool/Import/TensorFlow/Model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace spool {

/// A module whose only public function is the one to call.
struct Program {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// The positions of the arguments and results, in the caller's order.
  llvm::SmallVector<unsigned> inputs;
  llvm::SmallVector<unsigned> outputs;
};

bool isMLIRFile(llvm::StringRef path);

// These two say why a file does not parse through the context's diagnostics.

/// Describes each public function that could be an entry.
llvm::Expected<std::vector<tf::SignatureDescription>>
describeMLIRFile(llvm::StringRef path, mlir::MLIRContext &context);

/// The entry is the function that `options.signature` names, or else `main`, or
/// else the only public one.
llvm::Expected<Program> loadMLIRFile(llvm::StringRef path,
                                     mlir::MLIRContext &context,
                                     const tf::ImportOptions &options);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_MLIRMODEL_H
