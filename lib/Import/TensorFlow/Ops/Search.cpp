//===- Search.cpp - Searching and sorting ---------------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// Sorts positions by `isBefore`, which must leave no ties.
class Ranking {
public:
  Ranking(Emitter &emitter, function_ref<Condition(Index, Index)> isBefore)
      : emitter(emitter), isBefore(isBefore) {}

  /// The first `count` of `size` positions, in O(size log count) steps.
  Tensor getBest(Index size, Index count) const;

private:
  Condition precedes(Scalar lhs, Scalar rhs) const {
    return isBefore(lhs.toIndex(), rhs.toIndex());
  }
  Tensor sink(const Tensor &heap, Index size, Index slot, Scalar item) const;

  Emitter &emitter;
  function_ref<Condition(Index, Index)> isBefore;
};
} // namespace

/// NaN counts as the largest value.
static Condition isGreater(Scalar x, Scalar y) {
  return x > y || (isNaN(x) && !isNaN(y));
}

static Tensor listPositions(Emitter &emitter, Index count) {
  return generate(emitter, DType::Int64, {count},
                  [&](Indices at) { return toPosition(emitter, at[0]); });
}

/// Puts `item` at or below `slot` of a heap, whose root comes last in the
/// order.
Tensor Ranking::sink(const Tensor &heap, Index size, Index slot,
                     Scalar item) const {
  auto head = [&](Tensors values) -> LoopTest {
    const Tensor &current = values[0];
    Index left = values[1].getIndex() * 2 + 1;
    auto getItem = [&](Index index) {
      return current.at({clamp(index, 0, max(size - 1, 0))});
    };
    Index child =
        select(left + 1 < size && precedes(getItem(left), getItem(left + 1)),
               left + 1, left);
    Condition sinks = left < size && precedes(item, getItem(child));
    values.push_back(Tensor::get(toPosition(emitter, child)));
    return {sinks, values};
  };
  auto body = [&](const Tensors &values) -> Tensors {
    Scalar raised = values[0].at({values[2].getIndex()});
    return {values[0].with({values[1].getIndex()}, raised), values[2]};
  };
  llvm::BitVector varying;
  Tensors last =
      buildWhile(emitter, varying,
                 {heap, Tensor::get(toPosition(emitter, slot))}, head, body);
  return emitter.isHalted() ? heap : last[0].with({last[1].getIndex()}, item);
}

Tensor Ranking::getBest(Index size, Index count) const {
  Tensor heap = listPositions(emitter, count);
  auto repeat = [&](Index begin, Index end,
                    function_ref<Tensor(Index, const Tensor &)> step) {
    heap = buildFor(emitter, begin, end, {heap},
                    [&](Index counter, Tensors values) {
                      return Tensors{step(counter, values[0])};
                    })
               .front();
  };
  repeat(0, count / 2, [&](Index counter, const Tensor &current) {
    Index slot = count / 2 - 1 - counter;
    return sink(current, count, slot, current.at({slot}));
  });
  repeat(count, select(count == 0, 0, size),
         [&](Index next, const Tensor &current) {
           Scalar item = toPosition(emitter, next);
           return updateIf(
                      emitter, precedes(item, current.at({0})), {current},
                      [&] { return Tensors{sink(current, count, 0, item)}; })
               .front();
         });
  repeat(1, count, [&](Index counter, const Tensor &current) {
    Index end = count - counter;
    Scalar item = current.at({end});
    return sink(current.with({end}, current.at({0})), end, 0, item);
  });
  return heap;
}

static void importTopK(OpContext &op) {
  const Tensor &x = op[0];
  DType dtype = op.getDType("index_type", DType::Int32);
  if (!op.require(isInteger(op[1].dtype) && isInteger(dtype),
                  "k and the indices must be integers"))
    return;
  Index count = op.getSize(op[1].getIndex(), "k"), size = x.shape.back();
  op.require(count <= size, "cannot take the top ", count, " of ", size);

  Indices rows = Indices(x.shape).drop_back();
  Shape shape = join(rows, count);
  Tensor best =
      updateEach(skipIfEmpty(rows, count), zeros(op, DType::Int64, shape),
                 [&](Indices row, const Tensor &found) {
                   auto isBefore = [&](Index lhs, Index rhs) {
                     Scalar left = x.at(join(row, lhs)),
                            right = x.at(join(row, rhs));
                     return isGreater(left, right) ||
                            (!isGreater(right, left) && lhs < rhs);
                   };
                   return insert(Ranking(op, isBefore).getBest(size, count),
                                 found, getRowWindow(shape, row));
                 });
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    return x.at(join(at.drop_back(), best.at(at).toIndex()));
  }));
  op.yield(convert(best, dtype));
}

static void importNthElement(OpContext &op) {
  const Tensor &x = op[0];
  Index size = x.shape.back(), place = op[1].getIndex();
  if (!op.require(isInRange(place, size), "there is no element ", place,
                  " among ", size))
    return;
  bool isFalling = op.getBool("reverse");
  Indices rows = Indices(x.shape).drop_back();
  op.yield(updateEach(
      rows, zeros(op, x.dtype, rows), [&](Indices row, const Tensor &found) {
        auto isBefore = [&](Index lhs, Index rhs) {
          Scalar left = x.at(join(row, isFalling ? lhs : rhs)),
                 right = x.at(join(row, isFalling ? rhs : lhs));
          return isGreater(left, right) ||
                 (!isGreater(right, left) && lhs < rhs);
        };
        Tensor best = Ranking(op, isBefore).getBest(size, max(place, 0) + 1);
        return found.with(row, x.at(join(row, best.at({place}).toIndex())));
      }));
}

Scalar tf::compareRows(const Tensor &keys, Index lhs, Index rhs) {
  Scalar order = Scalar::get(*keys.emitter, DType::Int32, 0);
  auto refine = [&](Index column, Scalar earlier) {
    Scalar x = keys.at({lhs, column}), y = keys.at({rhs, column});
    Condition areNaN = isNaN(x) && isNaN(y);
    Condition isLess = isGreater(y, x) || (areNaN && lhs < rhs);
    Condition isMore = isGreater(x, y) || (areNaN && lhs > rhs);
    return select(earlier != 0, earlier,
                  select(isLess, -1, select(isMore, 1, earlier)));
  };
  std::optional<int64_t> width = countUpTo(keys.shape[1], kMaxDynamicRank);
  if (!width)
    return accumulate(0, keys.shape[1], order, refine);
  for (int64_t column : llvm::seq(*width))
    order = refine(column, order);
  return order;
}

Tensor tf::sortRows(const Tensor &keys) {
  Emitter &emitter = *keys.emitter;
  Index count = keys.shape[0];
  auto isBefore = [&](Index lhs, Index rhs) {
    Scalar order = compareRows(keys, lhs, rhs);
    return order < 0 || (order == 0 && lhs < rhs);
  };
  Scalar isMixed = accumulate(
      1, count, Scalar::fromCondition(emitter, false),
      [&](Index row, Scalar earlier) {
        return earlier | Scalar::fromCondition(emitter, isBefore(row, row - 1));
      });
  auto sort = [&]() -> Tensors {
    return {Ranking(emitter, isBefore).getBest(count, count)};
  };
  return updateIf(emitter, isMixed.isNonZero(), {listPositions(emitter, count)},
                  sort)
      .front();
}

Groups::Groups(const Tensor &keys) {
  Emitter &emitter = *keys.emitter;
  // Equal rows become neighbours, with their first occurrence in front.
  Tensor order = sortRows(keys);
  auto visit = [&](Index place, const Tensors &state) -> Tensors {
    Scalar row = order.at({place});
    Index before = order.at({max(place - 1, 0)}).toIndex();
    Condition isNew =
        place == 0 || compareRows(keys, before, row.toIndex()) != 0;
    Scalar count = state[2].getScalar();
    count = select(isNew, count + 1, count);
    Index id = (count - 1).toIndex();
    return {state[0].with({row.toIndex()}, count - 1),
            state[1].with({id}, select(isNew, row, state[1].at({id}))),
            Tensor::get(count)};
  };
  Tensor none = zeros(emitter, DType::Int64, {keys.shape[0]});
  Tensors last =
      buildFor(emitter, 0, keys.shape[0],
               {none, none, zeros(emitter, DType::Int64, {})}, visit);
  ids = last[0];
  firsts = extract(last[1],
                   Window(none.shape).narrow(0, 0, max(last[2].getIndex(), 0)));
}

/// Finds the distinct slices of input 0 along `axis`.
static void yieldUnique(OpContext &op, int64_t axis, bool givesCounts) {
  const Tensor &x = op[0];
  Index size = x.shape[axis];
  Shape rest = removeDim(x.shape, axis);
  Tensor keys =
      reshape(generate(op, x.dtype, join(size, rest),
                       [&](Indices at) {
                         return x.at(insertDim(at.drop_front(), axis, at[0]));
                       }),
              {size, product(rest)});
  // The slices are numbered in the order of their first occurrence.
  Groups groups(keys);
  Tensor distinct = findOffsets(op, {size}, [&](Indices at) {
    return groups.getFirstEqual(at[0]) == at[0];
  });
  Index count = distinct.shape[0];
  DType dtype = op.getIndexDType("out_idx");
  Tensor numbers = updateEach(
      {count}, zeros(op, dtype, {size}), [&](Indices at, const Tensor &found) {
        return found.with({distinct.at(at).toIndex()},
                          Scalar::fromIndex(op, dtype, at[0]));
      });
  Tensor ids = generate(op, dtype, {size}, [&](Indices at) {
    return numbers.at({groups.getFirstEqual(at[0])});
  });
  op.yield(
      generate(op, x.dtype, replaceDim(x.shape, axis, count), [&](Indices at) {
        return x.at(replaceDim(at, axis, distinct.at({at[axis]}).toIndex()));
      }));
  op.yield(ids);
  if (givesCounts)
    op.yield(convert(countIds(ids, count), dtype));
}

/// Input 1 lists the axis, or nothing for a vector.
static void importUniqueAlong(OpContext &op, bool givesCounts) {
  const Tensor &x = op[0];
  op.require(op[1].shape[0] <= 1, "expects one axis or none");
  bool hasAxis = op.chooseWhether(op[1].shape[0] != 0);
  op.require(hasAxis || x.getRank() == 1, "expects an axis for shape ",
             x.shape);
  if (std::optional<int64_t> axis =
          op.getAxis(hasAxis ? op[1].getIndex() : 0, x.getRank()))
    yieldUnique(op, *axis, givesCounts);
}

static void importListDiff(OpContext &op) {
  const Tensor &x = op[0], &excluded = op[1];
  Index start = excluded.shape[0];
  Groups groups(toColumn(concatenate({excluded, x}, 0)));
  Tensor kept = findOffsets(op, x.shape, [&](Indices at) {
    return groups.getFirstEqual(start + at[0]) >= start;
  });
  op.yieldAll(
      {gatherRows(x, kept), convert(kept, op.getIndexDType("out_idx"))});
}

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
  table.add("NthElement", "T:1+ i32:0", kReals, importNthElement);
  table.add("UnravelIndex", "T:1- T:1", kIndices, importUnravelIndex);
  table.add("LowerBound", "T:2 T:2", kReals,
            [](OpContext &op) { importBound(op, /*isUpper=*/false); });
  table.add("UpperBound", "T:2 T:2", kReals,
            [](OpContext &op) { importBound(op, /*isUpper=*/true); });
  table.add("TopKV2", "T:1+ any:0 -> values indices", kReals, importTopK);
  auto addUnique = [&](StringRef name, StringRef nameWithAxis,
                       bool givesCounts) {
    std::string outputs = givesCounts ? " -> y idx count" : " -> y idx";
    table.add(name, "T:1" + outputs, kReals | kBool | kString,
              [=](OpContext &op) { yieldUnique(op, 0, givesCounts); });
    table.add(nameWithAxis, "T:1+ int:1" + outputs, kReals | kBool | kString,
              [=](OpContext &op) { importUniqueAlong(op, givesCounts); });
  };
  addUnique("Unique", "UniqueV2", /*givesCounts=*/false);
  addUnique("UniqueWithCounts", "UniqueWithCountsV2", /*givesCounts=*/true);
  table.add("ListDiff", "T:1 T:1 -> out idx", kReals | kString, importListDiff);
  table.add("Where", "T", kAnyDType, importWhere);
}
