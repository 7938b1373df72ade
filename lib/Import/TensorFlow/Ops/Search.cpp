//===- Search.cpp - Finding positions -------------------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

static void importWhere(OpContext &op) {
  const Tensor &x = op[0];
  Tensor offsets = findOffsets(
      op, x.shape, [&](Indices at) { return x.at(at).isNonZero(); });
  op.yield(generate(
      op, DType::Int64, {offsets.shape[0], x.getRank()}, [&](Indices at) {
        Shape position = delinearize(offsets.at({at[0]}).toIndex(), x.shape);
        return toPosition(op, pick(position, at[1]));
      }));
}

static void importUnravelIndex(OpContext &op) {
  const Tensor &offsets = op[0];
  Shape shape = op.getShape(op[1]);
  op.requireAddressable(shape);
  Index total = product(shape);
  op.require(offsets.getNumElements() > 0, "there are no indices");
  op.require(total > 0 &&
                 total <= Scalar::getHighest(op, offsets.dtype).toIndex(),
             "cannot index shape ", shape, " with ", offsets.dtype);
  if (!op.require(holdsEverywhere(op, offsets.shape,
                                  [&](Indices at) {
                                    return offsets.at(at).toIndex() < total;
                                  }),
                  "an index is outside shape ", shape))
    return;
  op.yield(generate(
      op, offsets.dtype, join(op[1].shape, offsets.shape), [&](Indices at) {
        // A negative index counts from the end.
        Index offset = offsets.at(at.drop_front()).toIndex() % max(total, 1);
        Shape position =
            delinearize(select(offset < 0, offset + total, offset), shape);
        return Scalar::fromIndex(op, offsets.dtype,
                                 position.empty() ? 0 : pick(position, at[0]));
      }));
}

/// A row with a value that is not finite, or without the target, says no.
static void importInTopK(OpContext &op) {
  Index count = op.getInputs().size() > 2 ? op[2].getIndex() : op.getInt("k");
  const Tensor &scores = op[0], &targets = op[1];
  Index classes = scores.shape[1];
  if (!op.requireShape(targets.shape, {scores.shape[0]}, "the targets"))
    return;
  Tensor rivals = reduce(
      op, Reducer::Sum, DType::Int64, targets.shape, {classes},
      [&](Indices row, Indices column) {
        Scalar score = scores.at(join(row, column));
        Index target = clamp(targets.at(row).toIndex(), 0, classes - 1);
        return toPosition(
            op, select(abs(score) < INFINITY,
                       select(score > scores.at({row[0], target}), Index(1), 0),
                       classes));
      });
  op.yield(generate(op, DType::Bool, targets.shape, [&](Indices row) {
    return Scalar::fromCondition(
        op, isInRange(targets.at(row).toIndex(), classes) &&
                rivals.at(row).toIndex() < min(count, classes));
  }));
}

/// Searches each row of input 0 by halves, for the values in that row of
/// input 1.
static void importBound(OpContext &op, bool isUpper) {
  const Tensor &sorted = op[0], &values = op[1];
  DType dtype = op.getDType("out_type", DType::Int32);
  op.require(dtype == DType::Int32 || dtype == DType::Int64,
             "positions cannot be of ", dtype);
  if (!op.requireEqual(sorted.shape[0], values.shape[0], "shapes ",
                       sorted.shape, " and ", values.shape,
                       " differ in their rows"))
    return;
  auto toTensor = [&](Index index) {
    return Tensor::get(toPosition(op, index));
  };
  op.yield(updateEach(
      values.shape, zeros(op, dtype, values.shape),
      [&](Indices at, const Tensor &found) {
        // A range is its start and its length.
        auto head = [&](const Tensors &range) {
          return LoopTest{range[1].getIndex() > 0, range};
        };
        auto halve = [&](const Tensors &range) -> Tensors {
          Index start = range[0].getIndex(), length = range[1].getIndex(),
                half = length / 2;
          Scalar middle = sorted.at({at[0], start + half}),
                 value = values.at(at);
          Condition isAfter = isUpper ? !(value < middle) : middle < value;
          return {toTensor(select(isAfter, start + half + 1, start)),
                  toTensor(select(isAfter, length - half - 1, half))};
        };
        llvm::BitVector varying;
        Tensors last = buildWhile(
            op, varying, {toTensor(0), toTensor(sorted.shape[1])}, head, halve);
        return op.isHalted() ? found
                             : found.with(at, last[0].getScalar().to(dtype));
      }));
}

void tf::addSearchOps(OpTable &table) {
  table.add("InTopKV2", "any:2 T:1 T:0", kIndices, [](OpContext &op) {
    if (op.require(op[0].dtype == DType::Float32, "scores cannot be of ",
                   op[0].dtype))
      importInTopK(op);
  });
  table.add("InTopK", "f32:2 T:1", kIndices, importInTopK);
  table.add("UnravelIndex", "T:1- T:1", kIndices, importUnravelIndex);
  table.add("LowerBound", "T:2 T:2", kReals,
            [](OpContext &op) { importBound(op, /*isUpper=*/false); });
  table.add("UpperBound", "T:2 T:2", kReals,
            [](OpContext &op) { importBound(op, /*isUpper=*/true); });
  addSortOps(table);
  table.add("Where", "T", kAnyDType, importWhere);
}
