//===- CallOp.cpp - Calls, held to the runtime's table --------------------===//

#include "spool/Dialect/Runtime/Runtime.h"

using namespace mlir;
using namespace spool;
using namespace spool::rt;

/// The type that stands for a C parameter, or for what a result points to.
template <typename T>
static Type getTypeOf(MLIRContext *context) {
  using namespace spool::abi;
  if (llvm::is_one_of<T, Object *, Tensor *, Container *>())
    return RefType::get(context);
  if (llvm::is_one_of<T, Shape, const char *>())
    return PointerType::get(context);
  return IndexType::get(context);
}

template <typename... Ts>
static FunctionType getSignature(MLIRContext *context,
                                 int32_t (*)(spool::abi::Context *,
                                             const char *, Ts...)) {
  SmallVector<Type> inputs, results;
  ((std::is_same_v<Ts, int64_t *> ||
            std::is_pointer_v<std::remove_pointer_t<Ts>>
        ? results.push_back(getTypeOf<std::remove_pointer_t<Ts>>(context))
        : inputs.push_back(getTypeOf<Ts>(context))),
   ...);
  return FunctionType::get(context, inputs, results);
}

namespace {
struct FunctionFacts {
  StringLiteral name;
  Effect effect;
  FunctionType (*getType)(MLIRContext *);
};
} // namespace

static constexpr FunctionFacts kFunctions[] = {
#define SPOOL_FUNCTION(name, effect, ...)                                      \
  {#name, Effect::effect, [](MLIRContext *context) {                           \
     return getSignature(context, decltype (&spool::abi::spool##name)());      \
   }},
#include "spool/Runtime/Functions.def"
};

static const FunctionFacts *findFunction(StringRef name) {
  return llvm::find_if(kFunctions, [&](const FunctionFacts &facts) {
    return facts.name == name;
  });
}

StringRef rt::getName(Function function) {
  return kFunctions[llvm::to_underlying(function)].name;
}

Function CallOp::getCallee() {
  return static_cast<Function>(findFunction(getFunction()) - kFunctions);
}

Effect CallOp::getEffect() { return findFunction(getFunction())->effect; }

LogicalResult CallOp::verify() {
  const FunctionFacts *facts = findFunction(getFunction());
  if (facts == std::end(kFunctions))
    return emitOpError("names no function of the runtime: ")
           << getFunctionAttr();
  auto found =
      FunctionType::get(getContext(), getOperandTypes(), getResultTypes());
  if (FunctionType wanted = facts->getType(getContext()); found != wanted)
    return emitOpError("expects the type ")
           << wanted << " of " << facts->name << ", but got " << found;
  return success();
}

bool rt::isNewContainer(Value container) {
  auto call = container.getDefiningOp<CallOp>();
  return call && call.getEffect() == Effect::Creates;
}
