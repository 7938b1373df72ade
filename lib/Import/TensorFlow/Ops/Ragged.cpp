//===- Ragged.cpp - Ragged tensors ----------------------------------------===//

#include "Ops/Rows.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace spool;
using namespace spool::tf;

Tensor tf::getSplits(const Tensor &lengths) {
  return updateEach(
      lengths.shape,
      zeros(*lengths.emitter, DType::Int64, {lengths.shape[0] + 1}),
      [&](Indices row, const Tensor &splits) {
        Scalar start = splits.at(row);
        return splits.with({row[0] + 1}, start + lengths.at(row));
      });
}

/// The last of `splits`.
static Index getTotal(OpContext &op, const Tensor &splits) {
  op.require(splits.shape[0] > 0, "the row splits are empty");
  return op.getSize(splits.at({max(splits.shape[0] - 1, 0)}).toIndex(),
                    "the last row split");
}

static Condition isSorted(const Tensor &vector) {
  return holdsEverywhere(*vector.emitter, vector.shape, [&](Indices at) {
    Scalar here = vector.at(at);
    return here >= vector.at({max(at[0] - 1, 0)});
  });
}

bool tf::requireSplits(OpContext &op, const Tensor &splits, Index count) {
  Index total = getTotal(op, splits);
  return op.require(splits.at({0}) == 0 && total == count && isSorted(splits),
                    "the row splits must rise from 0 to ", count);
}

Tensor tf::getRowIds(const Tensor &splits, Index count) {
  Emitter &emitter = *splits.emitter;
  auto markRow = [&](Indices row, const Tensor &ids) {
    Index start = splits.at(row).toIndex();
    Index end = splits.at({row[0] + 1}).toIndex();
    return buildFor(emitter, start, end, {ids},
                    [&](Index value, const Tensors &marked) -> Tensors {
                      return {
                          marked[0].with({value}, toPosition(emitter, row[0]))};
                    })
        .front();
  };
  return updateEach({splits.shape[0] - 1},
                    zeros(emitter, DType::Int64, {count}), markRow);
}

namespace {
/// How one ragged dimension divides its entries among the rows above it.
struct Partition {
  static Partition fromSplits(const Tensor &splits, Index count) {
    return {splits, getRowIds(splits, count)};
  }

  /// The row of `entry`, and its place in that row.
  std::pair<Index, Index> locate(Index entry) const {
    Index row = rows.at({entry}).toIndex();
    return {row, entry - splits.at({row}).toIndex()};
  }

  Index findLongestRow() const {
    auto getLength = [&](Indices row) {
      Scalar start = splits.at(row);
      return (splits.at({row[0] + 1}) - start).to(DType::Int64);
    };
    return max(reduceAll(*splits.emitter, Reducer::Max, DType::Int64,
                         {max(splits.shape[0] - 1, 0)}, getLength, 0)
                   .toIndex(),
               0);
  }

  Tensor splits, rows;
};

/// The ragged dimensions of a tensor, from the outermost.
struct Nesting {
  /// Adds a dimension that divides the entries of the last one.
  void addSplits(OpContext &op, const Tensor &splits) {
    op.require(splits.shape[0] - 1 == getNumEntries(), "expects splits for ",
               getNumEntries(), " rows, but got shape ", splits.shape);
    Index count = getTotal(op, splits);
    op.requireAddressable({count});
    requireSplits(op, splits, count);
    partitions.push_back(Partition::fromSplits(splits, count));
  }

  void addRowIds(OpContext &op, const Tensor &ids) {
    op.requireInRange(ids, getNumEntries(), "row id");
    op.require(isSorted(ids), "the row ids must be sorted");
    partitions.push_back({getSplits(countIds(ids, getNumEntries())), ids});
  }

  Index getNumEntries() const {
    return partitions.empty() ? numRows : partitions.back().rows.shape[0];
  }

  bool requireValues(OpContext &op, const Tensor &values) const {
    return op.require(values.shape[0] == getNumEntries(), "expects ",
                      getNumEntries(), " values, but got shape ", values.shape);
  }

  /// The smallest dense shape that holds every value.
  Shape findBounds() const {
    Shape bounds = {numRows};
    for (const Partition &partition : partitions)
      bounds.push_back(partition.findLongestRow());
    return bounds;
  }

  /// The position of a value in the dense tensor.
  Shape locate(Index entry) const {
    Shape position(partitions.size() + 1);
    for (size_t level = partitions.size(); level > 0; --level)
      std::tie(entry, position[level]) = partitions[level - 1].locate(entry);
    position[0] = entry;
    return position;
  }

  Index numRows;
  SmallVector<Partition, 2> partitions;
};
} // namespace

Tensors tf::getSparseRows(const Tensor &lengths, const Tensor &values) {
  Emitter &emitter = *values.emitter;
  Index count = values.shape[0];
  Nesting nesting{lengths.shape[0],
                  {Partition::fromSplits(getSplits(lengths), count)}};
  Tensor indices = generate(emitter, DType::Int64, {count, 2}, [&](Indices at) {
    return toPosition(emitter, pick(nesting.locate(at[0]), at[1]));
  });
  return {indices, values,
          Tensor::fromIndices(emitter, DType::Int64, nesting.findBounds())};
}

static void importToSparse(OpContext &op) {
  const Tensor &values = op.getInputs().back();
  Nesting nesting{max(op[0].shape[0] - 1, 0), {}};
  for (const Tensor &splits : op.getInputs().drop_back())
    nesting.addSplits(op, splits);
  if (!nesting.requireValues(op, values))
    return;
  Shape shape = join(nesting.findBounds(), Indices(values.shape).drop_front());
  Index count = values.getNumElements();
  op.yield(generate(op, DType::Int64,
                    {count, static_cast<int64_t>(shape.size())},
                    [&](Indices at) {
                      Shape inner = delinearize(at[0], values.shape);
                      Shape position = join(nesting.locate(inner[0]),
                                            Indices(inner).drop_front());
                      return toPosition(op, pick(position, at[1]));
                    }));
  op.yieldAll(
      {reshape(values, count), Tensor::fromIndices(op, DType::Int64, shape)});
}

/// The partitions are the inputs from 3 on.
static std::optional<Nesting> getListedNesting(OpContext &op) {
  SmallVector<StringRef> kinds = op.getStrings("row_partition_types");
  ArrayRef<Tensor> parts = op.getInputs().drop_front(3);
  if (!op.require(kinds.size() == parts.size(),
                  "expects a type for each partition"))
    return std::nullopt;
  bool hasCount = kinds[0] == "FIRST_DIM_SIZE";
  if (!op.require(hasCount ? parts[0].getRank() == 0 && parts.size() > 1
                           : kinds[0] == "ROW_SPLITS" && parts[0].getRank() > 0,
                  "the first partition must give the number of rows"))
    return std::nullopt;
  Nesting nesting{
      op.getSize(hasCount ? parts[0].getIndex() : parts[0].shape[0] - 1,
                 "the number of rows"),
      {}};
  op.requireAddressable({nesting.numRows});
  for (auto [kind, part] :
       llvm::drop_begin(llvm::zip_equal(kinds, parts), hasCount ? 1 : 0)) {
    if (!op.require(part.getRank() == 1 &&
                        (kind == "ROW_SPLITS" || kind == "VALUE_ROWIDS"),
                    "a partition must be a vector of splits or row ids"))
      return std::nullopt;
    if (kind == "ROW_SPLITS")
      nesting.addSplits(op, part);
    else
      nesting.addRowIds(op, part);
  }
  return nesting;
}

static void importToDense(OpContext &op) {
  const Tensor &values = op[1];
  std::optional<Nesting> nesting = getListedNesting(op);
  if (!nesting || !nesting->requireValues(op, values))
    return;
  Indices inner = Indices(values.shape).drop_front();
  Shape bounds = nesting->findBounds();
  // A scalar leaves every size open.
  if (op[0].getRank() > 0) {
    auto rank = static_cast<int64_t>(bounds.size() + inner.size());
    op.requireShape(op[0].shape, {rank}, "the shape");
    Shape given = op.getIndices(op[0]);
    if (op.isHalted())
      return;
    for (auto [bound, size] : llvm::zip(bounds, given))
      bound = select(size < 0, bound, max(size, 0));
    for (auto [size, wanted] :
         llvm::zip_equal(inner, Indices(given).take_back(inner.size())))
      op.require(wanted < 0 || wanted == size, "shape ", given,
                 " does not fit values of shape ", values.shape);
  }
  Shape shape = join(bounds, inner);
  op.requireAddressable(shape);
  Tensor filler = op.broadcastTo(op[2], inner);
  op.yield(scatterRows(op.broadcastTo(filler, shape), values, values.shape[0],
                       nullptr, [&](Indices entry) {
                         Shape position = nesting->locate(entry[0]);
                         Condition fits = true;
                         for (auto [index, size] : llvm::zip(position, bounds))
                           fits = fits && index < size;
                         return std::pair(position, fits);
                       }));
}

/// Yields the splits of rows of `lengths`, in the op's dtype for them.
static Partition yieldSplits(OpContext &op, const Tensor &lengths,
                             bool isWanted = true) {
  DType dtype = op.getIndexDType("Tsplits", DType::Int64);
  // Summing floats finds a total that would overflow.
  Scalar estimate = reduceAll(
      op, Reducer::Sum, DType::Float64, lengths.shape,
      [&](Indices row) { return lengths.at(row).to(DType::Float64); });
  op.require(estimate <= static_cast<double>(
                             dtype == DType::Int32 ? INT32_MAX : kMaxElements),
             "the rows have too many values");
  Tensor splits = getSplits(lengths);
  if (isWanted)
    op.yield(convert(splits, dtype));
  return Partition::fromSplits(splits, getTotal(op, splits));
}

static void importRange(OpContext &op) {
  DType dtype = op[0].dtype;
  std::optional<Index> count;
  for (const Tensor &input : op.getInputs())
    if (input.getRank() == 1) {
      op.requireShape(input.shape, {count.value_or(input.shape[0])},
                      "each vector");
      count = input.shape[0];
    }
  Shape rows = {count.value_or(1)};
  auto read = [&](size_t input, Index row) {
    return op[input].at(Indices(row).take_front(op[input].getRank()));
  };
  op.require(holdsEverywhere(op, rows,
                             [&](Indices row) { return read(2, row[0]) != 0; }),
             "a step is zero");
  Tensor lengths = generate(op, DType::Int64, rows, [&](Indices row) {
    Scalar start = read(0, row[0]), end = read(1, row[0]),
           step = read(2, row[0]), length;
    if (isFloat(dtype)) {
      length = apply<mlir::math::CeilOp>(abs((end - start) / step));
    } else {
      auto getDistance = [](Scalar a, Scalar b) {
        return max(a, b).to(DType::UInt64) - min(a, b).to(DType::UInt64);
      };
      length = (getDistance(start, end) - 1) / max(getDistance(step, 0), 1) + 1;
    }
    // Any length that is too large, or NaN, fails the check of the total.
    constexpr double kTooLarge = 0x1p62;
    length = select(length < kTooLarge, length, kTooLarge).to(DType::Int64);
    return select((step > 0 && end <= start) || (step < 0 && end >= start), 0,
                  length);
  });
  Partition partition = yieldSplits(op, lengths);
  // TensorFlow adds up the steps, and so rounds after each.
  op.yield(updateEach(partition.rows.shape,
                      zeros(op, dtype, partition.rows.shape),
                      [&](Indices at, const Tensor &values) {
                        auto [row, place] = partition.locate(at[0]);
                        Scalar last = values.at({max(at[0] - 1, 0)});
                        return values.with(at, select(place == 0, read(0, row),
                                                      last + read(2, row)));
                      }));
}

/// Each ragged dimension turns the rows that are taken into their entries.
static void importGather(OpContext &op) {
  ArrayRef<Tensor> levels = op.getInputs().drop_back();
  const Tensor &indices = op.getInputs().back();
  int64_t numRagged =
      static_cast<int64_t>(levels.size()) - 2 + indices.getRank();
  if (!op.require(op.getInt("OUTPUT_RAGGED_RANK") == numRagged,
                  "the result has ", numRagged, " ragged dimensions"))
    return;
  for (int64_t dim = 1; dim < indices.getRank(); ++dim)
    yieldSplits(op, fill(op, DType::Int64,
                         {product(Indices(indices.shape).take_front(dim))},
                         toPosition(op, indices.shape[dim])));
  Tensor taken = reshape(indices, {indices.getNumElements()});
  for (size_t level : llvm::seq(levels.size() - 1)) {
    const Tensor &splits = levels[level];
    Index available =
        levels[level + 1].shape[0] - (level + 2 < levels.size() ? 1 : 0);
    Index total = getTotal(op, splits);
    op.require(splits.at({0}) >= 0 && total <= available && isSorted(splits),
               "the row splits must rise from 0 to at most ", available);
    if (level == 0 && !op.requireInRange(taken, splits.shape[0] - 1, "index"))
      return;
    Tensor lengths = map(taken, DType::Int64, [&](Scalar row) {
      Scalar start = splits.at({row.toIndex()});
      return (splits.at({row.toIndex() + 1}) - start).to(DType::Int64);
    });
    // A scalar index takes away the outermost dimension.
    Partition partition =
        yieldSplits(op, lengths, level > 0 || indices.getRank() > 0);
    taken = generate(op, DType::Int64, partition.rows.shape, [&](Indices at) {
      auto [row, place] = partition.locate(at[0]);
      Index start = splits.at({taken.at({row}).toIndex()}).toIndex();
      return toPosition(op, start + place);
    });
  }
  op.yield(gatherRows(levels.back(), taken));
}

void tf::addRaggedOps(OpTable &table) {
  table.add("RaggedRange", "T:1- T:1- T:1- -> rt_nested_splits rt_dense_values",
            kIndices | getDTypeSet(DType::Float32, DType::Float64),
            importRange);
  table.add("RaggedGather",
            "int:1* any:1+ int -> output_nested_splits*OUTPUT_RAGGED_RANK "
            "output_dense_values",
            kAnyDType, importGather);
  table.add("RaggedTensorToSparse",
            "int:1* T:1+ -> sparse_indices sparse_values sparse_dense_shape",
            kAnyDType, importToSparse);
  table.add("RaggedTensorToTensor", "int:1- T:1+ T int:1-*", kAnyDType,
            importToDense);
}
