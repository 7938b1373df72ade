//===- Executable.h - Code whose caller keeps the state ---------*- C++ -*-===//
//
// Internal, for the Python package.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_COMPILER_EXECUTABLE_H
#define SPOOL_COMPILER_EXECUTABLE_H

#include "spool/Compiler/Compiler.h"
#include "spool/Compiler/ModelSource.h"
#include "spool/Target/Common/JIT.h"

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

struct Executable : CallingConvention {
  /// With `holdsVariables`, those in `options.entry.heldVariables` are state,
  /// and are left out if the model does not use them.
  static llvm::Expected<std::unique_ptr<Executable>>
  compile(const ModelSource &source, const CompileOptions &options,
          bool holdsVariables = false);
  /// See `LoadedModel::printIR`.
  static llvm::Error printIR(const ModelSource &source, CompileOptions options,
                             bool holdsVariables, llvm::StringRef stage,
                             llvm::raw_ostream &os);

  JITFunction code;
};

} // namespace spool

#endif // SPOOL_COMPILER_EXECUTABLE_H
