//===- Passes.h - Lowering inside another's module --------------*- C++ -*-===//

#ifndef SPOOL_INPLACE_PASSES_H
#define SPOOL_INPLACE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace spool {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/InPlace/Passes.h.inc"

} // namespace spool

#endif // SPOOL_INPLACE_PASSES_H
