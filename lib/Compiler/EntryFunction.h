//===- EntryFunction.h - The signature of a model's function ----*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_ENTRYFUNCTION_H
#define SPOOL_LIB_COMPILER_ENTRYFUNCTION_H

#include "spool/Compiler/TensorData.h"
#include "spool/Import/TensorFlow/Model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace spool {

/// Refuses a function whose arguments, results and variables are not as
/// Spool.h describes them. The rest of this file relies on that.
llvm::Error checkEntryFunction(mlir::func::FuncOp function);

/// The positions of the arguments and of the results that are not variables.
llvm::SmallVector<unsigned> getInputPositions(mlir::func::FuncOp function);
llvm::SmallVector<unsigned> getOutputPositions(mlir::func::FuncOp function);

TensorSpec describeArgument(mlir::func::FuncOp function, unsigned position);
TensorSpec describeResult(mlir::func::FuncOp function, unsigned position);
tf::SignatureDescription describeFunction(mlir::func::FuncOp function);

/// Reorders the arguments and results of a function that nothing calls to be
/// `inputs` and `outputs`, each followed by the variables that are assigned.
/// The other variables become constants. Gives the initial values of the
/// former.
llvm::Expected<std::vector<TensorData>>
arrangeSignature(mlir::func::FuncOp function, llvm::ArrayRef<unsigned> inputs,
                 llvm::ArrayRef<unsigned> outputs);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_ENTRYFUNCTION_H
