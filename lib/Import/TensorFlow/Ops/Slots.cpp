//===- Slots.cpp - Read and write the slots of any list -------------------===//

#include "Ops/Shared.h"
#include "Ops/Variants.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

Index tf::getLength(const Tensor &list) {
  if (list.length)
    return *list.length;
  Emitter &emitter = *list.emitter;
  Value length =
      emitter.create<ListLengthOp>(emitter.builder.getIndexType(), list.value);
  emitter.markNonNegative(length);
  return {emitter, length};
}

Tensor tf::reserveSlots(Emitter &emitter, Container &lists, Index length) {
  Value list = emitter.create<ListReserveOp>(
      lists.getType(emitter), length.materialize(emitter), mlir::ValueRange());
  return lists.describe(emitter, list, length);
}

Tensor tf::resizeSlots(const Tensor &list, Index length) {
  Emitter &emitter = *list.emitter;
  Value resized = emitter.create<ListResizeOp>(list.value.getType(), list.value,
                                               length.materialize(emitter));
  return list.container->describe(emitter, resized, length);
}

Value tf::castList(Emitter &emitter, Value list, mlir::Type type) {
  return emitter.create<mlir::UnrealizedConversionCastOp>(type, list)
      .getResult(0);
}

Tensor tf::getSlot(const Tensor &list, Index slot) {
  if (!list || !list.container->getItem())
    return {};
  Emitter &emitter = *list.emitter;
  const Outline &item = list.container->getItem();
  return item.describe(
      emitter,
      emitter.create<ListGetOp>(item.getType(emitter), list.value,
                                slot.materialize(emitter), mlir::ValueRange()));
}

Tensor tf::setSlot(const Tensor &list, Index slot, const Tensor &item) {
  Emitter &emitter = *list.emitter;
  list.container->include(emitter, getResolvedOutline(item));
  Value updated = emitter.create<ListSetOp>(
      list.value.getType(), list.value, slot.materialize(emitter), item.value);
  return list.container->describe(emitter, updated, list.length);
}

Tensor tf::copySlot(const Tensor &source, Indices position, const Tensor &list,
                    Index slot) {
  if (position.empty())
    return setSlot(list, slot, source);
  if (!source.container->getItem())
    return list;
  auto copy = [&]() -> Tensors {
    return {copySlot(getSlot(source, position[0]), position.drop_front(), list,
                     slot)};
  };
  return updateIf(*list.emitter, isSlotSet(source, position[0]), {list}, copy)
      .front();
}

Tensor tf::copySlots(const Tensor &source, const Tensor &list, Index count,
                     function_ref<std::pair<Index, Index>(Index)> locate) {
  // Also where there is nothing to copy, the items keep their type.
  list.container->include(*list.emitter, source.container->getItem());
  return updateEach({count}, list, [&](Indices at, const Tensor &current) {
    auto [from, to] = locate(at[0]);
    return copySlot(source, from, current, to);
  });
}

Tensors tf::withRank(const Tensor &tensor,
                     function_ref<Tensors(const Tensor &)> use) {
  Emitter &emitter = *tensor.emitter;
  return buildNode(emitter, [&](Choices &choices) {
    Tensor ranked = NodeBuilder(emitter, choices).getRanked(tensor);
    return emitter.isHalted() ? Tensors() : use(ranked);
  });
}
