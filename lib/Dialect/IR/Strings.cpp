//===- Strings.cpp - Strings and shown values in IR -----------------------===//

#include "spool/Dialect/IR/Strings.h"

using namespace mlir;
using namespace spool;
using spool::abi::Placeholder;
using spool::abi::Reading;

static StringRef getRoutineName(Operation *op) {
  auto routine = dyn_cast<RoutineOp>(op);
  return routine ? routine.getCallee() : "";
}

bool spool::makesStrings(Operation *op) {
  StringRef name = getRoutineName(op);
  return llvm::is_contained({"string_case", "string_format", "string_join",
                             "string_of_number", "string_replace",
                             "string_split", "string_split_at_bytes",
                             "string_strip"},
                            name);
}

bool spool::onlyComputes(Operation *op) {
  return wouldOpBeTriviallyDead(op) || makesStrings(op) ||
         llvm::is_contained({"string_fingerprint", "string_length"},
                            getRoutineName(op));
}

void spool::eraseUnusedOps(Operation *root) {
  for (Region &region : root->getRegions())
    for (Block &block : region)
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
        eraseUnusedOps(&op);
        if (op.use_empty() && onlyComputes(&op))
          op.erase();
      }
}

bool spool::showsTensor(CheckOp check, std::optional<Reading> reading) {
  std::string_view rest = check.getMessage();
  while (!check.getValues().empty() && !rest.empty())
    if (Placeholder place = spool::abi::takePlaceholder(rest);
        place.form == Placeholder::Tensor &&
        place.reading == reading.value_or(place.reading))
      return true;
  return false;
}

static void hideIf(CheckOp check, function_ref<bool(Value)> isHidden) {
  ValueRange values = check.getValues();
  if (values.empty())
    return;
  // A message without values is taken as it is, so it has no escapes.
  std::string message, plain;
  SmallVector<Value> kept;
  for (std::string_view rest = check.getMessage(); !rest.empty();) {
    Placeholder place = spool::abi::takePlaceholder(rest);
    bool isText =
        place.form == Placeholder::None || place.form == Placeholder::Brace;
    ValueRange own = values.take_front(place.countValues());
    bool stays = isText || (!own.empty() && llvm::none_of(own, isHidden));
    message.append(place.before).append(stays ? place.spelling : "?");
    plain.append(place.before)
        .append(isText ? place.spelling.substr(0, 1) : "?");
    if (stays)
      llvm::append_range(kept, own);
    values = values.drop_front(place.countValues());
  }
  check.setMessage(kept.empty() ? plain : message);
  check.getValuesMutable().assign(kept);
}

void spool::hideValues(CheckOp check) {
  hideIf(check, [](Value) { return true; });
}

void spool::hideValuesFrom(CheckOp check,
                           function_ref<bool(Operation *)> isUnwanted) {
  SetVector<Operation *> erased;
  auto isErased = [&](Value value) {
    return erased.contains(value.getDefiningOp());
  };
  auto findUnwanted = [&](Operation *op) {
    return isUnwanted(op) || llvm::any_of(op->getOperands(), isErased)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  for (Operation &op :
       llvm::make_range(check->getBlock()->begin(), check->getIterator()))
    if (op.walk(findUnwanted).wasInterrupted())
      erased.insert(&op);
  hideIf(check, isErased);
  for (Operation *op : llvm::reverse(erased))
    op->erase();
}

bool spool::readsStrings(FunctionOpInterface function) {
  for (unsigned position : llvm::seq(function.getNumArguments()))
    if (function.getArgAttr(position, kStringAttr))
      return true;
  for (unsigned position : llvm::seq(function.getNumResults()))
    if (function.getResultAttr(position, kStringAttr))
      return true;
  auto findReader = [](Operation *op) {
    StringRef name = getRoutineName(op);
    auto check = dyn_cast<CheckOp>(op);
    bool reads = (name.starts_with("string_") && name != kStringConstants) ||
                 name == "print" || name == "callback" ||
                 (check && showsTensor(check, Reading::String));
    return reads ? WalkResult::interrupt() : WalkResult::advance();
  };
  return function.walk(findReader).wasInterrupted();
}
