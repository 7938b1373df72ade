//===- Optional.cpp - Optionals -------------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

// An optional is a list with a slot for each component, and has no value if its
// first slot is unset. The slots of a list have one dtype, so where there are
// several they hold complex128, which has room for any element.
constexpr DType kCommon = DType::Complex128;

static Scalar encode(Scalar x) {
  if (!isInteger(x.getDType()))
    return x.to(kCommon);
  Scalar bits = x.to(DType::UInt64);
  return makeComplex(x.getEmitter(), kCommon, bits.to(DType::UInt32),
                     bits >> 32);
}

static Scalar decode(Scalar x, DType dtype) {
  if (!isInteger(dtype))
    return x.to(dtype);
  Scalar high = getImaginary(x).to(DType::Int64);
  return (getReal(x).to(DType::Int64) | high << 32).to(dtype);
}

static void importOptional(OpContext &op) {
  Tensors items(op.getInputs());
  for (size_t index = 0; items.size() > 1 && index < items.size(); ++index) {
    if (items[index].kind != Kind::Data)
      return op.refuseUnsupported("an optional of several lists");
    items[index] = map(op.getRanked(items[index]), kCommon, encode);
  }
  if (op.isHalted())
    return;

  std::optional<DType> dtype;
  if (!items.empty() && items[0].kind == Kind::Data)
    dtype = items[0].dtype;
  Container &lists = op.getContainer(Kind::List, dtype);
  lists.declare(op, std::nullopt);
  Index length = std::max<int64_t>(static_cast<int64_t>(items.size()), 1);
  Tensor list = lists.describe(
      op,
      op.emitter.create<ListReserveOp>(
          lists.getType(op), length.materialize(op), mlir::ValueRange()),
      length);
  for (auto [slot, item] : llvm::enumerate(items)) {
    if (!requireStorable(op, list, item))
      return;
    lists.include(op, getResolvedOutline(item));
    list.value = op.emitter.create<ListSetOp>(
        list.value.getType(), list.value,
        Index(static_cast<int64_t>(slot)).materialize(op), item.value);
  }
  op.yield(list);
}

static void importGetValue(OpContext &op) {
  const Tensor &list = op[0];
  SmallVector<std::optional<DType>> dtypes = op.getDTypes("output_types");
  op.require(isSlotSet(list, 0), "the optional has no value");
  // It has none for certain if nothing is ever stored.
  const Outline &item = list.container->getItem();
  if (!op.require(static_cast<bool>(item), "the optional has no value") ||
      !requireItemDType(op, list, dtypes.size() == 1 ? dtypes[0] : kCommon))
    return;

  for (auto [slot, dtype] : llvm::enumerate(dtypes)) {
    Tensor component =
        item.describe(op, op.emitter.create<ListGetOp>(
                              item.getType(op), list.value,
                              Index(static_cast<int64_t>(slot)).materialize(op),
                              mlir::ValueRange()));
    if (dtypes.size() > 1) {
      DType target = dtype.value_or(kCommon);
      component = map(op.getRanked(component), target,
                      [&](Scalar x) { return decode(x, target); });
    }
    op.yield(component);
  }
}

void tf::addOptionalOps(OpTable &table) {
  table.add("OptionalNone", "", kAnyDType, importOptional);
  table.add("OptionalFromValue", "value value*", kAnyDType, importOptional);
  table.add("OptionalGetValue", "list", kAnyDType, importGetValue);
  table.add("OptionalHasValue", "list", kAnyDType, [](OpContext &op) {
    op.yield(Tensor::get(Scalar::fromCondition(op, isSlotSet(op[0], 0))));
  });
}
