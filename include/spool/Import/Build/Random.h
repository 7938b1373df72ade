//===- Random.h - Streams of random bits ------------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_RANDOM_H
#define SPOOL_IMPORT_BUILD_RANDOM_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// A place in a stream of Philox4x32-10 (Salmon et al., 2011), the generator
/// that TensorFlow uses. All three parts are uint64.
struct Stream {
  Stream skip(Scalar blocks) const;
  /// As the routines take it.
  Tensor toTensor() const;

  Scalar key, counterLow, counterHigh;
};

/// Four uint32.
using Block = std::array<Scalar, 4>;

/// Between a uint64 and its halves.
Scalar getLow(Scalar word);
Scalar getHigh(Scalar word);
Scalar joinWords(Scalar low, Scalar high);

Block drawBlock(const Stream &stream, Scalar skipped);
int64_t countPerBlock(DType dtype);
/// The bits of number `lane` in `block`: one word, or for a 64-bit `dtype` two.
Scalar getLane(const Block &block, DType dtype, Index lane);
/// The Box-Muller transform of the pair of lanes that starts at `first`.
std::array<Scalar, 2> getNormals(const Block &block, DType dtype, Index first);

/// Each element is `formula` of its block and its place in that.
Tensor draw(Emitter &emitter, DType dtype, Indices shape, const Stream &stream,
            function_ref<Scalar(const Block &, Index lane)> formula);
/// Floats in [0, 1).
Tensor drawUniform(Emitter &emitter, DType dtype, Indices shape,
                   const Stream &stream);
Tensor drawNormal(Emitter &emitter, DType dtype, Indices shape,
                  const Stream &stream);

/// A class for each float64 of `fractions`, by the same row of `logits`.
Tensor pickCategories(const Tensor &logits, const Tensor &fractions,
                      DType dtype);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_RANDOM_H
