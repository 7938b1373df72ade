//===- CountReferences.cpp - Free things after their last use -------------===//
//
// A block owns the buffers and objects that it defines, and borrows those from
// outside. A branch that is the last to use one takes it over, so that a list
// can be updated in place under a condition. A view counts as a use of its
// root. An entry point borrows its arguments, and any other function takes them
// over.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "llvm/ADT/MapVector.h"

namespace spool {
#define GEN_PASS_DEF_COUNTREFERENCESPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static bool isCounted(Value value) {
  return isa<MemRefType, rt::RefType>(value.getType());
}

static bool hasNoCount(Value root) {
  return isa_and_present<memref::AllocaOp, memref::GetGlobalOp, rt::NullOp>(
      root.getDefiningOp());
}

/// Whether the user takes a reference, rather than borrowing one.
static bool takesReference(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto call = dyn_cast<rt::CallOp>(op))
    return call.getEffect() == rt::Effect::Consumes &&
           use.getOperandNumber() == 0;
  if (auto slot = dyn_cast<rt::SlotOp>(op))
    return slot.getUpdated() != nullptr;
  return isa<scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp,
             func::CallOp, func::ReturnOp>(op);
}

/// Whether it is known who owns `result`: a view's source, nobody, or
/// the block, which has got a new reference.
static bool hasKnownOwner(OpResult result) {
  Operation *op = result.getOwner();
  return getViewSource(result) || hasNoCount(result) ||
         isa_and_present<rt::RuntimeDialect>(op->getDialect()) ||
         isa<memref::AllocOp, arith::SelectOp, func::CallOp,
             scf::ExecuteRegionOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp,
             scf::WhileOp>(op);
}

static WalkResult checkCountable(Operation *op) {
  for (Region &region : op->getRegions())
    if (!region.empty() && !region.hasOneBlock())
      return op->emitError("has several blocks; use scf for control flow");
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedMemRefType>))
    return op->emitError("a buffer of unknown rank is not supported");
  for (OpResult result : op->getResults())
    if (isCounted(result) && !hasKnownOwner(result))
      return op->emitOpError("cannot give a buffer, an unranked tensor or a "
                             "container in a Spool model");
  return WalkResult::advance();
}

/// A constant's or stack buffer's allocated pointer is not a count, so it is
/// cleared before the buffer goes anywhere that may take it for one.
static void markUnowned(func::FuncOp function) {
  function.walk([](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isa<MemRefType>(use.get().getType()) &&
          (takesReference(use) || isa<rt::WrapOp, arith::SelectOp>(op)) &&
          hasNoCount(getViewRoot(use.get()))) {
        OpBuilder builder(op);
        use.set(rt::UnownedOp::create(builder, op->getLoc(), use.get()));
      }
  });
}

/// How often `op`, with its regions, uses each root.
static llvm::SmallMapVector<Value, unsigned, 4> countRootUses(Operation *op) {
  llvm::SmallMapVector<Value, unsigned, 4> counts;
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (isCounted(operand))
        ++counts[getViewRoot(operand)];
  });
  return counts;
}

static void countInBlock(Block &block, ArrayRef<Value> incoming);

/// Takes the references that `op` consumes out of `dying`, or makes new ones.
static void passReferences(Operation *op,
                           llvm::SmallMapVector<Value, unsigned, 4> &dying) {
  OpBuilder builder(op);
  for (OpOperand &use : op->getOpOperands()) {
    if (!isCounted(use.get()) || !takesReference(use))
      continue;
    // Of several uses as a yield, the last gets the block's own reference.
    auto *found = dying.find(use.get());
    if (found != dying.end() && --found->second == 0)
      dying.erase(found);
    else if (!hasNoCount(getViewRoot(use.get())))
      rt::RetainOp::create(builder, op->getLoc(), use.get());
  }
}

static void countInRegions(Operation *op,
                           llvm::SmallMapVector<Value, unsigned, 4> &dying) {
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    SmallVector<Value> handed(llvm::make_first_range(dying));
    dying.clear();
    if (!handed.empty() && branch.getElseRegion().empty()) {
      OpBuilder builder(op);
      builder.createBlock(&branch.getElseRegion());
      scf::YieldOp::create(builder, op->getLoc());
    }
    for (Region &region : op->getRegions())
      for (Block &block : region)
        countInBlock(block, handed);
    return;
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      countInBlock(block, llvm::to_vector_of<Value>(llvm::make_filter_range(
                              block.getArguments(), isCounted)));
}

static void countInBlock(Block &block, ArrayRef<Value> incoming) {
  SmallVector<std::pair<Operation *, llvm::SmallMapVector<Value, unsigned, 4>>,
              0>
      steps;
  DenseMap<Value, Operation *> lastUser;
  for (Operation &op : block)
    for (Value root : llvm::make_first_range(
             steps.emplace_back(&op, countRootUses(&op)).second))
      lastUser[root] = &op;

  DenseSet<Value> owned;
  auto builder = OpBuilder::atBlockBegin(&block);
  auto acquire = [&](Value value) {
    if (lastUser.contains(value))
      owned.insert(value);
    else
      rt::ReleaseOp::create(builder, value.getLoc(), value);
  };
  llvm::for_each(incoming, acquire);

  for (auto &step : steps) {
    Operation *op = step.first;
    llvm::SmallMapVector<Value, unsigned, 4> &dying = step.second;
    dying.remove_if([&](const std::pair<Value, unsigned> &entry) {
      return !owned.contains(entry.first) || lastUser[entry.first] != op;
    });
    passReferences(op, dying);
    countInRegions(op, dying);

    if (op->hasTrait<OpTrait::IsTerminator>())
      builder.setInsertionPoint(op);
    else
      builder.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      if (!isCounted(result) || getViewSource(result) || hasNoCount(result))
        continue;
      if (isa<arith::SelectOp>(op))
        rt::RetainOp::create(builder, op->getLoc(), result);
      acquire(result);
    }
    for (Value root : llvm::make_first_range(dying))
      rt::ReleaseOp::create(builder, op->getLoc(), root);
  }
}

namespace {
struct CountReferences : spool::impl::CountReferencesPassBase<CountReferences> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    if (function.walk<WalkOrder::PreOrder>(checkCountable).wasInterrupted())
      return signalPassFailure();
    function.walk([](memref::DeallocOp dealloc) { dealloc.erase(); });
    markUnowned(function);
    SmallVector<Value> incoming;
    if (function.isPrivate())
      llvm::copy_if(function.getArguments(), std::back_inserter(incoming),
                    isCounted);
    countInBlock(function.front(), incoming);
  }
};
} // namespace
