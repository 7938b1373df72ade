//===- GridKernel.cpp - A linalg op with a launch of its own --------------===//
//
// A thread takes a run of points, or one point and runs of its terms, whichever
// are neighbours in memory. Partial results are combined in an order that the
// sizes fix, and never by atomics, so every run gives the same bits.
//
//===----------------------------------------------------------------------===//

#include "GridKernel.h"

#include "RunKernel.h"

#include "spool/Analysis/Cost.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

using Values = KernelBuilder::Values;

/// With fewer steps a launch takes longer than the work, and scalar code is
/// quicker to compile.
constexpr int64_t kMinStepsForRuns = 1 << 14;
/// Bounds the cost of all the copies of the body in a kernel.
constexpr double kMaxUnrolledCost = 192;
/// The runs of each input that a thread asks for before it waits.
constexpr int64_t kRunsInFlight = 4;
/// And of all inputs, in elements.
constexpr int64_t kMaxElementsInFlight = 32;
/// Enough loads are then in flight to keep the memory busy.
constexpr int64_t kGroupsPerProcessor = 4;
/// A second launch takes about as long as this many batches.
constexpr int64_t kMinBatchesToSplit = 8;

namespace {
/// How a kernel shares out the points and terms.
struct Plan {
  int64_t getPointWidth() const { return areRunsOfTerms() ? 1 : width; }
  int64_t getTermWidth() const { return areRunsOfTerms() ? width : 1; }
  bool areRunsOfTerms() const { return schedule.areLanesAdjacent; }
  /// The terms of a point that its lanes load at a time.
  int64_t getBatchSize() const {
    return schedule.lanes * getTermWidth() * runsInFlight;
  }
  Index countGroups(const Indices &extents, int64_t threads) const {
    return divideUp(multiply(extents, points),
                    threads / schedule.lanes * getPointWidth());
  }

  Loops points;
  Loops terms;
  Schedule schedule;
  int64_t width = 1;
  int64_t runsInFlight = 1;
};

class GridEmitter {
public:
  GridEmitter(RunKernel &kernel, const Plan &plan)
      : kernel(kernel), nest(kernel.nest), plan(plan) {}

  void emit();

  /// Where the chunks' results go, if there can be several.
  std::optional<Access> chunkResults;
  /// The terms, if this is the kernel that combines those results.
  std::optional<Access> chunkTerms;

private:
  /// For each accumulator, the nest's results. They are carried as one list.
  using Sums = Values;

  Sums addBatch(Index point, Index firstTerm, Sums sums);
  Sums addTerms(Index point, Index lane, Index chunk, Sums sums);
  void emitAlone(Index point);
  void emitShared(Index point, Index lane, Index chunk, Index firstPoint);

  RunKernel &kernel;
  const Nest &nest;
  const Plan &plan;
  Index chunks = 1;
};
} // namespace

GridEmitter::Sums GridEmitter::addBatch(Index point, Index firstTerm,
                                        Sums sums) {
  SmallVector<Run> runs;
  Values areNew;
  for (int64_t number : llvm::seq(plan.runsInFlight)) {
    // Past the end the first run is read again, so that no load has a branch.
    Index term = firstTerm + number * plan.schedule.lanes * plan.getTermWidth();
    areNew.push_back(number == 0
                         ? kernel.isLess(0, 1)
                         : kernel.isLess(term, kernel.count(plan.terms)));
    Coordinate along{plan.points, point},
        across{plan.terms, kernel.select(areNew.back(), term, firstTerm)};
    if (plan.areRunsOfTerms())
      std::swap(along, across);
    runs.push_back({along, plan.width, {across}});
  }
  SmallVector<SmallVector<Values>> inputs;
  if (chunkTerms)
    inputs.push_back(kernel.loadRuns(*chunkTerms, runs));
  else
    for (BlockArgument input : nest.op.getRegionInputArgs())
      inputs.push_back(input.use_empty()
                           ? SmallVector<Values>()
                           : kernel.loadRuns(input.getArgNumber(), runs));

  size_t numResults = nest.op.getNumDpsInits();
  for (size_t number : llvm::seq(runs.size())) {
    SmallVector<Indices> counters = kernel.getCounters(runs[number]);
    for (int64_t element : llvm::seq(plan.width)) {
      auto getInput = [&](unsigned operand) {
        return inputs[operand][number][element];
      };
      MutableArrayRef<Value> own = MutableArrayRef(sums).slice(
          element * numResults % sums.size(), numResults);
      Values next =
          chunkTerms
              ? Values{kernel.emitter.combine(own[0], getInput(0))}
              : kernel.emitter.emitPayload(counters[element], getInput, own);
      Value counts = areNew[number];
      if (plan.areRunsOfTerms())
        counts = kernel.both(counts, kernel.exists(runs[number], element));
      for (auto [sum, value] : llvm::zip_equal(own, next))
        sum = kernel.select(counts, value, sum);
    }
  }
  return sums;
}

GridEmitter::Sums GridEmitter::addTerms(Index point, Index lane, Index chunk,
                                        Sums sums) {
  int64_t batch = plan.getBatchSize();
  return kernel.loop(
      chunk * batch + lane * plan.getTermWidth(), kernel.count(plan.terms),
      chunks * batch, sums,
      [&](Index term, ValueRange old) { return addBatch(point, term, old); });
}

/// One thread has all the terms of its points, and takes them in order.
void GridEmitter::emitAlone(Index point) {
  Run run{{plan.points, point}, plan.getPointWidth(), {}};
  unsigned numInputs = nest.op.getNumDpsInputs(),
           numResults = nest.op.getNumDpsInits();
  Sums sums(run.width * numResults);
  for (auto [result, old] : llvm::enumerate(nest.op.getRegionOutputArgs())) {
    Values initial;
    if (nest.fill)
      initial.assign(run.width, kernel.get(nest.fill->getOperand(0)));
    else if (old.use_empty() && plan.terms.empty())
      initial.assign(run.width,
                     buildZero(kernel, kernel.getLoc(), old.getType()));
    else
      initial = kernel.loadRuns(numInputs + result, run)[0];
    for (auto [element, value] : llvm::enumerate(initial))
      sums[element * numResults + result] = value;
  }
  sums = addTerms(point, 0, 0, sums);
  for (unsigned result : llvm::seq(numResults)) {
    Values elements;
    for (int64_t element : llvm::seq(run.width))
      elements.push_back(sums[element * numResults + result]);
    kernel.storeRun(elements, *kernel.getAccess(numInputs + result), run);
  }
}

void GridEmitter::emitShared(Index point, Index lane, Index chunk,
                             Index firstPoint) {
  NestEmitter &emitter = kernel.emitter;
  Index points = kernel.count(plan.points);
  Sums neutral(plan.width, emitter.buildNeutral());
  Sums sums = kernel.choose(
      kernel.isLess(point, points),
      [&] { return addTerms(point, lane, chunk, neutral); },
      [&] { return neutral; });

  // Threads that have several points trade them for several lanes of one.
  Schedule schedule = plan.schedule;
  if (plan.getPointWidth() > 1) {
    View all =
        kernel.allocateOnChip(sums[0].getType(), {kernel.threads * plan.width});
    for (int64_t number : llvm::seq(plan.width))
      kernel.store(sums[number], all, kernel.thread * plan.width + number);
    kernel.barrier();
    for (int64_t number : llvm::seq(plan.width))
      sums[number] = kernel.load(all, kernel.thread + number * kernel.threads);
    schedule.lanes /= plan.width;
    int64_t slots = kernel.threads / schedule.lanes;
    point = firstPoint + kernel.thread % slots;
    lane = kernel.thread / slots;
  }
  for (int64_t half = plan.width / 2; half > 0; half /= 2)
    for (int64_t number : llvm::seq(half))
      sums[number] = emitter.combine(sums[number], sums[number + half]);
  Value total = emitter.combineLanes(schedule, lane, sums[0]);

  Run run{{plan.points, point}, 1, {}};
  auto storeResult = [&] {
    Access output = *kernel.getAccess(nest.op.getNumDpsInputs());
    Value initial = nest.fill ? kernel.get(nest.fill->getOperand(0))
                              : kernel.loadRuns(output, run)[0][0];
    kernel.storeRun(emitter.combine(initial, total), output, run);
    return Values();
  };
  auto storePartial = [&] {
    unsigned chunkLoop = nest.extents.size();
    kernel.storeRun(total, *chunkResults, {run.start, 1, {{chunkLoop, chunk}}});
    return Values();
  };
  Value isInside = kernel.isLess(point, points);
  kernel.when(kernel.both(isInside, kernel.isEqual(lane, 0)), [&] {
    kernel.choose(kernel.isEqual(chunks, 1), storeResult, storePartial);
  });
}

void GridEmitter::emit() {
  if (chunkResults)
    chunks = kernel.extents.back();
  int64_t lanes = plan.schedule.lanes, slots = kernel.threads / lanes;
  Index thread = kernel.thread, lane = 0, slot = thread;
  if (lanes > 1) {
    lane = plan.areRunsOfTerms() ? thread % lanes : thread / slots;
    slot = plan.areRunsOfTerms() ? thread / lanes : thread % slots;
  }
  Index firstPoint = kernel.group / chunks * (slots * plan.getPointWidth());
  Index point = firstPoint + slot * plan.getPointWidth();
  if (lanes > 1)
    return emitShared(point, lane, kernel.group % chunks, firstPoint);
  kernel.when(kernel.isLess(point, kernel.count(plan.points)),
              [&] { emitAlone(point); });
}

//===----------------------------------------------------------------------===//
// Plans
//===----------------------------------------------------------------------===//

/// `loops` as `operand` has them in memory, after those that it lacks.
static Loops sortLoops(const Nest &nest, ArrayRef<unsigned> loops,
                       OpOperand &operand) {
  AffineMap map = nest.op.getMatchingIndexingMap(&operand);
  auto getDepth = [&](unsigned loop) {
    unsigned depth = map.getNumResults();
    while (depth > 0 && !map.getResult(depth - 1).isFunctionOfDim(loop))
      --depth;
    return depth;
  };
  Loops sorted = dropUnitLoops(nest, loops);
  llvm::sort(sorted, [&](unsigned lhs, unsigned rhs) {
    return std::pair(getDepth(lhs), lhs) < std::pair(getDepth(rhs), rhs);
  });
  return sorted;
}

/// The most steps of `loop` that make a vector of each operand.
static int64_t getVectorWidth(const Nest &nest, unsigned loop) {
  int64_t width = kVectorBytes;
  for (OpOperand &operand : nest.op->getOpOperands()) {
    if (!isContiguous(nest, operand, loop))
      continue;
    // A sum that is wider than its terms is stored seldom, and can take two.
    bool isSum = nest.op.isDpsInit(&operand) && !nest.termLoops.empty() &&
                 width < kVectorBytes;
    width =
        std::min(width, (isSum ? 2 : 1) * kVectorBytes /
                            getByteSize(getElementTypeOrSelf(operand.get())));
  }
  return width;
}

/// Sets the lanes and the runs in flight, given all else.
static void shareTerms(Plan &plan, int64_t points, int64_t terms,
                       int64_t maxRuns, bool maySplit,
                       const GPUMachine &machine) {
  int64_t threads = std::min(kGridThreads, machine.threads);
  plan.schedule = Schedule::forGrid(
      llvm::divideCeilSigned(points, plan.getPointWidth()),
      llvm::divideCeilSigned(terms, plan.getTermWidth()), plan.width,
      plan.areRunsOfTerms(), maySplit, threads,
      threads * kGroupsPerProcessor * countProcessors(machine));
  while (2 * plan.runsInFlight <= std::min(maxRuns, kRunsInFlight) &&
         plan.getBatchSize() < terms)
    plan.runsInFlight *= 2;
}

/// A branch costs a thread only what is in it, whereas a CPU would have to take
/// its vector apart.
static double getThreadCost(Block &body) {
  double cost = 0;
  for (Operation &op : body.without_terminator()) {
    if (!isa<scf::IfOp>(op)) {
      cost += getCost(op);
      continue;
    }
    for (Region &side : op.getRegions())
      cost += side.empty() ? 0 : 1 + getThreadCost(side.front());
  }
  return cost;
}

static Plan makePlan(const Nest &nest, const GPUMachine &machine) {
  Plan plan;
  OpOperand *lead = nest.termLoops.empty() ? nullptr : nest.findLargestInput();
  plan.schedule.areLanesAdjacent = lead && nest.hasAdjacentTerms(*lead);
  if (!lead)
    lead = nest.op.getDpsInitOperand(0);
  plan.points = sortLoops(nest, nest.pointLoops, *lead);
  plan.terms = nest.combiner ? sortLoops(nest, nest.termLoops, *lead)
                             : dropUnitLoops(nest, nest.termLoops);

  int64_t numInputs = std::max<int64_t>(
      1, llvm::count_if(nest.op.getRegionInputArgs(),
                        [](Value input) { return !input.use_empty(); }));
  auto copies = static_cast<int64_t>(kMaxUnrolledCost /
                                     (getThreadCost(*nest.op.getBlock()) + 1));
  copies = std::clamp<int64_t>(
      copies, 1, std::max<int64_t>(kMaxElementsInFlight / numInputs, 4));
  Loops all = llvm::to_vector(llvm::seq<unsigned>(nest.extents.size()));
  if (nest.estimate(all, kMinStepsForRuns) < kMinStepsForRuns)
    copies = 1;

  const Loops &along = plan.areRunsOfTerms() ? plan.terms : plan.points;
  if (!along.empty() && isContiguous(nest, *lead, along.back()))
    plan.width = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
        std::min({getVectorWidth(nest, along.back()), copies,
                  nest.estimate(along, kVectorBytes)})));
  if (nest.combiner)
    shareTerms(plan, nest.estimatePoints(), nest.estimateTerms(),
               copies / plan.width, /*maySplit=*/true, machine);
  return plan;
}

/// Among how many groups the terms of a point are shared.
static Index countChunks(OpBuilder &host, const Plan &plan,
                         const Indices &extents, const GPUMachine &machine) {
  if (plan.schedule.lanes == 1)
    return 1;
  auto atLeastOne = [&](Index count) {
    return count + 1 - minimum(host, count, 1);
  };
  Index batches = divideUp(multiply(extents, plan.terms), plan.getBatchSize());
  Index isLong = minimum(host, batches / (kMinBatchesToSplit + 1), 1);
  Index groups =
      plan.countGroups(extents, std::min(kGridThreads, machine.threads));
  Index room =
      kGroupsPerProcessor * countProcessors(machine) / atLeastOne(groups);
  return atLeastOne(isLong * minimum(host, room, batches / 2));
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

Partials::Partials(OpBuilder &host, const Nest &nest, const Indices &extents,
                   ArrayRef<unsigned> points)
    : host(host), nest(nest), extents(extents),
      loops{static_cast<unsigned>(nest.extents.size())} {
  llvm::append_range(loops, points);
  if (extents.back().is(1))
    return;
  areUsed = minimum(host, extents.back() - 1, 1);
  // The address of an empty buffer could be taken for another's.
  Index size = areUsed * multiply(extents, loops) + 1;
  buffer = memref::AllocOp::create(
      host, nest.op.getLoc(),
      MemRefType::get(ShapedType::kDynamic,
                      nest.combiner->getResult(0).getType()),
      ValueRange(size.materialize(host)));
}

void Partials::finish(const GPUMachine &machine, KernelLibrary &library) const {
  if (!buffer)
    return;
  Plan plan;
  plan.points.assign(loops.begin() + 1, loops.end());
  plan.terms = {loops[0]};
  int64_t points = nest.estimatePoints();
  plan.width = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
      std::min({kVectorBytes / getByteSize(getElementTypeOrSelf(buffer)),
                points, kMaxElementsInFlight / kRunsInFlight})));
  Index chunks = extents.back();
  shareTerms(plan, points,
             chunks.isConstant() ? chunks.getConstant()
                                 : countProcessors(machine),
             kRunsInFlight, /*maySplit=*/false, machine);

  RunKernel kernel(nest, extents, machine);
  GridEmitter emitter(kernel, plan);
  emitter.chunkTerms = kernel.getDenseAccess(buffer, loops);
  kernel.markReadOnly(emitter.chunkTerms->view);
  emitter.emit();
  kernel.launch(library, areUsed * plan.countGroups(extents, kernel.threads));
  rt::ReleaseOp::create(host, nest.op.getLoc(), buffer);
}

/// One thread for each point, which does what the op says as it is written.
static void launchPlainly(const Nest &nest, const GPUMachine &machine,
                          KernelLibrary &library) {
  KernelBuilder kernel(nest.op, std::min(kGridThreads, machine.threads));
  Indices extents = nest.getExtents(kernel.host);
  NestEmitter(kernel, nest, kernel.pass(extents))
      .emitPass(Schedule(), kernel.group);
  kernel.launch(library,
                divideUp(multiply(extents, nest.pointLoops), kernel.threads));
}

void device::launchNest(const Nest &nest, const GPUMachine &machine,
                        bool optimize, KernelLibrary &library) {
  if (!optimize || nest.op.getNumDpsInits() == 0 || !suitsRuns(nest))
    return launchPlainly(nest, machine, library);
  if (tryLaunchMatmul(nest, machine, library))
    return;

  Plan plan = makePlan(nest, machine);
  OpBuilder host(nest.op);
  Indices extents = nest.getExtents(host);
  extents.push_back(countChunks(host, plan, extents, machine));
  Partials partials(host, nest, extents, plan.points);
  RunKernel kernel(nest, extents, machine);
  GridEmitter emitter(kernel, plan);
  if (partials.buffer)
    emitter.chunkResults =
        kernel.getDenseAccess(partials.buffer, partials.loops);
  emitter.emit();
  kernel.launch(library,
                plan.countGroups(extents, kernel.threads) * extents.back());
  partials.finish(machine, library);
}
