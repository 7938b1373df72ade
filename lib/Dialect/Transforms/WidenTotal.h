//===- WidenTotal.h - Carry a total in more precision -----------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_WIDENTOTAL_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_WIDENTOTAL_H

#include "mlir/IR/Value.h"

namespace spool {

/// The floats in which a total of `element` can take any number of terms one by
/// one. Null if there are none, or it can itself.
mlir::Type getWiderElement(mlir::Type element);

/// Has the loop behind `total` carry it, and add to it, in wider floats.
void widenTotal(mlir::OpResult total);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_WIDENTOTAL_H
