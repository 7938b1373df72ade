//===- Slots.cpp - Read and write the slots of any list -------------------===//

#include "Ops/Shared.h"
#include "Ops/Variants.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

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
