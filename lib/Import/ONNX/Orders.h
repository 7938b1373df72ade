//===- Orders.h - Transposes that cancel ------------------------*- C++ -*-===//
//
// ONNX has the channels of an image first, and the kernels are fastest with
// them last. So a convolution transposes its input and its result. Ops between
// two convolutions work on the source of a transpose and transpose their
// result, until the transposes meet and cancel.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_ONNX_ORDERS_H
#define SPOOL_LIB_IMPORT_ONNX_ORDERS_H

#include "Types.h"

#include "spool/Import/Build/Kernels.h"

namespace spool::onnx {

/// For each dimension of a result, the one of its source.
using Order = SmallVector<int64_t>;

Order invert(ArrayRef<int64_t> order);
Shape permute(Indices shape, ArrayRef<int64_t> order);
/// Moves dimension `from` to `to`.
Order getMove(int64_t rank, int64_t from, int64_t to);

/// Starts from the source of `x` if that is a transpose itself.
Tensor transpose(const Tensor &x, ArrayRef<int64_t> order);

/// A tensor as the transpose of one that is not a transpose.
struct Stored {
  explicit Stored(const Tensor &x);

  Scalar at(Indices position) const {
    return source.at(permute(position, order));
  }
  /// Where dimension `dim` of the tensor is in the source.
  int64_t locate(int64_t dim) const { return invert(order)[dim]; }
  /// `result`, which is laid out as the source is, in the tensor's order.
  Tensor restore(const Tensor &result) const {
    return transpose(result, invert(order));
  }

  Tensor source;
  /// Transposes the tensor into the source.
  Order order;
};

/// As `generate`, but stores the result in the order of `model`, which has the
/// same rank.
Tensor generateLike(const Stored &model, DType dtype, Indices shape,
                    function_ref<Scalar(Indices)> formula);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_ORDERS_H
