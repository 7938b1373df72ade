//===- Candidates.cpp - Classes for sampled losses ------------------------===//

#include "OpContext.h"
#include "Ops/Random.h"

#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>

using namespace spool;
using namespace spool::tf;

static bool requireColumns(OpContext &op) {
  return op.requireEqual(
      op[0].shape[1], op.getInt("num_true"), "expects ", op.getInt("num_true"),
      " true classes in each row, but got shape ", op[0].shape);
}

/// The attribute `name` says how many classes there are.
static std::optional<int64_t> getRange(OpContext &op,
                                       StringRef name = "range_max") {
  int64_t range = op.getInt(name), count = op.getInt("num_sampled");
  op.require(range > 0 && count > 0 && count <= INT32_MAX &&
                 (count <= range || !op.getBool("unique")),
             "cannot draw ", count, " candidates from ", range, " classes");
  if (!requireColumns(op) || !op.requireInRange(op[0], range, "true class"))
    return std::nullopt;
  return range;
}

/// Yields the classes that `routine` draws from `distribution`, and how often
/// the true classes and those are expected among them.
static void yieldCandidates(OpContext &op, StringRef routine,
                            ArrayRef<Tensor> distribution,
                            function_ref<Scalar(Scalar)> getProbability) {
  constexpr int64_t kBlocksPerCandidate = 512;
  Index count = op.getInt("num_sampled");
  Tensors inputs = {
      reserveOwnBlocks(op, count * kBlocksPerCandidate).toTensor(),
      Tensor::get(toPosition(op, count)),
      getFlagOperand(op, op.getBool("unique"))};
  inputs.append(distribution.begin(), distribution.end());
  Tensors drawn = callRoutine(
      op, routine, inputs,
      {getOutline(DType::Int64, {count}), getOutline(DType::Int64, {})});
  Scalar tries = drawn[1].getScalar();
  auto getExpectedCount = [&](Scalar id) {
    Scalar chance = getProbability(id).to(DType::Float32);
    Scalar trials = tries.to(DType::Float32);
    return select(tries.toIndex() == count, chance * trials,
                  -apply<mlir::math::ExpM1Op>(trials * logOnePlus(-chance)));
  };
  op.yieldAll({drawn[0], map(op[0], DType::Float32, getExpectedCount),
               map(drawn[0], DType::Float32, getExpectedCount)});
}

static void importUniform(OpContext &op) {
  if (std::optional<int64_t> range = getRange(op))
    yieldCandidates(op, "uniform_candidates",
                    Tensor::get(toPosition(op, *range)), [&](Scalar) {
                      return Scalar::get(op, DType::Float32,
                                         1 / static_cast<double>(*range));
                    });
}

static void importLogUniform(OpContext &op) {
  if (std::optional<int64_t> range = getRange(op))
    yieldCandidates(op, "log_uniform_candidates",
                    Tensor::get(toPosition(op, *range)), [&](Scalar id) {
                      return logOnePlus(1 / (id.to(DType::Float32) + 1)) /
                             std::log1p(*range);
                    });
}

static void importAll(OpContext &op) {
  if (std::optional<int64_t> range = getRange(op, "num_sampled"))
    op.yieldAll({generate(op, DType::Int64, {*range},
                          [&](Indices at) { return toPosition(op, at[0]); }),
                 fill(op, DType::Float32, op[0].shape, 1),
                 fill(op, DType::Float32, {*range}, 1)});
}

/// The weights of the classes in the op's shard. The reserved ones have none.
static SmallVector<float> getShardWeights(OpContext &op, int64_t range) {
  // They take room in the tables, but none in the file.
  constexpr int64_t kMaxReserved = 1 << 20;
  int64_t numShards = op.getInt("num_shards", 1), shard = op.getInt("shard", 0);
  int64_t numReserved = std::max<int64_t>(op.getInt("num_reserved_ids", 0), 0);
  SmallVector<float> unigrams = op.getFloats("unigrams"), weights;
  if (!op.require(shard >= 0 && shard < numShards && numShards <= INT32_MAX &&
                      numReserved <= INT32_MAX &&
                      numReserved / numShards <= range,
                  "cannot take shard ", shard, " of ", numShards, " with ",
                  numReserved, " reserved classes"))
    return {};
  if (numReserved / numShards > kMaxReserved) {
    op.refuseUnsupported("a sampler with over " + llvm::Twine(kMaxReserved) +
                         " reserved classes");
    return {};
  }
  weights.resize((numReserved - shard + numShards - 1) / numShards);
  // TensorFlow numbers the rest after this shard's reserved classes, not after
  // all.
  auto id = static_cast<int64_t>(weights.size());
  auto distortion = static_cast<float>(op.getFloat("distortion", 1));
  for (float count : unigrams)
    if (id++ % numShards == shard)
      weights.push_back(std::pow(count, distortion));
  op.require(!unigrams.empty() && static_cast<int64_t>(weights.size()) == range,
             "expects a weight for each of the shard's ", range, " classes");
  return weights;
}

template <typename T>
static Tensor getVector(OpContext &op, DType dtype, ArrayRef<T> values) {
  Shape shape = {static_cast<int64_t>(values.size())};
  auto constant =
      mlir::DenseElementsAttr::get(getTensorType(op, dtype, shape), values);
  return Tensor::get(op, op.emitter.getConstant(constant), dtype, shape);
}

/// Vose's tables for the alias method: each class's chance of being kept, and
/// what stands in for it. The order of the pairs decides what a seed draws.
static Tensors buildAliases(OpContext &op, ArrayRef<float> weights) {
  double total = llvm::sum_of(weights, 0.0);
  SmallVector<double> shares;
  SmallVector<int64_t> aliases, light, heavy;
  auto file = [&](int64_t id) {
    (shares[id] < 1 ? light : heavy).push_back(id);
  };
  for (auto [id, weight] : llvm::enumerate(weights)) {
    shares.push_back(weight * static_cast<float>(weights.size()) / total);
    aliases.push_back(static_cast<int64_t>(id));
    file(aliases.back());
  }
  SmallVector<float> chances(weights.size(), 1);
  while (!light.empty() && !heavy.empty()) {
    int64_t filled = light.pop_back_val(), giver = heavy.pop_back_val();
    chances[filled] = static_cast<float>(shares[filled]);
    aliases[filled] = giver;
    shares[giver] -= 1 - shares[filled];
    file(giver);
  }
  return {getVector<float>(op, DType::Float32, chances),
          getVector<int64_t>(op, DType::Int64, aliases)};
}

static void importFixed(OpContext &op) {
  if (!op.getString("vocab_file").empty())
    return op.refuseUnsupported("a candidate sampler with a vocab_file");
  std::optional<int64_t> range = getRange(op);
  if (!range)
    return;
  SmallVector<float> weights = getShardWeights(op, *range);
  int64_t numPossible = llvm::count_if(weights, [](float x) { return x > 0; });
  if (op.isHalted() ||
      !op.require(!op.getBool("unique") ||
                      numPossible >= op.getInt("num_sampled"),
                  "only ", numPossible, " classes have any weight"))
    return;
  Tensor table = getVector<float>(op, DType::Float32, weights);
  float total = llvm::sum_of(weights, 0.0F);
  yieldCandidates(op, "alias_candidates", buildAliases(op, weights),
                  [&](Scalar id) { return table.at({id.toIndex()}) / total; });
}

/// Finds the true classes that were also drawn, and the last place of each.
static void importAccidentalHits(OpContext &op) {
  if (!requireColumns(op))
    return;
  const Tensor &drawn = op[1];
  Index count = drawn.shape[0];
  Tensor truths = reshape(op[0], {op[0].getNumElements()});
  Tensor reversed = generate(op, DType::Int64, drawn.shape, [&](Indices at) {
    return drawn.at({count - 1 - at[0]});
  });
  auto groups = Groups::hash(toColumn(concatenate({reversed, truths}, 0)));
  auto findPlace = [&](Index truth) {
    return count - 1 - groups.getFirstEqual(count + truth);
  };
  Tensor hits = findOffsets(op, truths.shape,
                            [&](Indices at) { return findPlace(at[0]) >= 0; });
  op.yield(map(hits, DType::Int32, [&](Scalar hit) {
    return Scalar::fromIndex(op, DType::Int32,
                             hit.toIndex() / max(op[0].shape[1], 1));
  }));
  op.yield(map(hits, DType::Int64, [&](Scalar hit) {
    return toPosition(op, findPlace(hit.toIndex()));
  }));
  op.yield(fill(op, DType::Float32, hits.shape, -FLT_MAX));
}

void tf::addCandidateOps(OpTable &table) {
  auto add = [&](StringRef names, void (*import)(OpContext &)) {
    table.add(names,
              "i64:2 -> sampled_candidates true_expected_count "
              "sampled_expected_count",
              kIndices, import);
  };
  add("AllCandidateSampler", importAll);
  add("FixedUnigramCandidateSampler", importFixed);
  add("LogUniformCandidateSampler", importLogUniform);
  add("UniformCandidateSampler", importUniform);
  table.add("ComputeAccidentalHits", "i64:2 i64:1 -> indices ids weights",
            kIndices, importAccidentalHits);
}
