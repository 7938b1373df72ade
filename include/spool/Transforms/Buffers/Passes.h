//===- Passes.h - Passes that give tensors buffers --------------*- C++ -*-===//

#ifndef SPOOL_TRANSFORMS_BUFFERS_PASSES_H
#define SPOOL_TRANSFORMS_BUFFERS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace spool {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "spool/Transforms/Buffers/Passes.h.inc"

} // namespace spool

#endif // SPOOL_TRANSFORMS_BUFFERS_PASSES_H
