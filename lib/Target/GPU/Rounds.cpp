//===- Rounds.cpp - Run a loop some steps at a time -----------------------===//

#include "Rounds.h"

using namespace mlir;
using namespace spool::device;

/// Has `loop` count its steps, and work its variable out from that.
static void countSteps(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value first = loop.getLowerBound(), end = loop.getUpperBound(),
        step = loop.getStep();
  Type type = first.getType(), index = builder.getIndexType();
  auto convert = [&](Value value, Type to) -> Value {
    return type == index ? value
                         : arith::IndexCastUIOp::create(builder, to, value);
  };
  Value runs =
      arith::CmpIOp::create(builder,
                            loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                  : arith::CmpIPredicate::slt,
                            first, end);
  Index span(builder,
             convert(arith::SubIOp::create(builder, end, first), index));
  Index stride = getGreater(Index(builder, convert(step, index)), 1);
  Value zero = Index(0).materialize(builder),
        count = ((span - 1) / stride + 1).materialize(builder);
  loop.setLowerBound(zero);
  loop.setUpperBound(arith::SelectOp::create(builder, runs, count, zero));
  loop.setStep(Index(1).materialize(builder));
  loop.setUnsignedCmp(false);

  Value counter = loop.getInductionVar();
  auto uses = llvm::to_vector(llvm::make_pointer_range(counter.getUses()));
  counter.setType(index);
  builder.setInsertionPointToStart(loop.getBody());
  Value moved = arith::MulIOp::create(builder, convert(counter, type), step);
  Value variable = arith::AddIOp::create(builder, first, moved);
  for (OpOperand *use : uses)
    use->set(variable);
}

Rounds Rounds::split(scf::ForOp loop, Index maxSteps) {
  if (!loop.getInductionVar().getType().isIndex() ||
      !isOneInteger(loop.getStep()) || loop.getUnsignedCmp())
    countSteps(loop);
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value end = loop.getUpperBound(), count;
  Value most = maxSteps.materialize(builder);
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

Rounds Rounds::split(scf::WhileOp loop, Index maxSteps) {
  Location loc = loop.getLoc();
  ImplicitLocOpBuilder builder(loc, loop);
  auto constant = [&](Index number) { return number.materialize(builder); };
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
