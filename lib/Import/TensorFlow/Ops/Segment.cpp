//===- Segment.cpp - Segments and bins ------------------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

//===----------------------------------------------------------------------===//
// Segments
//===----------------------------------------------------------------------===//

static void importUnsortedSegment(OpContext &op, Combiner combine,
                                  Scalar initial) {
  const Tensor &data = op[0], &ids = op[1];
  op.require(isInteger(ids.dtype), "ids cannot be of ", ids.dtype);
  if (!requirePrefix(op, ids, data, "the ids"))
    return;
  Index count = op.getSize(op[2].getIndex(), "the number of segments");
  Index highest = findHighest(ids);
  op.require(highest < count || data.getNumElements() == 0, "segment id ",
             highest, " is not in [0, ", count, ")");
  op.yield(
      scatterById(fill(op, data.dtype, getRowsShape(count, data, ids), initial),
                  data, ids, combine));
}

/// The number of segments that sorted `ids` reach.
static Index countSegments(OpContext &op, const Tensor &ids) {
  Condition isSorted = holdsEverywhere(op, ids.shape, [&](Indices at) {
    Scalar id = ids.at(at);
    return id >= 0 && id >= ids.at({max(at[0] - 1, 0)});
  });
  op.require(isSorted, "segment ids must be sorted and not negative");
  Index last = findHighest(ids);
  op.require(last < kMaxElements, "segment id ", last, " is too large");
  return max(last + 1, 0);
}

/// `finish`, if any, takes each total and the size of its segment.
static void importSegment(OpContext &op, Combiner combine, Scalar initial,
                          Combiner finish = nullptr) {
  const Tensor &data = op[0], &ids = op[1];
  if (!requirePrefix(op, ids, data, "the ids"))
    return;
  Shape shape = getRowsShape(countSegments(op, ids), data, ids);
  op.requireAddressable(shape);
  Tensor totals =
      scatterById(fill(op, data.dtype, shape, initial), data, ids, combine);
  if (!finish)
    return op.yield(totals);
  Tensor sizes = countIds(ids, shape[0]);
  op.yield(generate(op, data.dtype, shape, [&](Indices at) {
    Scalar total = totals.at(at);
    return finish(total, sizes.at({at[0]}));
  }));
}

static Scalar zeroIfEmpty(Scalar total, Scalar size) {
  return select(size == 0, 0, total);
}

static Scalar divideBySize(Scalar total, Scalar size) {
  DType dtype = total.getDType(), working = widen(dtype);
  if (isInteger(dtype))
    working = isUnsigned(dtype) ? DType::UInt64 : DType::Int64;
  return (total.to(working) / max(size, 1).to(working)).to(dtype);
}

static Scalar divideByRoot(Scalar total, Scalar size) {
  return total / sqrt(max(size, 1).to(total.getDType()));
}

/// Adds row `sources[i]` of `data` to row `targets[i]` of `count` rows of
/// zeros, in float32 or wider, and without gathering the rows first.
static Tensor addListedRows(const Tensor &data, const Tensor &sources,
                            const Tensor &targets, Index count) {
  Emitter &emitter = *data.emitter;
  Shape shape = replaceDim(data.shape, 0, count);
  DType working = widen(data.dtype);
  auto addRow = [&](Indices entry, const Tensor &sum) {
    Window window = getRowWindow(shape, targets.at(entry).toIndex());
    Tensor old = extract(sum, window);
    Tensor term =
        extract(data, getRowWindow(data.shape, sources.at(entry).toIndex()));
    Tensor row = generate(emitter, working, old.shape, [&](Indices at) {
      Scalar before = old.at(at);
      return before + term.at(at).widen();
    });
    return insert(row, sum, window);
  };
  return updateEach(sources.shape, zeros(emitter, working, shape), addRow);
}

/// `scale` of each element of `rows` and the size of its segment.
static Tensor scaleSegments(const Tensor &rows, const Tensor &ids,
                            Combiner scale) {
  if (!scale)
    return rows;
  Tensor sizes = countIds(ids, rows.shape[0]);
  return generate(*rows.emitter, widen(rows.dtype), rows.shape,
                  [&](Indices at) {
                    Scalar element = rows.at(at).widen();
                    return scale(element, sizes.at({at[0]}));
                  });
}

static void importSparseSegment(OpContext &op, Combiner scale) {
  const Tensor &data = op[0], &indices = op[1], &ids = op[2];
  op.requireShape(ids.shape, indices.shape, "the ids");
  Index count = countSegments(op, ids);
  if (op.getInputs().size() > 3) {
    Index given = op.getSize(op[3].getIndex(), "the number of segments");
    op.require(count <= given, "segment id ", count - 1, " is not in [0, ",
               given, ")");
    count = given;
  }
  op.requireAddressable(replaceDim(data.shape, 0, count));
  if (!op.requireInRange(indices, data.shape[0], "index"))
    return;
  Tensor sums = addListedRows(data, indices, ids, count);
  op.yield(convert(scaleSegments(sums, ids, scale), data.dtype));
}

/// If `isCompact`, gives only the rows that are listed, and their indices.
static void importSparseSegmentGrad(OpContext &op, Combiner scale,
                                    bool isCompact) {
  const Tensor &gradient = op[0], &indices = op[1], &ids = op[2];
  op.requireShape(ids.shape, indices.shape, "the ids");
  Index count = op.getSize(op[3].getIndex(), "the number of rows");
  op.requireInRange(ids, gradient.shape[0], "segment id");
  if (!op.requireInRange(indices, count, "index"))
    return;
  Tensor scaled = scaleSegments(gradient, ids, scale);
  if (!isCompact)
    return op.yield(
        convert(addListedRows(scaled, ids, indices, count), gradient.dtype));
  auto groups = Groups::sort(toColumn(indices));
  Tensor sums = addListedRows(scaled, ids, groups.ids, groups.firsts.shape[0]);
  op.yieldAll(
      {convert(sums, gradient.dtype), gatherRows(indices, groups.firsts)});
}

//===----------------------------------------------------------------------===//
// Bins
//===----------------------------------------------------------------------===//

/// Counts `values` in a row of bins for each position in `rows`, which `getRow`
/// chooses. The last two inputs are the number of bins and the weights.
static void yieldCounts(OpContext &op, const Tensor &values, Indices rows,
                        function_ref<Shape(Indices)> getRow) {
  const Tensor &weights = op.getInputs().back();
  Index size = op.getSize(op.getInputs().drop_back().back().getIndex(),
                          "the number of bins");
  Shape shape = join(rows, size);
  op.requireAddressable(shape);
  op.require(holdsEverywhere(op, values.shape,
                             [&](Indices at) { return values.at(at) >= 0; }),
             "cannot count negative values");
  bool isBinary = op.getBool("binary_output");
  Tensor terms = fill(op, weights.dtype, values.shape, 1);
  if (!isBinary && op.chooseWhether(weights.getNumElements() != 0)) {
    op.requireEqual(weights.getNumElements(), values.getNumElements(),
                    "weights of shape ", weights.shape,
                    " do not fit values of shape ", values.shape);
    terms = reshape(weights, values.shape);
  }
  Combiner add = tf::operator+;
  op.yield(scatterRows(zeros(op, weights.dtype, shape), terms, values.shape,
                       isBinary ? nullptr : add, [&](Indices at) {
                         Index bin = values.at(at).toIndex();
                         return std::pair(join(getRow(at), bin), bin < size);
                       }));
}

static void importDenseBincount(OpContext &op) {
  const Tensor &values = op[0], &weights = op[2];
  Condition fits = weights.getRank() == values.getRank();
  for (auto [size, wanted] : llvm::zip(weights.shape, values.shape))
    fits = fits && size == wanted;
  op.require(fits || weights.getNumElements() == 0, "weights of shape ",
             weights.shape, " do not fit values of shape ", values.shape);
  size_t rank = values.getRank() == 2 ? 1 : 0;
  yieldCounts(op, values, Indices(values.shape).take_front(rank),
              [&](Indices at) { return Shape(at.take_front(rank)); });
}

static void importSparseBincount(OpContext &op) {
  const Tensor &indices = op[0];
  requireSparse(op, indices, op[1], op[2]);
  Shape shape = op.getShape(op[2]);
  if (!op.require(!shape.empty(), "cannot count in a scalar") ||
      !requireInside(op, indices, shape))
    return;
  size_t rank = shape.size() > 1 ? 1 : 0;
  yieldCounts(op, op[1], Indices(shape).take_front(rank), [&](Indices at) {
    return getListedPosition(indices, at[0], rank);
  });
}

static void importRaggedBincount(OpContext &op) {
  const Tensor &splits = op[0];
  Tensor values = reshape(op[1], op[1].getNumElements());
  if (!requireSplits(op, splits, values.shape[0]))
    return;
  Tensor rows = getRowIds(splits, values.shape[0]);
  yieldCounts(op, values, max(splits.shape[0] - 1, 0),
              [&](Indices at) { return Shape{rows.at(at).toIndex()}; });
}

static void importHistogram(OpContext &op) {
  const Tensor &values = op[0];
  Index count = op[2].getIndex();
  DType dtype = op.getIndexDType("dtype");
  if (!op.requireShape(op[1].shape, {2}, "the range"))
    return;
  Scalar low = op[1].at({0}), high = op[1].at({1});
  op.require(low < high, "the range must start below its end");
  op.require(count > 0, "expects some bins, but got ", count);
  op.require(count == 1 || holdsEverywhere(op, values.shape,
                                           [&](Indices at) {
                                             return !isNaN(values.at(at));
                                           }),
             "cannot count NaN");
  Scalar total = Scalar::fromIndex(op, DType::Float64, count);
  Scalar start = low.to(DType::Float64);
  Scalar width = high.to(DType::Float64) / total - start / total;
  Tensor bins = map(values, DType::Int32, [&](Scalar x) {
    Scalar bin = (max(x, low).to(DType::Float64) - start) / width;
    // An infinite range gives NaN, which converts to a negative number.
    return max(min(bin, total - 1).to(DType::Int32), 0);
  });
  op.yield(convert(countIds(bins, max(count, 0)), dtype));
}

/// Searches by halves, with as many steps in the formula as that takes.
static void importBucketize(OpContext &op) {
  const Tensor &x = op[0];
  DType dtype = x.dtype == DType::Float64 ? x.dtype : DType::Float32;
  SmallVector<float> listed = op.getFloats("boundaries");
  op.require(llvm::is_sorted(listed), "the boundaries must be sorted");
  auto count = static_cast<int64_t>(listed.size());
  Tensor boundaries = Tensor::fromElements(
      op, dtype, {count}, llvm::map_to_vector(listed, [&](float boundary) {
        return Scalar::get(op, dtype, boundary).getValue();
      }));
  op.yield(map(x, DType::Int32, [&](Scalar element) {
    Index passed = 0;
    for (auto step = static_cast<int64_t>(llvm::bit_floor(listed.size()));
         step > 0; step /= 2) {
      Index next = min(passed + step, count);
      passed =
          select(element.to(dtype) < boundaries.at({next - 1}), passed, next);
    }
    return Scalar::fromIndex(op, DType::Int32, passed);
  }));
}

void tf::addSegmentOps(OpTable &table) {
  table.add("UnsortedSegmentSum", "T any int:0", kNumbers,
            [](OpContext &op) { importUnsortedSegment(op, tf::operator+, 0); });
  table.add("UnsortedSegmentProd", "T any int:0", kNumbers,
            [](OpContext &op) { importUnsortedSegment(op, tf::operator*, 1); });
  table.add("UnsortedSegmentMax", "T any int:0", kReals, [](OpContext &op) {
    importUnsortedSegment(op, keepHigher,
                          Scalar::getLowest(op, op[0].dtype, /*finite=*/true));
  });
  table.add("UnsortedSegmentMin", "T any int:0", kReals, [](OpContext &op) {
    importUnsortedSegment(op, keepLower,
                          Scalar::getHighest(op, op[0].dtype, /*finite=*/true));
  });

  table.add("SegmentSum", "T:1+ int:1", kNumbers,
            [](OpContext &op) { importSegment(op, tf::operator+, 0); });
  table.add("SegmentProd", "T:1+ int:1", kNumbers,
            [](OpContext &op) { importSegment(op, tf::operator*, 1); });
  table.add("SegmentMean", "T:1+ int:1", kNumbers, [](OpContext &op) {
    importSegment(op, tf::operator+, 0, divideBySize);
  });
  table.add("SegmentMax", "T:1+ int:1", kReals, [](OpContext &op) {
    importSegment(op, tf::max, Scalar::getLowest(op, op[0].dtype), zeroIfEmpty);
  });
  table.add("SegmentMin", "T:1+ int:1", kReals, [](OpContext &op) {
    importSegment(op, tf::min, Scalar::getHighest(op, op[0].dtype),
                  zeroIfEmpty);
  });

  // The names are of the op, of its form with a number of segments, and of its
  // dense and compact gradients.
  auto addSparse = [&](std::array<StringRef, 4> names, DTypeSet dtypes,
                       Combiner scale) {
    auto forward = [=](OpContext &op) { importSparseSegment(op, scale); };
    table.add(names[0], "T:1+ int:1 int:1", dtypes, forward);
    table.add(names[1], "T:1+ int:1 int:1 int:0", dtypes, forward);
    table.add(names[2], "T:1+ int:1 int:1 i32:0", kFloats, [=](OpContext &op) {
      importSparseSegmentGrad(op, scale, /*isCompact=*/false);
    });
    table.add(names[3],
              "T:1+ int:1 int:1 i32:0 -> output sorted_unique_indices", kFloats,
              [=](OpContext &op) {
                importSparseSegmentGrad(op, scale, /*isCompact=*/true);
              });
  };
  addSparse({"SparseSegmentSum", "SparseSegmentSumWithNumSegments",
             "SparseSegmentSumGrad", "SparseSegmentSumGradV2"},
            kReals, nullptr);
  addSparse({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments",
             "SparseSegmentMeanGrad", "SparseSegmentMeanGradV2"},
            kFloats, divideBySize);
  addSparse({"SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments",
             "SparseSegmentSqrtNGrad", "SparseSegmentSqrtNGradV2"},
            kFloats, divideByRoot);

  table.add("Bincount", "i32 i32:0 T", kNumbers, [](OpContext &op) {
    yieldCounts(op, op[0], {}, [](Indices) { return Shape(); });
  });
  table.add("DenseBincount", "int:2- int:0 T", kNumbers, importDenseBincount);
  table.add("SparseBincount", "i64:2 int:1 i64:1 int:0 T", kNumbers,
            importSparseBincount);
  table.add("RaggedBincount", "i64:1 int int:0 T", kNumbers,
            importRaggedBincount);
  table.add("HistogramFixedWidth", "T T:1 i32:0", kReals, importHistogram);
  table.add("Bucketize", "T", kReals, importBucketize);
}
