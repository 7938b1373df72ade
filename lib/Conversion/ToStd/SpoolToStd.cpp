//===- SpoolToStd.cpp - Lower all of Spool to upstream dialects -----------===//

#include "Lowerings.h"
#include "Slots.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Strings.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Differentiation/Passes.h"

#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace spool {
#define GEN_PASS_DEF_CONVERTSPOOLTOSTDPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::standard;

/// Modules whose shapes fit this many lanes agree on the layout of a container.
constexpr int64_t kMinShapeLanes = 8;

/// The passes that leave only containers, sparse ops, checks and guards.
static OpPassManager buildPreparation(bool promote) {
  OpPassManager module(ModuleOp::getOperationName());
  module.addPass(createDropGuardsPass());
  module.addPass(createDifferentiatePass());
  OpPassManager &functions = module.nest<func::FuncOp>();
  functions.addPass(createNormalizePass());
  addCleanUp(functions);
  functions.addPass(createOrderListUpdatesPass());
  if (promote)
    addPromotion(functions);
  functions.addPass(createConvertSpoolToLinalgPass());
  addCleanUp(functions);
  if (promote)
    functions.addPass(createAddSparseTermsPass());
  module.addPass(createAddGuardsPass());
  return module;
}

/// Finds the element types of containers, and how long a shape may get.
static void survey(Code &code, ModuleOp module) {
  int64_t rank = 0;
  auto note = [&](Type type) {
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      rank = std::max(rank, tensor.getRank());
    if (auto item = dyn_cast_if_present<TensorType>(getItemType(type)))
      code.elementTypes.insert(item.getElementType());
  };
  module.walk([&](Operation *op) {
    if (!isa_and_present<SpoolDialect>(op->getDialect()) || isa<GuardOp>(op))
      return;
    for (Type type : op->getOperandTypes())
      type.walk(note);
    for (Type type : op->getResultTypes())
      type.walk(note);
    // A shape is an attribute, or else a run of operands.
    for (NamedAttribute attribute : op->getAttrDictionary())
      if (auto shape = dyn_cast<DenseI64ArrayAttr>(attribute.getValue()))
        rank = std::max(rank, shape.size());
    if (op->hasAttr("has_shape"))
      rank = std::max<int64_t>(rank, op->getNumOperands());
  });
  // One lane is for the rank and one for the rows. An even number keeps an
  // item's elements aligned.
  code.shapeLanes = std::max(kMinShapeLanes, (rank + 3) / 2 * 2);
}

/// An assertion's message is fixed, so `?` stands for each value.
static void lowerCheck(Code &code, CheckOp check) {
  hideValues(check);
  require(code.wrap(check.getCondition()), check.getMessage().str(),
          check.getCode());
  check.erase();
}

/// What only a failed check would show may need routines, and is never shown.
static void eraseShownTensors(func::FuncOp function) {
  bool hides = false;
  function.walk([&](CheckOp check) {
    if (!showsTensor(check))
      return;
    hideValues(check);
    hides = true;
  });
  if (!hides)
    return;
  eraseUnusedOps(function);
  if (!readsStrings(function))
    function.walk([](RoutineOp routine) {
      if (routine.getCallee() == kStringConstants && routine->use_empty())
        routine.erase();
    });
}

static void lowerOps(Code &code, func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa_and_present<SpoolDialect>(op->getDialect()) ||
        (isa<ub::PoisonOp>(op) && getItemType(op->getResult(0).getType())))
      ops.push_back(op);
  });
  countReferences(code, function);
  for (Operation *op : ops) {
    code.setInsertionPoint(op);
    code.loc = op->getLoc();
    if (auto check = dyn_cast<CheckOp>(op))
      lowerCheck(code, check);
    else if (isa<ub::PoisonOp>(op))
      replaceOp(code, op, {Object::getUnset(code)});
    else if (!lowerArrayOp(code, op) && !lowerListOp(code, op))
      lowerSparseOp(code, op);
  }
  respellViews(code, function);
  lowerGuards(code, function);
}

static void dropSpoolAttributes(func::FuncOp function) {
  auto filter = [](DictionaryAttr attributes) {
    return llvm::filter_to_vector(
        attributes ? attributes.getValue() : ArrayRef<NamedAttribute>(),
        [](NamedAttribute attribute) {
          return !attribute.getName().strref().starts_with("spool.");
        });
  };
  function->setDiscardableAttrs(
      filter(function->getDiscardableAttrDictionary()));
  for (unsigned number : llvm::seq(function.getNumArguments()))
    function.setArgAttrs(number, filter(function.getArgAttrDict(number)));
  for (unsigned number : llvm::seq(function.getNumResults()))
    function.setResultAttrs(number, filter(function.getResultAttrDict(number)));
}

namespace {
struct ConvertSpoolToStd
    : spool::impl::ConvertSpoolToStdPassBase<ConvertSpoolToStd> {
  using Base::Base;

  OpPassManager buildFinish() const {
    OpPassManager module(ModuleOp::getOperationName());
    if (expandMath)
      module.addPass(createConvertMathToFuncs());
    module.addPass(createCSEPass());
    return module;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    buildPreparation(promote).getDependentDialects(registry);
    buildFinish().getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(eraseShownTensors);
    OpPassManager preparation = buildPreparation(promote);
    if (failed(runPipeline(preparation, module)) ||
        failed(makeLowerable(module)))
      return signalPassFailure();

    Code code(module);
    survey(code, module);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      lowerOps(code, function);
      dropSpoolAttributes(function);
    }
    convertContainerTypes(code, module);

    OpPassManager finish = buildFinish();
    if ((expandMath && failed(callLibm(module))) ||
        failed(runPipeline(finish, module)))
      signalPassFailure();
  }
};
} // namespace
