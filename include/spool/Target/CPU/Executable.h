//===- Executable.h - Compile IR to native code in memory -------*- C++ -*-===//

#ifndef SPOOL_TARGET_CPU_EXECUTABLE_H
#define SPOOL_TARGET_CPU_EXECUTABLE_H

#include "spool/Runtime/ABI.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace spool {

struct ObjectOptions;

struct CPUOptions {
  /// False gives the reference code: ragged arrays and plain loops.
  bool optimize = true;
  /// If this is one of `getCPUStages()`, the program is printed to
  /// `printStream` after that stage.
  std::string printAfter;
  llvm::raw_ostream *printStream = nullptr;
  /// If set, gets a line for each optimisation and each choice of storage.
  llvm::raw_ostream *remarkStream = nullptr;
};

/// The names of the stages of compilation, in order.
llvm::ArrayRef<llvm::StringRef> getCPUStages();

/// Native code for one function, for the CPU that runs this process.
class CPUExecutable {
public:
  /// Compiles `function`, the only public one in `module`, which is lowered in
  /// place. Its arguments and results are tensors. A pass that fails says why
  /// through the context's diagnostics.
  static llvm::Expected<std::unique_ptr<CPUExecutable>>
  compile(mlir::ModuleOp module, llvm::StringRef function,
          const CPUOptions &options);
  /// Internal. `host` names no other machine.
  static llvm::Expected<std::unique_ptr<CPUExecutable>>
  compile(mlir::ModuleOp module, llvm::StringRef function,
          const CPUOptions &options, ObjectOptions host);
  ~CPUExecutable();

  abi::EntryPoint getEntryPoint() const { return entryPoint; }

private:
  CPUExecutable(std::unique_ptr<llvm::orc::LLJIT> jit,
                abi::EntryPoint entryPoint);

  std::unique_ptr<llvm::orc::LLJIT> jit;
  abi::EntryPoint entryPoint;
};

/// Adds the dialects and interfaces that the CPU pipeline reads and writes.
void registerCPUDialects(mlir::DialectRegistry &registry);

} // namespace spool

#endif // SPOOL_TARGET_CPU_EXECUTABLE_H
