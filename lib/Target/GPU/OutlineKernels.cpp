//===- OutlineKernels.cpp - Turn linalg ops and loops into kernels --------===//

#include "Groups.h"
#include "HostCalls.h"
#include "Kernel/Arguments.h"
#include "Kernel/GridKernel.h"
#include "Kernel/Region.h"
#include "Kernel/RuntimeKernels.h"
#include "Kernel/Totals.h"
#include "MachinePass.h"
#include "Rounds.h"

#include "spool/Analysis/Walks.h"
#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/Statistic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace spool {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-gpu-outline-kernels"
ALWAYS_ENABLED_STATISTIC(numLoops, "Loops made one kernel");

using namespace spool::device;

/// Whether `loop` does more than compute and store scalars.
static bool hasDeviceWork(Operation *loop) {
  return containsOp(loop, [](Operation *op) {
    auto nest = dyn_cast<linalg::LinalgOp>(op);
    return isa<rt::WrapOp, rt::ViewOp>(op) ||
           (nest && (!Nest::isPlainCopy(nest) || nest.getNumLoops() != 0));
  });
}

/// Whether `loop` only serves another. One that runs a `while` in rounds may
/// have lost its mark, but has kept the location.
static bool isAuxiliary(Operation *loop) {
  return loop->hasAttr(kAuxiliaryAttr) || containsOp(loop, [&](Operation *op) {
           return op != loop && isa<scf::WhileOp>(op) &&
                  op->getLoc() == loop->getLoc();
         });
}

namespace {
class Outliner {
public:
  Outliner(ModuleOp module, GPUMachine machine, bool optimize)
      : library(module), machine(machine), optimize(optimize) {}

  void outlineIn(Block &block);

  KernelLibrary library;

private:
  void outlineNest(linalg::LinalgOp op);
  void outlineRegion(Operation *op, bool allowTeams = true);
  void launch(Operation *op, RegionPlan &plan);
  void launchStepByStep(Operation *op);

  GPUMachine machine;
  bool optimize;
  /// Remarks leave out the code that only runs in place of a kernel.
  bool isFallback = false;
};
} // namespace

/// The runtime would copy a few on the host, and then upload them in each call.
static bool copiesConstantFloats(Operation *copy) {
  auto constant = copy->getOperand(0).getDefiningOp<memref::GetGlobalOp>();
  constexpr int64_t kMaxBytes = 256;
  return constant && isa<FloatType>(constant.getType().getElementType()) &&
         constant.getType().getNumElements() > 1 &&
         getByteSize(constant.getType()) <= kMaxBytes;
}

void Outliner::outlineNest(linalg::LinalgOp op) {
  if (Nest::onlyListsSlots(op))
    return;
  if (!Nest::isSupported(op))
    return explain(op.getLoc(), "host",
                   "runs on the host: an op in it has no device code");
  if (Nest::isPlainCopy(op) && !copiesConstantFloats(op)) {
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
  launchNest(nest, machine, optimize, library);
  if (nest.fill)
    nest.fill.erase();
  op->erase();
}

/// Has `op` run only if `condition` holds, and gives the copy that runs if not.
static Operation *addAlternative(Operation *op, Value condition) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto branch = scf::IfOp::create(builder, op->getResultTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  op->replaceAllUsesWith(branch.getResults());
  builder.setInsertionPointToStart(branch.thenBlock());
  op->moveBefore(scf::YieldOp::create(builder, op->getResults()));
  builder.setInsertionPointToStart(branch.elseBlock());
  Operation *copy = builder.clone(*op);
  scf::YieldOp::create(builder, copy->getResults());
  return copy;
}

/// Gives the loop that is one launch's part of `op`, which may be all of it.
static Operation *splitIntoLaunches(Operation *op, const RegionPlan &plan,
                                    bool &isSplit) {
  OpBuilder host(op);
  Index steps = plan.countStepsPerLaunch(op, host);
  auto counted = dyn_cast<scf::ForOp>(op);
  std::optional<APInt> count =
      counted ? counted.getStaticTripCount() : std::nullopt;
  isSplit = !count || !steps.isConstant() || count->ugt(steps.getConstant());
  if (!isSplit)
    return op;
  op = counted ? Rounds::split(counted, steps).inner
               : Rounds::split(cast<scf::WhileOp>(op), steps).inner;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  CheckOp::create(builder, rt::RunningOp::create(builder), ErrorCode::Cancelled,
                  "the call was cancelled", ValueRange());
  return op;
}

void Outliner::launch(Operation *op, RegionPlan &plan) {
  Location loc = op->getLoc();
  bool isLoop = isa<scf::ForOp, scf::WhileOp>(op), isSplit = false;
  Operation *forLargeSteps = nullptr;
  OpBuilder host(op);
  plan.boundTemporaries(op, host);
  if (plan.hasDynamicWork)
    forLargeSteps = addAlternative(op, plan.buildIsSmall(op, host));
  if (isLoop)
    op = splitIntoLaunches(op, plan, isSplit);
  // Unless the host waits, it would queue all the rounds before it is
  // cancelled.
  int64_t bytes =
      launchRegion(op, plan, machine, library, /*mustWait=*/isSplit);
  if (isLoop && !isFallback) {
    ++numLoops;
    explain(loc, "kernels",
            "one kernel: " + plan.describeGroups() + ", with " + Twine(bytes) +
                " bytes on chip" +
                (plan.held.empty() ? "" : " and weights in registers") +
                (plan.isOneWarp ? " and the state in registers" : "") +
                (forLargeSteps ? ", while a step is small" : ""));
  }
  llvm::SaveAndRestore quiet(isFallback, true);
  if (plan.columns)
    outlineRegion(op, /*allowTeams=*/false);
  if (forLargeSteps)
    launchStepByStep(forLargeSteps);
}

void Outliner::outlineRegion(Operation *op, bool allowTeams) {
  GPUMachine usable = machine;
  if (!allowTeams)
    usable.processors = 1;
  Location loc = op->getLoc();
  bool isLoop = isa<scf::ForOp, scf::WhileOp>(op);
  StringRef obstacle = "the code is not optimised";
  std::optional<RegionPlan> plan;
  if (optimize && (isLoop || isa<scf::ExecuteRegionOp>(op)))
    plan = RegionPlan::make(op, usable, obstacle, /*allowTotals=*/true);
  if (plan && plan->rows && !plan->rows->totals.empty()) {
    SmallVector<Operation *> added = separateTotals(op, *plan->rows);
    plan = RegionPlan::make(op, usable, obstacle, /*allowTotals=*/false);
    for (Operation *nest : added)
      outlineNest(cast<linalg::LinalgOp>(nest));
  }
  if (plan)
    return launch(op, *plan);
  if (isLoop && !isFallback && !isAuxiliary(op)) {
    if (hasDeviceWork(op))
      explain(loc, "kernels", "launched step by step: " + obstacle);
    else
      explain(loc, "host", "runs on the host: its steps are scalar");
  }
  launchStepByStep(op);
}

void Outliner::launchStepByStep(Operation *op) {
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
struct OutlineKernels
    : MachinePass<spool::impl::OutlineKernelsPassBase<OutlineKernels>> {
  using MachinePass::MachinePass;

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

    if (argumentWords != 0)
      machine->argumentWords = argumentWords;
    convertCopiesToLinalg(module);
    Outliner outliner(module, *machine, optimize);
    addRuntimeKernels(module, outliner.library);
    for (auto function : module.getOps<func::FuncOp>())
      for (Block &block : function.getBody())
        outliner.outlineIn(block);
  }
};
} // namespace

std::unique_ptr<Pass> spool::createOutlineKernelsPass(const GPUMachine &machine,
                                                      bool optimize) {
  OutlineKernelsPassOptions options;
  options.optimize = optimize;
  auto pass = std::make_unique<OutlineKernels>(options);
  pass->machine = machine;
  return pass;
}
