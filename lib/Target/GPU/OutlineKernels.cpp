//===- OutlineKernels.cpp - Turn linalg ops and loops into kernels --------===//

#include "Groups.h"
#include "HostCalls.h"
#include "Kernel/Arguments.h"
#include "Kernel/NestEmitter.h"
#include "Kernel/Region.h"
#include "Kernel/RuntimeKernels.h"
#include "Kernel/Totals.h"
#include "Rounds.h"

#include "spool/Analysis/Walks.h"
#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-gpu-outline-kernels"
ALWAYS_ENABLED_STATISTIC(numLoops, "Loops made one kernel");

using namespace spool::device;

/// A loop with no known end returns to the host after this many steps, so that
/// it can be cancelled.
constexpr int64_t kStepsPerLaunch = 1 << 16;

/// Whether `loop` does more than compute and store scalars.
static bool hasDeviceWork(Operation *loop) {
  return containsOp(loop, [](Operation *op) {
    auto nest = dyn_cast<linalg::LinalgOp>(op);
    return isa<rt::WrapOp, rt::ViewOp>(op) ||
           (nest && (!Nest::isPlainCopy(nest) || nest.getNumLoops() != 0));
  });
}

namespace {
class Outliner {
public:
  Outliner(ModuleOp module, GPUMachine machine, bool optimize)
      : library(module), machine(std::move(machine)), optimize(optimize) {}

  void outlineIn(Block &block);

  KernelLibrary library;

private:
  void outlineNest(linalg::LinalgOp op);
  void launchOnGrid(const Nest &nest);
  void outlineRegion(Operation *op);

  GPUMachine machine;
  bool optimize;
};
} // namespace

void Outliner::launchOnGrid(const Nest &nest) {
  int64_t threads = std::min(kGridThreads, machine.threads);
  int64_t likelyPoints = std::max<int64_t>(nest.estimatePoints(), 1);
  Schedule schedule;
  if (optimize && nest.combiner) {
    OpOperand *largest = nest.findLargestInput();
    schedule =
        Schedule::forGrid(likelyPoints, nest.estimateTerms(),
                          largest && nest.hasAdjacentTerms(*largest), threads);
  }
  OpBuilder host(nest.op);
  Location loc = nest.op.getLoc();
  Indices extents = nest.getExtents(host);
  Index points = multiply(extents, nest.pointLoops);
  Value partials;
  if (schedule.chunks > 1)
    partials = memref::AllocOp::create(
        host, loc,
        MemRefType::get({schedule.chunks, ShapedType::kDynamic},
                        nest.combiner->getResult(0).getType()),
        ValueRange(points.materialize(host)));

  auto launch = [&](const Schedule &stage, bool combinesPartials) {
    KernelBuilder kernel(nest.op, threads);
    NestEmitter emitter(kernel, nest, kernel.pass(extents));
    if (partials)
      emitter.partials = kernel.getView(partials);
    emitter.combinesPartials = combinesPartials;
    emitter.emitPass(stage, kernel.group / stage.chunks,
                     kernel.group % stage.chunks);
    kernel.launch(library,
                  divideUp(points, threads / stage.lanes) * stage.chunks);
  };
  launch(schedule, /*combinesPartials=*/false);
  if (!partials)
    return;
  Schedule second = Schedule::forGrid(likelyPoints, schedule.chunks,
                                      /*areAdjacent=*/false, threads);
  second.chunks = 1;
  launch(second, /*combinesPartials=*/true);
  rt::ReleaseOp::create(host, loc, partials);
}

void Outliner::outlineNest(linalg::LinalgOp op) {
  if (Nest::onlyListsSlots(op))
    return;
  if (!Nest::isSupported(op))
    return explain(op.getLoc(), "host",
                   "runs on the host: an op in it has no device code");
  if (Nest::isPlainCopy(op)) {
    OpBuilder host(op);
    HostLayout source(host, op->getOperand(0)), target(host, op->getOperand(1));
    callRuntime(host, op.getLoc(), rt::Function::DeviceCopy,
                {target.address.materialize(host),
                 source.address.materialize(host),
                 source.countBytes().materialize(host)});
    return op->erase();
  }
  Nest nest(op);
  if (countArgumentWords(nest) > machine.argumentWords)
    return explain(op.getLoc(), "host",
                   "runs on the host: it uses too many buffers");
  if (optimize &&
      tryLaunchMatmul(nest, library, machine.threads, machine.sharedBytes))
    explain(op.getLoc(), "kernels", "tiled: through shared memory");
  else
    launchOnGrid(nest);
  if (nest.fill)
    nest.fill.erase();
  op->erase();
}

void Outliner::outlineRegion(Operation *op) {
  Location loc = op->getLoc();
  bool isLoop = isa<scf::ForOp, scf::WhileOp>(op);
  StringRef obstacle = "the code is not optimised";
  std::optional<RegionPlan> plan;
  if (optimize && (isLoop || isa<scf::ExecuteRegionOp>(op)))
    plan = RegionPlan::make(op, machine, obstacle, /*allowTotals=*/true);
  if (plan && plan->rows && !plan->rows->totals.empty()) {
    SmallVector<Operation *> added = separateTotals(op, *plan->rows);
    plan = RegionPlan::make(op, machine, obstacle, /*allowTotals=*/false);
    for (Operation *nest : added)
      outlineNest(cast<linalg::LinalgOp>(nest));
  }
  if (plan) {
    if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      op = Rounds::split(loop, kStepsPerLaunch).inner;
      ImplicitLocOpBuilder builder(loc, op);
      CheckOp::create(builder, rt::RunningOp::create(builder),
                      ErrorCode::Cancelled, "the call was cancelled",
                      ValueRange());
    }
    int64_t bytes = launchRegion(op, *plan, machine, library);
    if (!isLoop)
      return;
    ++numLoops;
    return explain(loc, "kernels",
                   "one kernel: " + Twine(plan->getGroups()) + " x " +
                       Twine(plan->threads) + " threads, with " + Twine(bytes) +
                       " bytes on chip");
  }
  if (isLoop && !op->hasAttr(kAuxiliaryAttr)) {
    if (hasDeviceWork(op))
      explain(loc, "kernels", "launched step by step: " + obstacle);
    else
      explain(loc, "host", "runs on the host: its steps are scalar");
  }
  SmallVector<Operation *> fills;
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && optimize && hasDeviceWork(loop))
    fills = carryResultsInBuffers(loop);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      outlineIn(block);
  for (Operation *fill : fills)
    outlineNest(cast<linalg::LinalgOp>(fill));
}

void Outliner::outlineIn(Block &block) {
  Operation *loop = block.getParentOp();
  if (!isa<LoopLikeOpInterface>(loop))
    loop = loop->getParentOfType<LoopLikeOpInterface>();
  if (optimize && !isa<scf::ExecuteRegionOp>(block.getParentOp()) &&
      (!loop || hasDeviceWork(loop)))
    groupSmallKernels(block);
  // A fill is left to the kernel that follows it, if that can do it too.
  SmallVector<Operation *> ops;
  for (Operation &op : block) {
    auto nest = dyn_cast<linalg::LinalgOp>(op);
    if (nest && Nest::isSupported(nest) && !Nest::isPlainCopy(nest) &&
        !ops.empty() && Nest(nest).fill == ops.back())
      ops.pop_back();
    if (op.getNumRegions() != 0)
      ops.push_back(&op);
  }
  for (Operation *op : ops) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
      outlineNest(nest);
    else
      outlineRegion(op);
  }
}

namespace {
struct OutlineKernels : spool::impl::OutlineKernelsPassBase<OutlineKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    WalkResult found = module.walk([](Operation *op) -> WalkResult {
      if (isa<memref::AllocaOp>(op))
        return op->emitError("a GPU cannot reach the host's stack; use "
                             "tensors or memref.alloc");
      if (isa<rt::RoutineOp>(op))
        explain(op->getLoc(), "host", "runs on the host: it is a routine");
      return WalkResult::advance();
    });
    if (found.wasInterrupted())
      return signalPassFailure();

    convertCopiesToLinalg(module);
    Outliner outliner(
        module, {"", threads, sharedBytes, argumentWords, branches}, optimize);
    addRuntimeKernels(module, outliner.library);
    for (auto function : module.getOps<func::FuncOp>())
      for (Block &block : function.getBody())
        outliner.outlineIn(block);
  }
};
} // namespace
