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
      : library(module), machine(machine), optimize(optimize) {}

  void outlineIn(Block &block);

  KernelLibrary library;

private:
  void outlineNest(linalg::LinalgOp op);
  void outlineRegion(Operation *op);

  GPUMachine machine;
  bool optimize;
};
} // namespace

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
  launchNest(nest, machine, optimize, library);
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
