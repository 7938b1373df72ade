//===- Passes.h - From Spool's ops to upstream dialects ---------*- C++ -*-===//

#ifndef SPOOL_CONVERSION_PASSES_H
#define SPOOL_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir {
class LLVMTypeConverter;
class ModuleOp;
class RewritePatternSet;
} // namespace mlir

namespace spool {

/// Goes before a public function's name in the symbol of its entry point.
constexpr llvm::StringLiteral kEntryPointPrefix = "spool_call_";

/// Internal. What `convert-copies-to-linalg` does, to all that is in `root`.
void convertCopiesToLinalg(mlir::Operation *root);

/// Internal. What `convert-spool-to-std` does to guards.
void convertGuardsToStd(mlir::ModuleOp module);

/// Internal. Upstream's patterns for what the host and a GPU both run, and the
/// types that they convert to. `allowNegativeOffsets` must follow.
void populateCommonToLLVMPatterns(mlir::LLVMTypeConverter &converter,
                                  mlir::RewritePatternSet &patterns,
                                  mlir::SymbolTableCollection *symbols);

/// Internal. Upstream promises LLVM that no element lies before a view's first,
/// which is false of a slice with a negative stride. This takes that back.
void allowNegativeOffsets(mlir::Operation *op);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Conversion/Passes.h.inc"

} // namespace spool

#endif // SPOOL_CONVERSION_PASSES_H
