//===- Batches.h - Work on each row or matrix of a tensor -------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_ROUTINES_BATCHES_H
#define SPOOL_LIB_RUNTIME_ROUTINES_BATCHES_H

#include "Routine.h"

#include <complex>
#include <functional>

namespace spool::runtime {

using Complex = std::complex<double>;

/// Calls `body(begin, end)` for pieces of `[0, count)`, on several threads if
/// that pays. An item takes about `cost` multiplications. `body` may allocate
/// with `new`, but may not use the context.
Status runInPieces(Context &context, int64_t count, double cost,
                   const std::function<void(int64_t, int64_t)> &body);

inline bool getFlag(const Tensor *scalar) { return *getData(scalar) != 0; }
inline int64_t getNumber(const Tensor *scalar) {
  return *getData<int64_t>(scalar);
}

inline bool isComplex(Element element) {
  return element == Element::Complex64 || element == Element::Complex128;
}
inline bool isSingle(Element element) {
  return element == Element::F32 || element == Element::Complex64;
}
inline Element getRealType(Element element) {
  return isSingle(element) ? Element::F32 : Element::F64;
}
inline Element getComplexType(Element element) {
  return isSingle(element) ? Element::Complex64 : Element::Complex128;
}

/// Calls `use` with the tensor's data, which is complex if `Scalar` is.
template <typename Scalar, typename Use>
void withData(const Tensor *tensor, Use use) {
  constexpr bool kIsReal = std::is_floating_point_v<Scalar>;
  using Single = std::conditional_t<kIsReal, float, std::complex<float>>;
  using Double = std::conditional_t<kIsReal, double, Complex>;
  if (isSingle(tensor->element))
    use(getData<Single>(tensor));
  else
    use(getData<Double>(tensor));
}

/// Evenly spaced elements of a tensor. Copying them changes their precision, so
/// that one instance of a library's template serves both.
struct Line {
  template <typename Scalar>
  void read(Scalar *target) const {
    withData<Scalar>(tensor, [&](const auto *data) {
      for (int64_t index = 0; index < length; ++index)
        target[index] = static_cast<Scalar>(data[start + index * stride]);
    });
  }
  template <typename Scalar>
  void write(const Scalar *source) const {
    withData<Scalar>(tensor, [&](auto *data) {
      for (int64_t index = 0; index < length; ++index)
        data[start + index * stride] = source[index];
    });
  }

  const Tensor *tensor;
  int64_t start, length, stride = 1;
};

/// Gives `function` of each element of the routine's inputs, which are real and
/// must have one shape. It gets an array with a number from each.
Status mapElements(const RoutineCall &call, double (*function)(const double *));

/// The matrices in the last two dimensions of a routine's first input.
class MatrixBatch {
public:
  explicit MatrixBatch(const RoutineCall &call);

  Status requireSquare() const;
  /// Makes an output that has a tensor of shape `sizes` for each matrix.
  Status makeOutput(int64_t index, Element element,
                    std::initializer_list<int64_t> sizes) const;
  /// Calls `body` with the number of each matrix, once all outputs are made. If
  /// it ever gives false, the routine fails with `complaint`.
  Status forEach(const std::function<bool(int64_t)> &body,
                 const char *complaint = "") const;

  const RoutineCall &call;
  Element element;
  Shape batch;
  int64_t rows, columns;
};

} // namespace spool::runtime

/// Defines an element-wise routine by a formula in `x[0]`, `x[1]` and so on.
#define SPOOL_DEFINE_FORMULA(name, formula)                                    \
  SPOOL_DEFINE_ROUTINE(name) {                                                 \
    return mapElements(call, [](const double *x) { return formula; });         \
  }

#endif // SPOOL_LIB_RUNTIME_ROUTINES_BATCHES_H
