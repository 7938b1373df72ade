//===- Object.h - Compile IR to an object file ------------------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TARGET_CPU_OBJECT_H
#define SPOOL_TARGET_CPU_OBJECT_H

#include "spool/Target/CPU/Executable.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace spool {

struct ObjectOptions {
  /// Either may be empty for the host's.
  std::string triple;
  std::string cpu;
  /// Instrument the code with AddressSanitizer.
  bool sanitize = false;
  /// If set, adds the passes of each stage in place of the CPU's own.
  std::function<void(mlir::OpPassManager &, llvm::StringRef stage)> buildStage;
  /// If set, sees the optimised code just before it is emitted.
  std::function<void(llvm::Module &)> finish;
};

/// Lowers `module` in place and gives position-independent code for it. A pass
/// that fails says why through the context's diagnostics.
llvm::Expected<llvm::SmallVector<char, 0>>
compileToObject(mlir::ModuleOp module, const CPUOptions &options,
                const ObjectOptions &object);

} // namespace spool

#endif // SPOOL_TARGET_CPU_OBJECT_H
