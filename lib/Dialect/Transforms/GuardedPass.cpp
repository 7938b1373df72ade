//===- GuardedPass.cpp - Take guards out for Spool's passes ---------------===//

#include "spool/Dialect/Transforms/GuardedPass.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/FaultyPatterns.h"
#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"

namespace spool {
#define GEN_PASS_DEF_ADDGUARDSPASS
#define GEN_PASS_DEF_DROPGUARDSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// On a module between `spool-drop-guards` and `spool-add-guards`, a boolean:
/// whether it had any.
constexpr StringLiteral kDroppedAttr = "spool.dropped_guards";

bool GuardedPass::needsGuards() { return usesSpoolDialect(getOperation()); }

void GuardedPass::runOnOperation() {
  func::FuncOp function = getOperation();
  if (Operation *module = function->getParentOp();
      module && module->hasAttr(kDroppedAttr))
    return rewriteFunction();
  bool hadGuards = dropGuards(function);
  if (takesBranches() ||
      !containsOp(function, std::mem_fn(&Operation::hasSuccessors)))
    rewriteFunction();
  // A pass that runs others has their guards.
  dropGuards(function);
  if (hadGuards || needsGuards())
    guardAccesses(function);
  avoidFaultyPatterns(function);
}

namespace {
struct DropGuards : spool::impl::DropGuardsPassBase<DropGuards> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module->setAttr(kDroppedAttr,
                    BoolAttr::get(&getContext(), dropGuards(module)));
  }
};

struct AddGuards : spool::impl::AddGuardsPassBase<AddGuards> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Attribute dropped = module->removeAttr(kDroppedAttr);
    bool needsGuards = dropGuards(module) || usesSpoolDialect(module) ||
                       dropped == BoolAttr::get(&getContext(), true);
    for (auto function : module.getOps<func::FuncOp>()) {
      if (needsGuards)
        guardAccesses(function);
      avoidFaultyPatterns(function);
    }
  }
};
} // namespace
