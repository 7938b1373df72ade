//===- Suppression.cpp - Non-maximum suppression --------------------------===//

#include "spool/Import/Build/Suppression.h"

#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::build;

static constexpr DType kReal = DType::Float32;

Picks build::pickBoxes(NodeBuilder &op, const Tensor &scores, Scalar threshold,
                       Index perClass, Index total, Rescore rescore) {
  enum State : uint8_t { Live, Best, Taken, Classes, Boxes, Scores, Count };
  Index classes = scores.shape[0], size = scores.shape[1];
  auto admit = [&](Scalar score) {
    return select(score > threshold, score, kGone);
  };
  auto toInteger = [&](Index index) {
    return Scalar::fromIndex(op, DType::Int32, index);
  };
  auto getMax = [&](const Tensor &vector) {
    return reduceAll(op, Reducer::Max, kReal, vector.shape,
                     [&](Indices at) { return vector.at(at); });
  };
  op.require(size <= INT32_MAX && classes <= INT32_MAX,
             "there are more boxes than int32 can number");
  Tensor live =
      map(scores, kReal, [&](Scalar score) { return admit(score.to(kReal)); });
  Tensor best = reduce(
      op, Reducer::Max, kReal, classes, size,
      [&](Indices kind, Indices box) { return live.at(join(kind, box)); });

  auto head = [&](const Tensors &state) {
    return LoopTest{
        state[Count].getIndex() < total && getMax(state[Best]) > kGone, state};
  };
  auto pickOne = [&](Tensors state) {
    Scalar top = getMax(state[Best]);
    auto findTop = [&](const Tensor &tensor, Indices row) {
      Index length = tensor.shape.back();
      auto locate = [&](Indices at) {
        return toInteger(
            select(tensor.at(join(row, at)) == top, at[0], length - 1));
      };
      return reduceAll(op, Reducer::Min, DType::Int32, length, locate)
          .toIndex();
    };
    Index kind = findTop(state[Best], {}), winner = findTop(state[Live], kind);
    Index count = state[Count].getIndex();
    Scalar taken = state[Taken].at(kind) + 1;
    Tensor row = generate(op, kReal, size, [&](Indices at) {
      Scalar score = state[Live].at({kind, at[0]});
      return select(at[0] != winner && taken.toIndex() < perClass,
                    admit(rescore(kind, winner, at[0], score)), kGone);
    });
    state[Best] = state[Best].with(kind, getMax(row));
    state[Live] = insert(row, state[Live], getRowWindow(scores.shape, kind));
    state[Taken] = state[Taken].with(kind, taken);
    state[Classes] = state[Classes].with(count, toInteger(kind));
    state[Boxes] = state[Boxes].with(count, toInteger(winner));
    state[Scores] = state[Scores].with(count, top);
    state[Count] = Tensor::get(toInteger(count + 1));
    return state;
  };
  Tensors state = {live,
                   best,
                   zeros(op, DType::Int32, classes),
                   zeros(op, DType::Int32, total),
                   zeros(op, DType::Int32, total),
                   zeros(op, kReal, total),
                   zeros(op, DType::Int32, {})};
  if (!isKnownEmpty({classes, size, total})) {
    llvm::BitVector varying;
    Tensors last = buildWhile(op, varying, state, head, pickOne);
    if (!op.isHalted())
      state = last;
  }
  return {state[Classes], state[Boxes], state[Scores],
          max(state[Count].getIndex(), 0)};
}

Scalar build::getOverlap(const Tensor &boxes, Indices first, Indices second) {
  Scalar firstArea = 1, secondArea = 1, shared = 1;
  for (int64_t axis : {0, 1}) {
    auto getSpan = [&](Indices box) {
      Scalar one = boxes.at(join(box, Index(axis))).to(kReal);
      Scalar other = boxes.at(join(box, Index(axis + 2))).to(kReal);
      return std::pair(min(one, other), max(one, other));
    };
    auto [firstLow, firstHigh] = getSpan(first);
    auto [secondLow, secondHigh] = getSpan(second);
    firstArea = firstArea * (firstHigh - firstLow);
    secondArea = secondArea * (secondHigh - secondLow);
    shared =
        shared * max(min(firstHigh, secondHigh) - max(firstLow, secondLow), 0);
  }
  return select(firstArea > 0 && secondArea > 0,
                shared / (firstArea + secondArea - shared), 0);
}
