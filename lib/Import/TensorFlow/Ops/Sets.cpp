//===- Sets.cpp - Sets, tallies and sequences -----------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// The entries of a dense or a sparse tensor, grouped by all but the last
/// index.
struct Members {
  static Members fromDense(const Tensor &dense) {
    Index count = dense.getNumElements();
    Tensor owners =
        generate(*dense.emitter, DType::Int64, {count}, [&](Indices at) {
          return toPosition(*dense.emitter, at[0] / max(dense.shape.back(), 1));
        });
    return {Shape(Indices(dense.shape).drop_back()), owners,
            reshape(dense, {count})};
  }

  /// A row of the owner and the value for each entry.
  Tensor getKeys() const {
    return concatenate(
        {toColumn(owners), toColumn(convert(values, DType::Int64))}, 1);
  }

  /// The shape in which the groups lie.
  Shape shape;
  /// The row-major offset of each entry's group.
  Tensor owners;
  Tensor values;
};
} // namespace

/// The dense shape of the sparse tensor whose parts are the inputs from
/// `first`.
static Shape getSparseShape(OpContext &op, size_t first, int64_t leastRank) {
  requireSparse(op, op[first], op[first + 1], op[first + 2]);
  Shape shape = op.getShape(op[first + 2]);
  op.require(static_cast<int64_t>(shape.size()) >= leastRank,
             "expects a rank of at least ", leastRank, ", but got shape ",
             shape);
  return shape;
}

static Members getSparseMembers(OpContext &op, size_t first, Indices shape) {
  const Tensor &indices = op[first];
  op.requireAddressable(shape);
  requireInside(op, indices, shape);
  Tensor owners =
      generate(op, DType::Int64, {indices.shape[0]}, [&](Indices at) {
        return toPosition(
            op,
            linearize(getListedPosition(indices, at[0], shape.size()), shape));
      });
  return {Shape(shape), owners, op[first + 1]};
}

/// The sets that start at input `first`, unless the emitter halts.
static Members getSets(OpContext &op, size_t first, bool isSparse) {
  if (!isSparse)
    return Members::fromDense(op[first]);
  const Tensor &indices = op[first];
  Shape shape = getSparseShape(op, first, 2);
  if (op.isHalted() || !requireInside(op, indices, shape))
    return {};
  if (op.getBool("validate_indices", true))
    op.require(
        holdsEverywhere(op, {indices.shape[0]},
                        [&](Indices at) {
                          auto getOffset = [&](Index entry) {
                            return linearize(
                                getListedPosition(indices, entry, shape.size()),
                                shape);
                          };
                          return at[0] == 0 || getOffset(max(at[0] - 1, 0)) <
                                                   getOffset(at[0]);
                        }),
        "the indices must be sorted and distinct");
  return getSparseMembers(op, first, Indices(shape).drop_back());
}

static Tensor getColumn(const Tensor &matrix, int64_t column) {
  return extract(matrix, Window(matrix.shape).pick(1, column));
}

/// The indices of a sparse tensor, whose entries are at `places` in their
/// groups.
static Tensor listIndices(OpContext &op, Indices shape, const Tensor &owners,
                          const Tensor &places) {
  auto rank = static_cast<int64_t>(shape.size()) + 1;
  return generate(op, DType::Int64, {owners.shape[0], rank}, [&](Indices at) {
    Shape position = delinearize(owners.at({at[0]}).toIndex(), shape);
    return toPosition(
        op, pick(join(position, places.at({at[0]}).toIndex()), at[1]));
  });
}

static void importSetOperation(OpContext &op, bool isLeftSparse,
                               bool isRightSparse) {
  enum Operation : uint8_t { OnlyLeft, OnlyRight, Both, Either };
  size_t operation =
      op.getChoice("set_operation", {"a-b", "b-a", "intersection", "union"});
  Members left = getSets(op, 0, isLeftSparse);
  Members right = getSets(op, isLeftSparse ? 3 : 1, isRightSparse);
  if (op.isHalted() ||
      !op.requireShape(right.shape, left.shape, "the second array of sets"))
    return;
  Index numLeft = left.owners.shape[0];
  Tensor keys = concatenate({left.getKeys(), right.getKeys()}, 0);
  auto distinct = Groups::sort(keys);
  Tensor inRight = countIds(
      extract(distinct.ids,
              Window(keys.shape[0]).narrow(0, numLeft, right.owners.shape[0])),
      distinct.firsts.shape[0]);
  Tensor kept =
      findOffsets(op, distinct.firsts.shape, [&](Indices at) -> Condition {
        Condition isLeft = distinct.firsts.at(at).toIndex() < numLeft,
                  isRight = inRight.at(at) > 0;
        if (operation == OnlyLeft || operation == OnlyRight)
          return operation == OnlyLeft ? !isRight : !isLeft;
        return operation == Both ? isLeft && isRight : isLeft || isRight;
      });
  Tensor members = gatherRows(keys, gatherRows(distinct.firsts, kept));
  Tensor owners = getColumn(members, 0);
  Tensor places = updateEach(
      {max(kept.shape[0] - 1, 0)}, zeros(op, DType::Int64, kept.shape),
      [&](Indices at, const Tensor &found) {
        Index next = at[0] + 1;
        return found.with({next}, select(owners.at({next}) == owners.at(at),
                                         found.at(at) + 1, 0));
      });
  op.yieldAll({listIndices(op, left.shape, owners, places),
               convert(getColumn(members, 1), left.values.dtype),
               Tensor::fromIndices(op, DType::Int64,
                                   join(left.shape, findHighest(places) + 1))});
}

static void importSetSize(OpContext &op) {
  Members sets = getSets(op, 0, /*isSparse=*/true);
  if (op.isHalted())
    return;
  Tensor owners = gatherRows(sets.owners, Groups::sort(sets.getKeys()).firsts);
  op.yield(reshape(convert(countIds(owners, product(sets.shape)), DType::Int32),
                   sets.shape));
}

/// Counts each group's values into a sparse tensor. The last input has a weight
/// for each value, or is empty.
static void yieldTallies(OpContext &op, const Members &all,
                         Indices valuesShape) {
  const Tensor &weights = op.getInputs().back();
  bool hasWeights = op.chooseWhether(weights.getNumElements() > 0);
  if (hasWeights)
    op.requireShape(weights.shape, valuesShape, "the weights");
  if (!op.requireInRange(all.values, INT64_MAX, "value"))
    return;
  int64_t limit = op.getInt("maxlength", -1);
  Tensor kept = findOffsets(op, all.values.shape, [&](Indices at) {
    return limit < 0 || all.values.at(at).toIndex() < limit;
  });
  Tensor keys = gatherRows(all.getKeys(), kept);
  auto bins = Groups::sort(keys);
  Tensor tallies = fill(op, weights.dtype, bins.firsts.shape, 1);
  if (!op.getBool("binary_output"))
    tallies = scatterById(
        zeros(op, weights.dtype, bins.firsts.shape),
        hasWeights ? gatherRows(reshape(weights, all.values.shape), kept)
                   : fill(op, weights.dtype, kept.shape, 1),
        bins.ids, tf::operator+);
  Tensor distinct = gatherRows(keys, bins.firsts),
         values = getColumn(distinct, 1);
  Index size = limit < 0 ? max(max(findHighest(values), 0) + 1,
                               op.getInt("minlength", -1))
                         : limit;
  op.yieldAll({listIndices(op, all.shape, getColumn(distinct, 0), values),
               tallies,
               Tensor::fromIndices(op, DType::Int64, join(all.shape, size))});
}

static void addTallies(OpTable &table) {
  auto add = [&](StringRef name, const std::string &inputs,
                 void (*import)(OpContext &)) {
    table.add(name,
              inputs +
                  " any -> output_indices output_values output_dense_shape",
              kIndices, import);
  };
  add("DenseCountSparseOutput", "T:1+", [](OpContext &op) {
    if (op.require(op[0].getRank() <= 2,
                   "expects a vector or a matrix, but got shape ", op[0].shape))
      yieldTallies(op, Members::fromDense(op[0]), op[0].shape);
  });
  add("RaggedCountSparseOutput", "i64:1 T:1", [](OpContext &op) {
    Index count = op[1].shape[0];
    op.require(op[0].shape[0] > 1, "expects at least one row");
    if (requireSplits(op, op[0], count))
      yieldTallies(op, {{op[0].shape[0] - 1}, getRowIds(op[0], count), op[1]},
                   op[1].shape);
  });
  add("SparseCountSparseOutput", "i64:2 T:1 i64:1", [](OpContext &op) {
    Shape shape = getSparseShape(op, 0, 1);
    if (op.isHalted() || !requireInside(op, op[0], shape))
      return;
    shape.resize(shape.size() > 1 ? 1 : 0);
    yieldTallies(op, getSparseMembers(op, 0, shape), op[1].shape);
  });
}

/// Levenshtein's distance from each hypothesis to its truth, keeping one row of
/// the table of distances between their prefixes.
static void importEditDistance(OpContext &op) {
  Shape shape = getSparseShape(op, 0, 2), other = getSparseShape(op, 3, 2);
  if (!op.require(shape.size() == other.size(), "shapes ", shape, " and ",
                  other, " differ in rank"))
    return;
  shape.pop_back();
  for (auto [size, otherSize] : llvm::zip(shape, other))
    size = max(size, otherSize);
  Index count = product(shape);
  auto readSequences = [&](size_t first) {
    Members members = getSparseMembers(op, first, shape);
    return std::pair(
        gatherRows(members.values, sortRows(toColumn(members.owners))),
        getSplits(countIds(members.owners, count)));
  };
  Tensor guesses, guessSplits, truths, truthSplits;
  std::tie(guesses, guessSplits) = readSequences(0);
  std::tie(truths, truthSplits) = readSequences(3);

  auto measure = [&](Indices at, const Tensors &state) -> Tensors {
    auto getStretch = [&](const Tensor &splits) {
      Index start = splits.at(at).toIndex();
      return std::pair(start, splits.at({at[0] + 1}).toIndex() - start);
    };
    std::pair guess = getStretch(guessSplits), truth = getStretch(truthSplits);
    Tensor row = updateEach({guess.second + 1}, state[1],
                            [&](Indices j, const Tensor &old) {
                              return old.with(j, toPosition(op, j[0]));
                            });
    row = updateEach({truth.second}, row, [&](Indices i, const Tensor &above) {
      Scalar wanted = truths.at({truth.first + i[0]});
      auto extend = [&](Index j, const Tensors &values) -> Tensors {
        Scalar up = values[0].at({j + 1}), diagonal = values[1].getScalar();
        Scalar replaced = select(guesses.at({guess.first + j}) == wanted,
                                 diagonal, diagonal + 1);
        return {values[0].with({j + 1},
                               min(replaced, min(up, values[0].at({j})) + 1)),
                Tensor::get(up)};
      };
      return buildFor(op, 0, guess.second,
                      {above.with({0}, toPosition(op, i[0] + 1)),
                       Tensor::get(toPosition(op, i[0]))},
                      extend)[0];
    });
    Scalar distance = row.at({guess.second}).to(DType::Float32);
    if (op.getBool("normalize", true))
      distance = select(
          distance == 0, 0,
          distance / Scalar::fromIndex(op, DType::Float32, truth.second));
    return {state[0].with(at, distance), row};
  };
  Tensors initial = {zeros(op, DType::Float32, {count}),
                     zeros(op, DType::Int64, {guesses.shape[0] + 1})};
  op.yield(reshape(forEach(op, {count}, initial, measure)[0], shape));
}

void tf::addSetOps(OpTable &table) {
  constexpr DTypeSet kMembers = kIntegers & ~getDTypeSet(DType::UInt64);
  const std::string sparse = "i64:2 T:1 i64:1 ";
  auto add = [&](StringRef name, bool isLeftSparse, bool isRightSparse) {
    table.add(name,
              (isLeftSparse ? sparse : "T:2+ ") +
                  (isRightSparse ? sparse : "T:2+ ") +
                  "-> result_indices result_values result_shape",
              kMembers, [=](OpContext &op) {
                importSetOperation(op, isLeftSparse, isRightSparse);
              });
  };
  add("DenseToDenseSetOperation", false, false);
  add("DenseToSparseSetOperation", false, true);
  add("SparseToSparseSetOperation", true, true);
  table.add("SetSize", sparse, kMembers, importSetSize);
  table.add("EditDistance", sparse + sparse, kAnyDType, importEditDistance);
  addTallies(table);
}
