//===- Shared.cpp - What several families of ops use ----------------------===//

#include "Ops/Shared.h"

#include "Ops/Variants.h"

using namespace spool;
using namespace spool::tf;

bool tf::requireItemDType(OpContext &op, const Tensor &container,
                          std::optional<DType> dtype) {
  auto name = [](std::optional<DType> item) {
    return item ? getName(*item) : "handles";
  };
  op.require(!container.container->isOptional(),
             "expects a TensorList, but got an optional");
  container.container->useAs(op, dtype);
  std::optional<DType> held = container.container->getDType();
  if (held != dtype && container.container->isMixed())
    op.refuseUnsupported(
        "a TensorList whose type of item is chosen at run time");
  return op.require(held == dtype, describe(container.kind), " of ", name(held),
                    " is used as one of ", name(dtype)) &&
         (!container.value || requireOwnDType(op, container));
}

bool tf::requireStorable(OpContext &op, const Tensor &container,
                         const Tensor &item) {
  bool isStorable = item.kind == Kind::Data || isVariant(item) ||
                    (item.kind == Kind::Array && container.kind == Kind::Stack);
  if (!isStorable)
    op.refuseUnsupported(describe(item.kind) + " inside " +
                         describe(container.kind));
  return requireItemDType(op, container,
                          item.kind == Kind::Data ? std::optional(item.dtype)
                                                  : std::nullopt);
}

void tf::requireOneIndexPerRow(OpContext &op, const Tensor &indices,
                               const Tensor &rows) {
  if (rows.isRanked())
    op.requireEqual(indices.shape[0], rows.shape[0],
                    "expects one index for each of ", rows.shape[0],
                    " rows, but got ", indices.shape[0]);
}

void tf::yieldRead(OpContext &op, const Tensor &container,
                   const Outline &outline,
                   function_ref<Value(mlir::Type)> read) {
  if (outline)
    return op.yield(outline.describe(op, read(outline.getType(op))));
  std::optional<DType> dtype = container.container->getDType();
  // After a failed check the items may be lists, which only some reads can
  // give.
  if (op.isHalted())
    dtype = DType::Float32;
  read(dtype ? mlir::UnrankedTensorType::get(op.emitter.getType(*dtype))
             : container.container->getItemType(op));
  op.emitter.halt();
}

Outline tf::getStacked(const Outline &item, std::optional<Index> count) {
  return item ? item.prepend(count) : Outline();
}

Outline tf::getJoined(Emitter &emitter, const Outline &item, Outline rows) {
  if (item && !(item.dims && item.dims->empty()))
    rows.join(emitter, item.getRows());
  return getStacked(rows, std::nullopt);
}

DeclaredShape
tf::toDeclaredShape(const std::optional<SmallVector<int64_t>> &shape) {
  if (!shape)
    return std::nullopt;
  return PartialShape(shape->begin(), shape->end());
}
