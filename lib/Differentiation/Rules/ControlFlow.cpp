//===- ControlFlow.cpp - Gradients of loops and branches ------------------===//

#include "Activity.h"
#include "Checkpoints.h"
#include "Rules/Rules.h"
#include "Tapes.h"

#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/Transforms/LoopEdits.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace spool;

SmallVector<Value>
spool::buildLoop(Backward &backward, OpFoldResult count, ValueRange initial,
                 function_ref<SmallVector<Value>(Value, ValueRange)> body) {
  ImplicitLocOpBuilder &builder = backward.builder;
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  auto loop = scf::ForOp::create(
      builder, zero,
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), count), one,
      initial);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

Value spool::buildChoice(Backward &backward, Value condition, Type type,
                         function_ref<Value()> ifTrue,
                         function_ref<Value()> ifFalse) {
  ImplicitLocOpBuilder &builder = backward.builder;
  auto branch = scf::IfOp::create(builder, type, condition, true);
  OpBuilder::InsertionGuard guard(builder);
  for (auto [block, side] : {std::pair(branch.thenBlock(), ifTrue),
                             std::pair(branch.elseBlock(), ifFalse)}) {
    builder.setInsertionPointToStart(block);
    scf::YieldOp::create(builder,
                         buildCast(builder, builder.getLoc(), side(), type));
  }
  return branch.getResult(0);
}

/// A list may hide the type of its items behind a cast.
static bool needsCotangent(Backward &backward, Value value) {
  return backward.isActive(value) &&
         (hasGradient(value.getType()) || isa<ListType>(value.getType()));
}

/// The values from outside whose cotangents the regions of `op` add to.
static SmallVector<Value> findAddedTo(Backward &backward, Operation *op) {
  return llvm::filter_to_vector(findCaptured(op), [&](Value value) {
    return needsCotangent(backward, value);
  });
}

static LogicalResult differentiateIf(scf::IfOp branch, Backward &backward) {
  ImplicitLocOpBuilder &builder = backward.builder;
  if (branch.getElseRegion().empty())
    scf::IfOp::ensureTerminator(branch.getElseRegion(), builder,
                                branch.getLoc());
  SmallVector<Value> captured = findAddedTo(backward, branch);
  auto getTotal = [&](Value value) { return backward.get(value); };
  auto totals = llvm::map_to_vector(captured, getTotal);
  auto cotangents = llvm::map_to_vector(branch.getResults(), getTotal);
  auto back = scf::IfOp::create(builder, ValueRange(captured).getTypes(),
                                branch.getCondition(), true, true);
  for (unsigned side : {0, 1}) {
    Block *forward = &branch->getRegion(side).front(),
          *block = &back->getRegion(side).front();
    Backward inner(backward.derivation, &backward, forward, block,
                   branch.getLoc());
    for (auto [value, total] : llvm::zip_equal(captured, totals))
      inner.set(value, total);
    for (auto [yielded, cotangent] :
         llvm::zip_equal(forward->getTerminator()->getOperands(), cotangents))
      inner.add(yielded, cotangent);
    if (failed(inner.run()))
      return failure();
    scf::YieldOp::create(inner.builder,
                         llvm::map_to_vector(captured, [&](Value value) {
                           return inner.getOrZeros(value);
                         }));
    eraseDeadOps(*block);
  }
  for (auto [value, total] : llvm::zip_equal(captured, back.getResults()))
    backward.set(value, total);
  return recordBranches(backward.derivation, branch,
                        {back.thenBlock(), back.elseBlock()});
}

namespace {
/// A value that a loop carries. A while loop may pass it on more than once.
struct Carried {
  Value initial, next;
  SmallVector<Value, 1> arguments, results;
};
} // namespace

static SmallVector<Carried> findCarried(Backward &backward, Operation *op) {
  SmallVector<Carried> carried;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (auto [initial, next, argument, result] :
         llvm::zip_equal(loop.getInitArgs(), loop.getYieldedValues(),
                         loop.getRegionIterArgs(), loop.getResults()))
      carried.push_back({initial, next, {argument}, {result}});
  } else {
    auto open = cast<scf::WhileOp>(op);
    for (auto [initial, next] :
         llvm::zip_equal(open.getInits(), open.getYieldOp().getOperands()))
      carried.push_back({initial, next, {}, {}});
    // By now only arguments of the head can be active.
    for (auto [passed, argument, result] :
         llvm::zip_equal(open.getConditionOp().getArgs(),
                         open.getAfterArguments(), open.getResults())) {
      if (!needsCotangent(backward, passed))
        continue;
      Carried &own = carried[cast<BlockArgument>(passed).getArgNumber()];
      own.arguments.push_back(argument);
      own.results.push_back(result);
    }
  }
  llvm::erase_if(carried, [&](const Carried &each) {
    auto needs = [&](Value value) { return needsCotangent(backward, value); };
    return llvm::none_of(each.arguments, needs) &&
           llvm::none_of(each.results, needs);
  });
  return carried;
}

/// The sum of the cotangents of `twins`, which are one value.
static Value getJoint(Backward &backward, ArrayRef<Value> twins) {
  Value sum;
  for (Value twin : twins)
    if (Value term = backward.get(twin))
      sum = sum ? backward.buildSum(sum, term) : term;
  return sum ? sum : backward.buildZeros(twins.front());
}

/// Runs a copy of `loop` on the way back, and goes back through that.
static LogicalResult recompute(Operation *loop, Backward &backward) {
  Derivation &derivation = backward.derivation;
  IRMapping copies;
  Operation *copy = backward.builder.clone(*loop, copies);
  for (auto [value, twin] : copies.getValueMap()) {
    derivation.active.erase(twin);
    if (backward.isActive(value))
      derivation.active.insert(twin);
  }
  for (auto [op, twin] : copies.getOperationMap()) {
    derivation.recomputed.erase(twin);
    if (op != loop && derivation.recomputed.contains(op))
      derivation.recomputed.insert(twin);
  }
  for (auto [result, twin] :
       llvm::zip_equal(loop->getResults(), copy->getResults()))
    backward.set(twin, backward.get(result));
  // The op is replaced, but its body stays.
  Block *body = getLoopBody(copy);
  if (failed(backward.run(copy)))
    return failure();
  keepOnlyWhatIsUsed(body->getParentOp());
  return success();
}

static void countStorage(Derivation &derivation, Operation *loop,
                         Storage outer) {
  // For want of anything better.
  constexpr double kUsualSteps = 16;
  Storage step = derivation.recorded;
  if (Attribute number = loop->getAttr(kLoopNumberAttr))
    derivation.steps[number] = step;
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<APInt> known =
      counted ? counted.getStaticTripCount() : std::nullopt;
  double steps = known ? known->roundToDouble() : kUsualSteps;
  derivation.recorded = {outer.fixed + steps * step.fixed,
                         outer.scaled + steps * step.scaled};
}

static LogicalResult differentiateLoop(Operation *loop, Backward &backward) {
  Derivation &derivation = backward.derivation;
  if (derivation.recomputed.contains(loop))
    return recompute(loop, backward);
  ImplicitLocOpBuilder &builder = backward.builder;
  Location loc = loop->getLoc();
  SmallVector<Carried> carried = findCarried(backward, loop);
  SmallVector<Value> captured = findAddedTo(backward, loop), initial;
  for (const Carried &each : carried)
    initial.push_back(getJoint(backward, each.results));
  for (Value value : captured)
    initial.push_back(backward.getOrZeros(value));

  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  auto counted = dyn_cast<scf::ForOp>(loop);
  Value count = counted ? countSteps(builder, counted) : zero;
  auto back =
      scf::ForOp::create(builder, zero, count, one, initial,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  Block &block = *back.getBody();
  Backward inner(derivation, &backward, getLoopBody(loop), &block, loc);
  ValueRange totals = back.getRegionIterArgs();
  for (auto [value, total] :
       llvm::zip_equal(captured, totals.take_back(captured.size())))
    inner.set(value, total);
  for (auto [each, total] : llvm::zip_first(carried, totals))
    inner.add(each.next, total);
  Storage outer = std::exchange(derivation.recorded, {});
  if (failed(inner.run()))
    return failure();
  SmallVector<Value> next;
  for (const Carried &each : carried)
    next.push_back(getJoint(inner, each.arguments));
  for (Value value : captured)
    next.push_back(inner.getOrZeros(value));
  scf::YieldOp::create(inner.builder, next);
  eraseDeadOps(block);

  Block *body = getLoopBody(loop);
  Value counter;
  if (counted) {
    inner.builder.setInsertionPointToStart(&block);
    counter = buildCounter(
        inner.builder, counted,
        buildStepFromEnd(inner.builder, loc, back.getInductionVar(), count));
  } else {
    OpBuilder early(loop);
    Value start = arith::ConstantIndexOp::create(early, loc, 0);
    back.setUpperBound(carryMore(
        derivation, loop, start, [&](OpBuilder &step, size_t, Value steps) {
          return arith::AddIOp::create(
              step, loc, steps, arith::ConstantIndexOp::create(step, loc, 1));
        })[0]);
  }
  FailureOr<SmallVector<Value>> tapes =
      recordSteps(derivation, loop, block, counter);
  if (failed(tapes))
    return failure();
  countStorage(derivation, body->getParentOp(), outer);
  ValueRange results =
      extend(derivation, back, *tapes, ValueRange(*tapes).getTypes())
          ->getResults();
  for (auto [value, total] :
       llvm::zip_first(captured, results.drop_front(carried.size())))
    backward.set(value, total);
  for (auto [each, total] : llvm::zip_first(carried, results))
    backward.add(each.initial, total);
  return success();
}

void spool::attachControlFlowRules(MLIRContext &context) {
  attach<scf::ForOp, scf::WhileOp>(context, differentiateLoop);
  attach<scf::IfOp>(context, differentiateIf);
}
