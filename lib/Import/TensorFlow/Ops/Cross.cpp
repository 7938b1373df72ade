//===- Cross.cpp - Crossing columns of features ---------------------------===//

#include "Ops/Rows.h"

#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Strings.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// The features of each example lie between two of `splits` in `values`.
struct Column {
  Scalar countFeatures(Index example) const {
    Scalar start = splits.at({example});
    return splits.at({example + 1}) - start;
  }

  Tensor splits, values;
};
} // namespace

/// As in TensorFlow, an entry that is out of order or of range ends the column.
static Tensor findSplits(OpContext &op, const Tensor &indices, Index batch) {
  Index count = indices.shape[0];
  auto getExample = [&](Index entry) {
    return indices.at({entry, 0}).toIndex();
  };
  Index end = reduceAll(
                  op, Reducer::Min, DType::Int64, {count},
                  [&](Indices at) {
                    Index example = getExample(at[0]);
                    Condition fits = isInRange(example, batch) &&
                                     example >= getExample(max(at[0] - 1, 0));
                    return toPosition(op, select(fits, count, at[0]));
                  },
                  toPosition(op, count))
                  .toIndex();
  Tensor examples = generate(op, DType::Int64, {count}, [&](Indices at) {
    return toPosition(op, select(at[0] < end, getExample(at[0]), batch));
  });
  Tensor splits = getSplits(countIds(examples, batch + 1));
  return generate(op, DType::Int64, {batch + 1},
                  [&](Indices at) { return splits.at(at); });
}

static bool requireFeatures(OpContext &op, const Tensor &values, int64_t rank) {
  return op.require(values.getRank() == rank && (values.dtype == DType::Int64 ||
                                                 values.dtype == DType::String),
                    "expects features of rank ", rank,
                    " that are int64 or strings, but got ", values.dtype,
                    " of shape ", values.shape);
}

/// `inputs` has all the sparse indices, values and shapes, then the dense ones.
static std::vector<Column> getColumns(OpContext &op, ArrayRef<Tensor> inputs) {
  auto numSparse = static_cast<size_t>(op.getInt("N"));
  if (!op.require(!inputs.empty() && numSparse <= inputs.size() / 3,
                  "the inputs do not make up any columns"))
    return {};
  std::vector<Column> columns;
  Index batch;
  auto requireBatch = [&](Index size) {
    if (columns.empty())
      batch = op.getSize(size, "the batch size");
    op.requireAddressable({batch});
    return op.requireEqual(size, batch, "expects a batch size of ", batch,
                           " in every column, but got ", size);
  };
  for (size_t column = 0; column < numSparse; ++column) {
    const Tensor &indices = inputs[column],
                 &values = inputs[numSparse + column],
                 &shape = inputs[(2 * numSparse) + column];
    if (!requireFeatures(op, values, 1) ||
        !op.require(indices.dtype == DType::Int64 &&
                        shape.dtype == DType::Int64,
                    "expects indices and shapes of int64") ||
        !op.requireShape(indices.shape, {values.shape[0], 2}, "the indices") ||
        !op.requireShape(shape.shape, {2}, "the dense shape") ||
        !requireBatch(shape.at({0}).toIndex()))
      return {};
    columns.push_back({findSplits(op, indices, batch), values});
  }
  for (const Tensor &dense : inputs.drop_front(3 * numSparse)) {
    if (!requireFeatures(op, dense, 2) || !requireBatch(dense.shape[0]))
      return {};
    Tensor splits = generate(op, DType::Int64, {batch + 1}, [&](Indices at) {
      return toPosition(op, at[0] * dense.shape[1]);
    });
    columns.push_back({splits, reshape(dense, {dense.getNumElements()})});
  }
  return columns;
}

/// Yields what `combine` makes of a vector for each column, which has that
/// column's feature in each cross. The last column varies fastest.
static void yieldCrosses(OpContext &op, ArrayRef<Tensor> inputs,
                         function_ref<Tensor(Tensors)> combine) {
  std::vector<Column> columns = getColumns(op, inputs);
  if (op.isHalted())
    return;
  Index batch = columns[0].splits.shape[0] - 1;
  auto countCrosses = [&](Index example, DType dtype) {
    Scalar count = 1;
    for (const Column &column : columns)
      count = count * column.countFeatures(example).to(dtype);
    return count;
  };
  Scalar estimate =
      reduceAll(op, Reducer::Sum, DType::Float64, {batch}, [&](Indices at) {
        return countCrosses(at[0], DType::Float64);
      });
  if (!op.check(estimate < static_cast<double>(kMaxElements) / 4,
                ErrorCode::ResourceExhausted, "there are too many crosses"))
    return;
  Tensor counts = generate(op, DType::Int64, {batch}, [&](Indices at) {
    return countCrosses(at[0], DType::Int64);
  });
  Tensor splits = getSplits(counts);
  Tensor examples = getRowIds(splits, op.getSize(splits.at({batch}).toIndex(),
                                                 "the number of crosses"));
  Tensors features;
  for (size_t which = 0; which < columns.size(); ++which) {
    const Column &own = columns[which];
    features.push_back(
        generate(op, own.values.dtype, examples.shape, [&](Indices at) {
          Index example = examples.at(at).toIndex();
          Shape sizes =
              llvm::map_to_vector<4>(columns, [&](const Column &column) {
                return max(column.countFeatures(example).toIndex(), 1);
              });
          Index place = at[0] - splits.at({example}).toIndex();
          return own.values.at({own.splits.at({example}).toIndex() +
                                delinearize(place, sizes)[which]});
        }));
  }
  op.yieldAll(getSparseRows(counts, combine(features)));
}

static Tensor joinFeatures(OpContext &op, Tensors features,
                           const Tensor &separator) {
  for (Tensor &feature : features)
    feature = toColumn(feature.dtype == DType::String
                           ? feature
                           : spellNumbers(feature, 0, 'd', -1, -1));
  return callRoutine(op, "string_join", {concatenate(features, 1), separator},
                     getOutline(DType::String, features[0].shape[0]))
      .front();
}

/// Chains the steps of MurmurHash64A, as TensorFlow's `FingerprintCat64` does.
static Tensor hashFeatures(OpContext &op, Tensors features) {
  for (Tensor &feature : features)
    if (feature.dtype == DType::String)
      feature = mapOnHost("string_fingerprint", feature, DType::UInt64);
  auto constant = [&](uint64_t bits) {
    return Scalar::getBits(op, DType::UInt64, bits);
  };
  int64_t key = op.getInt("hash_key"), numBuckets = op.getInt("num_buckets");
  return generate(op, DType::Int64, features[0].shape, [&](Indices at) {
    Scalar factor = constant(0xc6a4a7935bd1e995), hash = constant(key);
    auto mix = [&](Scalar x) { return x ^ (x >> constant(47)); };
    for (const Tensor &feature : features) {
      Scalar term = mix(feature.at(at).to(DType::UInt64) * factor) * factor;
      hash = mix(mix((hash ^ factor ^ term) * factor) * factor);
    }
    return (hash % constant(numBuckets > 0 ? numBuckets : INT64_MAX))
        .to(DType::Int64);
  });
}

void tf::addCrossOps(OpTable &table) {
  StringRef signature = "any* -> output_indices output_values output_shape";
  table.add("SparseCross", signature, kAnyDType, [](OpContext &op) {
    bool allStrings = op.getDType("internal_type") == DType::String;
    for (StringRef types : {"sparse_types", "dense_types"})
      op.require(!allStrings ||
                     !llvm::is_contained(op.getDTypes(types), DType::Int64),
                 "expects only strings as features");
    yieldCrosses(op, op.getInputs(), [&](const Tensors &features) {
      return op.getDType("out_type") == DType::String
                 ? joinFeatures(op, features,
                                Tensor::get(makeString(op, "_X_")))
                 : hashFeatures(op, features);
    });
  });
  table.add("SparseCrossV2", signature, kAnyDType, [](OpContext &op) {
    const Tensor &separator = op.getInputs().back();
    if (op.require(separator.dtype == DType::String && separator.getRank() == 0,
                   "the separator must be one string"))
      yieldCrosses(op, op.getInputs().drop_back(),
                   [&](const Tensors &features) {
                     return joinFeatures(op, features, separator);
                   });
  });
}
