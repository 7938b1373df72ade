//===- CountLoops.cpp - Turn counted while loops into for loops -----------===//
//
// `populateUpliftWhileToForPatterns` takes one bound only, and so leaves the
// loop of `returns` in test/Cases/workloads.tar.xz, which has two. It also lets
// a counter wrap unseen: see test/Dialect/Transforms/counter-overflow.mlir.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "spool/Dialect/Transforms/LoopEdits.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace spool {
#define GEN_PASS_DEF_COUNTLOOPSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-count-loops"
ALWAYS_ENABLED_STATISTIC(numCounted, "Loops counted");

using arith::CmpIPredicate;

namespace {
/// The loop goes on while `counter` is short of `limit`, or equal to it if
/// `inclusive`.
struct Bound {
  unsigned counter;
  Value limit;
  bool inclusive;
};

class CountedLoop {
public:
  explicit CountedLoop(scf::WhileOp loop);

  bool analyzeCondition();
  void replaceWithFor(IRRewriter &rewriter);

private:
  bool addTerm(Value term);
  /// How far past its limit the counter of `bound` may stop.
  int64_t getOvershoot(const Bound &bound) const {
    return std::abs(steps[bound.counter]) - !bound.inclusive;
  }
  bool isLimitNearWrap(const Bound &bound) const;
  void buildWrapCheck(OpBuilder &builder, ValueRange results);
  Value buildTripCount(OpBuilder &builder, const Bound &bound);
  /// The value of `counter` after `trips` steps.
  Value buildCounter(OpBuilder &builder, unsigned counter, Value trips);

  scf::WhileOp loop;
  /// For each carried value, its constant step, or 0 if it is no counter.
  SmallVector<int64_t> steps;
  SmallVector<Bound> bounds;
  SmallVector<Value> invariantTerms;
};
} // namespace

CountedLoop::CountedLoop(scf::WhileOp loop) : loop(loop) {
  for (auto [next, current] :
       llvm::zip(loop.getYieldOp().getOperands(), loop.getAfterArguments())) {
    Operation *update = next.getDefiningOp();
    int64_t step = 0;
    if (isa_and_present<arith::AddIOp, arith::SubIOp>(update) &&
        update->getOperand(0) == current)
      step = getConstantIntValue(update->getOperand(1)).value_or(0);
    if (!isWideCounter(current.getType()) || !llvm::isInt<32>(step))
      step = 0;
    steps.push_back(isa_and_present<arith::SubIOp>(update) ? -step : step);
  }
}

bool CountedLoop::addTerm(Value term) {
  if (isDefinedOutside(term, loop)) {
    invariantTerms.push_back(term);
    return true;
  }
  if (auto both = term.getDefiningOp<arith::AndIOp>())
    return addTerm(both.getLhs()) && addTerm(both.getRhs());
  auto compare = term.getDefiningOp<arith::CmpIOp>();
  if (!compare)
    return false;

  CmpIPredicate predicate = compare.getPredicate();
  bool rises =
      predicate == CmpIPredicate::slt || predicate == CmpIPredicate::sle;
  if (!rises && predicate != CmpIPredicate::sgt &&
      predicate != CmpIPredicate::sge)
    return false;
  Value moving = compare.getLhs(), limit = compare.getRhs();
  if (isDefinedOutside(moving, loop)) {
    std::swap(moving, limit);
    rises = !rises;
  }
  auto counter = dyn_cast<BlockArgument>(moving);
  if (!counter || isDefinedOutside(counter, loop) ||
      !isDefinedOutside(limit, loop))
    return false;
  int64_t step = steps[counter.getArgNumber()];
  bounds.push_back(
      {counter.getArgNumber(), limit,
       predicate == CmpIPredicate::sle || predicate == CmpIPredicate::sge});
  return rises ? step > 0 : step < 0;
}

/// Whether the limit is a constant that the counter could wrap around from.
bool CountedLoop::isLimitNearWrap(const Bound &bound) const {
  APInt limit;
  if (!matchPattern(bound.limit, m_ConstantInt(&limit)))
    return false;
  APInt room = steps[bound.counter] > 0
                   ? APInt::getSignedMaxValue(limit.getBitWidth()) - limit
                   : limit - APInt::getSignedMinValue(limit.getBitWidth());
  return room.ult(getOvershoot(bound));
}

bool CountedLoop::analyzeCondition() {
  if (loop.getNumResults() != loop.getInits().size())
    return false;
  // The condition runs at least once, so its invariants can go before the loop.
  for (Operation &op :
       llvm::make_early_inc_range(loop.getBeforeBody()->without_terminator())) {
    bool isInvariant = llvm::all_of(op.getOperands(), [&](Value value) {
      return isDefinedOutside(value, loop);
    });
    if (op.getNumRegions() != 0 ||
        !(isMemoryEffectFree(&op) || (isInvariant && isa<CheckOp>(op))))
      return false;
    if (isInvariant)
      op.moveBefore(loop);
  }
  return addTerm(loop.getConditionOp().getCondition()) && !bounds.empty() &&
         llvm::none_of(bounds, [&](const Bound &bound) {
           return isLimitNearWrap(bound);
         });
}

Value CountedLoop::buildTripCount(OpBuilder &builder, const Bound &bound) {
  Location loc = loop.getLoc();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  Value low = getValueOrCreateCastToIndexLike(
      builder, loc, builder.getIndexType(), loop.getInits()[bound.counter]);
  Value high = getValueOrCreateCastToIndexLike(
      builder, loc, builder.getIndexType(), bound.limit);
  int64_t step = steps[bound.counter];
  if (step < 0)
    std::swap(low, high);

  auto runs = builder.createOrFold<arith::CmpIOp>(
      loc, bound.inclusive ? CmpIPredicate::sle : CmpIPredicate::slt, low,
      high);
  auto distance = builder.createOrFold<arith::SubIOp>(loc, high, low);
  // No loop lives for this many steps, and what follows cannot overflow.
  if (!bound.limit.getType().isInteger(32))
    distance = builder.createOrFold<arith::MinUIOp>(loc, distance,
                                                    constant(int64_t{1} << 62));
  int64_t stride = std::abs(step);
  distance = builder.createOrFold<arith::AddIOp>(
      loc, distance, constant(bound.inclusive ? stride : stride - 1));
  auto trips =
      builder.createOrFold<arith::DivSIOp>(loc, distance, constant(stride));
  return builder.createOrFold<arith::SelectOp>(loc, runs, trips, constant(0));
}

Value CountedLoop::buildCounter(OpBuilder &builder, unsigned counter,
                                Value trips) {
  Location loc = loop.getLoc();
  Value first = loop.getInits()[counter];
  Type type = first.getType();
  Value step = arith::ConstantOp::create(
      builder, loc, builder.getIntegerAttr(type, steps[counter]));
  auto change = builder.createOrFold<arith::MulIOp>(
      loc, getValueOrCreateCastToIndexLike(builder, loc, type, trips), step);
  return builder.createOrFold<arith::AddIOp>(loc, change, first);
}

/// A counter that wraps around on the last step would have kept the loop going.
void CountedLoop::buildWrapCheck(OpBuilder &builder, ValueRange results) {
  if (llvm::all_of(bounds, [&](const Bound &bound) {
        return getOvershoot(bound) == 0 ||
               matchPattern(bound.limit, m_Constant());
      }))
    return;
  IRMapping last;
  last.map(loop.getBeforeArguments(), results);
  for (Operation &op : loop.getBeforeBody()->without_terminator())
    builder.clone(op, last);
  Location loc = loop.getLoc();
  Value hasEnded = arith::XOrIOp::create(
      builder, loc, last.lookup(loop.getConditionOp().getCondition()),
      arith::ConstantIntOp::create(builder, loc, /*value=*/1, /*width=*/1));
  CheckOp::create(builder, loc, hasEnded, ErrorCode::Unimplemented,
                  "the loop's counter overflows before it reaches its limit",
                  ValueRange());
}

void CountedLoop::replaceWithFor(IRRewriter &rewriter) {
  Location loc = loop.getLoc();
  rewriter.setInsertionPoint(loop);
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  Value trips = buildTripCount(rewriter, bounds.front());
  for (const Bound &bound : llvm::drop_begin(bounds))
    trips = rewriter.createOrFold<arith::MinSIOp>(
        loc, trips, buildTripCount(rewriter, bound));
  for (Value term : invariantTerms)
    trips = rewriter.createOrFold<arith::SelectOp>(loc, term, trips, zero);

  SmallVector<Value> inits;
  llvm::BitVector isCounter(steps.size());
  for (auto [number, init] : llvm::enumerate(loop.getInits())) {
    isCounter[number] = steps[number] != 0;
    if (!isCounter[number])
      inits.push_back(init);
  }
  auto counted = scf::ForOp::create(rewriter, loc, zero, trips, one, inits,
                                    [](auto &&...) {});
  auto withCounters = [&](ValueRange others, Value stepsTaken) {
    SmallVector<Value> all(others);
    for (unsigned counter : isCounter.set_bits())
      all.insert(all.begin() + counter,
                 buildCounter(rewriter, counter, stepsTaken));
    return all;
  };
  SmallVector<Value> results = withCounters(counted.getResults(), trips);
  buildWrapCheck(rewriter, results);
  rewriter.setInsertionPointToStart(counted.getBody());
  loop.getYieldOp()->eraseOperands(isCounter);
  rewriter.mergeBlocks(
      loop.getAfterBody(), counted.getBody(),
      withCounters(counted.getRegionIterArgs(), counted.getInductionVar()));
  rewriter.replaceOp(loop, results);
}

namespace {
struct CountLoops : spool::impl::CountLoopsPassBase<CountLoops> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](scf::WhileOp original) {
      CountedLoop loop(forwardCarriedValues(rewriter, original));
      if (!loop.analyzeCondition())
        return;
      loop.replaceWithFor(rewriter);
      ++numCounted;
    });
  }
};
} // namespace
