//===- References.cpp - Free each container after its last use ------------===//
//
// Each value owns one reference. A last use that takes a reference gets that
// one, which is what lets a list be updated in place.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"
#include "Slots.h"

#include "spool/Analysis/Storage.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace spool::standard {

using Uses = SmallVector<OpOperand *>;

static bool takesReference(OpOperand *use) {
  Operation *user = use->getOwner();
  if (!isa<SpoolDialect>(user->getDialect()))
    return !isa<arith::SelectOp>(user);
  if (use->getOperandNumber() == 0)
    return updatesList(user);
  return !isa<ListAddOp>(user);
}

static void retainFor(Code &code, OpOperand *use) {
  if (!takesReference(use))
    return;
  code.setInsertionPoint(use->getOwner());
  retain(toObject(code, use->get()));
}

/// Gives up, in `block`, the reference of `value`, which has `uses` there.
static void giveUp(Code &code, Value value, Block *block, const Uses &uses) {
  Operation *last = value.getDefiningOp();
  if (last && last->getBlock() != block)
    last = nullptr;
  for (OpOperand *use : uses) {
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    if (!last || last->isBeforeInBlock(user))
      last = user;
  }
  Uses lastUses;
  for (OpOperand *use : uses) {
    if (last->isAncestor(use->getOwner()))
      lastUses.push_back(use);
    else
      retainFor(code, use);
  }

  // Exactly one side of a branch runs, so each can have the reference.
  if (!lastUses.empty() && isa<scf::IfOp, scf::IndexSwitchOp>(last)) {
    for (Region &side : last->getRegions()) {
      if (side.empty())
        scf::IfOp::ensureTerminator(side, code, last->getLoc());
      giveUp(code, value, &side.front(),
             llvm::filter_to_vector<6>(lastUses, [&](OpOperand *use) {
               return side.isAncestor(use->getOwner()->getParentRegion());
             }));
    }
    return;
  }

  bool isHandedOn =
      !lastUses.empty() && llvm::all_of(lastUses, [&](OpOperand *use) {
        return use->getOwner() == last && takesReference(use);
      });
  for (OpOperand *use : llvm::drop_begin(lastUses, isHandedOn ? 1 : 0))
    retainFor(code, use);
  if (isHandedOn)
    return;
  if (last)
    code.setInsertionPointAfter(last);
  else
    code.setInsertionPointToStart(block);
  release(toObject(code, value));
}

void countReferences(Code &code, func::FuncOp function) {
  SmallVector<Value> containers;
  auto collect = [&](ValueRange values) {
    for (Value value : values)
      if (getItemType(value.getType()))
        containers.push_back(value);
  };
  function.walk([&](Block *block) {
    collect(block->getArguments());
    for (Operation &op : *block)
      collect(op.getResults());
  });
  for (Value value : containers) {
    code.loc = value.getLoc();
    giveUp(code, value, value.getParentBlock(),
           Uses(llvm::make_pointer_range(value.getUses())));
  }
  // This comes before any release of what the select chose from.
  for (Value value : containers) {
    if (auto choice = value.getDefiningOp<arith::SelectOp>()) {
      code.setInsertionPointAfter(choice);
      retain(toObject(code, value));
    }
  }
}

} // namespace spool::standard
