//===- Clamps.h - Drop clamps that change no index --------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_CLAMPS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_CLAMPS_H

#include "mlir/IR/Operation.h"

namespace spool {

/// Replaces each minimum, maximum or choice in a counted loop of `root` that
/// has the same outcome on every step. Gives how many there were.
unsigned dropIdleClamps(mlir::Operation *root);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_CLAMPS_H
