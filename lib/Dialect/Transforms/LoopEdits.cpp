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

Value spool::buildStepFromEnd(OpBuilder &builder, Location loc, Value step,
                              Value count) {
  auto last = builder.createOrFold<arith::SubIOp>(
      loc, count, arith::ConstantIndexOp::create(builder, loc, 1));
  return arith::SubIOp::create(builder, loc, last, step);
}

Value spool::buildFirstValueOf(OpBuilder &builder, Value value,
                               scf::ForOp loop) {
  if (isDefinedOutside(value, loop))
    return value;
  if (value == loop.getInductionVar())
    return loop.getLowerBound();
  Operation *op = value.getDefiningOp();
  IRMapping first;
  for (Value operand : op->getOperands())
    first.map(operand, buildFirstValueOf(builder, operand, loop));
  Operation *copy = builder.clone(*op, first);
  SmallVector<Value> folded;
  if (failed(builder.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded[0];
}
