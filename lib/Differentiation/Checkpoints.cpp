//===- Checkpoints.cpp - Loops that are computed again in parts -----------===//

#include "Checkpoints.h"

#include "Activity.h"
#include "Prepare.h"
#include "Tapes.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/Transforms/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;

/// A loop that records less for a step is left whole.
constexpr double kMinStepBytes = 32;

/// Whether `op` gives the same when it runs again, or else gives nothing.
static bool isRepeatable(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), isHandle))
    return false;
  if (auto routine = dyn_cast<RoutineOp>(op))
    return routine.getCallee() != "callback";
  return isa_and_nonnull<SpoolDialect>(op->getDialect()) ||
         op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
         op->getNumResults() == 0 || isMemoryEffectFree(op);
}

namespace {
/// Chooses the lengths of segments at run time.
class Lengths {
public:
  Lengths(ImplicitLocOpBuilder &builder, ValueRange state, Storage step,
          double budget);

  /// For a loop that is known to take at least `steps` steps. If those are too
  /// many for the budget, checkpoints and records get equal shares of more.
  Value buildEven(Value steps);

private:
  Value getNumber(double number) {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(number));
  }
  Value toNumber(Value index) {
    return arith::SIToFPOp::create(
        builder, builder.getF32Type(),
        builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(), index));
  }

  ImplicitLocOpBuilder &builder;
  /// The steps that half of the budget has room for, and the size of the state
  /// over that of a step's records.
  Value affordable, ratio;
};
} // namespace

Lengths::Lengths(ImplicitLocOpBuilder &builder, ValueRange state, Storage step,
                 double budget)
    : builder(builder) {
  // A dynamic size in a step is taken to be the least of the state's, which is
  // usually the batch.
  Value batch;
  for (Value value : state) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    for (int64_t dim : llvm::seq(type ? type.getRank() : 0)) {
      if (!type.isDynamicDim(dim))
        continue;
      Value size = builder.createOrFold<tensor::DimOp>(value, dim);
      batch = batch ? arith::MinSIOp::create(builder, batch, size) : size;
    }
  }
  Value scale = getNumber(1);
  if (batch)
    scale = arith::MaximumFOp::create(builder, scale, toNumber(batch));
  auto evaluate = [&](Storage storage) {
    return builder.createOrFold<arith::AddFOp>(
        getNumber(storage.fixed),
        builder.createOrFold<arith::MulFOp>(getNumber(storage.scaled), scale));
  };
  Storage checkpoint;
  for (Type type : state.getTypes())
    countBytes(checkpoint, type);
  Value stepBytes = evaluate(step);
  affordable =
      builder.createOrFold<arith::DivFOp>(getNumber(budget / 2), stepBytes);
  ratio = arith::MinimumFOp::create(
      builder, getNumber(1),
      builder.createOrFold<arith::DivFOp>(evaluate(checkpoint), stepBytes));
}

Value Lengths::buildEven(Value steps) {
  constexpr double kLongest = 1 << 30;
  Value balanced = math::SqrtOp::create(
      builder, arith::MulFOp::create(builder, toNumber(steps), ratio));
  Value length = arith::MaximumFOp::create(builder, affordable, balanced);
  length = arith::MinimumFOp::create(
      builder, arith::MaximumFOp::create(builder, length, getNumber(1)),
      getNumber(kLongest));
  return arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      arith::FPToSIOp::create(builder, builder.getI64Type(), length));
}

static Operation *cutCounted(scf::ForOp loop, Storage step, double budget) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value count = countSteps(builder, loop);
  Value length =
      Lengths(builder, loop.getInitArgs(), step, budget).buildEven(count);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  auto outer = scf::ForOp::create(
      builder, zero, arith::CeilDivUIOp::create(builder, count, length), one,
      loop.getInitArgs(), [](OpBuilder &, Location, Value, ValueRange) {});
  loop.replaceAllUsesWith(outer.getResults());
  builder.setInsertionPointToEnd(outer.getBody());
  Value done = arith::MulIOp::create(builder, outer.getInductionVar(), length);
  Value steps = arith::MinSIOp::create(
      builder, length, arith::SubIOp::create(builder, count, done));
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));

  builder.setInsertionPointToStart(loop.getBody());
  Value counter = loop.getInductionVar();
  auto uses = llvm::to_vector(llvm::make_pointer_range(counter.getUses()));
  Value whole = arith::AddIOp::create(builder, done, done);
  Value original = buildCounter(builder, loop, whole);
  for (OpOperand *use : uses)
    use->set(original);
  counter.setType(builder.getIndexType());
  whole.getDefiningOp()->setOperand(0, counter);
  loop.setLowerBound(zero);
  loop.setUpperBound(steps);
  loop.setStep(one);
  loop.getInitArgsMutable().assign(outer.getRegionIterArgs());
  return loop;
}

static Operation *cutOpen(Derivation &derivation, scf::WhileOp original,
                          Storage step, double budget) {
  scf::WhileOp loop = emptyHead(original);
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  SmallVector<Value> initial(loop.getInits());
  initial.push_back(arith::ConstantIndexOp::create(builder, 0));
  auto outer = scf::WhileOp::create(
      builder, ValueRange(initial).getTypes(), initial,
      [](OpBuilder &head, Location loc, ValueRange values) {
        scf::ConditionOp::create(head, loc, values.front(), values);
      },
      [](OpBuilder &body, Location loc, ValueRange values) {
        scf::YieldOp::create(body, loc, values);
      });
  loop.replaceAllUsesWith(outer.getResults().drop_back());
  ValueRange state = outer.getAfterArguments().drop_back();
  Value done = outer.getAfterArguments().back();
  loop->moveBefore(outer.getYieldOp());
  loop->setOperands(state);
  builder.setInsertionPoint(loop);
  Value end = arith::AddIOp::create(
      builder, done, Lengths(builder, state, step, budget).buildEven(done));
  Operation *inner = loop;
  carryMore(derivation, inner, done, [&](OpBuilder &body, size_t, Value steps) {
    Location loc = builder.getLoc();
    return arith::AddIOp::create(body, loc, steps,
                                 arith::ConstantIndexOp::create(body, loc, 1));
  });
  outer.getYieldOp()->setOperands(inner->getResults());
  scf::ConditionOp test = cast<scf::WhileOp>(inner).getConditionOp();
  builder.setInsertionPoint(test);
  Value hasRoom = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                        test.getArgs().back(), end);
  test.getConditionMutable().assign(
      arith::AndIOp::create(builder, test.getCondition(), hasRoom));
  return inner;
}

Operation *spool::cutIntoSegments(Operation *loop, Storage step,
                                  double budget) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<APInt> steps =
      counted ? counted.getStaticTripCount() : std::nullopt;
  if (step.fixed + step.scaled < kMinStepBytes ||
      (steps && step.scaled == 0 &&
       steps->roundToDouble() * step.fixed <= budget))
    return nullptr;
  if (containsOp(loop, [](Operation *op) { return !isRepeatable(op); })) {
    explain(loop->getLoc(), "gradient",
            "no checkpoints: a step uses an array or a stack, or has an effect "
            "that cannot be repeated");
    return nullptr;
  }
  explain(loop->getLoc(), "gradient", "keeps checkpoints, and runs again");
  if (counted)
    return cutCounted(counted, step, budget);
  Derivation scratch;
  return cutOpen(scratch, cast<scf::WhileOp>(loop), step, budget);
}

namespace {
class Liveness {
public:
  explicit Liveness(Operation *root);
  void sweep();

private:
  void keep(Operation *op);
  void need(OpOperand &use) {
    if (needed.insert(&use).second)
      pending.insert(use.get());
  }

  Operation *root;
  DenseMap<Value, SmallVector<OpOperand *, 2>> sources;
  DenseSet<OpOperand *> passed, needed;
  DenseSet<Operation *> kept;
  SetVector<Value> pending;
};
} // namespace

static bool isControlFlow(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

void Liveness::keep(Operation *op) {
  if (!root->isAncestor(op) || !kept.insert(op).second)
    return;
  keep(op->getParentOp());
  if (!isControlFlow(op) && !op->hasTrait<OpTrait::IsTerminator>())
    return pending.insert_range(getUsedValues(op));
  for (OpOperand &use : op->getOpOperands())
    if (!passed.contains(&use))
      need(use);
  for (Region &region : op->getRegions())
    if (!region.empty())
      keep(region.front().getTerminator());
}

Liveness::Liveness(Operation *root) : root(root) {
  root->walk([&](Operation *op) {
    forEachFlow(op, [&](OpOperand &use, Value to) {
      sources[to].push_back(&use);
      if (canBePlaceholder(to.getType()))
        passed.insert(&use);
    });
  });
  keep(root);
  for (Value result : root->getResults())
    if (!result.use_empty())
      pending.insert(result);
  for (size_t next = 0; next < pending.size();) {
    Value value = pending[next++];
    keep(isa<OpResult>(value) ? value.getDefiningOp()
                              : value.getParentBlock()->getParentOp());
    for (OpOperand *use : sources.lookup(value))
      need(*use);
  }
}

void Liveness::sweep() {
  SmallVector<Operation *> unwanted;
  OpBuilder before(root);
  auto clear = [&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (passed.contains(&use) && !needed.contains(&use))
        use.set(buildPlaceholder(before, op->getLoc(), use.get().getType()));
  };
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!kept.contains(op)) {
      unwanted.push_back(op);
      return WalkResult::skip();
    }
    clear(op);
    return isControlFlow(op) ? WalkResult::advance() : WalkResult::skip();
  });
  for (Operation *op : llvm::reverse(unwanted))
    op->erase();
}

void spool::keepOnlyWhatIsUsed(Operation *loop) { Liveness(loop).sweep(); }
