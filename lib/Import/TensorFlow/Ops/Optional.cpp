//===- Optional.cpp - Optionals -------------------------------------------===//
//
// The gradient of a branch passes each path's intermediates through shared
// optionals, so one optional may hold values of any type. It is a list with a
// slot for each alternative that its class has met. A slot that is set holds a
// list of one item, whose type is hidden by a cast.
//
//===----------------------------------------------------------------------===//

#include "Ops/Shared.h"
#include "Ops/Variants.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

Container &tf::getOptionals(OpContext &op) {
  Container &optionals = op.getContainer(Kind::List, std::nullopt);
  optionals.declare(op, std::nullopt);
  optionals.makeOptional();
  return optionals;
}

Tensor tf::makeHolder(Container &optionals, const Alternative &alternative,
                      const Tensor &item) {
  Emitter &emitter = *item.emitter;
  Container &holders = optionals.addAlternative(emitter, alternative);
  return setSlot(reserveSlots(emitter, holders, 1), 0, item);
}

static Index findSlot(Container &optionals, const Alternative &alternative) {
  const auto &alternatives = optionals.getAlternatives();
  return std::distance(alternatives.begin(), alternatives.find(alternative));
}

Tensor tf::makeOptional(Emitter &emitter, Container &optionals,
                        ArrayRef<std::pair<Alternative, Tensor>> holders) {
  Index length(optionals.getAlternatives().size());
  Value optional = reserveSlots(emitter, optionals, length).value;
  for (const auto &[alternative, holder] : holders)
    optional = emitter.create<ListSetOp>(
        optional.getType(), optional,
        findSlot(optionals, alternative).materialize(emitter),
        castList(emitter, holder.value, optionals.getItemType(emitter)));
  return optionals.describe(emitter, optional, length);
}

/// Null unless `optional` may hold a value of that kind.
static Container *findHolders(const Tensor &optional,
                              const Alternative &alternative) {
  if (optional.kind != Kind::List)
    return nullptr;
  const auto &alternatives = optional.container->getAlternatives();
  auto found = alternatives.find(alternative);
  return found != alternatives.end() && found->second->getItem() ? found->second
                                                                 : nullptr;
}

Condition tf::hasHolder(const Tensor &optional,
                        const Alternative &alternative) {
  if (!findHolders(optional, alternative))
    return false;
  return isSlotSet(optional, findSlot(*optional.container, alternative));
}

Tensor tf::getHolder(const Tensor &optional, const Alternative &alternative) {
  Container *holders = findHolders(optional, alternative);
  if (!holders)
    return {};
  Emitter &emitter = *optional.emitter;
  Container &optionals = *optional.container;
  Value hidden = emitter.create<ListGetOp>(
      optionals.getItemType(emitter), optional.value,
      findSlot(optionals, alternative).materialize(emitter),
      mlir::ValueRange());
  return holders->describe(
      emitter, castList(emitter, hidden, holders->getType(emitter)));
}

/// Nothing says which type of list a reader wants, but it is in the branch of
/// the same number as the writer.
static Alternative getAlternative(OpContext &op, size_t component,
                                  std::optional<DType> dtype) {
  return {component, dtype, dtype ? 0 : op.getImporter().branch};
}

static void importOptional(OpContext &op) {
  Container &optionals = getOptionals(op);
  SmallVector<std::pair<Alternative, Tensor>, 1> holders;
  for (auto [component, item] : llvm::enumerate(op.getInputs())) {
    if (item.kind != Kind::Data && !isVariant(item))
      return op.refuseUnsupported(describe(item.kind) + " inside an optional");
    Alternative kind = getAlternative(
        op, component,
        item.kind == Kind::Data ? std::optional(item.dtype) : std::nullopt);
    holders.emplace_back(kind, makeHolder(optionals, kind, item));
  }
  op.yield(makeOptional(op, optionals, holders));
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
    if (found != alternatives.end())
      wanted = found->first;
    if (!op.require(hasHolder(optional, wanted), "component ", Index(component),
                    " of the optional has another type"))
      return;
    op.yield(getSlot(getHolder(optional, wanted), 0));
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
