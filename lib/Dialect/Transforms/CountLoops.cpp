//===- CountLoops.cpp - Turn counted while loops into for loops -----------===//
//
// `populateUpliftWhileToForPatterns` takes one bound only, and so leaves the
// loop of `returns` in test/Cases/workloads.tar.xz, which has two. It also lets
// a counter wrap unseen: see test/Dialect/Transforms/counter-overflow.mlir.
//
//===----------------------------------------------------------------------===//

#include "Clamps.h"
#include "PassDetail.h"
#include "ScalarCounters.h"

#include "spool/Analysis/Indices.h"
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
ALWAYS_ENABLED_STATISTIC(numUnclamped, "Clamps dropped");

using arith::CmpIPredicate;

/// How much a carried value changes from `current` to `next`, or 0 if it is no
/// counter.
static int64_t getCounterStep(Value current, Value next) {
  Operation *update = next.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(update) ||
      update->getOperand(0) != current || !isWideCounter(current.getType()))
    return 0;
  int64_t step = getConstantIntValue(update->getOperand(1)).value_or(0);
  if (!llvm::isInt<32>(step))
    return 0;
  return isa<arith::SubIOp>(update) ? -step : step;
}

/// The value after `trips` steps of a counter that starts from `first`.
static Value buildCounter(OpBuilder &builder, Location loc, Value first,
                          int64_t step, Value trips) {
  Type type = first.getType();
  auto change = builder.createOrFold<arith::MulIOp>(
      loc, getValueOrCreateCastToIndexLike(builder, loc, type, trips),
      arith::ConstantOp::create(builder, loc,
                                builder.getIntegerAttr(type, step)));
  return builder.createOrFold<arith::AddIOp>(loc, change, first);
}

/// How many steps a counter takes from `first` while it is short of `limit`, or
/// equal to it if `inclusive`.
static Value buildTripCount(OpBuilder &builder, Location loc, Value first,
                            Value limit, int64_t step, bool inclusive) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  Type index = builder.getIndexType();
  Value low = getValueOrCreateCastToIndexLike(builder, loc, index, first);
  Value high = getValueOrCreateCastToIndexLike(builder, loc, index, limit);
  if (step < 0)
    std::swap(low, high);

  auto runs = builder.createOrFold<arith::CmpIOp>(
      loc, inclusive ? CmpIPredicate::sle : CmpIPredicate::slt, low, high);
  auto distance = builder.createOrFold<arith::SubIOp>(loc, high, low);
  // No loop lives for this many steps, and what follows cannot overflow.
  if (!limit.getType().isInteger(32))
    distance = builder.createOrFold<arith::MinUIOp>(loc, distance,
                                                    constant(int64_t{1} << 62));
  int64_t stride = std::abs(step);
  distance = builder.createOrFold<arith::AddIOp>(
      loc, distance, constant(inclusive ? stride : stride - 1));
  auto trips =
      builder.createOrFold<arith::DivSIOp>(loc, distance, constant(stride));
  return builder.createOrFold<arith::SelectOp>(loc, runs, trips, constant(0));
}

/// The same for steps of one between `low` and `high`, while they pass `test`.
static Value buildUnsignedTripCount(OpBuilder &builder, Location loc, Value low,
                                    Value high, CmpIPredicate test) {
  Value distance = arith::SubIOp::create(builder, loc, high, low);
  if (!distance.getType().isIndex())
    distance = arith::IndexCastUIOp::create(builder, loc,
                                            builder.getIndexType(), distance);
  Value most = arith::ConstantIndexOp::create(builder, loc, INT64_MAX);
  return arith::SelectOp::create(
      builder, loc, arith::CmpIOp::create(builder, loc, test, low, high),
      arith::MinUIOp::create(builder, loc, distance, most),
      arith::ConstantIndexOp::create(builder, loc, 0));
}

namespace {
/// The loop goes on while `tested` is short of `limit`, or equal to it if
/// `inclusive`. That is a counter, perhaps widened or with a constant added.
struct Bound {
  unsigned counter;
  Value tested, limit;
  bool inclusive;
  /// Whether each step tests it for the next, so that the first goes untested.
  bool isLate;
  /// Set unless the test acts as a signed one.
  std::optional<CmpIPredicate> otherTest = std::nullopt;
};

class CountedLoop {
public:
  explicit CountedLoop(scf::WhileOp loop);

  bool analyzeCondition();
  void replaceWithFor(IRRewriter &rewriter);

private:
  bool addTerm(Value term, bool isLate);
  bool addBound(arith::CmpIOp compare, bool isLate);
  std::optional<unsigned> findCounter(Value tested, bool isLate);
  /// How far past its limit the counter of `bound` may stop.
  int64_t getOvershoot(const Bound &bound) const {
    return std::abs(steps[bound.counter]) - !bound.inclusive;
  }
  bool isLimitNearWrap(const Bound &bound) const;
  void buildWrapCheck(OpBuilder &builder, ValueRange results);
  /// Runs the condition's ops on the `carried` values.
  IRMapping buildCondition(OpBuilder &builder, ValueRange carried);
  Value buildTrips(OpBuilder &builder, const Bound &bound);

  scf::WhileOp loop;
  /// For each carried value, its constant step, or 0 if it is no counter.
  SmallVector<int64_t> steps;
  SmallVector<Bound> bounds;
  SmallVector<Value> invariantTerms;
};
} // namespace

CountedLoop::CountedLoop(scf::WhileOp loop) : loop(loop) {
  for (auto [next, current] :
       llvm::zip(loop.getYieldOp().getOperands(), loop.getAfterArguments()))
    steps.push_back(getCounterStep(current, next));
}

bool CountedLoop::addTerm(Value term, bool isLate) {
  if (isDefinedOutside(term, loop)) {
    invariantTerms.push_back(term);
    return !isLate;
  }
  if (auto both = term.getDefiningOp<arith::AndIOp>())
    return addTerm(both.getLhs(), isLate) && addTerm(both.getRhs(), isLate);
  // PyTorch's loops carry their condition, which the body computes.
  if (auto carried = dyn_cast<BlockArgument>(term); carried && !isLate) {
    invariantTerms.push_back(loop.getInits()[carried.getArgNumber()]);
    return addTerm(loop.getYieldOp().getOperand(carried.getArgNumber()),
                   /*isLate=*/true);
  }
  auto compare = term.getDefiningOp<arith::CmpIOp>();
  return compare && addBound(compare, isLate);
}

std::optional<unsigned> CountedLoop::findCounter(Value tested, bool isLate) {
  if (isLate) {
    auto next = llvm::find(loop.getYieldOp().getOperands(), tested);
    if (next == loop.getYieldOp().getOperands().end())
      return std::nullopt;
    return next.getIndex();
  }
  while (Operation *op = tested.getDefiningOp()) {
    bool widens =
        isa<arith::IndexCastOp, arith::ExtSIOp>(op) &&
        (tested.getType().isIndex() || tested.getType().isInteger(64));
    if (!widens && !(isa<arith::AddIOp, arith::SubIOp>(op) &&
                     matchPattern(op->getOperand(1), m_Constant())))
      return std::nullopt;
    tested = op->getOperand(0);
  }
  if (isDefinedOutside(tested, loop))
    return std::nullopt;
  return cast<BlockArgument>(tested).getArgNumber();
}

bool CountedLoop::addBound(arith::CmpIOp compare, bool isLate) {
  Value tested = compare.getLhs(), limit = compare.getRhs();
  bool isSwapped = isDefinedOutside(tested, loop);
  if (isSwapped)
    std::swap(tested, limit);
  std::optional<unsigned> counter = findCounter(tested, isLate);
  if (!counter || !isDefinedOutside(limit, loop) || steps[*counter] == 0)
    return false;
  int64_t step = steps[*counter];
  // Whether the loop goes on for a counter of `value`, were the limit zero.
  auto goesOn = [&](int64_t value) {
    APInt lhs(64, value, /*isSigned=*/true), rhs(64, 0);
    return isSwapped ? applyCmpPredicate(compare.getPredicate(), rhs, lhs)
                     : applyCmpPredicate(compare.getPredicate(), lhs, rhs);
  };
  if (isLate)
    tested = loop.getBeforeArguments()[*counter];
  bounds.push_back({*counter, tested, limit, goesOn(0), isLate});
  if (goesOn(-step) != goesOn(step))
    return goesOn(-step);

  Value low = loop.getInits()[*counter], high = limit;
  if (step < 0)
    std::swap(low, high);
  bool isBelow = isSwapped ? compare.getPredicate() == CmpIPredicate::ugt
                           : compare.getPredicate() == CmpIPredicate::ult;
  bool isAbove = isSwapped ? compare.getPredicate() == CmpIPredicate::ult
                           : compare.getPredicate() == CmpIPredicate::ugt;
  bool isUnequal = compare.getPredicate() == CmpIPredicate::ne;
  if (!(isUnequal || (step > 0 ? isBelow : isAbove)) || std::abs(step) != 1 ||
      !isa<BlockArgument>(tested) ||
      !isKnownAtMost(Builder(loop).getIndexAttr(0), low))
    return false;
  // `ne` and unsigned tests act as signed ones on a counter that is sure to
  // meet its limit without passing zero.
  if (isKnownAtMost(low, high, {}, /*margin=*/isLate))
    return true;
  bounds.back().otherTest = isUnequal ? CmpIPredicate::ne : CmpIPredicate::ult;
  return !isLate;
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
  return addTerm(loop.getConditionOp().getCondition(), /*isLate=*/false) &&
         !bounds.empty() && llvm::none_of(bounds, [&](const Bound &bound) {
           return isLimitNearWrap(bound);
         });
}

IRMapping CountedLoop::buildCondition(OpBuilder &builder, ValueRange carried) {
  IRMapping mapping;
  mapping.map(loop.getBeforeArguments(), carried);
  for (Operation &op : loop.getBeforeBody()->without_terminator())
    builder.clone(op, mapping);
  return mapping;
}

Value CountedLoop::buildTrips(OpBuilder &builder, const Bound &bound) {
  Location loc = loop.getLoc();
  Value first =
      isa<BlockArgument>(bound.tested)
          ? loop.getInits()[bound.counter]
          : buildCondition(builder, loop.getInits()).lookup(bound.tested);
  if (bound.otherTest)
    return steps[bound.counter] > 0
               ? buildUnsignedTripCount(builder, loc, first, bound.limit,
                                        *bound.otherTest)
               : buildUnsignedTripCount(builder, loc, bound.limit, first,
                                        *bound.otherTest);
  Value trips = buildTripCount(builder, loc, first, bound.limit,
                               steps[bound.counter], bound.inclusive);
  if (!bound.isLate)
    return trips;
  return builder.createOrFold<arith::MaxSIOp>(
      loc, trips, arith::ConstantIndexOp::create(builder, loc, 1));
}

/// A counter that wraps around on the last step would have kept the loop going.
void CountedLoop::buildWrapCheck(OpBuilder &builder, ValueRange results) {
  if (llvm::all_of(bounds, [&](const Bound &bound) {
        return isa<BlockArgument>(bound.tested) && !bound.isLate &&
               (getOvershoot(bound) == 0 ||
                matchPattern(bound.limit, m_Constant()));
      }))
    return;
  IRMapping last = buildCondition(builder, results);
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
  Value trips = buildTrips(rewriter, bounds.front());
  for (const Bound &bound : llvm::drop_begin(bounds))
    trips = rewriter.createOrFold<arith::MinSIOp>(loc, trips,
                                                  buildTrips(rewriter, bound));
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
                 buildCounter(rewriter, loc, loop.getInits()[counter],
                              steps[counter], stepsTaken));
    // The condition may pass on more than the loop carries.
    ValueRange computed =
        loop.getConditionOp().getArgs().drop_front(all.size());
    if (!computed.empty()) {
      IRMapping mapping = buildCondition(rewriter, all);
      for (Value value : computed)
        all.push_back(mapping.lookupOrDefault(value));
    }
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

/// Turns a loop that works first and then tests a counter into one that carries
/// its condition. Gives the loop that stands for it.
static scf::WhileOp moveWorkAfterTest(IRRewriter &rewriter, scf::WhileOp loop) {
  scf::ConditionOp condition = loop.getConditionOp();
  auto test = condition.getCondition().getDefiningOp<arith::CmpIOp>();
  auto isTestedCounter = [&](auto versions) {
    auto [current, next] = versions;
    return getCounterStep(current, next) != 0 &&
           llvm::is_contained(test->getOperands(), next) &&
           llvm::any_of(test->getOperands(), [&](Value limit) {
             return isDefinedOutside(limit, loop);
           });
  };
  if (!test || !llvm::hasSingleElement(*loop.getAfterBody()) ||
      !llvm::equal(loop.getYieldOp().getOperands(), loop.getAfterArguments()) ||
      llvm::none_of(llvm::zip(loop.getBeforeArguments(), condition.getArgs()),
                    isTestedCounter))
    return loop;
  rewriter.setInsertionPoint(loop);
  SmallVector<Value> inits(loop.getInits()), nexts(condition.getArgs());
  inits.push_back(arith::ConstantIntOp::create(rewriter, loop.getLoc(),
                                               /*value=*/1, /*width=*/1));
  nexts.push_back(test);
  auto rotated = scf::WhileOp::create(
      rewriter, loop.getLoc(), loop.getResultTypes(), inits,
      [](OpBuilder &before, Location loc, ValueRange carried) {
        scf::ConditionOp::create(before, loc, carried.back(),
                                 carried.drop_back());
      },
      nullptr);
  rewriter.setInsertionPoint(condition);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(condition, nexts);
  rewriter.mergeBlocks(loop.getBeforeBody(), rotated.getAfterBody(),
                       rotated.getAfterArguments());
  rewriter.replaceOp(loop, rotated);
  return rotated;
}

/// Has `loop` count from 0 by 1.
static void countFromZero(IRRewriter &rewriter, scf::ForOp loop) {
  int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
  BlockArgument counter = loop.getBody()->getArgument(0);
  if (countsFromZero(loop) || step <= 0 || !llvm::isInt<32>(step) ||
      loop.getUnsignedCmp() || !isWideCounter(counter.getType()))
    return;
  Location loc = loop.getLoc();
  Value first = loop.getLowerBound();
  rewriter.setInsertionPoint(loop);
  loop.setUpperBound(buildTripCount(rewriter, loc, first, loop.getUpperBound(),
                                    step, /*inclusive=*/false));
  loop.setLowerBound(arith::ConstantIndexOp::create(rewriter, loc, 0));
  loop.setStep(arith::ConstantIndexOp::create(rewriter, loc, 1));
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(counter.getUses()));
  counter.setType(rewriter.getIndexType());
  rewriter.setInsertionPointToStart(loop.getBody());
  Value original = buildCounter(rewriter, loc, first, step, counter);
  for (OpOperand *use : uses)
    use->set(original);
}

/// Computes the counters that `loop` carries from its own.
static void deriveCounters(IRRewriter &rewriter, scf::ForOp loop) {
  Location loc = loop.getLoc();
  bool hasAny = false;
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    OpOperand *next = loop.getTiedLoopYieldedValue(carried);
    int64_t step = getCounterStep(carried, next->get());
    if (step == 0)
      continue;
    hasAny = true;
    Value first = loop.getTiedLoopInit(carried)->get();
    rewriter.setInsertionPoint(loop);
    auto trips = rewriter.createOrFold<arith::MaxSIOp>(
        loc, loop.getUpperBound(), loop.getLowerBound());
    loop.getTiedLoopResult(carried).replaceAllUsesWith(
        buildCounter(rewriter, loc, first, step, trips));
    rewriter.setInsertionPointToStart(loop.getBody());
    carried.replaceAllUsesWith(
        buildCounter(rewriter, loc, first, step, loop.getInductionVar()));
    next->set(carried);
  }
  if (hasAny)
    eraseUnchangedCarried(rewriter, loop);
}

/// Whether later passes have anything to gain from knowing the steps of `loop`.
static bool hasKernelOrContainer(scf::ForOp loop) {
  return llvm::any_of(*loop.getBody(), [](Operation &op) {
    return isa<linalg::LinalgOp>(op) ||
           (isa_and_present<SpoolDialect>(op.getDialect()) &&
            !isa<CheckOp>(op));
  });
}

namespace {
struct CountLoops
    : WithSizeModels<spool::impl::CountLoopsPassBase<CountLoops>> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    unwrapScalarCounters(getOperation());
    getOperation().walk([&](scf::ForOp loop) {
      if (!hasKernelOrContainer(loop))
        return;
      countFromZero(rewriter, loop);
      if (countsFromZero(loop))
        deriveCounters(rewriter, loop);
    });
    getOperation().walk([&](scf::WhileOp original) {
      CountedLoop loop(forwardCarriedValues(
          rewriter, moveWorkAfterTest(rewriter, original)));
      if (!loop.analyzeCondition())
        return;
      loop.replaceWithFor(rewriter);
      ++numCounted;
    });
    numUnclamped += dropIdleClamps(getOperation());
  }
};
} // namespace
