//===- Random.cpp - Random numbers ----------------------------------------===//

#include "Ops/Random.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// Gives the stream, of which `count` numbers are about to be drawn.
using Source = function_ref<Stream(Index count)>;
/// Yields a tensor of `shape`. Any bounds are the op's last two inputs.
using Distribution = void (*)(OpContext &, Indices shape, const Stream &);

enum Algorithm : uint8_t { Philox = 1, Automatic = 3 };
} // namespace

//===----------------------------------------------------------------------===//
// Distributions
//===----------------------------------------------------------------------===//

static void yieldUniform(OpContext &op, Indices shape, const Stream &stream) {
  DType dtype = op.getDType("dtype", DType::Float32);
  if (op.require(isFloat(dtype), "cannot draw numbers of ", dtype))
    op.yield(drawUniform(op, dtype, shape, stream));
}

static void yieldNormal(OpContext &op, Indices shape, const Stream &stream) {
  DType dtype = op.getDType("dtype", DType::Float32);
  if (!op.require(isFloat(dtype), "cannot draw numbers of ", dtype))
    return;
  op.yield(drawNormal(op, dtype, shape, stream));
}

/// Each group of as many numbers as a block has lanes gets a stretch of the
/// stream, and draws from it until it has enough that are below 2 in size.
static void yieldTruncatedNormal(OpContext &op, Indices shape,
                                 const Stream &stream) {
  DType dtype = op.getDType("dtype", DType::Float32);
  if (!op.require(isFloat(dtype), "cannot draw numbers of ", dtype))
    return;
  int64_t lanes = countPerBlock(dtype);
  Index count = product(shape), groups = ceilDiv(count, lanes);
  auto toTensor = [&](Index index) {
    return Tensor::fromIndex(op, DType::Int64, index);
  };
  auto fillGroup = [&](Indices group, const Tensor &numbers) {
    // The state is the numbers, the next to write, and the lanes used.
    auto head = [&](const Tensors &state) {
      return LoopTest{state[1].getIndex() < (group[0] + 1) * lanes, state};
    };
    auto drawPair = [&](const Tensors &state) -> Tensors {
      Index next = state[1].getIndex(), used = state[2].getIndex();
      Index skipped = group[0] * (lanes * kBlocksPerElement / 4) + used / lanes;
      Block block =
          drawBlock(stream, Scalar::fromIndex(op, DType::UInt64, skipped));
      Tensor written = state[0];
      for (Scalar number : getNormals(block, dtype, used % lanes)) {
        written = written.with({next}, number.to(dtype));
        next = select(abs(number) < 2, next + 1, next);
      }
      return {written, toTensor(next), toTensor(used + 2)};
    };
    llvm::BitVector varying;
    Tensors last = buildWhile(
        op, varying, {numbers, toTensor(group[0] * lanes), toTensor(0)}, head,
        drawPair);
    return op.isHalted() ? numbers : last[0];
  };
  // A group's last pair may write one number beyond it.
  Tensor numbers =
      updateEach({groups}, zeros(op, dtype, {groups * lanes + 1}), fillGroup);
  if (!op.isHalted())
    op.yield(reshape(
        extract(numbers, Window(numbers.shape).narrow(0, 0, count)), shape));
}

static void yieldBoundedIntegers(OpContext &op, Indices shape,
                                 const Stream &stream) {
  ArrayRef<Tensor> bounds = op.getInputs().take_back(2);
  Scalar low = bounds[0].getScalar(), high = bounds[1].getScalar();
  DType dtype = low.getDType();
  DType word = dtype == DType::Int64 ? DType::UInt64 : DType::UInt32;
  if (!op.require(high.getDType() == dtype,
                  "minval and maxval differ in dtype") ||
      !op.require(low < high || product(shape) == 0, "minval ", low.toIndex(),
                  " is not below maxval ", high.toIndex()))
    return;
  Scalar range = max(high.to(word) - low.to(word), 1);
  op.yield(draw(op, dtype, shape, stream, [&](const Block &block, Index lane) {
    return (low.to(word) + getLane(block, dtype, lane) % range).to(dtype);
  }));
}

static void yieldBits(OpContext &op, Indices shape, const Stream &stream) {
  DType dtype = op.getDType("dtype", DType::UInt64);
  if (!op.require(isInteger(dtype) && getByteWidth(dtype) >= 4,
                  "cannot draw numbers of ", dtype))
    return;
  op.yield(draw(op, dtype, shape, stream, [&](const Block &block, Index lane) {
    return getLane(block, dtype, lane).to(dtype);
  }));
}

/// TensorFlow's draws depend on how it shares the rows among threads. These are
/// its draws on one thread.
static void yieldCategories(OpContext &op, Source source) {
  const Tensor &logits = op[0];
  DType dtype = op.getDType("output_dtype", DType::Int64);
  Shape shape = {logits.shape[0],
                 op.getSize(op[1].getIndex(), "the number of samples")};
  op.require(dtype == DType::Int32 || dtype == DType::Int64,
             "cannot draw numbers of ", dtype);
  op.requireAddressable(shape);
  if (!op.require(logits.shape[1] > 0, "expects some classes, but got shape ",
                  logits.shape))
    return;
  Tensor fractions = drawUniform(op, DType::Float64, shape,
                                 source(shape[0] * ceilDiv(shape[1], 4) * 8));
  op.yield(pickCategories(logits, fractions, dtype));
}

Tensor tf::drawOrder(OpContext &op, Index size, Index swaps,
                     const Stream &stream) {
  Tensor bits = draw(op, DType::UInt32, {swaps}, stream,
                     [](const Block &block, Index lane) {
                       return getLane(block, DType::UInt32, lane);
                     });
  Tensor order = generate(op, DType::Int64, {size},
                          [&](Indices at) { return toPosition(op, at[0]); });
  auto swap = [&](Indices at, const Tensor &rows) {
    Index other = at[0] + bits.at(at).toIndex() % (size - at[0]);
    Scalar here = rows.at(at), there = rows.at({other});
    return rows.with(at, there).with({other}, here);
  };
  return updateEach({swaps}, order, swap);
}

/// Shuffles the rows of input 0. `source` is asked for blocks.
static void yieldShuffled(OpContext &op, Source source) {
  const Tensor &x = op[0];
  if (x.getRank() == 0)
    return op.yield(x);
  Index size = x.shape[0];
  Index swaps = select(x.getNumElements() == 0, 0, max(size - 1, 0));
  op.yield(
      gatherRows(x, drawOrder(op, size, swaps, source(ceilDiv(swaps, 4)))));
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

Stream tf::reserveOwnBlocks(OpContext &op, Index count) {
  uint64_t seeds[] = {static_cast<uint64_t>(op.getInt("seed", 0)),
                      static_cast<uint64_t>(op.getInt("seed2", 0))};
  bool isSeeded = seeds[0] != 0 || seeds[1] != 0;
  VariableTable &variables = op.getImporter().variables;
  Variable &variable = op.getRandomState(isSeeded);
  Tensor state = variables.read(variable);
  Scalar used = state.getScalar();
  Scalar next = used + Scalar::fromIndex(op, DType::UInt64, count);
  variables.assign(variable,
                   isSeeded ? Tensor::get(next) : state.with({0}, next));
  if (!isSeeded)
    return {state.at({1}), used, state.at({2})};
  return {Scalar::getBits(op, DType::UInt64, seeds[0]), used,
          Scalar::getBits(op, DType::UInt64, seeds[1])};
}

static Stream reserveOwnStream(OpContext &op, Index count) {
  return reserveOwnBlocks(op, count * kBlocksPerElement);
}

Stream tf::getSeededStream(OpContext &op, const Tensor &seeds) {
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

static void requirePhilox(OpContext &op, Index algorithm) {
  op.require(algorithm == Philox || algorithm == Automatic, "algorithm ",
             algorithm, " is not Philox");
}

std::optional<Stream> tf::getKeyedStream(OpContext &op) {
  const Tensor &key = op[1], &counter = op[2];
  requirePhilox(op, op[3].getIndex());
  op.require(key.dtype == DType::UInt64 && counter.dtype == DType::UInt64,
             "the key and the counter must be uint64");
  op.requireShape(key.shape, {1}, "the key");
  if (!op.require(counter.shape[0] >= 2, "the counter needs two entries"))
    return std::nullopt;
  return Stream{key.at({0}), counter.at({0}), counter.at({1})};
}

static void importWithKey(OpContext &op, Distribution distribution) {
  Shape shape = op.getShape(op[0]);
  if (std::optional<Stream> stream = getKeyedStream(op))
    distribution(op, shape, *stream);
}

static Stream toStream(const Tensor &state) {
  auto getWord = [&](Index index) {
    return state.at({index}).to(DType::UInt64);
  };
  return {getWord(2), getWord(0), getWord(1)};
}

/// Moves a generator on by `count` numbers, and gives its counter and its key
/// as they were. They are in its variable from `first` on, after any algorithm.
static Tensor advanceGenerator(OpContext &op, Scalar count, int64_t first = 0) {
  constexpr int64_t kStateSize = 3;
  Tensor old;
  updateVariable(op, DType::Int64, [&](const Tensor &state) {
    if (!op.require(state.getRank() == 1 ? state.shape[0] >= first + kStateSize
                                         : false,
                    "expects a state of ", first + kStateSize,
                    " entries, but got shape ", state.shape))
      return state;
    requirePhilox(op, first ? state.getIndex() : op[1].getIndex());
    old = extract(state, Window(state.shape).narrow(0, first, kStateSize));
    Scalar blocks = count.to(DType::UInt64) * kBlocksPerElement;
    Stream start = toStream(old), next = start.skip(blocks);
    // TensorFlow adds word by word, and loses a carry into a word of all ones.
    next.counterHigh = select(getHigh(blocks) == UINT32_MAX &&
                                  getLow(next.counterLow) < getLow(blocks),
                              start.counterHigh, next.counterHigh);
    return state.with({first}, next.counterLow.to(DType::Int64))
        .with({first + 1}, next.counterHigh.to(DType::Int64));
  });
  return op.isHalted() ? Tensor() : old;
}

std::optional<Stream> tf::reserveFromGenerator(OpContext &op, Index count) {
  Tensor state = advanceGenerator(op, toPosition(op, count));
  return state ? std::optional(toStream(state)) : std::nullopt;
}

static void importWithGenerator(OpContext &op, Distribution distribution) {
  Shape shape = op.getShape(op[2]);
  if (std::optional<Stream> stream = reserveFromGenerator(op, product(shape)))
    distribution(op, shape, *stream);
}

/// The first version of the op keeps the algorithm in the variable.
static void importFirstStatefulNormal(OpContext &op) {
  Shape shape = op.getShape(op[1]);
  if (Tensor state = advanceGenerator(op, toPosition(op, product(shape)), 1))
    yieldNormal(op, shape, toStream(state));
}

static void addGeneratorOps(OpTable &table) {
  auto add = [&](StringRef name, const std::string &bounds,
                 Distribution distribution) {
    table.add(
        name, "resource i64:0 int:1" + bounds, kIndices,
        [=](OpContext &op) { importWithGenerator(op, distribution); },
        Role::Effect);
  };
  add("StatefulUniform", "", yieldUniform);
  add("StatefulStandardNormalV2", "", yieldNormal);
  add("StatefulTruncatedNormal", "", yieldTruncatedNormal);
  add("StatefulUniformInt", " int:0 int:0", yieldBoundedIntegers);
  add("StatefulUniformFullInt", "", yieldBits);
  table.add("StatefulStandardNormal", "resource int:1", kIndices,
            importFirstStatefulNormal, Role::Effect);
  table.add(
      "RngReadAndSkip", "resource i32:0 T:0", getDTypeSet(DType::UInt64),
      [](OpContext &op) {
        if (Tensor state = advanceGenerator(op, op[2].getScalar()))
          op.yield(state);
      },
      Role::Effect);
  table.add(
      "RngSkip", "resource i64:0 i64:0", kIndices,
      [](OpContext &op) { advanceGenerator(op, op[2].getScalar()); },
      Role::Effect);
}

void tf::addRandomOps(OpTable &table) {
  // The names are of the op with a stream of its own, with a pair of seeds, and
  // with a key and a counter.
  auto add = [&](StringRef stateful, StringRef seeded, StringRef keyed,
                 const std::string &bounds, Distribution distribution) {
    if (!stateful.empty())
      table.add(stateful, "int:1" + bounds, kIndices, [=](OpContext &op) {
        Shape shape = op.getShape(op[0]);
        distribution(op, shape, reserveOwnStream(op, product(shape)));
      });
    table.add(seeded, "int:1 int:1" + bounds, kIndices, [=](OpContext &op) {
      Shape shape = op.getShape(op[0]);
      distribution(op, shape, getSeededStream(op, op[1]));
    });
    table.add(keyed, "int:1 any:1 any:1 i32:0" + bounds, kIndices,
              [=](OpContext &op) { importWithKey(op, distribution); });
  };
  add("RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2", "",
      yieldUniform);
  add("RandomStandardNormal", "StatelessRandomNormal",
      "StatelessRandomNormalV2", "", yieldNormal);
  add("TruncatedNormal", "StatelessTruncatedNormal",
      "StatelessTruncatedNormalV2", "", yieldTruncatedNormal);
  add("RandomUniformInt", "StatelessRandomUniformInt",
      "StatelessRandomUniformIntV2", " int:0 int:0", yieldBoundedIntegers);
  add("", "StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2",
      "", yieldBits);
  table.add("Multinomial", "T:2 i32:0", kFloats, [](OpContext &op) {
    yieldCategories(op,
                    [&](Index count) { return reserveOwnStream(op, count); });
  });
  table.add(
      "StatelessMultinomial", "T:2 i32:0 int:1", kFloats, [](OpContext &op) {
        yieldCategories(op, [&](Index) { return getSeededStream(op, op[2]); });
      });
  table.add("RandomShuffle", "T", kAnyDType, [](OpContext &op) {
    yieldShuffled(op, [&](Index count) { return reserveOwnBlocks(op, count); });
  });
  table.add("StatelessShuffle", "T any:1 any:1 i32:0", kAnyDType,
            [](OpContext &op) {
              if (std::optional<Stream> stream = getKeyedStream(op))
                yieldShuffled(op, [&](Index) { return *stream; });
            });
  addGeneratorOps(table);
  table.add("NonDeterministicInts", "int:1", kIndices, [](OpContext &op) {
    Shape shape = op.getShape(op[0]);
    yieldBits(op, shape, reserveOwnBlocks(op, product(shape)));
  });
  table.add("StatelessRandomGetKeyCounterAlg", "int:1 -> key counter alg",
            kIndices, [](OpContext &op) {
              importGetKeyCounter(op);
              op.yield(Tensor::fromIndex(op, DType::Int32, Philox));
            });
  table.add("StatelessRandomGetKeyCounter", "int:1 -> key counter", kIndices,
            importGetKeyCounter);
  table.add("StatelessRandomGetAlg", "", kIndices, [](OpContext &op) {
    op.yield(Tensor::fromIndex(op, DType::Int32, Philox));
  });
}
