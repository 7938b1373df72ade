//===- VariantNumbers.h - Variants in the place of tensors ------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_VARIANTNUMBERS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_VARIANTNUMBERS_H

#include "OpTable.h"

namespace spool::tf {

/// Lets an op that only moves elements work on variants. It moves their
/// numbers, counted from 1, and the variants then follow. So the zeros that an
/// op fills in stay unset, as TensorFlow leaves them empty. The
/// ops on TensorArrays get tickets for numbers. This is in Ops/Batch.cpp.
class VariantNumbers {
public:
  /// Replaces the variants among `inputs`, if the op is of that sort.
  VariantNumbers(OpContext &op, ArrayRef<const OperandRule *> rules,
                 Tensors &inputs);
  void restore(Tensors &outputs) const;

private:
  struct Source {
    Tensor variants;
    Shape shape;
    /// Its numbers are above `before`, and up to `last`.
    Index before, last;
  };

  Tensor put(Index number, const Tensor &row, Index slot) const;

  OpContext &op;
  SmallVector<Source, 0> sources;
  bool givesNumbers = false;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_VARIANTNUMBERS_H
