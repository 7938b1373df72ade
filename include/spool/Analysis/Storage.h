//===- Storage.h - What the three forms of storage share --------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_STORAGE_H
#define SPOOL_ANALYSIS_STORAGE_H

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/BuiltinTypes.h"

namespace spool {

/// Whether `op` gives a new version of the list that is its first operand.
bool updatesList(mlir::Operation *op);

/// Whether items of `type` have one shape, and are cheaper to copy than share.
bool suitsSlab(mlir::Type type);

/// Whether every tensor of `type` fits the shape operands of a list `op`.
template <typename OpT>
bool alwaysFits(mlir::RankedTensorType type, OpT op) {
  return !op.getHasShape() ||
         llvm::equal(op.getShape(), type.getShape(),
                     [](mlir::Value dim, int64_t size) {
                       return mlir::isConstantIntValue(dim, -1) ||
                              mlir::isConstantIntValue(dim, size);
                     });
}

} // namespace spool

#endif // SPOOL_ANALYSIS_STORAGE_H
