//===- Products.h - Matrix products and Einsum ------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_PRODUCTS_H
#define SPOOL_IMPORT_BUILD_PRODUCTS_H

#include "spool/Import/Build/NodeBuilder.h"

namespace spool::build {

/// A batch of matrices, as a product reads it.
struct Factor {
  Index getRows() const { return tensor.shape.end()[isTransposed ? -1 : -2]; }
  Index getColumns() const {
    return tensor.shape.end()[isTransposed ? -2 : -1];
  }
  Indices getBatch() const { return Indices(tensor.shape).drop_back(2); }

  Scalar at(Indices position, Indices batch, Index row, Index column) const {
    if (isTransposed)
      std::swap(row, column);
    Scalar element = tensor.at(
        join(unbroadcast(position, getBatch(), batch), {row, column}));
    return isConjugated ? conjugate(element) : element;
  }

  const Tensor &tensor;
  bool isTransposed = false;
  bool isConjugated = false;
};

/// The caller has checked that the matrices fit, and broadcast to `batch`.
Tensor multiply(const Factor &lhs, const Factor &rhs, Indices batch,
                DType dtype);
Tensor multiplyMatrices(const Tensor &lhs, const Tensor &rhs);

/// One kernel for all of `equation`, which names its output. It is checked
/// against the inputs, which have one dtype.
Tensor buildEinsum(NodeBuilder &op, StringRef equation,
                   ArrayRef<Tensor> inputs);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_PRODUCTS_H
