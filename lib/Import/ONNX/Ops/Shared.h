//===- Shared.h - What several families of ops use --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_OPS_SHARED_H
#define SPOOL_LIB_IMPORT_ONNX_OPS_SHARED_H

#include "OpContext.h"

namespace spool::onnx {

/// `index`, which counts from the end if it is negative.
inline Index wrap(Index index, Index size) {
  return select(index < 0, index + size, index);
}

/// `x` with a dimension of size 1 more.
inline Tensor addDim(const Tensor &x, int64_t dim) {
  return reshape(x, insertDim(x.shape, dim, 1));
}

/// A vector that broadcasts along dimension `dim` of a tensor of `rank`.
inline Tensor alignWith(const Tensor &vector, int64_t dim, int64_t rank) {
  return reshape(vector,
                 replaceDim(Shape(rank - dim, 1), 0, vector.getNumElements()));
}

//===----------------------------------------------------------------------===//
// In Gather.cpp
//===----------------------------------------------------------------------===//

/// That `formula` is in [-`size`, `size`) at every position in `shape`.
bool requireIndices(OpContext &op, Indices shape,
                    function_ref<Scalar(Indices)> formula, Index size);

//===----------------------------------------------------------------------===//
// In Layout.cpp
//===----------------------------------------------------------------------===//

/// As `extract`, but in the order in which `x` is stored.
Tensor slice(const Tensor &x, const Window &window);
Tensor flip(const Tensor &x, int64_t axis);

//===----------------------------------------------------------------------===//
// In Product.cpp
//===----------------------------------------------------------------------===//

/// NumPy's `matmul`, computed in `dtype`.
Tensor multiplyAny(OpContext &op, const Tensor &lhs, const Tensor &rhs,
                   DType dtype);

//===----------------------------------------------------------------------===//
// In Quantize.cpp
//===----------------------------------------------------------------------===//

/// The 8-bit integers that `x` was made from, if their scale and zero point
/// change along no dimension but `dim`.
std::optional<Quantized> findQuantized(OpContext &op, const Tensor &x,
                                       std::optional<int64_t> dim = {});
/// These take the zero points into account, and give int32.
Tensor multiplyIntegers(OpContext &op, Quantized lhs, const Quantized &rhs);
Tensor convolveIntegers(OpContext &op, Quantized image,
                        const Quantized &filter);
/// `sums` in units of the two scales, as floats of `dtype`.
Tensor scaleSums(OpContext &op, const Tensor &sums, const Tensor &lhs,
                 const Tensor &rhs, DType dtype);

//===----------------------------------------------------------------------===//
// In Convolution.cpp
//===----------------------------------------------------------------------===//

/// As the node's attributes say, and computed in `dtype`.
Tensor convolve(OpContext &op, const Tensor &image, const Tensor &filter,
                Scalar padding, DType dtype);

//===----------------------------------------------------------------------===//
// In Unary.cpp
//===----------------------------------------------------------------------===//

Scalar softplus(Scalar x);
Scalar gelu(Scalar x, bool isApproximate);

/// An activation of a recurrent layer, which is also an op.
struct Activation {
  /// Null if there is none of this name.
  static const Activation *find(StringRef name);

  StringRef name;
  Scalar (*formula)(Scalar x, double alpha, double beta);
  /// The defaults of those that it takes.
  std::optional<double> alpha = {}, beta = {};
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_OPS_SHARED_H
