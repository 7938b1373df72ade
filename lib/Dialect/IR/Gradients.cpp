//===- Gradients.cpp - What IR says about its gradient --------------------===//

#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace spool;

bool spool::hasGradient(Type type) {
  while (isa<ListType>(type))
    type = getItemType(type);
  if (auto tensor = dyn_cast<TensorType>(type))
    type = tensor.getElementType();
  return isa<FloatType, ComplexType>(type) && isElementType(type);
}

bool spool::mayHaveLostStops(Operation *op) {
  if (auto keeps = op->getAttrOfType<BoolAttr>(kKeepsStopsAttr))
    return !keeps.getValue();
  auto function = cast<FunctionOpInterface>(op);
  return function.getName() == "main" &&
         llvm::all_of(llvm::seq(function.getNumArguments()),
                      [&](unsigned index) {
                        return function.getArgAttr(index, kNameAttr);
                      }) &&
         llvm::all_of(llvm::seq(function.getNumResults()), [&](unsigned index) {
           return function.getResultAttr(index, kNameAttr);
         });
}

void spool::dropGradientMarks(Operation *function) {
  function->walk([&](Operation *op) {
    bool wasMarked = op->removeDiscardableAttr(kFirstWinsAttr) != nullptr;
    if (isa<CustomGradientOp, StopGradientOp>(op)) {
      op->replaceAllUsesWith(op->getOperands().take_front(op->getNumResults()));
      op->erase();
      wasMarked = true;
    }
    if (wasMarked)
      function->setAttr(kKeepsStopsAttr,
                        BoolAttr::get(function->getContext(), false));
  });
}

/// The types at `positions`, if each has a gradient.
static std::optional<SmallVector<Type>> pickTypes(ArrayRef<Type> types,
                                                  ArrayRef<int64_t> positions) {
  SmallVector<Type> picked;
  for (uint64_t position : positions) {
    if (position >= types.size() || !hasGradient(types[position]))
      return std::nullopt;
    picked.push_back(types[position]);
  }
  return picked;
}

LogicalResult VJPOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto function = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getCalleeAttr());
  if (!function)
    return emitOpError() << getCalleeAttr() << " is not a function";
  auto cotangents = pickTypes(function.getResultTypes(), getOf());
  auto gradients = pickTypes(function.getArgumentTypes(), getWrt());
  if (!cotangents || !gradients)
    return emitOpError("expects `of` and `wrt` to name results and arguments "
                       "that hold floats or complex numbers");
  gradients->insert(gradients->begin(), function.getResultTypes().begin(),
                    function.getResultTypes().end());
  if (!llvm::equal(getArguments().getTypes(), function.getArgumentTypes()))
    return emitOpError("expects the arguments ") << function.getArgumentTypes();
  if (!llvm::equal(getCotangents().getTypes(), *cotangents))
    return emitOpError("expects the cotangents ") << *cotangents;
  if (!llvm::equal(getResultTypes(), *gradients))
    return emitOpError("expects the results ") << *gradients;
  return success();
}

static bool suitsRule(CustomGradientOp op, StringRef rule) {
  if (op.getNumResults() != 1 || !hasGradient(op.getType(0)))
    return false;
  Type type = op.getType(0);
  auto isLike = [&](Type input) {
    return input == type ||
           (isa<TensorType>(input) && isa<TensorType>(type) &&
            getElementTypeOrSelf(input) == getElementTypeOrSelf(type) &&
            succeeded(verifyCompatibleShape(input, type)));
  };
  auto inputs = llvm::to_vector(op.getInputs().getTypes());
  if (rule == "same")
    return llvm::all_of(inputs, isLike);
  auto result = dyn_cast<RankedTensorType>(type);
  if (!result || result.getRank() < 2 ||
      inputs.size() != (rule == "cholesky" ? 1U : 2U) ||
      !llvm::is_contained({"cholesky", "lower_solve", "solve", "upper_solve"},
                          rule))
    return false;
  auto square = llvm::to_vector(result.getShape());
  square.back() = square.end()[-2];
  auto matrix = dyn_cast<RankedTensorType>(inputs.front());
  return matrix && matrix.getElementType() == result.getElementType() &&
         succeeded(verifyCompatibleShape(matrix.getShape(), square)) &&
         isa<RankedTensorType>(inputs.back()) && isLike(inputs.back());
}

LogicalResult CustomGradientOp::verifyRegions() {
  std::array given = {!getBackward().empty(), getRule().has_value(),
                      getRefusal().has_value()};
  if (llvm::count(given, true) != 1)
    return emitOpError("expects one of a region, a rule and a refusal");
  if (std::optional<StringRef> rule = getRule();
      rule && !suitsRule(*this, *rule))
    return emitOpError("has no rule '") << *rule << "' for these types";
  if (getBackward().empty())
    return success();
  auto yield = dyn_cast<YieldOp>(getBackward().front().back());
  if (!yield ||
      !llvm::equal(getBackward().getArgumentTypes(), getResultTypes()) ||
      !llvm::equal(yield.getOperandTypes(), getInputs().getTypes()) ||
      !llvm::all_of(getOperandTypes(), hasGradient))
    return emitOpError("expects a region from the types of its results to "
                       "those of its inputs, which all have gradients");
  return success();
}
