//===- Kernels.h - Tensors defined by a formula for each element -*- C++
//-*-===//
//
// An op says what the element at a position is. For a small result the formula
// is evaluated at each position, which folds the arithmetic of shapes; for any
// other it becomes the body of a `linalg.generic`. A formula must not make
// checks, loops or tensors.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_KERNELS_H
#define SPOOL_IMPORT_BUILD_KERNELS_H

#include "spool/Import/Build/Emitter.h"

namespace spool::build {

/// The most positions at which a formula is evaluated one by one.
constexpr int64_t kMaxUnrolled = 16;

/// A `linalg.generic` under construction.
class Kernel {
public:
  using Combiner = function_ref<Scalar(Scalar accumulated, Scalar term)>;

  Kernel(Emitter &emitter, Indices shape, Indices reduced);

  /// Runs `formula` to fill the body, and gives the op's result. Without a
  /// combiner nothing is reduced and `initial` is unused.
  Tensor build(DType dtype, function_ref<Scalar(Indices)> formula,
               Scalar initial, Combiner combine);

  /// The element as an argument of the body, or null if no indexing map can
  /// express the access.
  Value readDirectly(const Tensor &tensor, Indices position);

private:
  Value addOperand(Value tensor, mlir::AffineMap map);
  void bindReducedLoops();
  bool isUniform() const;

  Emitter &emitter;
  /// Of the parallel loops, then the reduced ones.
  Shape extents;
  size_t rank;
  Shape counters;
  std::unique_ptr<mlir::Block> body = std::make_unique<mlir::Block>();
  SmallVector<Value> operands;
  SmallVector<mlir::AffineMap> maps;
};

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

bool isKnownEmpty(Indices shape);
/// The size that `tensor` has in dimension `dim` at run time.
Index askSize(Emitter &emitter, Value tensor, size_t dim);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_KERNELS_H
