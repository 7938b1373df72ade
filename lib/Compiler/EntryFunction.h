//===- EntryFunction.h - The signature of a model's function ----*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_ENTRYFUNCTION_H
#define SPOOL_LIB_COMPILER_ENTRYFUNCTION_H

#include "spool/Compiler/Executable.h"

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

llvm::Expected<TensorData> getInitialValue(mlir::func::FuncOp function,
                                           unsigned position);

/// Gives the function of `program` the calling convention that is returned. A
/// variable that is only read becomes a constant, unless it is in `kept`.
///
/// The last `numHeld` inputs are variables that the caller holds. If there are
/// any, the outputs after the first `numFetches` are their new values.
llvm::Expected<CallingConvention>
arrangeSignature(const Program &program, llvm::ArrayRef<std::string> kept,
                 size_t numHeld = 0, size_t numFetches = 0);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_ENTRYFUNCTION_H
