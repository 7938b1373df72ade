//===- Reductions.h - Reductions and scans along axes -----------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_REDUCTIONS_H
#define SPOOL_IMPORT_BUILD_REDUCTIONS_H

#include "spool/Import/Build/Kernels.h"

namespace spool::build {

/// Combines `formula` over the dimensions of `shape` that `isReduced` marks.
/// The result has the others.
Tensor reduceDims(Emitter &emitter, Reducer reducer, DType dtype, Indices shape,
                  ArrayRef<bool> isReduced,
                  function_ref<Scalar(Indices)> formula);

/// The first position along `axis` of the lowest or highest value. A value has
/// to beat the worst finite one to count, or with `takesInfinity` the worst of
/// all. So NaN never does.
Tensor findExtreme(const Tensor &x, int64_t axis, Reducer reducer, DType dtype,
                   bool takesInfinity = false);

/// The running totals along `axis`.
Tensor scan(const Tensor &x, int64_t axis, Scalar (*combine)(Scalar, Scalar),
            double neutral, bool isExclusive, bool isReversed);

/// The logarithm of the sum of the two exponentials.
Scalar addExponents(Scalar x, Scalar y);

/// The parts of a softmax along one dimension, in float32 or wider.
class Softmax {
public:
  /// With `allowsEmpty`, a row that is all minus infinity gives zeros.
  Softmax(const Tensor &logits, int64_t axis, bool allowsEmpty = false);
  explicit Softmax(const Tensor &logits)
      : Softmax(logits, logits.getRank() - 1) {}

  Scalar getProbability(Indices at) const;
  Scalar getLogProbability(Indices at) const;

private:
  Scalar getShifted(Indices at) const;

  const Tensor &logits;
  int64_t axis;
  Tensor highest, powers, totals, logTotals;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_REDUCTIONS_H
