//===- Sort.cpp - Sorting, and finding equal rows -------------------------===//

#include "spool/Import/Build/Sort.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace spool;
using namespace spool::build;

namespace {
/// Sorts items of type int64, each of which stands for a position.
class Ranking {
public:
  /// `precedes` must leave no ties.
  Ranking(Emitter &emitter, function_ref<Scalar(Index)> getItem,
          function_ref<Condition(Scalar, Scalar)> precedes)
      : emitter(emitter), getItem(getItem), precedes(precedes) {}

  /// The first `count` of `size` items, in O(size log count) steps.
  Tensor getBest(Index size, Index count) const;

private:
  Tensor listItems(Index count) const {
    return generate(emitter, DType::Int64, {count},
                    [&](Indices at) { return getItem(at[0]); });
  }
  Tensor sink(const Tensor &heap, Index size, Index slot, Scalar item) const;
  Tensor selectByHeap(Index size, Index count) const;
  Tensor mergeRuns(const Tensor &runs, Index length) const;
  Tensor sortByMerging(Index size) const;

  Emitter &emitter;
  function_ref<Scalar(Index)> getItem;
  function_ref<Condition(Scalar, Scalar)> precedes;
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
    auto read = [&](Index index) {
      return current.at({clamp(index, 0, max(size - 1, 0))});
    };
    Index child =
        select(left + 1 < size && precedes(read(left), read(left + 1)),
               left + 1, left);
    Condition sinks = left < size && precedes(item, read(child));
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

Tensor Ranking::selectByHeap(Index size, Index count) const {
  Tensor heap = listItems(count);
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
           Scalar item = getItem(next);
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

/// Joins each two sorted runs of `length` into one. It has no branch that
/// depends on the items, since none could be predicted.
Tensor Ranking::mergeRuns(const Tensor &runs, Index length) const {
  Index size = runs.shape[0];
  auto mergePair = [&](Indices pair, const Tensor &merged) {
    Index begin = pair[0] * length * 2, middle = min(begin + length, size);
    Index end = min(middle + length, size);
    auto take = [&](Index place, const Tensors &state) -> Tensors {
      Index left = state[1].getIndex(), right = middle + place - left;
      Scalar x = runs.at({min(left, size - 1)}),
             y = runs.at({min(right, size - 1)});
      Scalar takesLeft = Scalar::fromCondition(
          emitter, right >= end || (left < middle && precedes(x, y)));
      return {state[0].with({place}, select(takesLeft.isNonZero(), x, y)),
              Tensor::get(state[1].getScalar() + takesLeft.to(DType::Int64))};
    };
    return buildFor(emitter, begin, end,
                    {merged, Tensor::get(toPosition(emitter, begin))}, take)
        .front();
  };
  return updateEach({ceilDiv(size, max(length * 2, 1))},
                    zeros(emitter, DType::Int64, {size}), mergePair);
}

Tensor Ranking::sortByMerging(Index size) const {
  auto head = [&](const Tensors &state) {
    return LoopTest{state[1].getIndex() < size, state};
  };
  auto body = [&](const Tensors &state) -> Tensors {
    return {mergeRuns(state[0], state[1].getIndex()),
            Tensor::get(state[1].getScalar() * 2)};
  };
  llvm::BitVector varying;
  Tensor items = listItems(size);
  Tensors last =
      buildWhile(emitter, varying, {items, Tensor::get(toPosition(emitter, 1))},
                 head, body);
  return emitter.isHalted() ? items : last[0];
}

Tensor Ranking::getBest(Index size, Index count) const {
  constexpr int64_t kMinShare = 8, kMinMerged = 32;
  auto sortAll = [&] {
    return extract(sortByMerging(size), Window({size}).narrow(0, 0, count));
  };
  if (count.isIdenticalTo(size) && !(size < kMinMerged).isTrue())
    return sortAll();
  Tensors best = buildIf(
      emitter, count >= kMinMerged && count >= size / kMinShare,
      [&]() -> Tensors { return {sortAll()}; },
      [&]() -> Tensors { return {selectByHeap(size, count)}; });
  return emitter.isHalted() ? zeros(emitter, DType::Int64, {count})
                            : best.front();
}

/// The bits of `x`, which are the same for both zeros.
static Scalar getBits(Scalar x) {
  Emitter &emitter = x.getEmitter();
  if (x.getDType() == DType::String)
    return {emitter, x.getValue(), DType::Int64};
  if (!isFloat(x.getDType()))
    return x.to(DType::Int64);
  DType bits = x.getDType() == DType::Float64 ? DType::Int64 : DType::Int32;
  x = x.widen();
  return Scalar(emitter,
                emitter.fold<mlir::arith::BitcastOp>(
                    emitter.getType(bits), select(x == 0, 0, x).getValue()),
                bits)
      .to(DType::Int64);
}

Tensor build::rankValues(Emitter &emitter, DType dtype, Index size, Index count,
                         bool isFalling, function_ref<Scalar(Index)> getValue) {
  constexpr double kPositions = 0x1p31;
  // A narrow value fits into its item, which saves a load in each comparison.
  // TensorFlow's own positions are int32.
  if (getByteWidth(dtype) <= 4) {
    check(emitter, size <= INT32_MAX, ErrorCode::InvalidArgument,
          Message("cannot sort ", size, " values"));
    auto getItem = [&](Index position) {
      Scalar x = getValue(position), key = getBits(x);
      if (isFloat(dtype))
        key =
            select(isNaN(x), INT32_MAX, select(key < 0, key ^ INT32_MAX, key));
      return (isFalling ? -key : key) * kPositions +
             toPosition(emitter, position);
    };
    auto isLess = [](Scalar lhs, Scalar rhs) { return lhs < rhs; };
    return map(Ranking(emitter, getItem, isLess).getBest(size, count),
               DType::Int64,
               [](Scalar item) { return item & (kPositions - 1); });
  }
  auto getItem = [&](Index position) { return toPosition(emitter, position); };
  auto precedes = [&](Scalar lhs, Scalar rhs) {
    Scalar left = getValue((isFalling ? lhs : rhs).toIndex());
    Scalar right = getValue((isFalling ? rhs : lhs).toIndex());
    return isGreater(left, right) || (!isGreater(right, left) && lhs < rhs);
  };
  return Ranking(emitter, getItem, precedes).getBest(size, count);
}

std::pair<Tensor, Tensor> build::takeBest(const Tensor &x, Index count,
                                          bool isFalling) {
  Emitter &emitter = *x.emitter;
  Index size = x.shape.back();
  Indices rows = Indices(x.shape).drop_back();
  Shape shape = join(rows, count);
  Tensor best = updateEach(
      skipIfEmpty(rows, count), zeros(emitter, DType::Int64, shape),
      [&](Indices row, const Tensor &found) {
        auto getValue = [&](Index at) { return x.at(join(row, at)); };
        return insert(
            rankValues(emitter, x.dtype, size, count, isFalling, getValue),
            found, getRowWindow(shape, row));
      });
  Tensor values = generate(emitter, x.dtype, shape, [&](Indices at) {
    return x.at(join(at.drop_back(), best.at(at).toIndex()));
  });

  return {values, best};
}

Tensor build::listSlices(const Tensor &x, int64_t axis) {
  Index size = x.shape[axis];
  Shape rest = removeDim(x.shape, axis);
  return reshape(generate(*x.emitter, x.dtype, join(size, rest),
                          [&](Indices at) {
                            return x.at(
                                insertDim(at.drop_front(), axis, at[0]));
                          }),
                 {size, product(rest)});
}

Scalar build::compareRows(const Tensor &keys, Index lhs, Index rhs) {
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

Tensor build::sortRows(const Tensor &keys) {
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
    auto getItem = [&](Index row) { return toPosition(emitter, row); };
    auto precedes = [&](Scalar lhs, Scalar rhs) {
      return isBefore(lhs.toIndex(), rhs.toIndex());
    };
    return {Ranking(emitter, getItem, precedes).getBest(count, count)};
  };
  return updateIf(emitter, isMixed.isNonZero(), {listPositions(emitter, count)},
                  sort)
      .front();
}

/// From the group of each row, room for all first rows, and the count.
static Groups takeGroups(const Tensors &state) {
  return {state[0],
          extract(state[1], Window(state[1].shape)
                                .narrow(0, 0, max(state[2].getIndex(), 0)))};
}

Groups Groups::sort(const Tensor &keys) {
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
  return takeGroups(buildFor(emitter, 0, keys.shape[0],
                             {none, none, zeros(emitter, DType::Int64, {})},
                             visit));
}

/// A number below 2^32 in which each bit of the row counts.
static Scalar hashRow(const Tensor &keys, Index row) {
  Emitter &emitter = *keys.emitter;
  auto mix = [&](Index column, Scalar hash) {
    Scalar x = keys.at({row, column});
    // Rows with NaN all differ, and so must not crowd into one slot.
    hash = hash ^ select(isNaN(x), toPosition(emitter, row), getBits(x))
                      .to(DType::UInt64);
    for (uint64_t factor : {0xbf58476d1ce4e5b9, 0x94d049bb133111eb})
      hash = (hash ^ (hash >> 31)) *
             Scalar::getBits(emitter, DType::UInt64, factor);
    return hash;
  };
  Scalar hash = Scalar::get(emitter, DType::UInt64, 0);
  return (keys.shape[1].is(1) ? mix(0, hash)
                              : accumulate(0, keys.shape[1], hash, mix)) >>
         32;
}

Groups Groups::hash(const Tensor &keys) {
  Emitter &emitter = *keys.emitter;
  // A slot of the table holds a group, or -1. Most stay free, which keeps the
  // first probe easy to predict.
  Index count = keys.shape[0], numSlots = count * 4;
  auto visit = [&](Index row, const Tensors &state) -> Tensors {
    const Tensor &firsts = state[1], &table = state[3];
    auto isTakenByOther = [&](const Tensors &slot) {
      Index group = table.at({slot[0].getIndex()}).toIndex();
      Index first = firsts.at({max(group, 0)}).toIndex();
      return LoopTest{group >= 0 && compareRows(keys, first, row) != 0, slot};
    };
    auto goOn = [&](const Tensors &slot) -> Tensors {
      Index next = slot[0].getIndex() + 1;
      return {
          Tensor::get(toPosition(emitter, select(next < numSlots, next, 0)))};
    };
    Scalar home =
        (hashRow(keys, row) * Scalar::fromIndex(emitter, DType::UInt64,
                                                min(numSlots, UINT32_MAX))) >>
        32;
    llvm::BitVector varying;
    Tensors slot =
        buildWhile(emitter, varying, {Tensor::get(home.to(DType::Int64))},
                   isTakenByOther, goOn);
    if (emitter.isHalted())
      return state;
    Scalar known = table.at({slot[0].getIndex()}), total = state[2].getScalar();
    Scalar group = select(known < 0, total, known);
    return {state[0].with({row}, group),
            firsts.with({total.toIndex()}, toPosition(emitter, row)),
            Tensor::get(max(total, group + 1)),
            table.with({slot[0].getIndex()}, group)};
  };
  Tensor none = zeros(emitter, DType::Int64, {count});
  return takeGroups(buildFor(emitter, 0, count,
                             {none, none, zeros(emitter, DType::Int64, {}),
                              fill(emitter, DType::Int64, {numSlots}, -1)},
                             visit));
}
