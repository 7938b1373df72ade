//===- ReduceOps.cpp - Remove each op that a test can do without ----------===//
//
// Upstream's `reduction-tree` keeps a range of a block and erases the rest,
// which seldom leaves valid IR where values are chained, as lists are. This
// takes one op at a time, and gives its users another value.
//
//===----------------------------------------------------------------------===//

#include "ReduceOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Reducer/Tester.h"

using namespace mlir;

/// A value from before its op that can stand for `result`.
static Value findStandIn(OpResult result) {
  Operation *op = result.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getTiedLoopInit(result)->get();
  auto fits = [&](Value value) { return value.getType() == result.getType(); };
  if (auto operand = llvm::find_if(op->getOperands(), fits);
      operand != op->operand_end())
    return *operand;
  for (; op->getBlock(); op = op->getParentOp()) {
    for (BlockArgument argument : op->getBlock()->getArguments())
      if (fits(argument))
        return argument;
    for (Operation &earlier :
         llvm::make_range(op->getBlock()->begin(), op->getIterator()))
      for (Value value : earlier.getResults())
        if (fits(value))
          return value;
    if (op->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
      break;
  }
  return {};
}

static bool canRemove(Operation *op) {
  return !op->hasTrait<OpTrait::IsTerminator>() &&
         llvm::all_of(op->getResults(), [](OpResult result) {
           return result.use_empty() || findStandIn(result);
         });
}

static void remove(Operation *op) {
  for (OpResult result : op->getResults())
    if (!result.use_empty())
      result.replaceAllUsesWith(findStandIn(result));
  op->erase();
}

/// Tries users before what they use, and an op before what is in it.
static bool reduceWithin(Operation *parent, ModuleOp module,
                         function_ref<bool(ModuleOp)> isInteresting) {
  bool changed = false;
  for (Region &region : parent->getRegions()) {
    for (Block &block : region) {
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
        if (canRemove(&op)) {
          IRMapping copies;
          OwningOpRef<ModuleOp> trial = cast<ModuleOp>(module->clone(copies));
          remove(copies.lookup(&op));
          if (isInteresting(*trial)) {
            remove(&op);
            changed = true;
            continue;
          }
        }
        changed |= reduceWithin(&op, module, isInteresting);
      }
    }
  }
  return changed;
}

namespace {
struct ReduceOps : PassWrapper<ReduceOps, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReduceOps)

  ReduceOps() = default;
  ReduceOps(const ReduceOps &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "reduce-ops"; }
  StringRef getDescription() const override {
    return "Remove each op without which the test still finds the program "
           "interesting";
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Tester tester(test, testArguments);
    auto isInteresting = [&](ModuleOp trial) {
      // The tester verifies, and many trials are invalid.
      ScopedDiagnosticHandler silence(&getContext(), [](Diagnostic &) {});
      return tester.isInteresting(trial).first == Tester::Interestingness::True;
    };
    if (!isInteresting(module)) {
      emitError(module.getLoc(), "the test does not find the input "
                                 "interesting: it must exit with 1");
      return signalPassFailure();
    }
    for (bool changed = true; changed;)
      changed = reduceWithin(module, module, isInteresting);
  }

  Option<std::string> test{
      *this, "test",
      llvm::cl::desc("A program that exits with 1 if the file is interesting")};
  ListOption<std::string> testArguments{
      *this, "test-arg", llvm::cl::desc("Its arguments, before the file")};
};
} // namespace

void spool::registerReduceOpsPass() { PassRegistration<ReduceOps>(); }
