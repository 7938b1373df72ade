//===- RegionPlan.cpp - Decide whether a loop becomes one kernel ----------===//

#include "Arguments.h"
#include "Region.h"
#include "Totals.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

// These figures are estimates from a GPU's bandwidth, and not measurements.

/// One group does about this many terms in the time that a step's launches
/// take.
constexpr int64_t kMaxStepWork = 1 << 19;
/// A scalar step waits for memory as long as a group takes for this many terms.
constexpr int64_t kScalarStepWork = 1 << 10;
/// A display's driver ends a kernel that takes seconds, and a call can only be
/// cancelled between launches.
constexpr int64_t kMaxLaunchWork = Bounds::kLimit - 1;
constexpr int64_t kMaxStepsPerLaunch = 1 << 16;
/// About as many groups as a large GPU runs at once.
constexpr int64_t kConcurrentGroups = 128;
/// What each group has a copy of must be certain of a place on chip.
constexpr int64_t kMaxReplicatedBytes = 8 << 10;

/// One group gets through fewer words of weights sooner than a team meets.
constexpr int64_t kMinTeamWords = 48 << 10;
/// And a member with fewer terms than this would spend its time meeting.
constexpr int64_t kMinMemberWork = 8 << 10;
constexpr int64_t kMaxRowsPerTeam = 8;
/// The registers that a thread should give to weights, and the most it can.
constexpr int64_t kUsualHeldWords = 32;
constexpr int64_t kMaxHeldWords = 64;
/// Fewer weights are as quick to read on chip.
constexpr int64_t kMinHeldWords = 1 << 10;

bool device::isCancellationPoll(Operation *op) {
  auto check = dyn_cast<CheckOp>(op);
  return isa<rt::RunningOp>(op) ||
         (check && check.getCondition().getDefiningOp<rt::RunningOp>());
}

/// Why a kernel cannot have `op`, leaving aside what is in it, or nothing.
static StringRef findObstacle(Operation *op, Operation *root) {
  if (isa<rt::RoutineOp>(op))
    return "it runs a routine on the host";
  if (isa<memref::AtomicRMWOp>(op) && isa<LoopLikeOpInterface>(root))
    return "an op in it has no device code";
  constexpr StringRef kContainer = "it uses a container that the host keeps";
  if (isa<rt::CallOp, rt::SlotOp, rt::FieldOp, rt::ShapeOp, rt::WrapOp>(op))
    return kContainer;
  if (auto nest = dyn_cast<linalg::LinalgOp>(op))
    return Nest::isSupported(nest) ? "" : "an op in it has no device code";
  if (isa<memref::AllocOp>(op))
    return "";
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<rt::RefType>))
    return kContainer;
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return "the shape of its state may change";
  // It could not be cancelled.
  if (isa<scf::WhileOp>(op) && op != root)
    return "a loop in it has no known end";
  bool isKnown = canCopyToKernel(op) || isSimpleView(op) ||
                 isa<CheckOp, rt::RunningOp, rt::ReleaseOp, rt::RetainOp>(op);
  return isKnown ? "" : "an op in it has no device code";
}

/// The condition of a `while` is computed again when its kernel resumes.
static bool canRepeatCondition(scf::WhileOp loop) {
  return llvm::none_of(collectAccesses(loop), [&](const BufferAccess &access) {
    Region &before = loop.getBefore();
    return access.writes &&
           before.isAncestor(access.use->getOwner()->getParentRegion()) &&
           !before.isAncestor(Value(access.base).getParentRegion());
  });
}

/// What the loops of scalar steps in `op` cost.
static int64_t countScalarWork(Operation *op) {
  if (isa<linalg::LinalgOp>(op))
    return 0;
  int64_t work = 0;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      work += countScalarWork(&nested);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || containsOp(loop, llvm::IsaPred<linalg::LinalgOp>))
    return work;
  std::optional<APInt> steps = loop.getStaticTripCount();
  int64_t count = steps ? steps->getLimitedValue(kMaxStepWork) : kMaxStepWork;
  return std::min(count * std::max(work, kScalarStepWork), 2 * kMaxStepWork);
}

static bool hasLittleToReplicate(Operation *root, const IndependentRows &rows) {
  int64_t bytes = 0;
  root->walk([&](memref::AllocOp alloc) {
    if (!rows.dims.contains(alloc) && alloc.getType().hasStaticShape())
      bytes += std::min(getByteSize(alloc.getType()), kMaxReplicatedBytes) +
               kMaxElementBytes;
  });
  return bytes <= kMaxReplicatedBytes;
}

//===----------------------------------------------------------------------===//
// What a group does
//===----------------------------------------------------------------------===//

std::optional<unsigned> RegionPlan::getRowLoop(Operation *nest) const {
  if (rows && rows->loops.contains(nest))
    return rows->loops.lookup(nest);
  return std::nullopt;
}

std::optional<Cut> RegionPlan::getColumnLoop(Operation *nest) const {
  if (columns && columns->loops.contains(nest))
    return columns->loops.at(nest);
  return std::nullopt;
}

int64_t RegionPlan::getOwnExtent(const Nest &nest, unsigned loop) const {
  if (getRowLoop(nest.op) == loop)
    return rowsPerTeam;
  std::optional<Cut> cut = getColumnLoop(nest.op);
  return cut && cut->position == loop
             ? nest.extents[loop] / cut->period * getWidth(*cut)
             : nest.extents[loop];
}

int64_t RegionPlan::countPoints(const Nest &nest) const {
  constexpr int64_t kLikelyExtent = 256;
  int64_t points = 1;
  for (unsigned loop : nest.pointLoops) {
    int64_t extent = getOwnExtent(nest, loop);
    points = std::min(points * (ShapedType::isDynamic(extent)
                                    ? kLikelyExtent
                                    : std::min(extent, Bounds::kLimit)),
                      Bounds::kLimit);
  }
  return points;
}

RegionPlan::Teams RegionPlan::countTeams(OpBuilder *host) const {
  if (!rows)
    return {1, 1, 1};
  Index all = rows->count;
  if (ShapedType::isDynamic(rows->count))
    all = host ? Index(*host,
                       Sizes::build(*host, host->getUnknownLoc(), rows->size))
               : 1;
  // Even with no rows, someone must make the checks and compute the scalars.
  Index some = getGreater(all, 1);
  if (!columns)
    return {divideUp(some, rowsPerTeam), rowsPerTeam, all};
  Index each = getLesser(divideUp(some, concurrentTeams), rowsPerTeam);
  return {getLesser(divideUp(some, each), concurrentTeams), each, all};
}

std::string RegionPlan::describeGroups() const {
  bool isDynamic = rows && ShapedType::isDynamic(rows->count);
  int64_t teams = isDynamic && columns
                      ? concurrentTeams
                      : countTeams(nullptr).count.getConstant();
  std::string text = (isDynamic && columns ? "up to " : "") +
                     std::to_string(teams * members) + " x " +
                     std::to_string(threads) + " threads";
  if (columns)
    text += ", in teams of " + std::to_string(members);
  else if (isDynamic)
    text += " for every " +
            (rowsPerTeam == 1 ? "row" : std::to_string(rowsPerTeam) + " rows");
  return text;
}

namespace {
/// The terms of one group's step.
struct Work {
  Work(const RegionPlan &plan, Operation *root, Bounds &bounds);

  Index once;
  /// With the inner loops run to their ends.
  Index repeated;
};
} // namespace

Work::Work(const RegionPlan &plan, Operation *root, Bounds &bounds)
    : once(countScalarWork(root)), repeated(once) {
  root->walk([&](Operation *op) {
    Index work = 1;
    if (auto kernel = dyn_cast<linalg::LinalgOp>(op)) {
      Nest nest(kernel);
      if (op->hasAttr(kMostlyEmptyAttr))
        return;
      for (unsigned loop : llvm::seq(nest.extents.size())) {
        int64_t extent = plan.getOwnExtent(nest, loop);
        Value buffer;
        unsigned dim = 0;
        bool isDynamic = ShapedType::isDynamic(extent) &&
                         succeeded(kernel.mapIterationSpaceDimToOperandDim(
                             loop, buffer, dim));
        work = Bounds::multiply(
            work, isDynamic ? bounds.get(buffer, dim)
                            : std::clamp<int64_t>(extent, 0, Bounds::kLimit));
      }
    } else if (auto alloc = dyn_cast<memref::AllocOp>(op);
               alloc && !alloc.getType().hasStaticShape()) {
      for (int64_t dim : llvm::seq(alloc.getType().getRank()))
        if (!plan.rows || plan.rows->dims.lookup_or(alloc, dim + 1) != dim)
          work = Bounds::multiply(work, bounds.get(alloc, dim));
    } else {
      return;
    }
    once = Bounds::add(once, work);
    work = getGreater(work, kScalarStepWork);
    for (Operation *outer = op->getParentOp(); outer != root;
         outer = outer->getParentOp()) {
      auto loop = dyn_cast<scf::ForOp>(outer);
      if (!loop)
        continue;
      std::optional<APInt> steps = loop.getStaticTripCount();
      work = Bounds::multiply(
          work,
          steps ? static_cast<int64_t>(steps->getLimitedValue(Bounds::kLimit))
                : bounds.get(loop.getUpperBound()));
    }
    repeated = Bounds::add(repeated, work);
  });
}

/// How many times the device goes through the steps before all rows are done.
static Index countWaves(const RegionPlan &plan, OpBuilder *host) {
  RegionPlan::Teams teams = plan.countTeams(host);
  return getLesser(
      divideUp(getGreater(teams.allRows, 1), teams.rows * plan.concurrentTeams),
      Bounds::kLimit);
}

static int64_t getMaxStepWork(const RegionPlan &plan) {
  // Launches would have the whole device too, but no weights in its registers.
  return (plan.columns ? 4 : 1) * kMaxStepWork /
         countWaves(plan, nullptr).getConstant();
}

Value RegionPlan::buildIsSmall(Operation *root, OpBuilder &host) const {
  Bounds bounds(root, &host);
  Work work(*this, root, bounds);
  Index excess = getGreater(work.once - getMaxStepWork(*this),
                            work.repeated - kMaxLaunchWork);
  Value amount = excess.materialize(host), zero = Index(0).materialize(host);
  return arith::CmpIOp::create(host, root->getLoc(), arith::CmpIPredicate::sle,
                               amount, zero);
}

void RegionPlan::boundTemporaries(Operation *root, OpBuilder &host) {
  Bounds bounds(root, &host);
  root->walk([&](memref::AllocOp alloc) {
    for (int64_t dim : llvm::seq(alloc.getType().getRank()))
      if (alloc.getType().isDynamicDim(dim))
        sizeBounds[{alloc, dim}] = bounds.get(alloc, dim).materialize(host);
  });
}

Index RegionPlan::countStepsPerLaunch(Operation *root, OpBuilder &host) const {
  Bounds bounds(root, &host);
  Index work = Bounds::multiply(Work(*this, root, bounds).repeated,
                                countWaves(*this, &host));
  return getLesser(getGreater(kMaxLaunchWork / getGreater(work, 1), 1),
                   kMaxStepsPerLaunch);
}

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

/// The largest come first.
static SmallVector<Weights> findWeights(Operation *root, ArrayRef<Nest> nests,
                                        const RegionPlan &plan) {
  DenseSet<Value> written = findWrittenBases(collectAccesses(root));
  SmallVector<Weights> found;
  for (const Nest &nest : nests) {
    std::optional<Weights> largest;
    for (OpOperand *input : nest.op.getDpsInputOperands()) {
      auto type = dyn_cast<MemRefType>(input->get().getType());
      AffineMap map = getAccessMap(*input);
      auto isIndexedBy = [&](unsigned loop) {
        return map.isFunctionOfDim(loop);
      };
      std::optional<unsigned> row = plan.getRowLoop(nest.op);
      if (!nest.combiner || !type || !type.hasStaticShape() ||
          !nest.op.payloadUsesValueFromOperand(input) ||
          !isDefinedOutside(input->get(), root) ||
          written.contains(getViewBase(input->get())) ||
          !map.isProjectedPermutation() || (row && isIndexedBy(*row)) ||
          !llvm::all_of(nest.termLoops, isIndexedBy))
        continue;
      int64_t words =
          type.getNumElements() *
          llvm::divideCeilSigned(getByteSize(type.getElementType()), 4);
      for (unsigned loop :
           llvm::make_filter_range(nest.pointLoops, isIndexedBy))
        if (words > 0 &&
            (!largest ||
             std::pair(words, nest.extents[loop]) >=
                 std::pair(largest->words, nest.extents[largest->columnLoop])))
          largest = {input, loop, words};
    }
    if (largest)
      found.insert(llvm::partition_point(found,
                                         [&](const Weights &other) {
                                           return other.words >= largest->words;
                                         }),
                   *largest);
  }
  return found;
}

static int64_t countWords(ArrayRef<Weights> weights) {
  int64_t words = 0;
  for (const Weights &each : weights)
    words += each.words;
  return words;
}

/// Narrow rows share a group, so that a warp is not left idle.
static void shareRows(RegionPlan &plan, ArrayRef<Nest> nests) {
  plan.concurrentTeams = kConcurrentGroups;
  if (!plan.rows)
    return;
  int64_t width = 1, count = plan.rows->count;
  for (const Nest &nest : nests)
    if (plan.getRowLoop(nest.op))
      width = std::max(width, plan.countPoints(nest));
  plan.rowsPerTeam = std::max<int64_t>(kWarpThreads / width, 1);
  if (ShapedType::isDynamic(count))
    return;
  int64_t groups = llvm::divideCeilSigned(count, plan.rowsPerTeam);
  plan.rowsPerTeam = llvm::divideCeilSigned(count, groups);
  if (groups == 1)
    plan.rows.reset();
}

/// Makes teams as small as lets their registers hold the weights, and larger
/// if there are too few rows to fill the device. Gives whether that pays.
static bool shareColumns(RegionPlan &plan, ArrayRef<Nest> nests,
                         ArrayRef<Weights> weights, const GPUMachine &machine) {
  int64_t words = countWords(weights);
  if (words < kMinTeamWords)
    return false;
  plan.columns.emplace(nests, weights,
                       plan.rows ? plan.rows->loops
                                 : DenseMap<Operation *, unsigned>());
  std::optional<Cut> widest = plan.getColumnLoop(weights[0].use->getOwner());
  if (!widest)
    return false;
  int64_t most = std::min(machine.processors, widest->period);
  int64_t count = plan.rows ? plan.rows->count : 1;
  int64_t members = std::min(
      most, llvm::divideCeilSigned(words, machine.threads * kUsualHeldWords));
  while (ShapedType::isStatic(count) && 2 * members <= most &&
         2 * members * count <= machine.processors &&
         words / members > kMinMemberWork)
    members *= 2;
  plan.members = llvm::divideCeilSigned(
      widest->period, llvm::divideCeilSigned(widest->period, members));
  plan.concurrentTeams = machine.processors / plan.members;
  plan.rowsPerTeam =
      ShapedType::isDynamic(count)
          ? kMaxRowsPerTeam
          : std::min(kMaxRowsPerTeam,
                     llvm::divideCeilSigned(count, plan.concurrentTeams));
  return plan.members > 1;
}

static void chooseThreads(RegionPlan &plan, Operation *root,
                          ArrayRef<Nest> nests, const GPUMachine &machine) {
  plan.threads = std::min(kWarpThreads, machine.threads);
  plan.isOneWarp =
      machine.isCUDA() && !plan.columns && isa<LoopLikeOpInterface>(root) &&
      llvm::all_of(nests, [&](const Nest &nest) {
        auto isStatic = [&](unsigned loop) {
          return ShapedType::isStatic(plan.getOwnExtent(nest, loop));
        };
        return llvm::all_of(nest.pointLoops, isStatic) &&
               plan.countPoints(nest) <= kMaxWarpElements &&
               nest.estimateTerms() < kWarpThreads;
      });
  for (const Nest &nest : nests) {
    int64_t points = plan.countPoints(nest);
    int64_t terms = std::min(nest.estimateTerms(), Bounds::kLimit);
    int64_t lanes =
        nest.combiner
            ? Schedule::forGroup(points, terms, false, machine.threads).lanes
            : 1;
    while (!plan.isOneWarp &&
           plan.threads < std::min(points * lanes, machine.threads))
      plan.threads *= 2;
  }
}

static void holdWeights(RegionPlan &plan, ArrayRef<Weights> weights) {
  int64_t room = kMaxHeldWords;
  for (const Weights &each : weights) {
    Nest nest(cast<linalg::LinalgOp>(each.use->getOwner()));
    auto outer = llvm::filter_to_vector(nest.pointLoops, [&](unsigned loop) {
      return nest.extents[loop] != 1 &&
             !getAccessMap(*each.use).isFunctionOfDim(loop);
    });
    int64_t repeats = outer.empty() ? 1 : plan.getOwnExtent(nest, outer[0]);
    std::optional<Cut> cut = plan.getColumnLoop(nest.op);
    if (each.words < kMinHeldWords || outer.size() > 1 || repeats < 1 ||
        (cut && llvm::is_contained(outer, cut->position)))
      continue;
    int64_t columns = plan.countPoints(nest) / repeats,
            terms = nest.estimateTerms();
    // The lanes of one warp are combined without a barrier.
    Schedule schedule{1, /*areLanesAdjacent=*/true};
    while (schedule.lanes < std::min(kWarpThreads, terms / 4) &&
           2 * schedule.lanes * columns <= plan.threads)
      schedule.lanes *= 2;
    int64_t words = llvm::divideCeilSigned(terms, schedule.lanes) *
                    llvm::divideCeilSigned(
                        getByteSize(getElementTypeOrSelf(each.use->get())), 4);
    if (columns > plan.threads || words > room ||
        (repeats > 1 && 2 * columns * schedule.lanes < plan.threads))
      continue;
    room -= words;
    plan.held[nest.op] = {each.use, schedule,
                          outer.empty() ? std::nullopt
                                        : std::optional(outer[0])};
  }
}

/// Finds the buffers in the device's memory through which one member of a team
/// may affect another. Gives false if meetings could not order their uses.
static bool findMeetingPlaces(RegionPlan &plan, Operation *root,
                              ArrayRef<Resident> residents) {
  struct Uses {
    bool isWritten = false, isRead = false, isCut = false, isWhole = false;
    /// By an op that all members do, though only one stores its results.
    bool isUpdatedWhole = false;
  };
  DenseMap<Value, Uses> bases;
  for (const BufferAccess &access : collectAccesses(root)) {
    Uses &uses = bases[access.base];
    Operation *op = access.use->getOwner();
    uses.isWritten |= access.writes;
    uses.isRead |= access.reads;
    (plan.columns->isOwn(access) ? uses.isCut : uses.isWhole) = true;
    if (!access.writes)
      continue;
    uses.isUpdatedWhole |= op->getParentOfType<linalg::LinalgOp>() != nullptr;
    for (const BufferAccess &other : collectAccesses(op))
      uses.isUpdatedWhole |= other.base == access.base && other.reads &&
                             !plan.columns->isOwn(other);
  }
  for (const Resident &resident : residents) {
    if (resident.isExchanged && ShapedType::isDynamicShape(resident.shape))
      return false;
    bases.erase(resident.buffer);
  }
  for (auto [base, uses] : bases) {
    if (uses.isUpdatedWhole)
      return false;
    if (uses.isWritten && uses.isWhole && (uses.isCut || uses.isRead))
      plan.meetingPlaces.insert(base);
  }
  return true;
}

/// Completes a plan whose rows and columns are chosen, or says why it is no
/// use.
static StringRef complete(RegionPlan &plan, Operation *root,
                          ArrayRef<Nest> nests, ArrayRef<Weights> weights,
                          const GPUMachine &machine) {
  Bounds bounds(root);
  Work work(plan, root, bounds);
  plan.hasDynamicWork = bounds.isDynamic;
  if (bounds.isUnbounded)
    return "a size in a step has no bound that is known beforehand";
  if (work.once.getConstant() > getMaxStepWork(plan))
    return "a step is large enough to share among groups";
  if (work.repeated.getConstant() > kMaxLaunchWork)
    return "a loop in it is long enough for a launch of its own";
  chooseThreads(plan, root, nests, machine);
  if (machine.isCUDA() && !plan.isOneWarp)
    holdWeights(plan, weights);
  SmallVector<Resident> residents = placeResidents(root, plan, machine);
  if (plan.columns && !findMeetingPlaces(plan, root, residents))
    return "its columns meet in memory";
  return countArgumentWords(root, plan, residents) > machine.argumentWords
             ? "it uses too many buffers"
             : "";
}

std::optional<RegionPlan> RegionPlan::make(Operation *root,
                                           const GPUMachine &machine,
                                           StringRef &obstacle,
                                           bool allowTotals) {
  std::vector<Nest> nests;
  obstacle = "";
  root->walk([&](Operation *op) {
    obstacle = findObstacle(op, root);
    if (!obstacle.empty())
      return WalkResult::interrupt();
    if (auto nest = dyn_cast<linalg::LinalgOp>(op);
        nest && !op->hasAttr(kMostlyEmptyAttr))
      nests.emplace_back(nest);
    return WalkResult::advance();
  });
  auto refuse = [&](StringRef reason) {
    obstacle = reason;
    return std::nullopt;
  };
  if (!obstacle.empty())
    return std::nullopt;
  if (nests.empty() && isa<LoopLikeOpInterface>(root))
    return refuse("its steps are scalar");
  if (auto loop = dyn_cast<scf::WhileOp>(root);
      loop && !canRepeatCondition(loop))
    return refuse("its condition changes its state");
  if (mayHaveAliases(collectAccesses(root)))
    return refuse("its buffers may overlap");
  int64_t branches = 0;
  root->walk([&](scf::IfOp branch) {
    branches += !branch->getParentOfType<linalg::LinalgOp>() &&
                !collectAccesses(branch).empty();
  });
  if (branches > machine.branches)
    return refuse("it has too many branches");

  RegionPlan plan;
  if (isa<LoopLikeOpInterface>(root))
    plan.rows = IndependentRows::find(root, allowTotals);
  if (plan.rows && (!hasLittleToReplicate(root, *plan.rows) ||
                    !canSeparateTotals(root, *plan.rows)))
    plan.rows.reset();
  SmallVector<Weights> weights;
  if (isa<LoopLikeOpInterface>(root))
    weights = findWeights(root, nests, plan);
  // A place to meet in memory costs about two more meetings a step.
  if (RegionPlan wide = plan;
      shareColumns(wide, nests, weights, machine) &&
      complete(wide, root, nests, weights, machine).empty() &&
      (wide.meetingPlaces.empty() || countWords(weights) >= 3 * kMinTeamWords))
    return wide;
  shareRows(plan, nests);
  obstacle = complete(plan, root, nests, weights, machine);
  if (!obstacle.empty())
    return std::nullopt;
  return plan;
}
