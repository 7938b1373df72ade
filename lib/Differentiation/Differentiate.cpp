//===- Differentiate.cpp - Replace each vjp by a call ---------------------===//

#include "Activity.h"
#include "Checkpoints.h"
#include "Prepare.h"
#include "Rules/Rules.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Differentiation/Passes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringSet.h"

namespace spool {
#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "spool/Differentiation/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

using func::FuncOp;

static void attachRules(MLIRContext *context, SpoolDialect *,
                        arith::ArithDialect *, complex::ComplexDialect *,
                        linalg::LinalgDialect *, math::MathDialect *,
                        scf::SCFDialect *, tensor::TensorDialect *) {
  for (auto *attachSome :
       {attachArrayRules, attachControlFlowRules, attachKernelRules,
        attachListRules, attachRoutineRules, attachScalarRules,
        attachTensorRules})
    attachSome(*context);
}

static Operation *getReturn(FuncOp function) {
  return function.front().getTerminator();
}

static DenseSet<Value> findActive(FuncOp function, VJPOp request) {
  SmallVector<Value> inputs, outputs;
  for (int64_t position : request.getWrt())
    inputs.push_back(function.getArgument(position));
  for (int64_t position : request.getOf())
    outputs.push_back(getReturn(function)->getOperand(position));
  return findActive(function, inputs, outputs);
}

/// A name for the gradient arrays that `function` does not use yet.
static std::string chooseSource(FuncOp function) {
  llvm::StringSet<> taken;
  function.walk([&](ArrayGradOp lookup) { taken.insert(lookup.getSource()); });
  std::string source = "gradients";
  for (unsigned number = 1; taken.contains(source); ++number)
    source = "gradients_" + std::to_string(number);
  return source;
}

/// Appends the way back to `function`, and gives it the type of `request`.
static LogicalResult appendBackward(FuncOp function, VJPOp request,
                                    Derivation &derivation) {
  Block &entry = function.front();
  derivation.entry = &entry;
  derivation.active = findActive(function, request);
  derivation.source = chooseSource(function);
  // In a region of the function, so that rules can look around them.
  Block *block = &function.getBody().emplaceBlock();
  Backward backward(derivation, nullptr, &entry, block, request.getLoc());
  Operation *end = getReturn(function);
  for (int64_t position : request.getOf()) {
    Value result = end->getOperand(position);
    Value cotangent = entry.addArgument(result.getType(), request.getLoc());
    checkCotangent(backward, result, cotangent);
    backward.add(result, cotangent);
  }
  if (failed(backward.run()))
    return failure();
  for (int64_t position : request.getWrt())
    end->insertOperands(end->getNumOperands(),
                        backward.getOrZeros(entry.getArgument(position)));
  entry.getOperations().splice(end->getIterator(), block->getOperations());
  block->erase();
  function.setType(FunctionType::get(
      function.getContext(), entry.getArgumentTypes(), end->getOperandTypes()));
  eraseDeadOps(entry);
  return success();
}

/// A trial shows what each loop would record.
static LogicalResult placeCheckpoints(FuncOp function, VJPOp request,
                                      Derivation &derivation) {
  SmallVector<Operation *> loops;
  Builder builder(function);
  function.walk([&](Operation *op) {
    if (!isa<scf::ForOp, scf::WhileOp>(op))
      return;
    op->setAttr(kLoopNumberAttr,
                builder.getIndexAttr(static_cast<int64_t>(loops.size())));
    loops.push_back(op);
  });
  Derivation trial;
  OwningOpRef<FuncOp> copy = function.clone();
  if (failed(appendBackward(*copy, request, trial)))
    return failure();
  // Cutting a loop may copy those in it, so the marks are attributes at first.
  for (Operation *loop : loops)
    if (Operation *segment = cutIntoSegments(
            loop, trial.steps.lookup(loop->removeAttr(kLoopNumberAttr)),
            static_cast<double>(*request.getBudget())))
      segment->setAttr(kLoopNumberAttr, builder.getUnitAttr());
  function.walk([&](Operation *op) {
    if (op->removeAttr(kLoopNumberAttr))
      derivation.recomputed.insert(op);
  });
  return success();
}

namespace {
class Differentiate : public spool::impl::DifferentiatePassBase<Differentiate> {
  static OpPassManager buildNormalizing(bool countsLoops) {
    OpPassManager passes(FuncOp::getOperationName());
    passes.addPass(createNormalizePass({/*keepsStops=*/true}));
    if (countsLoops)
      passes.addPass(createCountLoopsPass());
    return passes;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    buildNormalizing(true).getDependentDialects(registry);
    registry.insert<func::FuncDialect, math::MathDialect>();
    tensor::registerInferTypeOpInterfaceExternalModels(registry);
    registry.addExtension(attachRules);
  }

  void runOnOperation() override {
    SymbolTable table(getOperation());
    symbols = &table;
    for (FuncOp function : llvm::to_vector(getOperation().getOps<FuncOp>()))
      if (failed(replaceRequests(function)))
        return signalPassFailure();
  }

  LogicalResult replaceRequests(FuncOp function);
  FuncOp copyCallee(StringRef name, Location loc);
  LogicalResult inlineCall(func::CallOp call);
  FuncOp derive(VJPOp request);

  SymbolTable *symbols = nullptr;
  /// The functions that are being copied.
  SmallVector<StringRef> callers;
};
} // namespace

static bool passesFloats(func::CallOp call) {
  return llvm::any_of(call.getOperandTypes(), [](Type type) {
    return hasGradient(type) || isHandle(type);
  });
}

/// A private, normalized copy without guards, and with its calls inlined.
FuncOp Differentiate::copyCallee(StringRef name, Location loc) {
  auto original = symbols->lookup<FuncOp>(name);
  auto refuse = [&](StringRef reason) {
    emitError(loc) << "@" << name << " cannot be differentiated: " << reason;
    return FuncOp();
  };
  if (!original || original.isExternal())
    return refuse("it has no body");
  if (llvm::is_contained(callers, name))
    return refuse("it calls itself");
  if (mayHaveLostStops(original))
    return refuse(kLostStopsAdvice);

  auto copy = FuncOp::create(original.getLoc(), (name + "_vjp").str(),
                             original.getFunctionType());
  copy.setPrivate();
  IRMapping copies;
  original.getBody().cloneInto(&copy.getBody(), copies);
  symbols->insert(copy, std::next(original->getIterator()));
  callers.push_back(name);
  OpPassManager normalizing = buildNormalizing(/*countsLoops=*/true);
  bool isDone = succeeded(replaceRequests(copy)) &&
                succeeded(runPipeline(normalizing, copy));
  dropGuards(copy);
  for (func::CallOp call : collectOps<func::CallOp>(copy))
    if (isDone && passesFloats(call) &&
        !llvm::is_contained(callers, call.getCallee()) &&
        !symbols->lookup<FuncOp>(call.getCallee()).isExternal())
      isDone = succeeded(inlineCall(call));
  callers.pop_back();
  if (isDone && !copy.getBody().hasOneBlock())
    return refuse("it does not always end by returning");
  return isDone ? copy : nullptr;
}

LogicalResult Differentiate::inlineCall(func::CallOp call) {
  FuncOp callee = copyCallee(call.getCallee(), call.getLoc());
  if (!callee)
    return failure();
  IRRewriter rewriter(call);
  Operation *end = getReturn(callee);
  rewriter.inlineBlockBefore(&callee.front(), call, call.getOperands());
  rewriter.replaceOp(call, end->getOperands());
  end->erase();
  symbols->erase(callee);
  return success();
}

FuncOp Differentiate::derive(VJPOp request) {
  bool hasBudget = request.getBudget().has_value();
  FuncOp function = copyCallee(request.getCallee(), request.getLoc());
  if (!function)
    return {};
  hoistFixedViews(function);
  while (prepareActiveOps(function, findActive(function, request)))
    ;
  Derivation derivation;
  OpPassManager normalizing = buildNormalizing(/*countsLoops=*/false);
  if ((hasBudget && failed(placeCheckpoints(function, request, derivation))) ||
      failed(appendBackward(function, request, derivation)) ||
      failed(runPipeline(normalizing, function)))
    return {};
  return function;
}

LogicalResult Differentiate::replaceRequests(FuncOp function) {
  for (VJPOp request : collectOps<VJPOp>(function)) {
    FuncOp derived = derive(request);
    if (!derived)
      return failure();
    IRRewriter(request).replaceOpWithNewOp<func::CallOp>(
        request, derived, request->getOperands());
  }
  return success();
}
