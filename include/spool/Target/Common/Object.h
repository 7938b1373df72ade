//===- Object.h - Compile a module to an object file ------------*- C++ -*-===//

#ifndef SPOOL_TARGET_COMMON_OBJECT_H
#define SPOOL_TARGET_COMMON_OBJECT_H

#include "spool/Dialect/IR/Weights.h"
#include "spool/Target/Common/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class Module;
} // namespace llvm

namespace spool {

/// The program as a front end gives it.
constexpr llvm::StringLiteral kImportStage = "import";

/// The import, the pipeline's stages, and then those of LLVM.
llvm::ArrayRef<llvm::StringRef> getPrintableStages();

/// Makes `options` print the program to `os` after `stage`. Fails if there is
/// no such stage.
llvm::Error requestPrinting(CodeGenOptions &options, llvm::StringRef stage,
                            llvm::raw_ostream &os);

/// Takes a large model's weights out of `module`, unless it is to be printed as
/// MLIR, which should be whole. The code then needs their symbols.
std::vector<Weights> takeWeights(mlir::ModuleOp module, const Target &target);

/// Lowers `module` in place and gives position-independent code for it. A pass
/// that fails says why through the context's diagnostics. `sanitize` adds
/// AddressSanitizer, and `finish` sees the code just before it is emitted.
llvm::Expected<llvm::SmallVector<char, 0>>
compileToObject(mlir::ModuleOp module, const Target &target, bool sanitize,
                llvm::function_ref<void(llvm::Module &)> finish = {});

} // namespace spool

#endif // SPOOL_TARGET_COMMON_OBJECT_H
