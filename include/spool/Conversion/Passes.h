//===- Passes.h - From Spool's ops to upstream dialects ---------*- C++ -*-===//

#ifndef SPOOL_CONVERSION_PASSES_H
#define SPOOL_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace spool {

/// Goes before a public function's name in the symbol of its entry point.
constexpr llvm::StringLiteral kEntryPointPrefix = "spool_call_";

/// Internal. What `convert-copies-to-linalg` does, to all that is in `root`.
void convertCopiesToLinalg(mlir::Operation *root);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Conversion/Passes.h.inc"

} // namespace spool

#endif // SPOOL_CONVERSION_PASSES_H
