//===- Executable.h - Code whose caller keeps the state ---------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_COMPILER_EXECUTABLE_H
#define SPOOL_COMPILER_EXECUTABLE_H

#include "spool/Compiler/Compiler.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Target/Common/JIT.h"

namespace spool {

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
  bool makesGuesses = false;
};

} // namespace spool

#endif // SPOOL_COMPILER_EXECUTABLE_H
