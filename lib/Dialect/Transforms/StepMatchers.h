//===- StepMatchers.h - Small questions about a step's ops ------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_STEPMATCHERS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_STEPMATCHERS_H

#include "spool/Dialect/Transforms/BuildLayouts.h"

namespace spool {

inline mlir::RankedTensorType getType(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}

inline mlir::Operation *getLoop(mlir::Operation *op) {
  return op->getParentOfType<mlir::LoopLikeOpInterface>();
}

inline mlir::Value reshapeTo(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::Value tensor, mlir::Type type) {
  return buildStaticReshape(builder, loc, tensor,
                            mlir::cast<mlir::ShapedType>(type).getShape());
}

/// Whether `op` is a reshape between static shapes.
inline bool isReshape(mlir::Operation *op) {
  return op->getNumResults() == 1 &&
         skipReshapes(op->getResult(0)) != op->getResult(0);
}

/// Whether `value` is a float zero, or a tensor of nothing else.
bool isZeros(mlir::Value value, unsigned depth = 4);

/// Whether `kernel` is in a loop, and has one result and only tensors whose
/// sizes are static and not zero.
bool isStaticStep(mlir::linalg::GenericOp kernel);

/// Whether all that `kernel` does is to add its first two scalars.
bool onlyAdds(mlir::linalg::GenericOp kernel);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_STEPMATCHERS_H
