//===- DeviceCode.h - From LLVM IR to PTX or SPIR-V -------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_DEVICECODE_H
#define SPOOL_LIB_TARGET_GPU_DEVICECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace spool::device {

/// On the view of a kernel's argument, says that the kernel writes nothing that
/// it reads through that argument.
constexpr llvm::StringLiteral kReadOnlyAttr = "spool.read_only";

// In both, `kernels` may call the C library's math functions.

llvm::Expected<std::string> compileToPTX(llvm::Module &kernels,
                                         llvm::StringRef arch);
llvm::Expected<std::string> compileToSPIRV(llvm::Module &kernels);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_DEVICECODE_H
