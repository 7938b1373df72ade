//===- Sparse.cpp - Sparse tensors ----------------------------------------===//

#include "Ops/Rows.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

static void importSparseSlice(OpContext &op) {
  const Tensor &indices = op[0], &values = op[1];
  Index rank = indices.shape[1];
  requireSparse(op, indices, values, op[2]);
  op.requireShape(op[3].shape, {rank}, "the start");
  op.requireShape(op[4].shape, {rank}, "the size");
  Outline kept(DType::Int64, {std::nullopt, rank});
  auto slice = op.emitter.create<SparseSliceOp>(
      kept.getType(op), Outline(values.dtype, PartialShape(1)).getType(op),
      getTensorType(op, DType::Int64, rank), indices.value, values.value,
      op[2].value, op[3].value, op[4].value);
  Tensor keptIndices = kept.describe(op, slice.getOutputIndices());
  op.yieldAll({keptIndices,
               Tensor::get(op, slice.getOutputValues(), values.dtype,
                           keptIndices.shape[0]),
               Tensor::get(op, slice.getOutputShape(), DType::Int64, rank)});
}

static void importSparseSliceGrad(OpContext &op) {
  const Tensor &gradient = op[0], &indices = op[1];
  Index rank = indices.shape[1];
  op.requireShape(op[2].shape, {rank}, "the start");
  op.requireShape(op[3].shape, {gradient.shape[0], rank},
                  "the slice's indices");
  Shape shape = {indices.shape[0]};
  Value result = op.emitter.create<SparseSliceGradOp>(
      getTensorType(op, gradient.dtype, shape), gradient.value, indices.value,
      op[2].value, op[3].value);
  op.yield(Tensor::get(op, result, gradient.dtype, shape));
}

static void requireColumnInRange(OpContext &op, const Tensor &indices,
                                 int64_t column, Index end) {
  op.requireInRange(
      indices.shape[0], [&](Indices at) { return indices.at({at[0], column}); },
      end, "index");
}

bool tf::requireInside(OpContext &op, const Tensor &indices, Indices shape) {
  for (auto [column, size] : llvm::enumerate(shape))
    requireColumnInRange(op, indices, static_cast<int64_t>(column), size);
  return !op.isHalted();
}

bool tf::requireSparse(OpContext &op, const Tensor &indices,
                       const Tensor &values, const Tensor &denseShape) {
  op.requireShape(values.shape, {indices.shape[0]}, "the values");
  return op.requireShape(denseShape.shape, {indices.shape[1]},
                         "the dense shape");
}

Shape tf::getListedPosition(const Tensor &indices, Index entry, size_t rank) {
  Shape position;
  for (int64_t column : llvm::seq(static_cast<int64_t>(rank)))
    position.push_back(indices.at({entry, column}).toIndex());
  return position;
}

static void importSparseMatMul(OpContext &op) {
  const Tensor &indices = op[0], &values = op[1], &dense = op[3];
  op.requireShape(indices.shape, {values.shape[0], 2}, "the indices");
  op.requireShape(op[2].shape, {2}, "the dense shape");
  Shape sparseShape = op.getShape(op[2]);
  if (op.isHalted())
    return;
  bool adjointA = op.getBool("adjoint_a"), adjointB = op.getBool("adjoint_b");
  int64_t outer = adjointA ? 1 : 0, inner = 1 - outer;
  op.requireEqual(sparseShape[inner], dense.shape[adjointB ? 1 : 0],
                  "matrices of shapes ", sparseShape, " and ", dense.shape,
                  " cannot be multiplied");
  Shape shape = {sparseShape[outer], dense.shape[adjointB ? 0 : 1]};
  DType working = widen(values.dtype);

  auto addEntry = [&](Indices entry, const Tensor &sum) {
    Window window =
        getRowWindow(shape, indices.at({entry[0], outer}).toIndex());
    Index k = indices.at({entry[0], inner}).toIndex();
    Scalar factor = adjointA ? conjugate(values.at(entry)) : values.at(entry);
    Tensor old = extract(sum, window);
    Tensor row = generate(op, working, old.shape, [&](Indices at) {
      Scalar term =
          adjointB ? conjugate(dense.at({at[0], k})) : dense.at({k, at[0]});
      return old.at(at) + factor.widen() * term.widen();
    });
    return insert(row, sum, window);
  };
  Tensor none = zeros(op, working, shape);
  Condition hasTerms = product(shape) > 0 && dense.getNumElements() > 0;
  Tensors sum = updateIf(op, hasTerms, {none}, [&]() -> Tensors {
    requireInside(op, indices, sparseShape);
    return {updateEach(values.shape, none, addEntry)};
  });
  op.yield(convert(sum.front(), values.dtype));
}

static void importSparseToDense(OpContext &op) {
  const Tensor &values = op[2];
  Shape listed = op[0].shape;
  listed.resize(2, 1);
  Tensor indices = reshape(op[0], listed);
  op.requireShape(op[1].shape, {listed[1]}, "the dense shape");
  if (values.getRank() == 1)
    op.requireShape(values.shape, {listed[0]}, "the values");
  Shape shape = op.getShape(op[1]);
  requireInside(op, indices, shape);

  auto getPosition = [&](Index entry) {
    return getListedPosition(indices, entry, shape.size());
  };
  if (op.getBool("validate_indices", true)) {
    Condition rises = holdsEverywhere(op, listed[0], [&](Indices at) {
      return at[0] == 0 || linearize(getPosition(max(at[0] - 1, 0)), shape) <
                               linearize(getPosition(at[0]), shape);
    });
    op.require(rises, "the indices must be sorted and distinct");
  }
  op.yield(updateEach(
      listed[0], fill(op, values.dtype, shape, op[3].getScalar()),
      [&](Indices at, const Tensor &dense) {
        return dense.with(getPosition(at[0]),
                          values.at(at.take_front(values.getRank())));
      }));
}

static void yieldSorted(OpContext &op, const Tensor &indices,
                        const Tensor &values) {
  Tensor order = sortRows(indices);
  op.yieldAll({gatherRows(indices, order), gatherRows(values, order)});
}

static void importSparseReshape(OpContext &op) {
  const Tensor &indices = op[0];
  op.requireShape(op[1].shape, {indices.shape[1]}, "the dense shape");
  Shape old = op.getShape(op[1]), given = op.getIndices(op[2]), shape;
  // One size may be -1, for what the others leave.
  Index numOpen = 0, total = product(old);
  for (Index size : given) {
    numOpen = numOpen + select(size == -1, Index(1), 0);
    shape.push_back(op.getSize(select(size == -1, 1, size), "a size"));
  }
  op.requireAddressable(shape);
  Index known = product(shape), rest = total / max(known, 1);
  op.require((numOpen == 0 && known == total) ||
                 (numOpen == 1 && known > 0 && rest * known == total),
             "cannot reshape ", old, " to ", given);
  op.require(total > 0 || indices.shape[0] == 0, "a tensor of shape ", old,
             " can have no entries");
  for (auto [size, listed] : llvm::zip_equal(shape, given))
    size = select(listed == -1, rest, size);
  auto rank = static_cast<int64_t>(shape.size());
  op.yield(
      generate(op, DType::Int64, {indices.shape[0], rank}, [&](Indices at) {
        Index offset =
            linearize(getListedPosition(indices, at[0], old.size()), old);
        Shape position(rank);
        for (int64_t dim = rank - 1; dim > 0; --dim) {
          position[dim] = offset % max(shape[dim], 1);
          offset = offset / max(shape[dim], 1);
        }
        position[0] = offset;
        return toPosition(op, pick(position, at[1]));
      }));
  op.yield(Tensor::fromIndices(op, DType::Int64, shape));
}

static void importSparseConcat(OpContext &op) {
  size_t count = op.getInputs().size() / 3;
  ArrayRef<Tensor> values = op.getInputs().slice(count, count);
  Index rank = op[0].shape[1], listed = op.getInt("concat_dim");
  op.require(isInRange(listed + rank, rank * 2), "axis ", listed,
             " does not fit rank ", rank);
  Index axis = select(listed < 0, listed + rank, listed), offset = 0;
  const Tensor &first = op[2 * count];
  Tensors shifted;
  for (size_t part : llvm::seq(count)) {
    const Tensor &indices = op[part], &shape = op[2 * count + part];
    requireSparse(op, indices, values[part], shape);
    if (!op.requireShape(shape.shape, {rank}, "each dense shape"))
      return;
    Condition fits = holdsEverywhere(op, {rank}, [&](Indices at) {
      Scalar size = shape.at(at);
      return size >= 0 && (at[0] == axis || size == first.at(at));
    });
    op.require(fits, "the dense shapes may differ only along axis ", axis);
    shifted.push_back(
        generate(op, DType::Int64, indices.shape, [&](Indices at) {
          Scalar index = indices.at(at);
          return index + toPosition(op, select(at[1] == axis, offset, 0));
        }));
    offset = offset + shape.at({axis}).toIndex();
  }
  yieldSorted(op, concatenate(shifted, 0), concatenate(values, 0));
  op.yield(first.with({axis}, toPosition(op, offset)));
}

/// The first parts are one longer than the rest, if the size does not divide.
static void importSparseSplit(OpContext &op) {
  const Tensor &indices = op[1], &values = op[2], &shape = op[3];
  int64_t count = op.getInt("num_split");
  Index rank = shape.shape[0], listed = op[0].getIndex();
  requireSparse(op, indices, values, shape);
  if (!op.require(isInRange(listed + rank, rank * 2), "axis ", listed,
                  " does not fit rank ", rank))
    return;
  Index axis = select(listed < 0, listed + rank, listed),
        size = shape.at({axis}).toIndex();
  if (!op.require(count > 0 && count <= kMaxOutputs && count <= size,
                  "cannot split ", size, " into ", count, " parts"))
    return;
  auto getPlace = [&](Indices entry) { return indices.at({entry[0], axis}); };
  op.requireInRange(values.shape, getPlace, size, "index");
  auto getStart = [&](Index part) {
    return part * (size / count) + min(part, size % count);
  };
  Tensors allIndices, allValues, shapes;
  for (int64_t part : llvm::seq(count)) {
    Index start = getStart(part), length = getStart(part + 1) - start;
    Tensor kept = findOffsets(op, values.shape, [&](Indices entry) {
      return isInRange(getPlace(entry).toIndex() - start, length);
    });
    allIndices.push_back(
        generate(op, DType::Int64, {kept.shape[0], rank}, [&](Indices at) {
          Scalar index = indices.at({kept.at({at[0]}).toIndex(), at[1]});
          return index - toPosition(op, select(at[1] == axis, start, 0));
        }));
    allValues.push_back(gatherRows(values, kept));
    shapes.push_back(shape.with({axis}, toPosition(op, length)));
  }
  for (const Tensors &outputs : {allIndices, allValues, shapes})
    op.yieldAll(outputs);
}

/// Orders the entries by their row, and gives each of `numRows` rows that has
/// none the value of input 3. The `indices` are a matrix, or only the rows.
static void yieldFilledRows(OpContext &op, const Tensor &indices,
                            Index numRows) {
  const Tensor &values = op[1];
  numRows = op.getSize(numRows, "the number of rows");
  op.requireAddressable({numRows});
  Tensor rows = indices.getRank() == 1
                    ? indices
                    : extract(indices, Window(indices.shape).pick(1, 0));
  op.requireShape(values.shape, rows.shape, "the values");
  if (!op.requireInRange(rows, numRows, "row"))
    return;
  Tensor counts = countIds(rows, numRows);
  Tensor starts = getSplits(
      map(counts, DType::Int64, [](Scalar count) { return max(count, 1); }));
  Index total = max(starts.at({numRows}).toIndex(), 0);
  auto placeEntry = [&](Indices entry, const Tensors &state) -> Tensors {
    Index row = rows.at(entry).toIndex();
    Scalar place = state[1].at({row});
    return {state[0].with(entry, place), state[1].with({row}, place + 1)};
  };
  Tensor places =
      forEach(op, rows.shape, {zeros(op, DType::Int64, rows.shape), starts},
              placeEntry)
          .front();

  Tensor filled = getRowIds(starts, total);
  if (indices.getRank() > 1)
    filled =
        scatterById(generate(op, DType::Int64, {total, indices.shape[1]},
                             [&](Indices at) {
                               return select(at[1] == 0, filled.at({at[0]}), 0);
                             }),
                    indices, places, nullptr);
  op.yield(filled);
  op.yield(scatterById(fill(op, values.dtype, {total}, op[3].getScalar()),
                       values, places, nullptr));
  op.yield(map(counts, DType::Bool, [&](Scalar count) {
    return Scalar::fromCondition(op, count == 0);
  }));
  op.yield(places);
}

static void importFillEmptyRows(OpContext &op) {
  op.require(op[2].shape[0] > 0, "a scalar has no rows");
  if (requireSparse(op, op[0], op[1], op[2]))
    yieldFilledRows(op, op[0], op[2].getIndex());
}

static void importFillEmptyRowsGrad(OpContext &op) {
  const Tensor &places = op[0], &gradient = op[1];
  if (!op.requireInRange(places, gradient.shape[0], "index"))
    return;
  op.yield(gatherRows(gradient, places));
  Tensor uses = countIds(places, gradient.shape[0]);
  op.yield(sumWidened(
      op, gradient.dtype, {}, gradient.shape, [&](Indices, Indices at) {
        return select(uses.at(at) == 0, gradient.at(at).widen(), 0);
      }));
}

void tf::addSparseOps(OpTable &table) {
  table.add("SparseSlice",
            "i64:2 T:1 i64:1 i64:1 i64:1 -> output_indices output_values "
            "output_shape",
            kAnyDType, importSparseSlice);
  table.add("SparseSliceGrad", "T:1 i64:2 i64:1 i64:2", kNumbers,
            importSparseSliceGrad);
  table.add("SparseTensorDenseMatMul", "int:2 T:1 i64:1 T:2", kNumbers,
            importSparseMatMul);
  table.add("SparseToDense", "int:2- int:1 T:1- T:0", kAnyDType,
            importSparseToDense);
  table.add("SparseReorder", "i64:2 T:1 i64:1 -> output_indices output_values",
            kAnyDType, [](OpContext &op) {
              if (requireSparse(op, op[0], op[1], op[2]))
                yieldSorted(op, op[0], op[1]);
            });
  table.add("SparseReshape", "i64:2 i64:1 i64:1 -> output_indices output_shape",
            kAnyDType, importSparseReshape);
  table.add("SparseConcat",
            "i64:2* T:1* i64:1* -> output_indices output_values output_shape",
            kAnyDType, importSparseConcat);
  table.add("SparseSplit",
            "i64:0 i64:2 T:1 i64:1 -> output_indices*num_split "
            "output_values*num_split output_shape*num_split",
            kAnyDType, importSparseSplit);
  table.add("SparseFillEmptyRows",
            "i64:2 T:1 i64:1 T:0 -> output_indices output_values "
            "empty_row_indicator reverse_index_map",
            kAnyDType, importFillEmptyRows);
  table.add("RaggedFillEmptyRows",
            "i64:1 T:1 i64:0 T:0 -> output_value_rowids output_values "
            "empty_row_indicator reverse_index_map",
            kAnyDType, [](OpContext &op) {
              yieldFilledRows(op, op[0], op[2].getIndex());
            });
  table.add("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad",
            "i64:1 T:1 -> d_values d_default_value", kNumbers,
            importFillEmptyRowsGrad);
}
