//===- ScalarCounters.h - Take counters out of their tensors ----*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_SCALARCOUNTERS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_SCALARCOUNTERS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Where `root` reads the one integer of a tensor, has it computed and carried
/// through loops as a scalar.
void unwrapScalarCounters(mlir::Operation *root);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_SCALARCOUNTERS_H
