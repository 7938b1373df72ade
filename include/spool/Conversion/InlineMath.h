//===- InlineMath.h - Functions as branch-free arithmetic -------*- C++ -*-===//

#ifndef SPOOL_CONVERSION_INLINEMATH_H
#define SPOOL_CONVERSION_INLINEMATH_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace spool {

/// A scalar or vector like `type`, of `element`.
inline mlir::Type withElement(mlir::Type type, mlir::Type element) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.clone(element) : element;
}

/// Replaces `op` by arithmetic if it is `exp`, `expm1` or `log1p`; `erf`,
/// `erfc`, `sin`, `cos` or a small whole power in `f32`; or `log` or `tanh` in
/// `f64`.
void inlineMath(mlir::Operation *op);

} // namespace spool

#endif // SPOOL_CONVERSION_INLINEMATH_H
