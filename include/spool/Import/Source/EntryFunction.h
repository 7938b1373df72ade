//===- EntryFunction.h - The signature of a model's function ----*- C++ -*-===//

#ifndef SPOOL_IMPORT_SOURCE_ENTRYFUNCTION_H
#define SPOOL_IMPORT_SOURCE_ENTRYFUNCTION_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

/// An argument of compiled code that is no input.
struct StateArgument {
  enum Kind : uint8_t { Variable, Counter, Seed };

  TensorSpec spec;
  Kind kind = Variable;
  bool isAssigned = false;
  /// Without data if the caller holds the variable.
  TensorData initial;
};

/// The code takes the inputs and then the state. It gives the outputs and then
/// the new values of what is assigned, which it may update in place, as
/// `Update` describes.
struct CallingConvention {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<StateArgument> state;
};

/// Refuses a function whose arguments, results and variables are not as
/// Spool.h describes them. The rest of this file relies on that.
llvm::Error checkEntryFunction(mlir::func::FuncOp function);

/// The positions of the arguments and of the results that are not variables.
llvm::SmallVector<unsigned> getInputPositions(mlir::func::FuncOp function);
llvm::SmallVector<unsigned> getOutputPositions(mlir::func::FuncOp function);

/// For a front end that has built just `main`, with its arguments and results
/// in the caller's order.
llvm::Expected<ImportedProgram>
makeProgram(mlir::OwningOpRef<mlir::ModuleOp> module);

/// The attributes that show callers an argument or result of this name and
/// dtype.
mlir::NamedAttrList getCallerAttrs(mlir::MLIRContext *context,
                                   llvm::StringRef name, DType dtype);

TensorSpec describeArgument(mlir::func::FuncOp function, unsigned position);
SignatureDescription describeFunction(mlir::func::FuncOp function);

llvm::Expected<TensorData> getInitialValue(mlir::func::FuncOp function,
                                           unsigned position);

/// Gives the function of `program` the calling convention that is returned. A
/// variable that is only read becomes a constant, unless it is in `kept`.
///
/// The last `numHeld` inputs are variables that the caller holds. If there are
/// any, the outputs after the first `numFetches` are their new values.
llvm::Expected<CallingConvention>
arrangeSignature(const ImportedProgram &program,
                 llvm::ArrayRef<std::string> kept, size_t numHeld = 0,
                 size_t numFetches = 0);

} // namespace spool

#endif // SPOOL_IMPORT_SOURCE_ENTRYFUNCTION_H
