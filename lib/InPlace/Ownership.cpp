//===- Ownership.cpp - Which ops of a mixed module are Spool's ------------===//

#include "Ownership.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace spool;
using namespace spool::embed;

bool embed::isContainer(Type type) { return getItemType(type) != nullptr; }

bool embed::isPlainType(Type type) {
  if (auto ranked = dyn_cast<RankedTensorType>(type);
      ranked && ranked.getEncoding())
    return false;
  if (auto tensor = dyn_cast<TensorType>(type))
    type = tensor.getElementType();
  return type.isIndex() || isElementType(type);
}

bool embed::isSpoolOp(Operation *op) {
  // A guard needs no runtime, and belongs with whatever uses it.
  return (isa_and_present<SpoolDialect>(op->getDialect()) &&
          !isa<GuardOp>(op)) ||
         llvm::any_of(op->getOperandTypes(), isContainer) ||
         llvm::any_of(op->getResultTypes(), isContainer);
}

static bool areNativeTypes(TypeRange types) {
  return llvm::all_of(
      types, [](Type type) { return isPlainType(type) || isContainer(type); });
}

bool Ownership::isForeign(Operation *op) {
  if (!areNativeTypes(op->getOperandTypes()) ||
      !areNativeTypes(op->getResultTypes()))
    return true;
  if (auto call = dyn_cast<func::CallOp>(op))
    return call.getNoInline() || !canInline(getCallee(call));
  // This is how a list changes what its type says of its items.
  if (isa<UnrealizedConversionCastOp>(op))
    return !isSpoolOp(op);
  if (isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::YieldOp, scf::ConditionOp,
          func::ReturnOp, affine::AffineApplyOp, affine::AffineMinOp,
          affine::AffineMaxOp, ub::PoisonOp>(op) ||
      isa_and_present<SpoolDialect>(op->getDialect()))
    return false;
  if (isa<linalg::LinalgOp, linalg::IndexOp, linalg::YieldOp>(op) ||
      isa_and_present<arith::ArithDialect, complex::ComplexDialect,
                      index::IndexDialect, math::MathDialect,
                      tensor::TensorDialect>(op->getDialect())) {
    // A kernel's body cannot stop for a foreign op, or fail.
    auto check = [&](Operation *inner) {
      return inner != op && (isSpoolOp(inner) || isForeign(inner))
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    return op->walk(check).wasInterrupted();
  }
  return true;
}

bool Ownership::isWhollyNative(Operation *op) {
  auto check = [&](Operation *inner) {
    return isForeign(inner) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return !op->walk(check).wasInterrupted();
}

bool Ownership::canInline(func::FuncOp function) {
  if (!function || !function.getBody().hasOneBlock() || function.getNoInline())
    return false;
  // Until it is known, the answer for a recursive call is no.
  if (auto [entry, isNew] = inlinable.try_emplace(function, false); !isNew)
    return entry->second;
  bool answer = llvm::all_of(
      function.front(), [&](Operation &op) { return isWhollyNative(&op); });
  return inlinable[function] = answer;
}

static bool passesContainers(func::FuncOp function) {
  return llvm::any_of(function.getArgumentTypes(), isContainer) ||
         llvm::any_of(function.getResultTypes(), isContainer);
}

/// `callers` are the functions whose bodies are being copied.
static LogicalResult inlineCalls(Operation *root, SymbolTable &symbols,
                                 SmallVectorImpl<Operation *> &callers) {
  SmallVector<std::pair<func::CallOp, func::FuncOp>> calls;
  root->walk([&](func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (callee && passesContainers(callee))
      calls.emplace_back(call, callee);
  });
  for (auto [call, callee] : calls) {
    if (llvm::is_contained(callers, callee))
      return call.emitError("cannot pass a container to ")
             << call.getCalleeAttr() << ", which is recursive";
    callers.push_back(callee);
    if (failed(inlineCalls(callee, symbols, callers)))
      return failure();
    callers.pop_back();

    OpBuilder builder(call);
    IRMapping values;
    values.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      builder.clone(op, values);
    for (auto [result, returned] : llvm::zip_equal(
             call.getResults(), callee.front().getTerminator()->getOperands()))
      result.replaceAllUsesWith(values.lookup(returned));
    call.erase();
  }
  return success();
}

LogicalResult embed::inlineContainerFunctions(ModuleOp module) {
  auto functions =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(), passesContainers);
  for (func::FuncOp function : functions)
    if (!function.isPrivate() || !function.getBody().hasOneBlock())
      return function.emitError("takes or gives a container, so it must be "
                                "private and have a body of one block");
  SymbolTable symbols(module);
  for (Operation &op : *module.getBody()) {
    SmallVector<Operation *> callers{&op};
    if (!op.hasTrait<OpTrait::SymbolTable>() &&
        failed(inlineCalls(&op, symbols, callers)))
      return failure();
  }
  for (func::FuncOp function : functions) {
    if (!SymbolTable::symbolKnownUseEmpty(function, module))
      return function.emitError(
          "takes or gives a container, so only func.call may use it");
    function.erase();
  }
  return success();
}
