//===- LoopEdits.cpp - Rewrite loops, and compute with their steps --------===//

#include "spool/Dialect/Transforms/LoopEdits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace spool;

scf::WhileOp spool::forwardCarriedValues(RewriterBase &rewriter,
                                         scf::WhileOp loop) {
  scf::ConditionOp condition = loop.getConditionOp();
  SetVector<Value> forwarded(llvm::from_range, loop.getBeforeArguments());
  forwarded.insert_range(condition.getArgs());
  if (llvm::equal(forwarded, condition.getArgs()))
    return loop;

  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(loop);
  TypeRange types = ValueRange(forwarded.getArrayRef()).getTypes();
  auto fresh =
      scf::WhileOp::create(rewriter, loop.getLoc(), types, loop.getInits());
  fresh.getBefore().takeBody(loop.getBefore());
  Block *body =
      rewriter.createBlock(&fresh.getAfter(), {}, types,
                           SmallVector<Location>(types.size(), loop.getLoc()));
  SmallVector<Value> arguments, results;
  for (Value value : condition.getArgs()) {
    unsigned position = llvm::find(forwarded, value) - forwarded.begin();
    arguments.push_back(body->getArgument(position));
    results.push_back(fresh.getResult(position));
  }
  condition.getArgsMutable().assign(forwarded.getArrayRef());
  rewriter.mergeBlocks(loop.getAfterBody(), body, arguments);
  rewriter.replaceOp(loop, results);
  return fresh;
}

void spool::eraseUnchangedCarried(RewriterBase &rewriter, scf::ForOp &loop) {
  llvm::BitVector isUnchanged(loop.getNumResults());
  for (unsigned number : llvm::reverse(llvm::seq(loop.getNumResults()))) {
    BlockArgument carried = loop.getRegionIterArg(number);
    if (loop.getYieldedValues()[number] != carried)
      continue;
    isUnchanged.set(number);
    carried.replaceAllUsesWith(loop.getInitArgs()[number]);
    loop.getResult(number).replaceAllUsesWith(loop.getInitArgs()[number]);
    loop.getBody()->getTerminator()->eraseOperand(number);
    loop.getBody()->eraseArgument(carried.getArgNumber());
    loop.getInitArgsMutable().erase(number);
  }
  if (isUnchanged.any())
    loop = cast<scf::ForOp>(rewriter.eraseOpResults(loop, isUnchanged));
}

bool spool::carryAs(RewriterBase &rewriter, BlockArgument carried, Type type,
                    Conversion convert) {
  Operation *loop = carried.getOwner()->getParentOp();
  if (!isa<scf::ForOp, scf::WhileOp>(loop))
    return false;
  SmallVector<Operation *> senders{loop};
  for (Region &region : loop->getRegions())
    senders.push_back(region.front().getTerminator());
  SmallVector<OpOperand *> sources;
  for (Operation *sender : senders)
    for (OpOperand &use : sender->getOpOperands())
      if (llvm::is_contained(getSuccessorValues(use), carried))
        sources.push_back(&use);

  OpBuilder::InsertionGuard guard(rewriter);
  Type original = carried.getType();
  for (Value value : getSuccessorValues(*sources.front())) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(value.getUses()));
    value.setType(type);
    rewriter.setInsertionPointAfterValue(value);
    Value restored = convert(rewriter, loop->getLoc(), value, original);
    for (OpOperand *use : uses)
      rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(restored); });
  }
  for (OpOperand *source : sources) {
    rewriter.setInsertionPoint(source->getOwner());
    Value converted = convert(rewriter, loop->getLoc(), source->get(), type);
    rewriter.modifyOpInPlace(source->getOwner(),
                             [&] { source->set(converted); });
  }
  return true;
}

Value spool::buildStepFromEnd(OpBuilder &builder, Location loc, Value step,
                              Value count) {
  auto last = builder.createOrFold<arith::SubIOp>(
      loc, count, arith::ConstantIndexOp::create(builder, loc, 1));
  return arith::SubIOp::create(builder, loc, last, step);
}

Value spool::buildFirstValueOf(OpBuilder &builder, Value value,
                               scf::ForOp loop) {
  return buildValueAt(builder, value, loop, loop.getLowerBound());
}

Value spool::buildValueAt(OpBuilder &builder, Value value, scf::ForOp loop,
                          Value step) {
  if (isDefinedOutside(value, loop))
    return value;
  if (value == loop.getInductionVar())
    return step;
  Operation *op = value.getDefiningOp();
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, buildValueAt(builder, operand, loop, step));
  Operation *copy = builder.clone(*op, operands);
  SmallVector<Value> folded;
  if (failed(builder.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded[0];
}
