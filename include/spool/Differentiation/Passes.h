//===- Passes.h - Differentiation -------------------------------*- C++ -*-===//

#ifndef SPOOL_DIFFERENTIATION_PASSES_H
#define SPOOL_DIFFERENTIATION_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace spool {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Differentiation/Passes.h.inc"

} // namespace spool

#endif // SPOOL_DIFFERENTIATION_PASSES_H
