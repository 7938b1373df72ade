//===- Random.cpp - Streams of random bits --------------------------------===//

#include "spool/Import/Build/Random.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::build;

Scalar build::getLow(Scalar word) { return word.to(DType::UInt32); }
Scalar build::getHigh(Scalar word) { return getLow(word >> 32); }
Scalar build::joinWords(Scalar low, Scalar high) {
  return low.to(DType::UInt64) | high.to(DType::UInt64) << 32;
}

Stream Stream::skip(Scalar blocks) const {
  Scalar low = counterLow + blocks;
  return {key, low, select(low < blocks, counterHigh + 1, counterHigh)};
}

Tensor Stream::toTensor() const {
  return Tensor::fromElements(
      key.getEmitter(), DType::UInt64, {3},
      {key.getValue(), counterLow.getValue(), counterHigh.getValue()});
}

Block build::drawBlock(const Stream &stream, Scalar skipped) {
  auto [key, low, high] = stream.skip(skipped);
  Block block = {getLow(low), getHigh(low), getLow(high), getHigh(high)};
  Scalar keyLow = getLow(key), keyHigh = getHigh(key);
  constexpr int kRounds = 10;
  for (int round = 0; round < kRounds; ++round) {
    Scalar first = block[0].to(DType::UInt64) * 0xD2511F53;
    Scalar second = block[2].to(DType::UInt64) * 0xCD9E8D57;
    block = {getHigh(second) ^ block[1] ^ keyLow, getLow(second),
             getHigh(first) ^ block[3] ^ keyHigh, getLow(first)};
    keyLow = keyLow + 0x9E3779B9;
    keyHigh = keyHigh + 0xBB67AE85;
  }
  return block;
}

int64_t build::countPerBlock(DType dtype) {
  return getByteWidth(dtype) == 8 ? 2 : 4;
}

Scalar build::getLane(const Block &block, DType dtype, Index lane) {
  auto getBits = [&](int64_t index) {
    if (countPerBlock(dtype) == 4)
      return block[index];
    Scalar first = block[2 * index], second = block[2 * index + 1];
    return isFloat(dtype) ? joinWords(second, first) : joinWords(first, second);
  };
  Scalar bits = getBits(0);
  for (int64_t index : llvm::seq<int64_t>(1, countPerBlock(dtype)))
    bits = select(lane == index, getBits(index), bits);
  return bits;
}

Tensor build::draw(Emitter &emitter, DType dtype, Indices shape,
                   const Stream &stream,
                   function_ref<Scalar(const Block &, Index lane)> formula) {
  int64_t perBlock = countPerBlock(dtype);
  return generate(emitter, dtype, shape, [&](Indices at) {
    Index offset = linearize(at, shape);
    Block block = drawBlock(
        stream, Scalar::fromIndex(emitter, DType::UInt64, offset / perBlock));
    return formula(block, offset % perBlock);
  });
}

/// A float in [0, 1), whose fraction is the low bits of its lane.
static Scalar getFraction(const Block &block, DType dtype, Index lane) {
  auto type = mlir::cast<mlir::FloatType>(block[0].getEmitter().getType(dtype));
  double scale =
      std::ldexp(1.0, static_cast<int>(type.getFPMantissaWidth() - 1));
  return ((getLane(block, dtype, lane) & (scale - 1)).to(widen(dtype)) / scale)
      .to(dtype);
}

Tensor build::drawUniform(Emitter &emitter, DType dtype, Indices shape,
                          const Stream &stream) {
  return draw(emitter, dtype, shape, stream,
              [&](const Block &block, Index lane) {
                return getFraction(block, dtype, lane);
              });
}

std::array<Scalar, 2> build::getNormals(const Block &block, DType dtype,
                                        Index first) {
  constexpr double kLeastFraction = 1e-7;
  Scalar radius = sqrt(
      -2 * log(max(getFraction(block, widen(dtype), first), kLeastFraction)));
  Scalar angle =
      2 * llvm::numbers::pi * getFraction(block, widen(dtype), first + 1);
  return {radius * apply<mlir::math::SinOp>(angle),
          radius * apply<mlir::math::CosOp>(angle)};
}

/// The running sums of each row's probabilities, up to a factor. A logit that
/// is not finite has none.
static Tensor accumulateWeights(Emitter &emitter, const Tensor &logits) {
  auto getLogit = [&](Indices at) {
    Scalar logit = logits.at(at).to(DType::Float64);
    return select(abs(logit) < INFINITY, logit, -INFINITY);
  };
  Tensor highest = reduce(
      emitter, Reducer::Max, DType::Float64, {logits.shape[0]},
      {logits.shape[1]},
      [&](Indices row, Indices column) { return getLogit(join(row, column)); },
      Scalar::getLowest(emitter, DType::Float64, /*finite=*/true));
  Tensor weights =
      generate(emitter, DType::Float64, logits.shape, [&](Indices at) {
        return exp(getLogit(at) - highest.at({at[0]}));
      });
  return updateEach({logits.shape[0], logits.shape[1] - 1}, weights,
                    [&](Indices at, const Tensor &sums) {
                      Shape next = {at[0], at[1] + 1};
                      return sums.with(next, sums.at(at) + sums.at(next));
                    });
}

Tensor build::drawNormal(Emitter &emitter, DType dtype, Indices shape,
                         const Stream &stream) {
  return draw(emitter, dtype, shape, stream,
              [&](const Block &block, Index lane) {
                auto [even, odd] = getNormals(block, dtype, lane - lane % 2);
                return select(lane % 2 == 0, even, odd).to(dtype);
              });
}

Tensor build::pickCategories(const Tensor &logits, const Tensor &fractions,
                             DType dtype) {
  Emitter &emitter = *logits.emitter;
  Indices shape = fractions.shape;
  Tensor sums = accumulateWeights(emitter, logits);
  Tensor targets = generate(emitter, DType::Float64, shape, [&](Indices at) {
    return fractions.at(at) * sums.at({at[0], logits.shape[1] - 1});
  });
  return reduce(emitter, Reducer::Sum, dtype, shape, {logits.shape[1]},
                [&](Indices at, Indices category) {
                  return Scalar::fromCondition(emitter,
                                               sums.at({at[0], category[0]}) <=
                                                   targets.at(at))
                      .to(dtype);
                });
}
