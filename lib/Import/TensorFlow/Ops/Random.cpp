//===- Random.cpp - Uniform random numbers --------------------------------===//

#include "OpContext.h"

#include <random>

using namespace spool;
using namespace spool::tf;

namespace {
/// A place in a stream of Philox4x32-10 (Salmon et al., 2011), the generator
/// that TensorFlow uses. All three parts are uint64.
struct Stream {
  Scalar key, counterLow, counterHigh;
};

/// Four uint32.
using Block = std::array<Scalar, 4>;

enum Algorithm : uint8_t { Philox = 1, Automatic = 3 };
} // namespace

static Scalar getLow(Scalar word) { return word.to(DType::UInt32); }
static Scalar getHigh(Scalar word) { return getLow(word >> 32); }
static Scalar joinWords(Scalar low, Scalar high) {
  return low.to(DType::UInt64) | high.to(DType::UInt64) << 32;
}

static Block drawBlock(const Stream &stream, Scalar skipped) {
  Scalar low = stream.counterLow + skipped;
  Scalar high =
      select(low < skipped, stream.counterHigh + 1, stream.counterHigh);
  Block block = {getLow(low), getHigh(low), getLow(high), getHigh(high)};
  Scalar keyLow = getLow(stream.key), keyHigh = getHigh(stream.key);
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

/// Each float in [0, 1) takes its fraction from the low bits of one word, or
/// for float64 of two.
static void yieldUniform(OpContext &op, Indices shape, const Stream &stream) {
  DType dtype = op.getDType("dtype", DType::Float32);
  if (!op.require(isFloat(dtype), "cannot draw numbers of ", dtype))
    return;
  int fractionBits =
      static_cast<int>(mlir::cast<mlir::FloatType>(op.emitter.getType(dtype))
                           .getFPMantissaWidth() -
                       1);
  double scale = std::ldexp(1.0, fractionBits);
  int64_t perBlock = dtype == DType::Float64 ? 2 : 4;
  op.yield(generate(op, dtype, shape, [&](Indices at) {
    Index offset = linearize(at, shape), lane = offset % perBlock;
    Block block = drawBlock(
        stream, Scalar::fromIndex(op, DType::UInt64, offset / perBlock));
    auto getBits = [&](int64_t index) {
      return perBlock == 2 ? joinWords(block[2 * index + 1], block[2 * index])
                           : block[index];
    };
    Scalar bits = getBits(0);
    for (int64_t index : llvm::seq<int64_t>(1, perBlock))
      bits = select(lane == index, getBits(index), bits);
    return ((bits & (scale - 1)).to(widen(dtype)) / scale).to(dtype);
  }));
}

/// The place in the stream is a variable, so each run and each trip of a loop
/// draws new numbers.
static void importRandomUniform(OpContext &op) {
  Shape shape = op.getShape(op[0]);
  uint64_t seeds[] = {static_cast<uint64_t>(op.getInt("seed", 0)),
                      static_cast<uint64_t>(op.getInt("seed2", 0))};
  if (seeds[0] == 0 && seeds[1] == 0) {
    std::random_device device;
    for (uint64_t &seed : seeds)
      seed = std::uniform_int_distribution<uint64_t>()(device);
  }
  VariableTable &variables = op.getImporter().variables;
  Variable &counter = op.getCounter();
  Scalar used = variables.read(counter).getScalar();
  yieldUniform(op, shape,
               {Scalar::getBits(op, DType::UInt64, seeds[0]), used,
                Scalar::getBits(op, DType::UInt64, seeds[1])});
  constexpr int64_t kBlocksPerElement = 256;
  Index reserved = product(shape) * kBlocksPerElement;
  variables.assign(
      counter,
      Tensor::get(used + Scalar::fromIndex(op, DType::UInt64, reserved)));
}

/// Scrambles a pair of seeds, so that close ones give unrelated streams.
static Stream getSeededStream(OpContext &op, const Tensor &seeds) {
  op.requireShape(seeds.shape, {2}, "the seed");
  Scalar zero = Scalar::get(op, DType::UInt64, 0);
  Block mixed = drawBlock(
      {Scalar::getBits(op, DType::UInt64, 0x02461e293ec8f720),
       seeds.at({0}).to(DType::UInt64), seeds.at({1}).to(DType::UInt64)},
      zero);
  return {joinWords(mixed[0], mixed[1]), zero, joinWords(mixed[2], mixed[3])};
}

static void importGetKeyCounter(OpContext &op) {
  Stream stream = getSeededStream(op, op[0]);
  op.yield(Tensor::fromElements(op, DType::UInt64, {1}, stream.key.getValue()));
  op.yield(Tensor::fromElements(
      op, DType::UInt64, {2},
      {stream.counterLow.getValue(), stream.counterHigh.getValue()}));
}

static void importStatelessUniform(OpContext &op) {
  Shape shape = op.getShape(op[0]);
  yieldUniform(op, shape, getSeededStream(op, op[1]));
}

static void importStatelessUniformV2(OpContext &op) {
  const Tensor &key = op[1], &counter = op[2];
  Shape shape = op.getShape(op[0]);
  Index algorithm = op[3].getIndex();
  op.require(algorithm == Philox || algorithm == Automatic, "algorithm ",
             algorithm, " is not Philox");
  op.require(key.dtype == DType::UInt64 && counter.dtype == DType::UInt64,
             "the key and the counter must be uint64");
  op.requireShape(key.shape, {1}, "the key");
  if (op.require(counter.shape[0] >= 2, "the counter needs two entries"))
    yieldUniform(op, shape, {key.at({0}), counter.at({0}), counter.at({1})});
}

void tf::addRandomOps(OpTable &table) {
  table.add("RandomUniform", "int:1", kFloats, importRandomUniform);
  table.add("StatelessRandomUniform", "int:1 int:1", kFloats,
            importStatelessUniform);
  table.add("StatelessRandomUniformV2", "int:1 any:1 any:1 i32:0", kFloats,
            importStatelessUniformV2);
  table.add("StatelessRandomGetKeyCounter", "int:1 -> key counter", kIndices,
            importGetKeyCounter);
  table.add("StatelessRandomGetAlg", "", kIndices, [](OpContext &op) {
    op.yield(Tensor::fromIndex(op, DType::Int32, Philox));
  });
}
