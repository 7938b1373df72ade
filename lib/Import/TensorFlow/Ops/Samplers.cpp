//===- Samplers.cpp - Random numbers that are drawn by rejection ----------===//

#include "Ops/Random.h"

#include "spool/Import/Build/Routines.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// A result whose last dimensions are those of the parameters.
struct Samples {
  /// `shape` must end with what the `parameters` broadcast to.
  Samples(OpContext &op, Shape whole, ArrayRef<Tensor> parameters)
      : op(op), shape(std::move(whole)) {
    for (const Tensor &parameter : parameters)
      batch = op.broadcast(batch, parameter.shape);
    if (!op.require(batch.size() <= shape.size(), "shape ", shape,
                    " does not end with that of the parameters, ", batch))
      return;
    op.requireShape(Indices(shape).take_back(batch.size()), batch,
                    "the end of the result");
    op.requireAddressable(shape);
    rows = product(Indices(shape).drop_back(batch.size()));
    columns = product(batch);
  }

  /// A vector with an entry for each column.
  Tensor flatten(const Tensor &parameter, DType dtype = DType::Float64) const {
    return convert(reshape(op.broadcastTo(parameter, batch), {columns}), dtype);
  }

  Tensor draw(StringRef routine, const Stream &stream,
              ArrayRef<Tensor> operands) const {
    Tensors inputs = {stream.toTensor(), Tensor::get(toPosition(op, rows))};
    inputs.append(operands.begin(), operands.end());
    Tensors drawn = callRoutine(op, routine, inputs,
                                getOutline(DType::Float64, {rows, columns}));
    return reshape(drawn[0], shape);
  }

  Stream reserveOwnStream() const {
    return reserveOwnBlocks(op, rows * columns * kBlocksPerElement);
  }

  OpContext &op;
  Shape shape, batch;
  Index rows, columns;
};
} // namespace

/// Input 0 of an op with a stream of its own leaves out the parameter's shape.
static Samples getSamplesOfEach(OpContext &op) {
  return {op, join(op.getShape(op[0]), op[1].shape), op[1]};
}

static void yieldGamma(const Samples &samples, const Stream &stream,
                       const Tensor &alphas) {
  if (!samples.op.isHalted())
    samples.op.yield(convert(
        samples.draw("gamma", stream, samples.flatten(alphas)), alphas.dtype));
}

static DType getCountDType(OpContext &op) {
  DType dtype = op.getDType("dtype", DType::Int64);
  op.require(getDTypeSet(dtype) & (kFloats | kIndices),
             "cannot draw numbers of ", dtype);
  return dtype;
}

static void yieldPoisson(const Samples &samples, const Stream &stream,
                         const Tensor &rates) {
  OpContext &op = samples.op;
  DType dtype = getCountDType(op);
  if (op.isHalted())
    return;
  Scalar highest = Scalar::getHighest(op, dtype, /*finite=*/true);
  Tensor counts = samples.draw(
      "poisson", stream,
      {samples.flatten(rates), Tensor::get(highest.to(DType::Float64))});
  op.yield(map(counts, dtype, [&](Scalar count) {
    return (isFloat(dtype) ? count : select(count == INFINITY, 0, count))
        .to(dtype);
  }));
}

/// The counts and the probabilities are the last two inputs.
static void yieldBinomial(const Samples &samples, const Stream &stream) {
  OpContext &op = samples.op;
  DType dtype = getCountDType(op);
  if (op.isHalted())
    return;
  ArrayRef<Tensor> parameters = op.getInputs().take_back(2);
  // TensorFlow changes method where the mean, in the inputs' dtype, rounds
  // to 10.
  unsigned precision =
      mlir::cast<mlir::FloatType>(op.emitter.getType(parameters[0].dtype))
          .getFPMantissaWidth();
  double leastMean = 10 - std::ldexp(8, -static_cast<int>(precision));
  op.yield(convert(
      samples.draw("binomial", stream,
                   {samples.flatten(parameters[0]),
                    samples.flatten(parameters[1]),
                    Tensor::get(Scalar::get(op, DType::Float64, leastMean))}),
      dtype));
}

static void importStatefulBinomial(OpContext &op) {
  Samples samples(op, op.getShape(op[2]), op.getInputs().take_back(2));
  if (std::optional<Stream> stream =
          reserveFromGenerator(op, samples.columns * 50 * (samples.rows + 3)))
    yieldBinomial(samples, *stream);
}

/// Draws `count` numbers in groups of `size`. The last four inputs are the
/// parameters, which `list` makes vectors with an entry for each group or all.
/// TensorFlow's draws depend on its threads. These are its draws on one.
static Tensor drawTruncated(OpContext &op, const Stream &stream, Index count,
                            Index size,
                            function_ref<Tensor(const Tensor &)> list) {
  Tensors columns;
  for (const Tensor &parameter : op.getInputs().take_back(4))
    columns.push_back(toColumn(list(parameter)));
  return callRoutine(op, "truncated_normal",
                     {stream.toTensor(), Tensor::get(toPosition(op, count)),
                      Tensor::get(toPosition(op, size)),
                      concatenate(columns, 1)},
                     getOutline(columns[0].dtype, {count}))[0];
}

/// A parameter that is a vector has an entry for each row of the result.
static void importTruncatedNormal(OpContext &op) {
  Shape shape = op.getShape(op[0]);
  if (!op.require(!shape.empty(), "cannot draw a scalar"))
    return;
  Condition isShared = op[3].getRank() == 0 && op[4].getRank() == 0;
  for (const Tensor &parameter : op.getInputs().drop_front()) {
    Index length = parameter.getNumElements();
    op.require(length == 1 || length == shape[0], "parameters of shape ",
               parameter.shape, " do not fit shape ", shape);
    isShared = isShared && length == 1;
  }
  if (op.isHalted())
    return;
  constexpr int64_t kSharedGroupSize = 100, kBlocksPerNumber = 500;
  Index count = product(shape);
  Index size =
      select(isShared, kSharedGroupSize, product(Indices(shape).drop_front()));
  Index groups = select(isShared, ceilDiv(count, kSharedGroupSize), shape[0]);
  Stream stream = reserveOwnBlocks(op, groups * kBlocksPerNumber * (size + 3));
  Shape listed = {select(isShared, 1, shape[0])};
  op.yield(reshape(drawTruncated(op, stream, count, size,
                                 [&](const Tensor &parameter) {
                                   return op.broadcastTo(parameter, listed);
                                 }),
                   shape));
}

static void importStatelessTruncatedNormal(OpContext &op) {
  Samples samples(op, op.getShape(op[0]), op.getInputs().take_back(4));
  Stream stream = getSeededStream(op, op[1]);
  if (op.isHalted())
    return;
  Index rows = samples.rows, columns = samples.columns;
  Tensor numbers = drawTruncated(
      op, stream, rows * columns, rows, [&](const Tensor &parameter) {
        return samples.flatten(parameter, parameter.dtype);
      });
  op.yield(reshape(
      generate(op, numbers.dtype, {rows, columns},
               [&](Indices at) { return numbers.at({at[1] * rows + at[0]}); }),
      samples.shape));
}

/// The Simon cipher (Beaulieu et al., 2013) on two words of `width` bits. All
/// numbers are uint64, and the first three `keys` are the seed.
static Scalar encrypt(Scalar block, Scalar width, SmallVector<Scalar> keys,
                      int64_t rounds) {
  Emitter &emitter = block.getEmitter();
  Scalar mask = (1 << width) - 1;
  auto rotate = [&](Scalar word, Scalar left) {
    return (word << left | word >> (width - left)) & mask;
  };
  constexpr uint64_t kSequence = 0x7369f885192c0ef5;
  for (int64_t step : llvm::seq(rounds - 3))
    keys.push_back(
        Scalar::getBits(emitter, DType::UInt64,
                        0xfffffffc ^ (step < 64 ? kSequence >> step & 1 : 0)) ^
        keys[step] ^ rotate(keys.back() & mask, width - 3) ^
        rotate(keys.back() & mask, width - 4));
  Scalar left = block >> width & mask, right = block & mask;
  for (Scalar key : keys) {
    left = (left ^ key ^ (rotate(right, 1) & rotate(right, 8)) ^
            rotate(right, 2)) &
           mask;
    std::swap(left, right);
  }
  return left << width | right;
}

/// Encrypts each index until it is in range again, which permutes the range.
static void importIndexShuffle(OpContext &op) {
  const Tensor &seeds = op[1];
  int64_t rounds = op.getInt("rounds", 4);
  constexpr int64_t kMaxRounds = 1000;
  op.require(rounds >= 4 && rounds <= kMaxRounds && rounds % 2 == 0,
             "cannot make ", rounds, " rounds");
  if (!op.require(isInteger(seeds.dtype) && seeds.getRank() <= 2 &&
                      seeds.shape.back() == 3,
                  "expects seeds of 3 integers, but got shape ", seeds.shape))
    return;
  Indices seedRows = Indices(seeds.shape).drop_back();
  Shape shape;
  for (Indices listed :
       {Indices(op[0].shape), seedRows, Indices(op[2].shape)}) {
    shape = shape.empty() ? Shape(listed) : shape;
    if (!listed.empty())
      op.requireShape(listed, shape, "each list of indices, seeds or bounds");
  }
  auto read = [&](size_t input, Indices at) {
    return op[input].at(at.take_front(op[input].getRank()));
  };
  if (!op.require(holdsEverywhere(op, shape,
                                  [&](Indices at) {
                                    Scalar index = read(0, at);
                                    return index >= 0 && index <= read(2, at);
                                  }),
                  "each index must be from 0 to max_index"))
    return;
  op.yield(updateEach(
      shape, zeros(op, op[0].dtype, shape),
      [&](Indices at, const Tensor &found) {
        Scalar highest = read(2, at).to(DType::UInt64),
               width = Scalar::get(op, DType::UInt64, 8);
        for (int bits = 16; bits < 64; bits += 2)
          width = select(highest > std::ldexp(1, bits), width + 1, width);
        SmallVector<Scalar> keys;
        for (Index word : {0, 1, 2})
          keys.push_back(seeds.at(join(at.take_front(seedRows.size()), word))
                             .to(DType::UInt64));
        auto head = [&](const Tensors &values) {
          Scalar next = encrypt(values[0].getScalar(), width, keys, rounds);
          return LoopTest{next > highest, {Tensor::get(next)}};
        };
        llvm::BitVector varying;
        Tensors last = buildWhile(op, varying,
                                  {Tensor::get(read(0, at).to(DType::UInt64))},
                                  head, [](Tensors values) { return values; });
        return op.isHalted()
                   ? found
                   : found.with(at, last[0].getScalar().to(found.dtype));
      }));
}

/// The objects' boxes as a matrix, with the whole image if there are none.
static Tensor getObjects(OpContext &op) {
  const Tensor &boxes = op[1];
  Index count = boxes.shape[0] * boxes.shape[1];
  op.requireEqual(boxes.shape[2], 4, "expects boxes of 4 edges, but got shape ",
                  boxes.shape);
  op.require(count > 0 || op.getBool("use_image_if_no_bounding_boxes"),
             "there is no box, and use_image_if_no_bounding_boxes is not set");
  Tensor image =
      generate(op, DType::Float32, {select(count == 0, Index(1), 0), 4},
               [&](Indices at) {
                 return Scalar::fromIndex(op, DType::Float32, at[1] / 2);
               });
  return concatenate({reshape(boxes, {count, 4}), image}, 0);
}

static void importDistortedBox(OpContext &op) {
  const Tensor &size = op[0];
  Index tries = op.getInt("max_attempts", 100);
  op.require(tries > 0 && tries <= INT32_MAX, "cannot make ", tries,
             " attempts");
  op.requireShape(size.shape, {3}, "the image's size");
  SmallVector<Value> settings = {
      (op.getInputs().size() > 2
           ? op[2].getScalar()
           : Scalar::get(op, DType::Float32,
                         op.getFloat("min_object_covered", 0.1)))
          .getValue()};
  auto addRange = [&](StringRef name, SmallVector<float> range) {
    if (!op.getFloats(name).empty())
      range = op.getFloats(name);
    op.require(range.size() == 2, "expects two numbers in ", name);
    for (float end : range)
      settings.push_back(Scalar::get(op, DType::Float32, end).getValue());
  };
  addRange("aspect_ratio_range", {0.75, 1.33});
  addRange("area_range", {0.05, 1});
  Tensor objects = getObjects(op);
  if (op.isHalted())
    return;
  Stream stream = op.getInputs().size() > 3 ? getSeededStream(op, op[3])
                                            : reserveOwnBlocks(op, tries);
  Shape image = {size.at({0}).toIndex(), size.at({1}).toIndex()};
  Tensor crop =
      callRoutine(op, "random_crop",
                  {stream.toTensor(), Tensor::get(toPosition(op, tries)),
                   Tensor::fromIndices(op, DType::Int64, image), objects,
                   Tensor::fromElements(op, DType::Float32, {5}, settings)},
                  getOutline(DType::Int64, {4}))[0];
  auto get = [&](Index entry) { return crop.at({entry}).toIndex(); };
  op.yield(Tensor::fromIndices(op, size.dtype, {get(0), get(1), 0}));
  op.yield(Tensor::fromIndices(op, size.dtype, {get(2), get(3), -1}));
  op.yield(generate(op, DType::Float32, {1, 1, 4}, [&](Indices at) {
    Index axis = at[2] % 2,
          edge = get(axis) + select(at[2] < 2, 0, get(axis + 2));
    return Scalar::fromIndex(op, DType::Float32, edge) /
           Scalar::fromIndex(op, DType::Float32, pick(image, axis));
  }));
}

void tf::addSamplerOps(OpTable &table) {
  // The attribute T of a stateless op may be the dtype of its shape.
  auto requireFloat = [](OpContext &op, const Tensor &alphas) {
    return op.require(isFloat(alphas.dtype), "cannot draw numbers of ",
                      alphas.dtype);
  };
  table.add("RandomGamma", "int:1 T", kFloats, [](OpContext &op) {
    Samples samples = getSamplesOfEach(op);
    yieldGamma(samples, samples.reserveOwnStream(), op[1]);
  });
  table.add("StatelessRandomGammaV2", "int:1 int:1 any", kIndices,
            [=](OpContext &op) {
              Samples samples(op, op.getShape(op[0]), op[2]);
              if (requireFloat(op, op[2]))
                yieldGamma(samples, getSeededStream(op, op[1]), op[2]);
            });
  table.add("StatelessRandomGammaV3", "int:1 any:1 any:1 i32:0 T", kFloats,
            [](OpContext &op) {
              Samples samples(op, op.getShape(op[0]), op[4]);
              if (std::optional<Stream> stream = getKeyedStream(op))
                yieldGamma(samples, *stream, op[4]);
            });
  table.add("RandomPoisson RandomPoissonV2", "int:1 T", kFloats | kIndices,
            [](OpContext &op) {
              Samples samples = getSamplesOfEach(op);
              yieldPoisson(samples, samples.reserveOwnStream(), op[1]);
            });
  table.add("StatelessRandomPoisson", "int:1 int:1 any", kIndices,
            [](OpContext &op) {
              Samples samples(op, op.getShape(op[0]), op[2]);
              yieldPoisson(samples, getSeededStream(op, op[1]), op[2]);
            });
  table.add("StatefulRandomBinomial", "resource i64:0 int:1 T T", kFloats,
            importStatefulBinomial, Role::Effect);
  table.add(
      "StatelessRandomBinomial", "int:1 int:1 T T", kFloats, [](OpContext &op) {
        Samples samples(op, op.getShape(op[0]), op.getInputs().take_back(2));
        yieldBinomial(samples, getSeededStream(op, op[1]));
      });

  constexpr DTypeSet kTruncated = kFloats & ~getDTypeSet(DType::BFloat16);
  table.add(
      "ParameterizedTruncatedNormal", "int:1 any:1- any:1- any:1- any:1-",
      kIndices, [](OpContext &op) {
        DType dtype = op[1].dtype;
        bool isValid = getDTypeSet(dtype) & kTruncated;
        for (const Tensor &parameter : op.getInputs().drop_front())
          isValid &= parameter.dtype == dtype;
        if (op.require(
                isValid,
                "expects parameters of float16, float32 or float64, all alike"))
          importTruncatedNormal(op);
      });
  table.add("StatelessParameterizedTruncatedNormal", "int:1 int:1 T T T T",
            kTruncated, importStatelessTruncatedNormal);

  table.add("RandomIndexShuffle", "T:1- any:1+ T:1-",
            kIndices | getDTypeSet(DType::UInt32, DType::UInt64),
            importIndexShuffle);

  std::string outputs = " -> begin size bboxes";
  table.add("SampleDistortedBoundingBox", "T:1 f32:3" + outputs, kIntegers,
            importDistortedBox);
  table.add("SampleDistortedBoundingBoxV2", "T:1 f32:3 f32:0" + outputs,
            kIntegers, importDistortedBox);
  table.add("StatelessSampleDistortedBoundingBox",
            "T:1 f32:3 f32:0 int:1" + outputs, kIntegers, importDistortedBox);
}
