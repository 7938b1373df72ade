//===- Rounds.cpp - Run a loop some steps at a time -----------------------===//

#include "Rounds.h"

#include "Kernel/Index.h"

using namespace mlir;
using namespace spool::device;

Rounds Rounds::split(scf::ForOp loop, int64_t maxSteps) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value end = loop.getUpperBound(), count;
  Value most = Index(maxSteps).materialize(builder);
  auto outer = scf::ForOp::create(
      builder, loop.getLowerBound(), end, most, loop.getInitArgs(),
      [&](OpBuilder &, Location, Value first, ValueRange carried) {
        Value left = arith::SubIOp::create(builder, end, first);
        count = arith::MinSIOp::create(builder, left, most);
        loop.setLowerBound(first);
        loop.setUpperBound(arith::AddIOp::create(builder, first, count));
        scf::YieldOp::create(builder, carried);
      });
  outer->setAttr(kAuxiliaryAttr, builder.getUnitAttr());
  Operation *yield = outer.getBody()->getTerminator();
  loop->replaceAllUsesWith(outer.getResults());
  loop->moveBefore(yield);
  loop.getInitArgsMutable().assign(outer.getRegionIterArgs());
  yield->setOperands(loop.getResults());
  builder.setInsertionPointToStart(loop.getBody());
  Value step = arith::SubIOp::create(builder, loop.getInductionVar(),
                                     loop.getLowerBound());
  return {outer, loop, loop.getBody(), step, count};
}

Rounds Rounds::split(scf::WhileOp loop, int64_t maxSteps) {
  Location loc = loop.getLoc();
  ImplicitLocOpBuilder builder(loc, loop);
  auto constant = [&](int64_t number) {
    return Index(number).materialize(builder);
  };
  // Both loops give the results, and then the state to resume from.
  SmallVector<Type> types(loop.getResultTypes());
  llvm::append_range(types, loop.getInits().getTypes());
  scf::WhileOp inner;
  auto runSteps = [&](OpBuilder &, Location, ValueRange state) {
    SmallVector<Value> inits(state);
    inits.push_back(constant(0));
    SmallVector<Type> withCount(types);
    withCount.push_back(builder.getIndexType());
    inner = scf::WhileOp::create(builder, withCount, inits);
    Value wasStopped =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              inner.getResults().back(), constant(maxSteps));
    scf::ConditionOp::create(builder, wasStopped,
                             inner.getResults().drop_back());
  };
  auto outer = scf::WhileOp::create(
      builder, types, loop.getInits(), runSteps,
      [&](OpBuilder &, Location, ValueRange all) {
        scf::YieldOp::create(builder, all.drop_front(loop.getNumResults()));
      });
  inner.getBefore().takeBody(loop.getBefore());
  inner.getAfter().takeBody(loop.getAfter());

  scf::ConditionOp condition = inner.getConditionOp();
  builder.setInsertionPoint(condition);
  Value count = inner.getBefore().addArgument(builder.getIndexType(), loc);
  Value hasTime = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                        count, constant(maxSteps));
  condition.getConditionMutable().set(
      arith::AndIOp::create(builder, condition.getCondition(), hasTime));
  condition.getArgsMutable().append(inner.getBeforeArguments());
  for (Type type : inner.getBefore().getArgumentTypes())
    count = inner.getAfter().addArgument(type, loc);
  builder.setInsertionPoint(inner.getYieldOp());
  inner.getYieldOp().getResultsMutable().append(
      (Index(builder, count) + 1).materialize(builder));

  loop->replaceAllUsesWith(outer.getResults().take_front(loop.getNumResults()));
  loop.erase();
  outer->setAttr(kAuxiliaryAttr, builder.getUnitAttr());
  return {outer, inner, inner.getAfterBody(), count, inner.getResults().back()};
}
