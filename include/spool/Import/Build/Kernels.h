//===- Kernels.h - Tensors from a formula for each element ------*- C++ -*-===//
//
// An op says what the element at a position is. For a small result the formula
// is evaluated at each position, which folds the arithmetic of shapes; for any
// other it becomes the body of a `linalg.generic`. A formula must not make
// checks, loops or tensors.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_KERNELS_H
#define SPOOL_IMPORT_BUILD_KERNELS_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

Tensor generate(Emitter &emitter, DType dtype, Indices shape,
                function_ref<Scalar(Indices position)> formula);

/// `formula` of each element of `x`.
Tensor map(const Tensor &x, DType dtype, function_ref<Scalar(Scalar)> formula);
inline Tensor convert(const Tensor &x, DType dtype) {
  if (x.dtype == dtype)
    return x;
  return map(x, dtype, [&](Scalar element) { return element.to(dtype); });
}

enum class Reducer : uint8_t { Sum, Product, Min, Max };

/// Combines, for each position in `shape`, the terms at all those in `reduced`.
/// The result starts at `initial`, or else at the reducer's neutral element.
Tensor reduce(Emitter &emitter, Reducer reducer, DType dtype, Indices shape,
              Indices reduced,
              function_ref<Scalar(Indices position, Indices term)> formula,
              std::optional<Scalar> initial = std::nullopt);

/// Reduces `formula` over all positions in `shape` to one scalar.
Scalar reduceAll(Emitter &emitter, Reducer reducer, DType dtype, Indices shape,
                 function_ref<Scalar(Indices position)> formula,
                 std::optional<Scalar> initial = std::nullopt);

/// Whether `predicate` holds at every position in `shape`.
Condition holdsEverywhere(Emitter &emitter, Indices shape,
                          function_ref<Condition(Indices)> predicate);

/// A sum that accumulates 16-bit floats in float32. The
/// terms have the dtype `widen(dtype)`.
Tensor sumWidened(Emitter &emitter, DType dtype, Indices shape, Indices reduced,
                  function_ref<Scalar(Indices position, Indices term)> formula);

Tensor fill(Emitter &emitter, DType dtype, Indices shape, Scalar element);
inline Tensor zeros(Emitter &emitter, DType dtype, Indices shape) {
  return fill(emitter, dtype, shape, 0);
}

/// Refuses a rank above the limit, and halts on static sizes whose product
/// would overflow. Returns whether building can go on.
bool checkShape(Emitter &emitter, Indices shape);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_KERNELS_H
