//===- Optional.cpp - Optionals -------------------------------------------===//
//
// The gradient of a branch passes each path's intermediates through shared
// optionals, so one optional may hold values of any type. It is a list with a
// slot for each alternative that its class has met. A slot that is set holds a
// list of one item, whose type is hidden by a cast.
//
//===----------------------------------------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

using Alternative = Container::Alternative;

static Value castList(OpContext &op, Value list, mlir::Type type) {
  return op.emitter.create<mlir::UnrealizedConversionCastOp>(type, list)
      .getResult(0);
}

static Value reserve(OpContext &op, Container &lists, int64_t length) {
  return op.emitter.create<ListReserveOp>(
      lists.getType(op), Index(length).materialize(op), mlir::ValueRange());
}

static Value setSlot(OpContext &op, Value list, int64_t slot, Value item) {
  return op.emitter.create<ListSetOp>(list.getType(), list,
                                      Index(slot).materialize(op), item);
}

static Value getSlot(OpContext &op, Value list, int64_t slot, mlir::Type type) {
  return op.emitter.create<ListGetOp>(type, list, Index(slot).materialize(op),
                                      mlir::ValueRange());
}

/// Nothing says which type of list a reader wants, but it is in the branch of
/// the same number as the writer.
static Alternative getAlternative(OpContext &op, size_t component,
                                  std::optional<DType> dtype) {
  return {component, dtype, dtype ? 0 : op.getImporter().branch};
}

static void importOptional(OpContext &op) {
  Container &optionals = op.getContainer(Kind::List, std::nullopt);
  optionals.declare(op, std::nullopt);
  optionals.makeOptional();
  SmallVector<Alternative> kinds;
  for (auto [component, item] : llvm::enumerate(op.getInputs())) {
    if (item.kind != Kind::Data && item.kind != Kind::List)
      return op.refuseUnsupported(describe(item.kind) + " inside an optional");
    kinds.push_back(getAlternative(
        op, component,
        item.kind == Kind::Data ? std::optional(item.dtype) : std::nullopt));
    optionals.addAlternative(op, kinds.back())
        .include(op, getResolvedOutline(item));
  }
  if (op.isHalted())
    return;

  const auto &alternatives = optionals.getAlternatives();
  Value optional = reserve(op, optionals, alternatives.size());
  for (auto [kind, item] : llvm::zip_equal(kinds, op.getInputs())) {
    auto found = alternatives.find(kind);
    Value holder = setSlot(op, reserve(op, *found->second, 1), 0, item.value);
    optional = setSlot(op, optional, std::distance(alternatives.begin(), found),
                       castList(op, holder, optionals.getItemType(op)));
  }
  op.yield(optionals.describe(op, optional, Index(alternatives.size())));
}

static Condition hasValue(const Tensor &optional) {
  Condition any = false;
  for (int64_t slot :
       llvm::seq<int64_t>(optional.container->getAlternatives().size()))
    any = any || isSlotSet(optional, slot);
  return any;
}

static void importGetValue(OpContext &op) {
  const Tensor &optional = op[0];
  const auto &alternatives = optional.container->getAlternatives();
  if (!op.require(hasValue(optional), "the optional has no value"))
    return;
  for (auto [component, dtype] :
       llvm::enumerate(op.getDTypes("output_types"))) {
    Alternative wanted = getAlternative(op, component, dtype);
    auto found = alternatives.find(wanted);
    if (found == alternatives.end())
      found = llvm::find_if(alternatives, [&](const auto &entry) {
        return entry.first.component == wanted.component &&
               entry.first.dtype == wanted.dtype;
      });
    int64_t slot = std::distance(alternatives.begin(), found);
    bool isKnown = found != alternatives.end() && found->second->getItem();
    if (!op.require(isKnown ? isSlotSet(optional, slot) : false, "component ",
                    Index(component), " of the optional has another type"))
      return;
    Container &holders = *found->second;
    Value holder = castList(
        op,
        getSlot(op, optional.value, slot, optional.container->getItemType(op)),
        holders.getType(op));
    const Outline &item = holders.getItem();
    op.yield(item.describe(op, getSlot(op, holder, 0, item.getType(op))));
  }
}

void tf::addOptionalOps(OpTable &table) {
  table.add("OptionalNone", "", kAnyDType, importOptional);
  table.add("OptionalFromValue", "value value*", kAnyDType, importOptional);
  table.add("OptionalGetValue", "list", kAnyDType, importGetValue);
  table.add("OptionalHasValue", "list", kAnyDType, [](OpContext &op) {
    op.yield(Tensor::get(Scalar::fromCondition(op, hasValue(op[0]))));
  });
}
