//===- JIT.h - Native code in this process ----------------------*- C++ -*-===//

#ifndef SPOOL_TARGET_COMMON_JIT_H
#define SPOOL_TARGET_COMMON_JIT_H

#include "spool/Runtime/ABI.h"
#include "spool/Target/Common/Object.h"

namespace spool {

/// Keeps its code and weights for as long as it, or a copy, lives.
struct JITFunction {
  abi::EntryPoint entryPoint = nullptr;
  std::shared_ptr<void> code;
};

/// Compiles `function`, the only public one in `module`, as `compileToObject`
/// does. `target` names no other machine.
llvm::Expected<JITFunction> compileInProcess(mlir::ModuleOp module,
                                             llvm::StringRef function,
                                             const Target &target);

} // namespace spool

#endif // SPOOL_TARGET_COMMON_JIT_H
