//===- RegionKernel.cpp - A loop, or a few small ops, as one kernel -------===//
//
// A check has the same outcome in every thread, so all leave together and none
// waits at a barrier. One thread first writes to a report which check it was,
// and the host then fails as it would have by itself.
//
//===----------------------------------------------------------------------===//

#include "GroupMemory.h"
#include "NestEmitter.h"

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// What the constant bounds of loops say of an integer.
static ConstantIntRanges findRange(Value value, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 6;
  auto range = ConstantIntRanges::maxRange(
      ConstantIntRanges::getStorageBitwidth(value.getType()));
  if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
    APInt begin, end;
    if (matchPattern(loop.getLowerBound(), m_ConstantInt(&begin)) &&
        matchPattern(loop.getUpperBound(), m_ConstantInt(&end)) &&
        begin.isNonNegative() && begin.slt(end))
      return ConstantIntRanges::fromSigned(begin, end - 1);
    return range;
  }
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  if (!op || depth == kMaxDepth || op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperandTypes(),
                    [](Type type) { return type.isIntOrIndex(); }))
    return range;
  SmallVector<IntegerValueRange> operands;
  for (Value operand : op->getOperands())
    operands.emplace_back(findRange(operand, depth + 1));
  op.inferResultRangesFromOptional(operands,
                                   [&](Value, const IntegerValueRange &result) {
                                     if (!result.isUninitialized())
                                       range = result.getValue();
                                   });
  return range;
}

/// A check that is left out spares the host a wait for the report.
static bool canFail(CheckOp check) {
  return !isCancellationPoll(check) &&
         findRange(check.getCondition()).umin().isZero();
}

/// Whether the one thread that writes an element of a buffer through `write` is
/// the same on every step, since a step only chooses among whole rows.
static bool hasFixedWriters(const BufferAccess &write, Operation *root) {
  if (!isa<linalg::LinalgOp>(write.use->getOwner()))
    return false;
  for (Value view = write.use->get();
       !isDefinedOutside(view, root) && view != write.base;
       view = getViewSource(view)) {
    auto slice = view.getDefiningOp<memref::SubViewOp>();
    if (!slice || !slice.getStrides().empty())
      return false;
    for (auto [offset, size] :
         llvm::zip_equal(slice.getMixedOffsets(), slice.getMixedSizes())) {
      auto changes = [&](OpFoldResult index) {
        return isa<Value>(index) && !isDefinedOutside(cast<Value>(index), root);
      };
      if (changes(size) || (changes(offset) && !isOneInteger(size)))
        return false;
    }
  }
  return isDefinedOutside(write.base, root);
}

namespace {
class RegionEmitter {
public:
  RegionEmitter(Operation *root, const RegionPlan &plan,
                const GPUMachine &machine)
      : root(root), plan(plan), kernel(root, plan.threads, machine.isCUDA()),
        memory(kernel, root, plan, machine) {}

  int64_t launch(KernelLibrary &library, bool mustWait);

private:
  void findContested();
  void emitBlock(Block &block);
  void emitOp(Operation *op);
  void emitControlFlow(Operation *op);
  NestEmitter makeEmitter(const Nest &nest);
  SmallVector<Value> holdWeights(const Nest &nest, const HeldWeights &held);
  void emitNest(const Nest &nest);
  void emitCheck(CheckOp check);
  void awaitConflicts(Operation *op);
  void awaitAll();
  void awaitTeam();
  /// Whether this thread is the one that writes for the group, or for all.
  Value isLeader(bool ofAllGroups);

  void writeReport(ArrayRef<Value> words);
  SmallVector<Value> readReport(ValueRange results);

  Operation *root;
  const RegionPlan &plan;
  KernelBuilder kernel;
  GroupMemory memory;
  DenseSet<Operation *> absorbedFills;
  DenseMap<Operation *, SmallVector<Value>> heldTerms;
  /// The bases of which one thread may need what another has written.
  DenseSet<Value> contested;
  /// Those that have been used since the last barrier, and if written.
  DenseMap<Value, bool> pending;
  /// Likewise the meeting places, since the team last met.
  DenseMap<Value, bool> pendingInTeam;
  /// The bases of which the group may lack other members' latest columns.
  DenseSet<Value> stale;

  /// The number of the check that failed, from 1, and then its values. Or
  /// zero, and then the results.
  Value report;
  SmallVector<CheckOp> checks;
};
} // namespace

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

void RegionEmitter::findContested() {
  SmallVector<BufferAccess> accesses = collectAccesses(root);
  DenseMap<Value, unsigned> counts;
  for (const BufferAccess &access : accesses)
    ++counts[access.base];
  for (const BufferAccess &access : accesses) {
    const Resident *resident = memory.find(access.base);
    bool isRecord =
        !resident && counts[access.base] == 1 && hasFixedWriters(access, root);
    if (access.writes && !isRecord &&
        !(resident && resident->place == Resident::Place::InRegisters))
      contested.insert(access.base);
  }
}

void RegionEmitter::awaitAll() {
  if (!pending.empty())
    kernel.barrier();
  pending.clear();
}

void RegionEmitter::awaitTeam() {
  if (pendingInTeam.empty())
    return;
  memory.meet();
  pendingInTeam.clear();
  pending.clear();
}

static bool conflicts(ArrayRef<BufferAccess> accesses,
                      const DenseMap<Value, bool> &earlier) {
  return llvm::any_of(accesses, [&](const BufferAccess &access) {
    return earlier.contains(access.base) &&
           (access.writes || earlier.lookup(access.base));
  });
}

void RegionEmitter::awaitConflicts(Operation *op) {
  SmallVector<BufferAccess> accesses = collectAccesses(op);
  llvm::erase_if(accesses, [&](const BufferAccess &access) {
    return !contested.contains(access.base);
  });
  SmallVector<Value> lacking;
  for (const BufferAccess &access : accesses)
    if (plan.columns && access.reads && !plan.columns->isOwn(access) &&
        stale.erase(access.base) && memory.find(access.base))
      lacking.push_back(access.base);
  if (!lacking.empty()) {
    awaitAll();
    memory.exchange(lacking);
    pendingInTeam.clear();
    for (Value base : lacking)
      pending[base] = true;
  }
  if (conflicts(accesses, pendingInTeam))
    awaitTeam();
  if (conflicts(accesses, pending))
    awaitAll();
  for (const BufferAccess &access : accesses) {
    pending[access.base] |= access.writes;
    if (plan.meetingPlaces.contains(access.base))
      pendingInTeam[access.base] |= access.writes;
    if (plan.columns && access.writes && plan.columns->isOwn(access))
      stale.insert(access.base);
  }
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

Value RegionEmitter::isLeader(bool ofAllGroups) {
  return kernel.isEqual(ofAllGroups && (plan.rows || plan.columns)
                            ? kernel.thread + kernel.group
                            : kernel.thread,
                        0);
}

NestEmitter RegionEmitter::makeEmitter(const Nest &nest) {
  Indices extents(nest.extents.begin(), nest.extents.end());
  for (auto [loop, extent] : llvm::enumerate(extents)) {
    Value buffer;
    unsigned dim = 0;
    if (ShapedType::isDynamic(plan.getOwnExtent(nest, loop)) &&
        succeeded(nest.op.mapIterationSpaceDimToOperandDim(loop, buffer, dim)))
      extent = kernel.getView(buffer).sizes[dim];
  }
  NestEmitter emitter(kernel, nest, extents);
  // A slower group would overwrite what a later step of another has written.
  Index rank = 0;
  if (std::optional<unsigned> loop = plan.getRowLoop(nest.op))
    emitter.narrow(*loop, memory.getRows());
  else if (plan.rows)
    rank = memory.team;
  if (std::optional<Cut> cut = plan.getColumnLoop(nest.op))
    emitter.narrow(cut->position, memory.getColumns(*cut));
  else
    rank = rank + memory.member;
  if (!rank.is(0))
    emitter.writesMemoryIf = kernel.isEqual(rank, 0);
  return emitter;
}

SmallVector<Value> RegionEmitter::holdWeights(const Nest &nest,
                                              const HeldWeights &held) {
  NestEmitter emitter(kernel, nest,
                      Indices(nest.extents.begin(), nest.extents.end()),
                      /*hasViews=*/false);
  if (held.outerLoop)
    emitter.narrow(*held.outerLoop, {0, 1, 1});
  if (std::optional<Cut> cut = plan.getColumnLoop(nest.op))
    emitter.narrow(cut->position, memory.getColumns(*cut));
  return emitter.hold(held.schedule, held.use->getOperandNumber(),
                      kernel.captureView(held.use->get()));
}

void RegionEmitter::emitNest(const Nest &nest) {
  awaitConflicts(nest.op);
  // Beside the weights, the registers have no room for many buffers' addresses.
  llvm::SaveAndRestore thread(kernel.thread);
  if (!plan.held.empty() &&
      llvm::any_of(collectAccesses(nest.op), [&](const BufferAccess &access) {
        return !memory.find(access.base);
      }))
    kernel.thread = kernel.readThreadAgain();
  NestEmitter emitter = makeEmitter(nest);
  if (const auto *found = plan.held.find(nest.op); found != plan.held.end()) {
    const HeldWeights &held = found->second;
    emitter.useHeld(held.use->getOperandNumber(), heldTerms[nest.op]);
    if (!held.outerLoop)
      return emitter.emitPass(held.schedule, 0);
    unsigned outer = *held.outerLoop;
    Share all = plan.getRowLoop(nest.op) == outer
                    ? memory.getRows()
                    : Share{0, nest.extents[outer]};
    return kernel.loop(0, all.count, 1, [&](Index own) {
      emitter.narrow(outer, {all.first + own, 1, 1});
      emitter.emitPass(held.schedule, 0);
    });
  }
  if (plan.isOneWarp && nest.accumulates &&
      !nest.op->hasAttr(kMostlyEmptyAttr)) {
    auto isOwn = [&](unsigned operand) {
      OpOperand &use = nest.op->getOpOperand(operand);
      return usesOwnElements(nest, use, *memory.find(getViewBase(use.get())),
                             plan);
    };
    for (int64_t pass = 0; pass * kWarpThreads < plan.countPoints(nest); ++pass)
      emitter.emitPassInWarp(pass, isOwn);
    return;
  }

  Schedule schedule;
  if (nest.combiner) {
    // On chip, it does not matter which elements a warp reads together.
    OpOperand *largest = nest.findLargestInput();
    bool areAdjacent = largest && nest.hasAdjacentTerms(*largest);
    if (areAdjacent) {
      View view = kernel.getView(largest->get());
      areAdjacent = view.argument && !view.head;
    }
    schedule = Schedule::forGroup(plan.countPoints(nest), nest.estimateTerms(),
                                  areAdjacent, plan.threads);
  }
  Index passes = divideUp(emitter.countPoints(), plan.threads / schedule.lanes);
  kernel.loop(0, passes, 1, [&](Index pass) {
    emitter.emitPass(schedule, pass);
    // The next reduction uses the same scratch memory.
    if (emitter.usesScratch(schedule))
      kernel.barrier();
  });
  if (emitter.usesScratch(schedule) && passes.isConstant() && !passes.is(0))
    pending.clear();
}

void RegionEmitter::writeReport(ArrayRef<Value> words) {
  View view = kernel.captureView(report);
  for (auto [number, word] : llvm::enumerate(words))
    kernel.store(word, view, Index(static_cast<int64_t>(number)));
}

void RegionEmitter::emitCheck(CheckOp check) {
  Value holds = kernel.get(check.getCondition());
  Value fails = arith::XOrIOp::create(kernel, holds, kernel.isEqual(0, 0));
  kernel.when(kernel.both(fails, isLeader(/*ofAllGroups=*/true)), [&] {
    Index number = llvm::find(checks, check) - checks.begin() + 1;
    SmallVector<Value> words{number.materialize(kernel)};
    for (Value value : check.getValues())
      appendWords(kernel, kernel.get(value), words);
    writeReport(words);
  });
  // In a kernel this only returns.
  CheckOp::create(kernel, holds, check.getCode(), "", ValueRange());
}

void RegionEmitter::emitOp(Operation *op) {
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return memory.allocate(alloc);
  if (auto slice = dyn_cast<memref::SubViewOp>(op))
    return memory.fetchAhead(slice);
  if (isSimpleView(op) || absorbedFills.contains(op) ||
      isa<rt::ReleaseOp, rt::RetainOp, rt::RunningOp>(op))
    return;
  if (auto nest = dyn_cast<linalg::LinalgOp>(op))
    return emitNest(Nest(nest));
  if (auto check = dyn_cast<CheckOp>(op)) {
    if (llvm::is_contained(checks, check))
      emitCheck(check);
    return;
  }
  if (isa<scf::ExecuteRegionOp>(op)) {
    Block &body = op->getRegion(0).front();
    for (Operation &nested : body.without_terminator())
      emitOp(&nested);
    for (auto [result, value] :
         llvm::zip_equal(op->getResults(), body.getTerminator()->getOperands()))
      kernel.map(result, kernel.get(value));
    return;
  }
  if (op->getNumRegions() != 0)
    return emitControlFlow(op);
  awaitConflicts(op);
  auto store = dyn_cast<memref::StoreOp>(op);
  if (!store)
    return kernel.copy(op);
  View view = kernel.getView(store.getMemRef());
  if (!view.registers.empty())
    return kernel.copy(op);
  kernel.when(isLeader(view.isShared), [&] { kernel.copy(op); });
}

void RegionEmitter::emitControlFlow(Operation *op) {
  for (const BufferAccess &access : collectAccesses(op)) {
    if (plan.meetingPlaces.contains(access.base))
      awaitTeam();
    if (contested.contains(access.base))
      awaitAll();
    if (plan.columns && access.writes && plan.columns->isOwn(access) &&
        contested.contains(access.base))
      stale.insert(access.base);
  }
  // The blocks end with nothing pending of their own. Any of them may run after
  // any other, or not at all.
  DenseMap<Value, bool> outer = pending, outerInTeam = pendingInTeam;
  pending.clear();
  pendingInTeam.clear();
  DenseSet<Value> perhapsStale = stale;
  kernel.copy(op, [&](Block &block) {
    emitBlock(block);
    stale = perhapsStale;
  });
  pending = std::move(outer);
  pendingInTeam = std::move(outerInTeam);
}

void RegionEmitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    emitOp(&op);
  awaitTeam();
  awaitAll();
  kernel.copy(block.getTerminator());
}

//===----------------------------------------------------------------------===//
// The launch
//===----------------------------------------------------------------------===//

SmallVector<Value> RegionEmitter::readReport(ValueRange results) {
  OpBuilder &host = kernel.host;
  Location loc = root->getLoc();
  SmallVector<Value> words;
  for (int64_t number :
       llvm::seq(cast<MemRefType>(report.getType()).getDimSize(0)))
    words.push_back(memref::LoadOp::create(host, loc, report,
                                           Index(number).materialize(host)));
  for (auto [number, check] : llvm::enumerate(checks)) {
    ArrayRef<Value> rest = ArrayRef(words).drop_front();
    SmallVector<Value> values;
    for (Type type : check.getValues().getTypes())
      values.push_back(takeScalar(host, type, rest));
    Value own = Index(static_cast<int64_t>(number) + 1).materialize(host);
    Value held = arith::CmpIOp::create(host, loc, arith::CmpIPredicate::ne,
                                       words[0], own);
    CheckOp::create(host, check.getLoc(), held, check.getCode(),
                    check.getMessage(), values);
  }
  ArrayRef<Value> rest = ArrayRef(words).drop_front();
  return llvm::map_to_vector(results.getTypes(), [&](Type type) {
    return takeScalar(host, type, rest);
  });
}

int64_t RegionEmitter::launch(KernelLibrary &library, bool mustWait) {
  SmallVector<Value> results;
  int64_t numWords = 0;
  for (Value result : root->getResults()) {
    if (result.use_empty())
      continue;
    results.push_back(result);
    numWords += isa<ComplexType>(result.getType()) ? 2 : 1;
  }
  root->walk([&](Operation *op) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
      absorbedFills.insert(Nest(nest).fill);
    if (auto check = dyn_cast<CheckOp>(op); check && canFail(check)) {
      checks.push_back(check);
      numWords = std::max<int64_t>(numWords, check.getValues().size());
    }
  });
  if (numWords > 0 || !checks.empty() || mustWait)
    report = memory.allocateOnHost(kernel.getIndexType(), 1 + numWords);
  if (isa<LoopLikeOpInterface>(root))
    kernel.markAsLoop();

  findContested();
  memory.forEachSetOfRows([&] {
    for (const auto &[op, held] : plan.held) {
      Nest nest(cast<linalg::LinalgOp>(op));
      heldTerms[op] = holdWeights(nest, held);
    }
    emitOp(root);
    awaitAll();
    memory.writeBack();
    if (report)
      kernel.when(isLeader(/*ofAllGroups=*/true), [&] {
        SmallVector<Value> words{Index(0).materialize(kernel)};
        for (Value result : results)
          appendWords(kernel, kernel.get(result), words);
        writeReport(words);
      });
  });

  OpBuilder &host = kernel.host;
  Location loc = root->getLoc();
  Index groups = memory.teams.count * plan.members;
  auto readResults = [&] {
    return report ? readReport(results) : SmallVector<Value>();
  };
  if (plan.columns) {
    auto branch =
        scf::IfOp::create(host, loc, ValueRange(results).getTypes(),
                          kernel.tryLaunchTogether(library, groups),
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    for (auto [result, chosen] : llvm::zip_equal(results, branch.getResults()))
      result.replaceAllUsesWith(chosen);
    host.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(host, loc, readResults());
    host.setInsertionPointToStart(branch.elseBlock());
    root->moveBefore(scf::YieldOp::create(host, loc, results));
    host.setInsertionPointAfter(branch);
  } else {
    kernel.launch(library, groups);
    for (auto [result, value] : llvm::zip_equal(results, readResults()))
      result.replaceAllUsesWith(value);
    host.setInsertionPointAfter(root);
    root->erase();
  }
  for (Value buffer : memory.hostBuffers)
    rt::ReleaseOp::create(host, loc, buffer);
  return kernel.getSharedBytes();
}

int64_t device::launchRegion(Operation *root, const RegionPlan &plan,
                             const GPUMachine &machine, KernelLibrary &library,
                             bool mustWait) {
  return RegionEmitter(root, plan, machine).launch(library, mustWait);
}
