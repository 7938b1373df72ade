//===- Random.h - Streams of random bits ------------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_RANDOM_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_RANDOM_H

#include "Ops/Rows.h"

#include "spool/Import/Build/Random.h"

namespace spool::tf {

/// How far a stream moves on for each number that is drawn from it.
constexpr int64_t kBlocksPerElement = 256;

/// The op's own stream, of which `count` blocks are about to be used. The place
/// in it is a variable, so each run and each trip of a loop draws new numbers.
Stream reserveOwnBlocks(OpContext &op, Index count);
/// Scrambles a pair of seeds, so that close ones give unrelated streams.
Stream getSeededStream(OpContext &op, const Tensor &seeds);
/// Inputs 1 to 3 are the key, the counter and the algorithm.
std::optional<Stream> getKeyedStream(OpContext &op);
/// The stream of the `tf.random.Generator` whose variable is input 0, of which
/// `count` numbers are about to be drawn. Input 1 is the algorithm.
std::optional<Stream> reserveFromGenerator(OpContext &op, Index count);

/// The positions below `size`, of which each of the first `swaps` has been
/// swapped with one that is not before it. A swap takes a quarter of a block.
Tensor drawOrder(OpContext &op, Index size, Index swaps, const Stream &stream);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_RANDOM_H
