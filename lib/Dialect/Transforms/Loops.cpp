//===- Loops.cpp - Facts about loops --------------------------------------===//

#include "spool/Dialect/Transforms/Loops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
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

SmallVector<Value, 2> spool::getSuccessorValues(OpOperand &use) {
  Operation *user = use.getOwner(), *parent = user->getParentOp();
  unsigned number = use.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(user);
      loop && loop.getTiedLoopResult(&use))
    return {loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)};
  if (auto loop = dyn_cast<scf::WhileOp>(user))
    return {loop.getBeforeArguments()[number]};
  if (isa<scf::ConditionOp>(user) && number > 0)
    return {cast<scf::WhileOp>(parent).getAfterArguments()[number - 1],
            parent->getResult(number - 1)};
  if (!isa<scf::YieldOp>(user))
    return {};
  if (auto loop = dyn_cast<scf::WhileOp>(parent))
    return {loop.getBeforeArguments()[number]};
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return {loop.getRegionIterArg(number), loop.getResult(number)};
  if (isa<scf::IfOp>(parent))
    return {parent->getResult(number)};
  return {};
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

bool spool::isWideCounter(Type type) {
  return type.isIndex() || type.isInteger(32) || type.isInteger(64);
}

Value spool::buildStepFromEnd(OpBuilder &builder, Location loc, Value step,
                              Value count) {
  auto last = builder.createOrFold<arith::SubIOp>(
      loc, count, arith::ConstantIndexOp::create(builder, loc, 1));
  return arith::SubIOp::create(builder, loc, last, step);
}

bool spool::countsFromZero(scf::ForOp loop) {
  return loop.getInductionVar().getType().isIndex() &&
         isConstantIntValue(loop.getLowerBound(), 0) &&
         isConstantIntValue(loop.getStep(), 1);
}

bool spool::isDefinedOutside(Value value, Operation *op) {
  return !op->isAncestor(value.getParentRegion()->getParentOp());
}

static std::optional<int64_t> getStep(Value value, scf::ForOp loop,
                                      unsigned depth) {
  if (isDefinedOutside(value, loop) || getConstantIntValue(value))
    return 0;
  if (value == loop.getInductionVar())
    return getConstantIntValue(loop.getStep());
  Operation *op = value.getDefiningOp();
  if (!op || !isWideCounter(value.getType()) || depth == 0)
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return getStep(op->getOperand(0), loop, depth - 1);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;

  std::optional<int64_t> lhs = getStep(op->getOperand(0), loop, depth - 1);
  std::optional<int64_t> rhs =
      isa<arith::MulIOp>(op) ? getConstantIntValue(op->getOperand(1))
                             : getStep(op->getOperand(1), loop, depth - 1);
  if (!lhs || !rhs || !llvm::isInt<16>(*lhs) || !llvm::isInt<16>(*rhs))
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return *lhs * *rhs;
  return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
}

std::optional<int64_t> spool::getStepOf(Value value, scf::ForOp loop) {
  return getStep(value, loop, /*depth=*/10);
}

bool spool::stepsByOne(Value value, scf::ForOp loop) {
  return std::abs(getStepOf(value, loop).value_or(0)) == 1;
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
