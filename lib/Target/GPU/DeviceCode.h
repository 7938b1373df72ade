//===- DeviceCode.h - From LLVM IR to PTX or SPIR-V -------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_DEVICECODE_H
#define SPOOL_LIB_TARGET_GPU_DEVICECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace spool::device {

// In both, `kernels` may call the C library's math functions.

llvm::Expected<std::string> compileToPTX(llvm::Module &kernels,
                                         llvm::StringRef arch);
llvm::Expected<std::string> compileToSPIRV(llvm::Module &kernels);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_DEVICECODE_H
