//===- Backend.h - Drive LLVM's code generators -----------------*- C++ -*-===//

#ifndef SPOOL_TARGET_COMMON_BACKEND_H
#define SPOOL_TARGET_COMMON_BACKEND_H

#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace spool {

/// Makes LLVM's targets known. Any thread may call it, any number of times.
void initializeBackends();

/// The features of `cpu` of `triple`. Either may be empty for the host's.
llvm::Expected<std::unique_ptr<llvm::MCSubtargetInfo>>
createSubtarget(llvm::StringRef triple, llvm::StringRef cpu);

/// The code generator for the same.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createTargetMachine(llvm::StringRef triple, llvm::StringRef cpu);

/// Runs `pipeline`, which is in the syntax of `opt`, and then `more`.
void runLLVMPasses(llvm::Module &module, llvm::TargetMachine &target,
                   llvm::StringRef pipeline,
                   llvm::ModulePassManager more = llvm::ModulePassManager());

llvm::SmallVector<char, 0> emitCode(llvm::Module &module,
                                    llvm::TargetMachine &target,
                                    llvm::CodeGenFileType kind);

} // namespace spool

#endif // SPOOL_TARGET_COMMON_BACKEND_H
