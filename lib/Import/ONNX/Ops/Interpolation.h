//===- Interpolation.h - The weights of neighbouring pixels -----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_OPS_INTERPOLATION_H
#define SPOOL_LIB_IMPORT_ONNX_OPS_INTERPOLATION_H

#include "Ops/Shared.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace spool::onnx {

inline Scalar floor(Scalar x) { return apply<mlir::math::FloorOp>(x); }
inline Scalar ceil(Scalar x) { return apply<mlir::math::CeilOp>(x); }

/// The weight of a pixel at `distance`, in linear interpolation.
inline Scalar weighLinearly(Scalar distance) {
  return max(1 - abs(distance), 0);
}

/// The same in Keys's cubic interpolation, whose parameter is `a`.
inline Scalar weighCubically(Scalar distance, double a) {
  Scalar x = abs(distance);
  Scalar near = ((a + 2) * x - (a + 3)) * x * x + 1;
  Scalar far = ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
  far = select(x < 2, far, 0);
  return select(x <= 1, near, far);
}

/// The pixel at `place`, or the nearest of `size`. It is inside even for NaN.
inline Index clampPixel(Scalar place, Index size) {
  return max(min(min(max(place, -1), 0x1p62).toIndex(), size - 1), 0);
}

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_OPS_INTERPOLATION_H
