//===- RegionPlan.cpp - Decide whether a loop becomes one kernel ----------===//

#include "Arguments.h"
#include "Region.h"
#include "Schedule.h"
#include "Totals.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// One group does about this many terms in the time that a step's launches
/// take. It is an estimate from a GPU's bandwidth, and not a measurement.
constexpr int64_t kMaxStepWork = 1 << 19;
/// A scalar step waits for memory as long as a group takes for this many terms.
constexpr int64_t kScalarStepWork = 1 << 10;
/// About as many groups as a large GPU runs at once.
constexpr int64_t kConcurrentGroups = 128;
/// What each group has a copy of must be certain of a place on chip.
constexpr int64_t kMaxReplicatedBytes = 8 << 10;

bool device::isCancellationPoll(Operation *op) {
  auto check = dyn_cast<CheckOp>(op);
  return isa<rt::RunningOp>(op) ||
         (check && check.getCondition().getDefiningOp<rt::RunningOp>());
}

/// Why a kernel cannot have `op`, leaving aside what is in it, or nothing.
static StringRef findObstacle(Operation *op, Operation *root) {
  if (isa<rt::RoutineOp>(op))
    return "it runs a routine on the host";
  constexpr StringRef kContainer = "it uses a container that the host keeps";
  if (isa<rt::CallOp, rt::SlotOp, rt::FieldOp, rt::ShapeOp, rt::WrapOp>(op))
    return kContainer;
  constexpr StringRef kDynamic = "the shapes in a step are not static";
  if (auto nest = dyn_cast<linalg::LinalgOp>(op))
    return !Nest::isSupported(nest) ? "an op in it has no device code"
           : ShapedType::isDynamicShape(Nest(nest).extents) ? kDynamic
                                                            : "";
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return alloc.getType().hasStaticShape() ? "" : kDynamic;
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<rt::RefType>))
    return kContainer;
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return kDynamic;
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
    if (!rows.dims.contains(alloc))
      bytes += std::min(getByteSize(alloc.getType()), kMaxReplicatedBytes) +
               kMaxElementBytes;
  });
  return bytes <= kMaxReplicatedBytes;
}

int64_t RegionPlan::countPoints(const Nest &nest) const {
  bool isSplit = rows && rows->loops.contains(nest.op);
  return llvm::divideCeilSigned(nest.estimatePoints(),
                                isSplit ? getGroups() : 1);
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
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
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
  if (plan.rows) {
    // Narrow rows share a group, so that a warp is not left idle.
    int64_t width = 1;
    for (const Nest &nest : nests)
      if (plan.rows->loops.contains(nest.op))
        width = std::max(width, plan.countPoints(nest));
    for (int64_t count = 2; count * width <= kWarpThreads; ++count)
      if (plan.rows->count % count == 0)
        plan.rowsPerGroup = count;
    if (plan.getGroups() == 1)
      plan.rows.reset();
  }

  int64_t work = countScalarWork(root);
  plan.threads = std::min(kWarpThreads, machine.threads);
  for (const Nest &nest : nests) {
    int64_t points = std::min(plan.countPoints(nest), 2 * kMaxStepWork);
    int64_t terms = std::min(nest.estimateTerms(), 2 * kMaxStepWork);
    work += points * terms;
    int64_t lanes =
        nest.combiner
            ? Schedule::forGroup(points, terms, false, machine.threads).lanes
            : 1;
    while (plan.threads < std::min(points * lanes, machine.threads))
      plan.threads *= 2;
  }
  if (work > kMaxStepWork /
                 llvm::divideCeilSigned(plan.getGroups(), kConcurrentGroups))
    return refuse("a step is large enough to share among groups");
  if (countArgumentWords(root,
                         placeResidents(root, plan, machine.sharedBytes)) >
      machine.argumentWords)
    return refuse("it uses too many buffers");
  return plan;
}
