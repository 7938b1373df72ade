//===- Sequences.cpp - Sequences as lists ---------------------------------===//

#include "Sequences.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::onnx;

Tensor onnx::makeEmptySequence(Emitter &emitter, Container &lists) {
  Value list = emitter.create<ListEmptyOp>(lists.getType(emitter),
                                           Index(-1).materialize(emitter),
                                           mlir::ValueRange());
  return lists.describe(emitter, list, 0);
}

Tensor onnx::append(const Tensor &sequence, const Tensor &item) {
  Emitter &emitter = *sequence.emitter;
  sequence.container->include(emitter, getResolvedOutline(item));
  Value longer = emitter.create<ListPushOp>(sequence.value.getType(),
                                            sequence.value, item.value);
  bool isCounted = sequence.length && sequence.length->isStatic();
  return sequence.container->describe(
      emitter, longer,
      isCounted ? std::optional(*sequence.length + 1) : std::nullopt);
}

bool onnx::requireFits(NodeBuilder &op, const Tensor &sequence,
                       const Tensor &item) {
  DType dtype = *sequence.container->getDType();
  return op.require(item.kind == Kind::Data && item.dtype == dtype,
                    "a sequence of ", dtype, " cannot take ",
                    item.kind == Kind::Data ? getName(item.dtype)
                                            : describe(item.kind));
}

Tensor onnx::readItem(const Tensor &sequence, Index slot) {
  if (sequence.container->getItem())
    return getSlot(sequence, slot);
  Emitter &emitter = *sequence.emitter;
  check(emitter, false, ErrorCode::InvalidArgument,
        Message("the sequence has no item ", slot));
  return zeros(emitter, *sequence.container->getDType(), {});
}

Tensor onnx::stackItems(const Tensor &sequence, Index count) {
  Emitter &emitter = *sequence.emitter;
  const Outline &item = sequence.container->getItem();
  Outline rows = item.prepend(count);
  // With the sizes that are known, no items still make a tensor.
  SmallVector<Value> sizes;
  for (std::optional<Index> size : item.dims.value_or(PartialShape()))
    sizes.push_back(size.value_or(-1).materialize(emitter));
  return rows.describe(emitter, emitter.create<ListStackOp>(
                                    rows.getType(emitter), sequence.value,
                                    sizes, item.dims.has_value(), nullptr));
}

Edge onnx::makeEmptyOptional(Emitter &emitter, const DeclaredType &type,
                             Container &lists) {
  if (type.isSequence)
    return {makeEmptySequence(emitter, lists), false};
  Shape shape;
  for (int64_t size : type.spec.shape.value_or(SmallVector<int64_t>()))
    shape.push_back(std::max<int64_t>(size, 0));
  return {zeros(emitter, type.spec.dtype, shape), false};
}

/// The item of row `slot` of `shapes`, and where the next one starts.
static Tensors unpackItem(NodeBuilder &op, const Tensor &elements,
                          const Tensor &shapes, const TensorSpec &spec,
                          Index slot, Index start) {
  Index found = shapes.at({slot, 0}).toIndex();
  int64_t lowest = spec.shape ? static_cast<int64_t>(spec.shape->size()) : 0;
  int64_t highest = spec.shape ? lowest : kMaxDynamicRank;
  op.require(found >= lowest && found <= highest && found < shapes.shape[1],
             "item ", slot, " has rank ", found, ", but must have rank ",
             highest, spec.shape ? "" : " or less");
  Shape shape;
  for (int64_t dim : llvm::seq(op.chooseInRange(found, lowest, highest + 1)))
    shape.push_back(op.getSize(shapes.at({slot, dim + 1}).toIndex(), "a size"));
  op.requireAddressable(shape);
  Index end = start + product(shape);
  if (!op.require(end <= elements.shape[0], "the items have too few elements"))
    return {};
  return {
      reshape(extract(elements,
                      Window(elements.shape).narrow(0, start, product(shape))),
              shape),
      Tensor::get(toPosition(op, end))};
}

Tensor onnx::unpackSequence(const Tensor &elements, const Tensor &shapes,
                            const TensorSpec &item, Container &lists) {
  Emitter &emitter = *elements.emitter;
  check(emitter, shapes.shape[1] > 0, ErrorCode::InvalidArgument,
        Message("the items have no ranks"));
  auto unpack = [&](Index slot, const Tensors &state) -> Tensors {
    Tensors next = buildNode(emitter, [&](Choices &choices) {
      NodeBuilder op(emitter, choices);
      return unpackItem(op, elements, shapes, item, slot, state[1].getIndex());
    });
    return next.empty() ? state : Tensors{append(state[0], next[0]), next[1]};
  };
  Tensor sequence = makeEmptySequence(emitter, lists);
  sequence.length.reset();
  sequence = buildFor(emitter, 0, shapes.shape[0],
                      {sequence, zeros(emitter, DType::Int64, {})}, unpack)
                 .front();
  sequence.length = shapes.shape[0];
  return sequence;
}

Tensors onnx::packSequence(const Tensor &sequence) {
  Emitter &emitter = *sequence.emitter;
  const Outline &outline = sequence.container->getItem();
  DType dtype = *sequence.container->getDType();
  Index count = outline ? getLength(sequence) : 0;
  int64_t width = 1 + (outline.dims ? static_cast<int64_t>(outline.dims->size())
                                    : kMaxDynamicRank);
  // Calls `update` with each item, and where its elements start.
  auto visit =
      [&](const Tensor &initial,
          function_ref<Tensor(Index, const Tensor &, Index, const Tensor &)>
              update) {
        return buildFor(
            emitter, 0, count, {initial, zeros(emitter, DType::Int64, {})},
            [&](Index slot, const Tensors &state) {
              return withRank(
                  getSlot(sequence, slot), [&](const Tensor &item) -> Tensors {
                    Index start = state[1].getIndex();
                    return {update(slot, item, start, state[0]),
                            Tensor::get(toPosition(
                                emitter, start + item.getNumElements()))};
                  });
            });
      };
  Tensors shapes =
      visit(zeros(emitter, DType::Int64, {count, width}),
            [](Index slot, const Tensor &item, Index, Tensor rows) {
              for (auto [column, size] :
                   llvm::enumerate(join(Index(item.getRank()), item.shape)))
                rows = rows.with({slot, static_cast<int64_t>(column)},
                                 toPosition(*item.emitter, size));
              return rows;
            });
  Tensors elements =
      visit(zeros(emitter, dtype, {max(shapes[1].getIndex(), 0)}),
            [](Index, const Tensor &item, Index start, const Tensor &all) {
              Index size = item.getNumElements();
              return insert(reshape(item, {size}), all,
                            Window(all.shape).narrow(0, start, size));
            });
  return {elements[0], shapes[0]};
}
