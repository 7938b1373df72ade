//===- SparseMath.cpp - Arithmetic on sparse tensors ----------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

/// Combines each of `values` into the element of `dense` that `indices` lists.
static Tensor scatterEntries(const Tensor &dense, const Tensor &indices,
                             const Tensor &values, Combiner combine) {
  return scatterRows(dense, values, values.shape, combine, [&](Indices entry) {
    return std::pair(getListedPosition(indices, entry[0], dense.shape.size()),
                     Condition(true));
  });
}

static void importAddToDense(OpContext &op) {
  const Tensor &dense = op[3];
  requireSparse(op, op[0], op[1], op[2]);
  op.requireShape(op[2].shape, {dense.getRank()}, "the dense shape");
  if (op.requireShape(dense.shape, op.getIndices(op[2]), "the dense operand") &&
      requireInside(op, op[0], dense.shape))
    op.yield(scatterEntries(dense, op[0], op[1], tf::operator+));
}

/// Combines each entry with the element of a dense tensor that is broadcast.
static void importWithDense(OpContext &op, Combiner combine,
                            bool divides = false) {
  const Tensor &indices = op[0], &values = op[1], &dense = op[3];
  requireSparse(op, indices, values, op[2]);
  Shape shape = op.getShape(op[2]);
  Condition fits = dense.shape.size() <= shape.size();
  for (auto [size, full] :
       llvm::zip(llvm::reverse(dense.shape), llvm::reverse(shape)))
    fits = fits && (size == full || (size == 1 && full > 0));
  if (!op.require(fits, "shape ", dense.shape, " does not broadcast to ",
                  shape) ||
      !requireInside(op, indices, shape))
    return;
  auto read = [&](Indices entry) {
    return atBroadcast(
        dense, getListedPosition(indices, entry[0], shape.size()), shape);
  };
  if (divides && isInteger(values.dtype))
    op.require(holdsEverywhere(op, values.shape,
                               [&](Indices entry) { return read(entry) != 0; }),
               "integer division by zero");
  op.yield(generate(op, values.dtype, values.shape, [&](Indices entry) {
    Scalar value = values.at(entry);
    return combine(value, read(entry));
  }));
}

static void importReduce(OpContext &op, bool isMax, bool givesSparse) {
  const Tensor &indices = op[0], &axes = op[3];
  Tensor values = convert(op[1], widen(op[1].dtype));
  requireSparse(op, indices, values, op[2]);
  Shape full = op.getShape(op[2]);
  auto rank = static_cast<int64_t>(full.size());
  op.require(holdsEverywhere(op, axes.shape,
                             [&](Indices at) {
                               return isInRange(axes.at(at).toIndex() + rank,
                                                2 * rank);
                             }),
             "an axis is not in [", -rank, ", ", rank, ")");

  // For each dimension of the result, the column of the indices that gives it.
  // That is -1 for one which is reduced and kept.
  bool keepsDims = op.getBool("keep_dims");
  Shape columns(rank, -1);
  Index numKept = 0;
  for (int64_t dim : llvm::seq(rank)) {
    Condition stays = holdsEverywhere(op, axes.shape, [&](Indices at) {
      Index axis = axes.at(at).toIndex();
      return axis != dim && axis != dim - rank;
    });
    for (int64_t place : llvm::seq(dim + 1))
      columns[place] = select(stays && numKept == place, dim, columns[place]);
    numKept = select(keepsDims || stays, numKept + 1, numKept);
  }
  columns.resize(op.chooseInRange(numKept, 0, rank + 1));
  if (op.isHalted())
    return;
  Shape shape;
  for (Index column : columns)
    shape.push_back(select(column < 0, 1, pick(full, max(column, 0))));
  Tensor keys = generate(
      op, DType::Int64, {values.shape[0], static_cast<int64_t>(shape.size())},
      [&](Indices at) {
        Index column = pick(columns, at[1]);
        return select(column < 0, 0, indices.at({at[0], max(column, 0)}));
      });

  // A maximum starts at one of its terms, and is zero without any.
  auto combine = [&](Indices target, const Tensor &positions) {
    Tensor result = zeros(op, values.dtype, target);
    if (isMax)
      result =
          scatterEntries(scatterEntries(result, positions, values, nullptr),
                         positions, values, keepHigher);
    else
      result = scatterEntries(result, positions, values, tf::operator+);
    return convert(result, op[1].dtype);
  };
  if (!givesSparse) {
    if (requireInside(op, keys, shape))
      op.yield(combine(shape, keys));
    return;
  }
  auto groups = Groups::sort(keys);
  op.yieldAll({gatherRows(keys, groups.firsts),
               combine(groups.firsts.shape, toColumn(groups.ids)),
               Tensor::fromIndices(op, DType::Int64, shape)});
}

/// The results are in the order of the sorted indices.
static void importSoftmax(OpContext &op) {
  requireSparse(op, op[0], op[1], op[2]);
  Index rank = op[0].shape[1];
  if (!op.require(rank >= 2, "expects rank 2 or more, but got ", rank))
    return;
  DType working = widen(op[1].dtype);
  Tensor order = sortRows(op[0]);
  Tensor indices = gatherRows(op[0], order);
  Tensor logits = convert(gatherRows(op[1], order), working);
  auto rows = Groups::sort(
      extract(indices, Window(indices.shape).narrow(1, 0, max(rank - 1, 0))));
  auto getRow = [&](Indices at) { return rows.ids.at(at).toIndex(); };
  Tensor highest = scatterById(fill(op, working, rows.firsts.shape, -INFINITY),
                               logits, rows.ids, keepHigher);
  Tensor powers = generate(op, working, logits.shape, [&](Indices at) {
    Scalar logit = logits.at(at);
    return exp(logit - highest.at({getRow(at)}));
  });
  Tensor totals = scatterById(zeros(op, working, rows.firsts.shape), powers,
                              rows.ids, tf::operator+);
  op.yield(generate(op, op[1].dtype, logits.shape, [&](Indices at) {
    Scalar power = powers.at(at);
    return (power / totals.at({getRow(at)})).to(op[1].dtype);
  }));
}

/// Merges two runs of sorted `indices`, which end at `middle` and before the
/// last row. Gives the row that each run contributes to each step, or else that
/// last row. There is a step for every row, so some may have neither.
static std::pair<Tensor, Tensor> merge(const Tensor &indices, Index middle,
                                       Index end) {
  Emitter &emitter = *indices.emitter;
  auto toTensor = [&](Index index) {
    return Tensor::get(toPosition(emitter, index));
  };
  auto step = [&](Index count, const Tensors &state) -> Tensors {
    Index left = state[2].getIndex(), right = state[3].getIndex();
    Scalar order = compareRows(indices, left, right);
    Condition takesLeft = left < middle && (right >= end || order <= 0);
    Condition takesRight = right < end && (left >= middle || order >= 0);
    return {state[0].with({count},
                          toPosition(emitter, select(takesLeft, left, end))),
            state[1].with({count},
                          toPosition(emitter, select(takesRight, right, end))),
            toTensor(select(takesLeft, left + 1, left)),
            toTensor(select(takesRight, right + 1, right))};
  };
  Tensor none = zeros(emitter, DType::Int64, {end});
  Tensors last = buildFor(emitter, 0, end,
                          {none, none, toTensor(0), toTensor(middle)}, step);
  return {last[0], last[1]};
}

/// Yields the indices and values of the two sparse inputs combined. Where both
/// have an entry, the result has one unless `isNegligible`.
static void yieldUnion(OpContext &op, Combiner combine,
                       function_ref<Condition(Scalar)> isNegligible = nullptr) {
  requireSparse(op, op[0], op[1], op[2]);
  requireSparse(op, op[3], op[4], op[5]);
  Index rank = op[0].shape[1];
  op.require(rank > 0, "cannot combine sparse scalars");
  op.requireShape(op[5].shape, op[2].shape, "the second dense shape");
  op.require(
      holdsEverywhere(op, op[2].shape,
                      [&](Indices at) { return op[2].at(at) == op[5].at(at); }),
      "the dense shapes differ");
  if (op.isHalted())
    return;
  // A last entry of zero stands in for a missing one.
  DType dtype = op[1].dtype;
  Tensor indices =
      concatenate({op[0], op[3], zeros(op, DType::Int64, {1, rank})}, 0);
  Tensor values = concatenate({op[1], op[4], zeros(op, dtype, {1})}, 0);
  Index end = op[1].shape[0] + op[4].shape[0];
  Tensor lefts, rights;
  std::tie(lefts, rights) = merge(indices, op[1].shape[0], end);
  Tensor combined = generate(op, dtype, {end}, [&](Indices at) {
    Scalar left = values.at({lefts.at(at).toIndex()});
    return combine(left, values.at({rights.at(at).toIndex()}));
  });
  Tensor kept = findOffsets(op, {end}, [&](Indices at) {
    Condition hasLeft = lefts.at(at).toIndex() < end;
    Condition hasRight = rights.at(at).toIndex() < end;
    Condition cancels = isNegligible ? isNegligible(combined.at(at)) : false;
    return (hasLeft || hasRight) && !(hasLeft && hasRight && cancels);
  });
  Tensor sources = map(kept, DType::Int64, [&](Scalar step) {
    Scalar left = lefts.at({step.toIndex()});
    return min(left, rights.at({step.toIndex()}));
  });
  op.yieldAll({gatherRows(indices, sources), gatherRows(combined, kept)});
}

static void importAdd(OpContext &op) {
  Scalar threshold = op[6].getScalar();
  if (!op.require(!isComplex(op[6].dtype), "the threshold cannot be complex"))
    return;
  yieldUnion(op, tf::operator+, [&](Scalar sum) {
    if (isComplex(sum.getDType()))
      sum = sqrt(getReal(sum * conjugate(sum)));
    return !(threshold.to(sum.getDType()) <= abs(sum));
  });
  op.yield(op[2]);
}

/// Each entry of an operand gets the gradient of the sum's entry at its index.
static void importAddGrad(OpContext &op) {
  const Tensor &gradient = op[0], &summed = op[3];
  Index count = gradient.shape[0], rank = summed.shape[1];
  op.requireShape(summed.shape, {count, rank}, "the sum's indices");
  for (const Tensor &indices : op.getInputs().slice(1, 2))
    op.requireShape(indices.shape, {indices.shape[0], rank}, "the indices");
  if (op.isHalted())
    return;
  auto groups = Groups::sort(concatenate({summed, op[1], op[2]}, 0));
  Tensor padded = pad(gradient, {0}, {1}, 0);
  Index start = count;
  for (const Tensor &indices : op.getInputs().slice(1, 2)) {
    op.yield(generate(op, gradient.dtype, {indices.shape[0]}, [&](Indices at) {
      return padded.at({min(groups.getFirstEqual(start + at[0]), count)});
    }));
    start = start + indices.shape[0];
  }
}

void tf::addSparseMathOps(OpTable &table) {
  const std::string sparse = "i64:2 T:1 i64:1 ";
  table.add("SparseTensorDenseAdd", "int:2 T:1 int:1 T:1+", kNumbers,
            importAddToDense);
  table.add("SparseDenseCwiseAdd", sparse + "T", kReals,
            [](OpContext &op) { importWithDense(op, tf::operator+); });
  table.add("SparseDenseCwiseMul", sparse + "T", kReals,
            [](OpContext &op) { importWithDense(op, tf::operator*); });
  table.add("SparseDenseCwiseDiv", sparse + "T", kReals, [](OpContext &op) {
    importWithDense(op, tf::operator/, /*divides=*/true);
  });

  auto addReduce = [&](StringRef name, StringRef sparseName, bool isMax) {
    DTypeSet dtypes = isMax ? kReals : kNumbers;
    table.add(name, sparse + "i32:1-", dtypes, [=](OpContext &op) {
      importReduce(op, isMax, /*givesSparse=*/false);
    });
    table.add(
        sparseName,
        sparse + "i32:1- -> output_indices output_values output_shape", dtypes,
        [=](OpContext &op) { importReduce(op, isMax, /*givesSparse=*/true); });
  };
  addReduce("SparseReduceSum", "SparseReduceSumSparse", /*isMax=*/false);
  addReduce("SparseReduceMax", "SparseReduceMaxSparse", /*isMax=*/true);
  table.add("SparseSoftmax", sparse, kFloats, importSoftmax);

  table.add("SparseAdd",
            sparse + sparse + "any:0 -> sum_indices sum_values sum_shape",
            kNumbers, importAdd);
  table.add("SparseAddGrad", "T:1 i64:2 i64:2 i64:2 -> a_val_grad b_val_grad",
            kNumbers, importAddGrad);
  std::string pair = sparse + sparse + "-> output_indices output_values";
  table.add("SparseSparseMaximum", pair, kReals,
            [](OpContext &op) { yieldUnion(op, keepHigher); });
  table.add("SparseSparseMinimum", pair, kReals,
            [](OpContext &op) { yieldUnion(op, keepLower); });
}
