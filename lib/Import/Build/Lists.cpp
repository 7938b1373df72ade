//===- Lists.cpp - Read the slots of a list -------------------------------===//

#include "spool/Import/Build/Lists.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/NodeBuilder.h"

using namespace spool;
using namespace spool::build;

Index build::getLength(const Tensor &list) {
  if (list.length)
    return *list.length;
  Emitter &emitter = *list.emitter;
  Value length =
      emitter.create<ListLengthOp>(emitter.builder.getIndexType(), list.value);
  emitter.markNonNegative(length);
  return {emitter, length};
}

Tensor build::getSlot(const Tensor &list, Index slot) {
  if (!list || !list.container->getItem())
    return {};
  Emitter &emitter = *list.emitter;
  const Outline &item = list.container->getItem();
  return item.describe(
      emitter,
      emitter.create<ListGetOp>(item.getType(emitter), list.value,
                                slot.materialize(emitter), mlir::ValueRange()));
}

Tensor build::setSlot(const Tensor &list, Index slot, const Tensor &item) {
  Emitter &emitter = *list.emitter;
  list.container->include(emitter, getResolvedOutline(item));
  Value updated = emitter.create<ListSetOp>(
      list.value.getType(), list.value, slot.materialize(emitter), item.value);
  return list.container->describe(emitter, updated, list.length);
}

Outline build::getResolvedOutline(const Tensor &tensor) {
  Outline outline(tensor);
  if (outline.dims)
    for (std::optional<Index> &size : *outline.dims)
      size = size->resolve();
  return outline;
}

Tensors build::withRank(const Tensor &tensor,
                        function_ref<Tensors(const Tensor &)> use) {
  Emitter &emitter = *tensor.emitter;
  return buildNode(emitter, [&](Choices &choices) {
    Tensor ranked = NodeBuilder(emitter, choices).getRanked(tensor);
    return emitter.isHalted() ? Tensors() : use(ranked);
  });
}
