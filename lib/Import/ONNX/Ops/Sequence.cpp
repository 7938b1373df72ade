//===- Sequence.cpp - Ops on sequences and optionals ----------------------===//

#include "Ops/Shared.h"
#include "Sequences.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::onnx;

/// Input `input` as a slot of a sequence, in which `end` is the last allowed.
static Index getPosition(OpContext &op, size_t input, Index length, Index end) {
  Index position = op.getIndex(input, end), slot = wrap(position, length);
  op.require(slot >= 0 && slot <= end, "position ", position,
             " is out of range for a sequence of ", length);
  return slot;
}

/// Forgets the length, as a loop that carries the sequence would.
static Tensor repeat(Index count, Tensor sequence,
                     function_ref<Tensor(Index, const Tensor &)> update) {
  sequence.length.reset();
  return buildFor(*sequence.emitter, 0, count, {sequence},
                  [&](Index step, const Tensors &state) {
                    return Tensors{update(step, state[0])};
                  })
      .front();
}

static void importConstruct(OpContext &op) {
  Tensor sequence = makeEmptySequence(op, op.getContainer(op[0].dtype));
  for (const Tensor &item : op.getInputs())
    sequence = append(sequence, item);
  op.yield(sequence);
}

static void importAt(OpContext &op) {
  Index length = getLength(op[0]);
  op.yield(readItem(op[0], getPosition(op, 1, length, length - 1)));
}

static Tensor insertAt(OpContext &op, const Tensor &sequence) {
  Index length = getLength(sequence), slot = getPosition(op, 2, length, length);
  if (op.isHalted())
    return {};
  Tensor shifted = repeat(length - slot, append(sequence, op[1]),
                          [&](Index step, const Tensor &items) {
                            return setSlot(items, length - step,
                                           getSlot(items, length - step - 1));
                          });
  return setSlot(shifted, slot, op[1]);
}

/// Input `input` has the position.
static Tensor eraseAt(OpContext &op, size_t input) {
  Index length = getLength(op[0]),
        slot = getPosition(op, input, length, length - 1);
  if (!op[0].container->getItem())
    readItem(op[0], slot);
  if (op.isHalted())
    return {};
  Tensor shifted = repeat(op[input] ? length - 1 - slot : 0, op[0],
                          [&](Index step, const Tensor &items) {
                            return setSlot(items, slot + step,
                                           getSlot(items, slot + step + 1));
                          });
  Container &lists = *shifted.container;
  auto pop = op.emitter.create<ListPopOp>(shifted.value.getType(),
                                          lists.getItemType(op), shifted.value,
                                          mlir::ValueRange());
  return lists.describe(op, pop.getUpdated());
}

static void importInsert(OpContext &op) {
  if (!requireFits(op, op[0], op[1]))
    return;
  if (!op[2])
    return op.yield(append(op[0], op[1]));
  if (!op.importer.file.replacements.contains(&op.node))
    return op.yield(insertAt(op, op[0]));
  Index length = getLength(op[0]),
        slot = getPosition(op, 2, length, length - 1);
  // From the end, the position is another once an item has gone.
  for (const Tensor &result : buildIf(
           op, op.getIndex(2) >= 0,
           [&] { return Tensors{setSlot(op[0], slot, op[1])}; },
           [&] {
             Tensor shorter = eraseAt(op, 2);
             return Tensors{shorter ? insertAt(op, shorter) : shorter};
           }))
    op.yield(result);
}

static void importSplit(OpContext &op) {
  const Tensor &x = op[0], &split = op[1];
  int64_t axis = op.readAxis(x.getRank(), 0);
  Index size = x.shape[axis];
  bool isListed = split.getRank() == 1;
  Index step = isListed ? 1 : op.getIndex(1, 1);
  // The specification ignores keepdims beside a size. But PyTorch writes unbind
  // with a size of 1, and ONNX Runtime then drops the axis.
  bool dropsAxis =
      !isListed && !op.getBool("keepdims", true) && op.chooseWhether(step == 1);
  op.require(step > 0, "cannot split into pieces of ", step);
  step = max(step, 1);
  if (isListed) {
    op.requireInRange(split, size + 1, "the size");
    Index total =
        reduceAll(op, Reducer::Sum, DType::Int64, split.shape, [&](Indices at) {
          return split.at(at).to(DType::Int64);
        }).toIndex();
    op.require(total == size, "the sizes add up to ", total, ", and not to ",
               size);
  }
  if (op.isHalted())
    return;
  Tensor sequence = makeEmptySequence(op, op.getContainer(x.dtype));
  sequence.length.reset();
  Index count = isListed ? split.shape[0] : ceilDiv(size, step);
  bool isEven = !isListed && (size % step == 0 || step == 1).isTrue();
  sequence =
      buildFor(op, 0, count, {sequence, zeros(op, DType::Int64, {})},
               [&](Index piece, const Tensors &state) -> Tensors {
                 Index start = isListed ? state[1].getIndex() : piece * step;
                 Index length = isEven
                                    ? step
                                    : max(isListed ? split.at({piece}).toIndex()
                                                   : min(step, size - start),
                                          0);
                 Window window(x.shape);
                 Tensor item =
                     extract(x, dropsAxis ? window.pick(axis, start)
                                          : window.narrow(axis, start, length));
                 return {append(state[0], item),
                         Tensor::fromIndex(op, DType::Int64, start + length)};
               })
          .front();
  sequence.length = count;
  op.yield(sequence);
}

/// Joins items that may differ along `axis`. `first` has the other sizes.
static Tensor joinItems(OpContext &op, const Tensor &sequence,
                        const Tensor &first, int64_t axis) {
  Index count = getLength(sequence);
  auto getItem = [&](Index slot) {
    return op.castToRank(getSlot(sequence, slot), first.getRank());
  };
  Tensor zero = zeros(op, DType::Int64, {});
  Scalar total =
      accumulate(0, count, zero.getScalar(), [&](Index slot, Scalar sum) {
        Tensor item = getItem(slot);
        op.requireShape(item.shape,
                        replaceDim(first.shape, axis, item.shape[axis]),
                        "an item");
        return sum + Scalar::fromIndex(op, DType::Int64, item.shape[axis]);
      });
  Shape shape = replaceDim(first.shape, axis, max(total.toIndex(), 0));
  return buildFor(op, 0, count, {zeros(op, first.dtype, shape), zero},
                  [&](Index slot, const Tensors &state) -> Tensors {
                    Tensor item = getItem(slot);
                    Index start = state[1].getIndex(), size = item.shape[axis];
                    return {insert(item, state[0],
                                   Window(shape).narrow(axis, start, size)),
                            Tensor::fromIndex(op, DType::Int64, start + size)};
                  })
      .front();
}

static void importConcat(OpContext &op) {
  const Tensor &sequence = op[0];
  Index count = getLength(sequence);
  op.require(count > 0, "the sequence is empty");
  Tensor first = op.getRanked(readItem(sequence, 0));
  bool addsAxis = op.getBool("new_axis");
  int64_t rank = first.getRank(),
          axis = op.readAxis(rank + addsAxis, std::nullopt);
  if (op.isHalted())
    return;
  const Outline &item = sequence.container->getItem();
  if (!addsAxis && !(item.dims && (*item.dims)[axis]))
    return op.yield(joinItems(op, sequence, first, axis));
  Tensor rows = transpose(op.castToRank(stackItems(sequence, count), rank + 1),
                          getMove(rank + 1, 0, axis));
  op.yield(addsAxis
               ? rows
               : reshape(rows, replaceDim(removeDim(rows.shape, axis), axis,
                                          count * first.shape[axis])));
}

static void importOptional(OpContext &op) {
  if (op[0])
    return op.yield(op[0]);
  Expected<DeclaredType> type = DeclaredType::read(op.getType("type"));
  if (!type)
    return op.emitter.refuse(ErrorCode::Unimplemented,
                             toString(type.takeError()));
  op.yield(makeEmptyOptional(op, *type, op.getContainer(type->spec.dtype)));
}

void onnx::addSequenceOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(name, signature, kAnyDType, import);
  };
  add("SequenceEmpty", "", [](OpContext &op) {
    op.yield(makeEmptySequence(
        op, op.getContainer(op.getDType("dtype", DType::Float32))));
  });
  add("SequenceConstruct", "T~*", importConstruct);
  add("SequenceLength", "list", [](OpContext &op) {
    op.yield(Tensor::fromIndex(op, DType::Int64, getLength(op[0])));
  });
  add("SequenceAt", "list int", importAt);
  add("SequenceInsert", "list any~ int?", importInsert);
  add("SequenceErase", "list int?",
      [](OpContext &op) { op.yield(eraseAt(op, 1)); });
  add("SplitToSequence", "T:1+ int:1-?", importSplit);
  add("ConcatFromSequence", "list", importConcat);

  add("Optional", "value?", importOptional);
  add("OptionalHasElement", "value?", [](OpContext &op) {
    op.yield(Tensor::get(Scalar::fromCondition(
        op, op[0] ? op.getInputs()[0].isPresent : false)));
  });
  add("OptionalGetElement", "value", [](OpContext &op) {
    op.require(op.getInputs()[0].isPresent, "the optional is empty");
    op.yield(op[0]);
  });
}
