//===- ThreadRows.cpp - Run a whole loop on each group of rows ------------===//
//
// The loop stays behind with its scalar code, to make the checks and give the
// results. Copies of it without checks then do the kernels' work, one for each
// group, and never wait for each other.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "spool/Analysis/Cost.h"
#include "spool/Analysis/IndependentRows.h"
#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Strings.h"
#include "spool/Dialect/Transforms/BuildReductions.h"

#include "mlir/IR/Iterators.h"

#include "mlir/IR/Matchers.h"

namespace spool {
#define GEN_PASS_DEF_THREADROWSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-thread-rows"
ALWAYS_ENABLED_STATISTIC(numThreaded, "Loops threaded");
ALWAYS_ENABLED_STATISTIC(numTotals, "Totals split among groups");
ALWAYS_ENABLED_STATISTIC(numVersioned, "Loops kept for more threads");
ALWAYS_ENABLED_STATISTIC(numRenumbered, "Row indices renumbered");

// Work is counted in additions of single numbers.
constexpr double kMinWorkInStep = 4'000;
constexpr double kMinWorkInLoop = 1'000'000;
/// Every group reads all the weights, which takes this many rows to hide unless
/// they are small. Past the larger size, threads should divide them instead.
constexpr int64_t kRowsToHideWeights = 8;
constexpr int64_t kSmallWeightBytes = 192 << 10, kMaxWeightBytes = 768 << 10;
/// Unless there are no more threads than groups of this many rows: then it is
/// cheaper to read all the weights than to pass each step's results around.
constexpr int64_t kRowsToStreamWeights = 16, kMaxStreamedBytes = 2 << 20;
constexpr int64_t kMinWideColumns = 12;
constexpr int64_t kMaxGroups = 16;
/// Threads that write closer together than this take lines from each other.
constexpr int64_t kMinRunBytes = 192;
constexpr double kWorkOfSharingALine = 20'000;
constexpr int64_t kMaxPrivateBytes = 64 << 10;
constexpr int64_t kLineBytes = 64, kPageBytes = 4096;

static MemRefType getType(Value buffer) {
  return cast<MemRefType>(buffer.getType());
}

static bool fitsPrivately(Value base) {
  return getType(base).hasStaticShape() &&
         getByteSize(base.getType()) <= kMaxPrivateBytes;
}

/// Rows `first` to `first + count` of `buffer` in `dim`.
static Value buildRows(OpBuilder &builder, Location loc, Value buffer,
                       unsigned dim, Value first, int64_t count) {
  return buildSlice(builder, loc, buffer, dim, first,
                    builder.getIndexAttr(count));
}

/// Makes `kernel` cover only `count` steps of `rowLoop`.
static void narrow(Operation *kernel, unsigned rowLoop, Value first,
                   int64_t count) {
  OpBuilder builder(kernel);
  for (OpOperand &use : kernel->getOpOperands())
    if (isa<MemRefType>(use.get().getType()))
      if (std::optional<unsigned> dim = getAccessMap(use).getResultPosition(
              builder.getAffineDimExpr(rowLoop)))
        use.set(buildRows(builder, kernel->getLoc(), use.get(), *dim, first,
                          count));
  kernel->walk([&](linalg::IndexOp index) {
    if (index.getDim() != rowLoop)
      return;
    builder.setInsertionPointAfter(index);
    auto row = arith::AddIOp::create(builder, index.getLoc(), index, first);
    index.getResult().replaceAllUsesExcept(row, row);
    ++numRenumbered;
  });
}

static void eraseDeadOps(Operation *scope) {
  scope->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != scope && isOpTriviallyDead(op))
      op->erase();
  });
}

/// Stays silent about a loop whose steps are plainly too small to share.
static void explainNotThreaded(Operation *loop, Operation *culprit,
                               const Twine &reason) {
  bool isLarge = false;
  for (Region &region : loop->getRegions()) {
    for (auto kernel : region.getOps<linalg::LinalgOp>()) {
      double points = 1;
      for (int64_t size : kernel.getStaticLoopRanges())
        points *= ShapedType::isDynamic(size) ? kRowsToStreamWeights
                                              : static_cast<double>(size);
      isLarge |= points >= 2 * kMinWorkInStep;
    }
  }
  if (isLarge)
    explain(culprit->getLoc(), "threads", "not threaded: " + reason);
}

namespace {
class RowThreader {
public:
  RowThreader(scf::ForOp loop, const IndependentRows &rows)
      : loop(loop), rows(rows), builder(loop.getLoc(), loop) {}

  /// Gives false if threads cannot run the loop, or would not pay.
  bool plan() { return findBuffers() && measureStep() && chooseGroups(); }
  void rewrite();

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  bool decline(const Twine &reason, Operation *culprit = nullptr) {
    explainNotThreaded(loop, culprit ? culprit : loop, reason);
    return false;
  }
  bool findBuffers();
  bool measureStep();
  bool chooseGroups();
  void branchOnThreads();
  void makeScratch();
  Value buildPrivate(Value base, Value group);
  Value buildView(Value view, IRMapping &mapping);
  void buildGroup(Value group, Value first, int64_t count);
  void buildSteps(IRMapping &mapping, Value first, int64_t count);
  void buildTotals();

  scf::ForOp loop;
  const IndependentRows &rows;
  ImplicitLocOpBuilder builder;
  SmallVector<Operation *> kernels;
  SetVector<Value> written;
  double workInStep = 0;
  int64_t weightBytes = 0;
  bool hasProduct = false;
  /// Whether each sum has a lane to itself, so that its order is the same
  /// however many rows a kernel covers.
  bool hasOnlyWideProducts = true;
  bool needsFewThreads = false;
  int64_t numGroups = 0;
  /// Each group has a part of `scratch` with its own copy of some bases.
  Value scratch;
  llvm::MapVector<Value, int64_t> privateOffsets;
  int64_t groupBytes = 0;
};
} // namespace

/// What a thread cannot do that `op` does.
static StringRef describeObstacle(Operation *op) {
  if (isa<memref::AllocOp>(op))
    return "a size in the step is dynamic";
  if (isa<LoopLikeOpInterface>(op))
    return "the step has a loop of its own";
  if (isa<scf::IfOp>(op))
    return "a branch chooses between tensors or containers";
  return "the step calls the runtime here";
}

/// Whether a thread can run all of `loop`, once the checks are out of it.
static bool suitsThreads(scf::ForOp loop) {
  Operation *obstacle = nullptr;
  auto isObstacle = [&](Operation *op) {
    auto isBuffer = llvm::IsaPred<BaseMemRefType, rt::RefType>;
    bool suits =
        isMemoryEffectFree(op) || isKernel(op) || isa<memref::LoadOp>(op);
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      suits = alloc.getType().hasStaticShape();
    else if (isa<CheckOp, memref::StoreOp>(op))
      suits = !op->getParentOfType<linalg::LinalgOp>();
    else if (op->getNumRegions() != 0 && !isKernel(op))
      suits = (op == loop || isa<scf::IfOp>(op)) &&
              llvm::none_of(op->getResultTypes(), isBuffer);
    obstacle = op;
    return !suits;
  };
  if (!countsFromZero(loop) || loop->getParentOfType<linalg::LinalgOp>())
    return false;
  if (!containsOp(loop, isObstacle))
    return true;
  explainNotThreaded(loop, obstacle,
                     obstacle == loop
                         ? "the loop's state is not updated in place"
                         : describeObstacle(obstacle));
  return false;
}

bool RowThreader::findBuffers() {
  SmallVector<BufferAccess> accesses = collectAccesses(loop);
  DenseSet<Value> computed;
  for (const BufferAccess &access : accesses) {
    if (access.writes)
      written.insert(access.base);
    if (access.writes && isKernel(access.use->getOwner()))
      computed.insert(access.base);
  }
  // The scalar code has to run without the kernels.
  for (const BufferAccess &access : accesses)
    if (!isKernel(access.use->getOwner()) && computed.contains(access.base))
      return decline("scalar code uses a kernel's result here",
                     access.use->getOwner());
  bool canShare = llvm::all_of(written, [&](Value base) {
    if (!base.getDefiningOp<memref::AllocOp>())
      return false;
    if (rows.totals.contains(base))
      return getType(base).hasStaticShape() &&
             getByteSize(base.getType()) <= kMaxWeightBytes;
    return rows.dims.contains(base) ||
           (!isDefinedOutside(base, loop) && fitsPrivately(base));
  });
  return canShare ||
         decline("the loop writes to a tensor that the groups cannot divide");
}

bool RowThreader::measureStep() {
  loop.walk([&](Operation *op) {
    if (isKernel(op))
      kernels.push_back(op);
  });
  double repeatedWork = 0;
  for (Operation *kernel : kernels) {
    auto op = dyn_cast<linalg::LinalgOp>(kernel);
    SmallVector<int64_t> sizes =
        op ? op.getStaticLoopRanges()
           : llvm::to_vector(getType(kernel->getOperand(1)).getShape());
    if (ShapedType::isDynamicShape(sizes))
      return decline("a size in the step is dynamic", kernel);
    double work = op ? 1 + getBodyCost(*op.getBlock()) : 1;
    for (int64_t size : sizes)
      work *= static_cast<double>(size);
    if (op && op.getNumReductionLoops() != 0) {
      ArrayRef<int64_t> shape = getType(op.getDpsInits().back()).getShape();
      hasOnlyWideProducts &= op.getNumDpsInputs() == 2 && shape.size() >= 2 &&
                             shape.back() >= kMinWideColumns;
    }
    auto rowLoop = rows.loops.find(kernel);
    (rowLoop == rows.loops.end() ? repeatedWork : workInStep) += work;
    if (!op || rowLoop == rows.loops.end())
      continue;
    for (OpOperand &use : kernel->getOpOperands()) {
      AffineMap map = getAccessMap(use);
      std::optional<unsigned> dim =
          map.getResultPosition(builder.getAffineDimExpr(rowLoop->second));
      // Only a plain subscript can be narrowed by slicing.
      if ((dim ? map.dropResult(*dim) : map).isFunctionOfDim(rowLoop->second))
        return decline("this op may mix one row with another", kernel);
      if (dim)
        continue;
      weightBytes +=
          std::min(getByteSize(use.get().getType()), kMaxStreamedBytes + 1);
      hasProduct |= op.getNumReductionLoops() != 0 && op.getNumDpsInputs() == 2;
    }
  }
  std::optional<int64_t> steps = getConstantIntValue(loop.getUpperBound());
  if (repeatedWork * kMaxGroups > workInStep)
    return decline("each group would repeat too much of a step");
  return !steps || static_cast<double>(*steps) * workInStep >= kMinWorkInLoop ||
         decline("the loop has too little work");
}

bool RowThreader::chooseGroups() {
  // More groups than threads let a fast core take over from a slow one.
  int64_t least = hasProduct ? kRowsToHideWeights : kRowsToHideWeights / 2;
  for (numGroups = std::clamp<int64_t>(rows.count / least, 2, kMaxGroups);
       numGroups >= 2; numGroups /= 2) {
    int64_t count = rows.count / numGroups;
    auto isCrowded = [&](const auto &buffer) {
      MemRefType type = getType(buffer.first);
      MemRefType run =
          type.clone(type.getShape().drop_front(buffer.second + 1));
      return !fitsPrivately(buffer.first) &&
             (!run.hasStaticShape() || getByteSize(run) < kMinRunBytes / count);
    };
    auto numCrowded = static_cast<double>(llvm::count_if(rows.dims, isCrowded));
    if (workInStep / static_cast<double>(numGroups) >=
            kMinWorkInStep + numCrowded * kWorkOfSharingALine &&
        weightBytes <=
            (count >= kRowsToHideWeights ? kMaxWeightBytes : kSmallWeightBytes))
      return true;
  }
  numGroups = std::min(rows.count / kRowsToStreamWeights, kMaxGroups);
  needsFewThreads = true;
  if (numGroups >= 2 && rows.totals.empty() && hasOnlyWideProducts &&
      weightBytes > kMaxWeightBytes && weightBytes <= kMaxStreamedBytes)
    return true;
  if (weightBytes <= kSmallWeightBytes)
    return decline("a group of rows would have too little work in a step");
  return decline("the weights are too large for each group of the " +
                 Twine(rows.count) + " rows to read them all");
}

/// Keeps a whole copy of the loop, for calls with more threads than groups.
void RowThreader::branchOnThreads() {
  Value threads = rt::CallOp::create(builder, builder.getIndexType(),
                                     rt::Function::CountThreads, ValueRange())
                      .getResult(0);
  Value areFew = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                       threads, constant(numGroups));
  auto branch = scf::IfOp::create(builder, loop.getResultTypes(), areFew,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.elseBlock());
  Operation *whole = builder.clone(*loop);
  whole->walk([&](linalg::GenericOp kernel) {
    kernel->setDiscardableAttr(rt::kTwinAttr, builder.getUnitAttr());
  });
  scf::YieldOp::create(builder, whole->getResults());
  builder.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));
}

void RowThreader::makeScratch() {
  for (Value base : written) {
    if (fitsPrivately(base) || rows.totals.contains(base)) {
      privateOffsets[base] = groupBytes;
      groupBytes += llvm::alignTo(getByteSize(base.getType()), kLineBytes);
    }
  }
  // A thread cannot allocate, not even a buffer that is left blank.
  loop.walk([&](memref::AllocOp shared) {
    if (!privateOffsets.contains(shared))
      shared->moveBefore(loop);
  });
  // Hardware prefetches as far as the end of a page.
  groupBytes += kPageBytes;
  scratch = memref::AllocOp::create(
      builder, MemRefType::get({numGroups * groupBytes}, builder.getI8Type()));
}

Value RowThreader::buildPrivate(Value base, Value group) {
  Value offset = arith::AddIOp::create(
      builder, arith::MulIOp::create(builder, group, constant(groupBytes)),
      constant(privateOffsets[base]));
  return memref::ViewOp::create(builder, base.getType(), scratch, offset,
                                ValueRange());
}

/// Makes again a view from before the loop, if its base is now private.
Value RowThreader::buildView(Value view, IRMapping &mapping) {
  if (!mapping.contains(view) && isDefinedOutside(view, loop) &&
      privateOffsets.contains(getViewBase(view))) {
    buildView(getViewSource(view), mapping);
    builder.clone(*view.getDefiningOp(), mapping);
  }
  return mapping.lookupOrDefault(view);
}

void RowThreader::buildSteps(IRMapping &mapping, Value first, int64_t count) {
  loop.getBody()->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      buildView(operand, mapping);
  });
  IRMapping privates = mapping;
  auto steps = cast<scf::ForOp>(builder.clone(*loop, mapping));
  for (Value base : llvm::make_first_range(privateOffsets))
    if (!isDefinedOutside(base, loop))
      mapping.lookup(base).replaceAllUsesWith(privates.lookup(base));
  for (Operation *kernel : kernels)
    if (rows.loops.contains(kernel))
      narrow(mapping.lookup(kernel), rows.loops.at(kernel), first, count);
  steps.walk([](CheckOp check) { check.erase(); });
  eraseDeadOps(steps);
}

void RowThreader::buildGroup(Value group, Value first, int64_t count) {
  Location loc = loop.getLoc();
  IRMapping mapping;
  SmallVector<std::pair<Value, Value>> states;
  for (Value base : llvm::make_first_range(privateOffsets)) {
    Value own = buildPrivate(base, group);
    mapping.map(base, own);
    if (Operation *combiner = rows.totals.lookup(base)) {
      linalg::FillOp::create(builder, buildNeutral(builder, loc, combiner),
                             own);
    } else if (isDefinedOutside(base, loop)) {
      unsigned dim = rows.dims.at(base);
      states.emplace_back(buildRows(builder, loc, base, dim, first, count),
                          buildRows(builder, loc, own, dim, first, count));
    }
  }
  for (auto [shared, own] : states)
    memref::CopyOp::create(builder, shared, own);
  buildSteps(mapping, first, count);
  for (auto [shared, own] : states)
    memref::CopyOp::create(builder, own, shared);
}

/// Goes in the groups' order, whichever threads ran them.
void RowThreader::buildTotals() {
  if (rows.totals.empty())
    return;
  auto groups = scf::ForOp::create(builder, constant(0), constant(numGroups),
                                   constant(1));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(groups.getBody());
  for (Value total : written) {
    Operation *combiner = rows.totals.lookup(total);
    if (!combiner)
      continue;
    buildElementwise(
        builder, loop.getLoc(), buildPrivate(total, groups.getInductionVar()),
        total, [&](OpBuilder &body, ValueRange scalars) {
          return buildCombination(body, combiner, scalars[0], scalars[1]);
        });
  }
}

void RowThreader::rewrite() {
  if (needsFewThreads)
    branchOnThreads();
  builder.setInsertionPointAfter(loop);
  makeScratch();
  Value isLong = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sge, loop.getUpperBound(),
      constant(static_cast<int64_t>(kMinWorkInLoop / workInStep)));
  auto parallel = rt::ParallelOp::create(builder, constant(numGroups), isLong);
  Type index = builder.getIndexType();
  Block *share = builder.createBlock(&parallel.getBody(), {}, {index, index},
                                     {loop.getLoc(), loop.getLoc()});
  auto groups = scf::ForOp::create(builder, share->getArgument(0),
                                   share->getArgument(1), constant(1));
  rt::DoneOp::create(builder);

  // The first groups take the rows that are left over, one each.
  builder.setInsertionPointToStart(groups.getBody());
  Value group = groups.getInductionVar();
  int64_t count = rows.count / numGroups, numLonger = rows.count % numGroups;
  Value first = arith::AddIOp::create(
      builder, arith::MulIOp::create(builder, group, constant(count)),
      arith::MinUIOp::create(builder, group, constant(numLonger)));
  if (numLonger != 0) {
    auto branch = scf::IfOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, group,
                              constant(numLonger)),
        /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.thenBlock());
    buildGroup(group, first, count + 1);
    builder.setInsertionPointToStart(branch.elseBlock());
  }
  buildGroup(group, first, count);

  builder.setInsertionPointAfter(parallel);
  buildTotals();
  explain(kernels.front()->getLoc(), "threads",
          "threaded: its loop runs apart on " + Twine(numGroups) +
              " groups of its " + Twine(rows.count) + " rows" +
              (needsFewThreads ? ", unless there are more threads" : ""));
  numTotals += rows.totals.size();
  numVersioned += needsFewThreads;
  for (Operation *kernel : kernels)
    kernel->erase();
  eraseDeadOps(loop);
}

/// Whether `check` ends a branch that does nothing but show tensors and fail.
static bool endsFailingBranch(CheckOp check) {
  Operation *branch = check->getParentOp();
  return showsTensor(check) && matchPattern(check.getCondition(), m_Zero()) &&
         isa<scf::IfOp>(branch) && branch->getNumResults() == 0 &&
         check->getNextNode() == check->getBlock()->getTerminator() &&
         !containsOp(branch, [&](Operation *op) {
           return op != check && isa<CheckOp, rt::CallOp, rt::RoutineOp>(op);
         });
}

namespace {
/// The checks of a threaded loop run before its kernels, so they cannot show
/// what those give. This takes that out, and can put it back.
class HiddenValues {
public:
  explicit HiddenValues(scf::ForOp loop) {
    SmallVector<CheckOp> checks;
    loop.walk([&](CheckOp check) {
      if (endsFailingBranch(check))
        checks.push_back(check);
    });
    for (CheckOp check : checks) {
      Operation *branch = check->getParentOp();
      branches.emplace_back(branch, branch->clone());
      branches.back().second->walk([&](Operation *op) {
        for (OpOperand &use : op->getOpOperands()) {
          uses.emplace_back(&use, use.get());
          use.drop();
        }
      });
      hideValuesFrom(check, [](Operation *op) {
        return !isa<arith::ArithDialect>(op->getDialect());
      });
    }
  }

  void restore() {
    for (auto [use, value] : uses)
      use->set(value);
    for (auto &[plain, original] : branches) {
      OpBuilder(plain).insert(original.release());
      plain->erase();
    }
  }

private:
  SmallVector<std::pair<Operation *, OwningOpRef<Operation *>>, 0> branches;
  SmallVector<std::pair<OpOperand *, Value>> uses;
};
} // namespace

static bool tryToThread(scf::ForOp loop) {
  Operation *mixer = nullptr;
  std::optional<IndependentRows> rows =
      IndependentRows::find(loop, /*allowTotals=*/true, &mixer);
  if (!rows) {
    explainNotThreaded(loop, mixer ? mixer : loop,
                       mixer ? "this op may mix one row with another"
                             : "the step has no batch of independent rows");
    return false;
  }
  if (ShapedType::isDynamic(rows->count)) {
    explainNotThreaded(loop, loop, "the number of rows is dynamic");
    return false;
  }
  RowThreader threader(loop, *rows);
  if (!threader.plan())
    return false;
  threader.rewrite();
  return true;
}

namespace {
struct ThreadRows : spool::impl::ThreadRowsPassBase<ThreadRows> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) {
      if (suitsThreads(loop))
        loops.push_back(loop);
    });
    getOperation().walk([](scf::WhileOp loop) {
      explainNotThreaded(
          loop, loop, "the number of steps is not known when the loop starts");
    });
    for (scf::ForOp loop : loops) {
      if (HiddenValues hidden(loop); tryToThread(loop))
        ++numThreaded;
      else
        hidden.restore();
    }
  }
};
} // namespace
