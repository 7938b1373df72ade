//===- RegionKernel.cpp - A loop, or a few small ops, as one kernel -------===//
//
// A check has the same outcome in every thread, so all leave together and none
// waits at a barrier. One thread first writes to a report which check it was,
// and the host then fails as it would have by itself.
//
//===----------------------------------------------------------------------===//

#include "NestEmitter.h"
#include "Region.h"
#include "Residents.h"

#include "spool/Analysis/BufferUses.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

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

namespace {
class RegionEmitter {
public:
  RegionEmitter(Operation *root, const RegionPlan &plan, bool hasWarps)
      : root(root), plan(plan), kernel(root, plan.threads, hasWarps),
        firstRow(kernel.group * plan.rowsPerGroup) {
    kernel.root = root;
  }

  int64_t launch(const GPUMachine &machine, KernelLibrary &library);

private:
  void placeBuffers(int64_t sharedBytes);
  View allocate(const Resident &resident);
  void copy(const Resident &resident, const View &from, const View &to);
  Value allocateOnHost(MemRefType type);

  void emitBlock(Block &block);
  void emitOp(Operation *op);
  void emitNest(const Nest &nest);
  void emitCheck(CheckOp check);
  void awaitConflicts(Operation *op);
  void awaitAll();
  /// Whether this thread is the one that writes for the group, or for all.
  Value isLeader(bool ofAllGroups);

  void writeReport(ArrayRef<Value> words);
  void readReport();

  Operation *root;
  const RegionPlan &plan;
  KernelBuilder kernel;
  Index firstRow;
  /// The residents that go back to their buffers at the end.
  SmallVector<Resident> state;
  SmallVector<Value> hostBuffers;
  DenseSet<Operation *> absorbedFills;
  /// The bases that have been used since the last barrier, and if written.
  DenseMap<Value, bool> pending;

  /// The number of the check that failed, from 1, and then its values. Or
  /// zero, and then the results.
  Value report;
  SmallVector<CheckOp> checks;
};
} // namespace

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The view takes the subscripts of the whole buffer.
View RegionEmitter::allocate(const Resident &resident) {
  View view = kernel.allocateOnChip(getElementTypeOrSelf(resident.buffer),
                                    resident.getStoredShape());
  view.sizes.assign(resident.shape.begin(), resident.shape.end());
  if (resident.rowDim) {
    view.offset = Index(0) - firstRow * view.strides[*resident.rowDim];
    view.sizes[*resident.rowDim] = plan.rows->count;
  }
  return view;
}

void RegionEmitter::copy(const Resident &resident, const View &from,
                         const View &to) {
  Indices sizes(resident.shape.begin(), resident.shape.end());
  auto dims = llvm::to_vector(llvm::seq<unsigned>(sizes.size()));
  kernel.loop(kernel.thread, multiply(sizes, dims), plan.threads,
              [&](Index point) {
                Indices position(sizes.size());
                delinearize(point, sizes, dims, position);
                if (std::optional<unsigned> dim = resident.rowDim)
                  position[*dim] = position[*dim] + firstRow;
                kernel.store(kernel.load(from, position), to, position);
              });
}

Value RegionEmitter::allocateOnHost(MemRefType type) {
  return hostBuffers.emplace_back(
      memref::AllocOp::create(kernel.host, root->getLoc(), type));
}

void RegionEmitter::placeBuffers(int64_t sharedBytes) {
  for (const Resident &resident : placeResidents(root, plan, sharedBytes)) {
    Value buffer = resident.buffer;
    bool fits = resident.place == Resident::Place::OnChip;
    if (resident.isTemporary) {
      kernel.setView(buffer, fits ? allocate(resident)
                                  : kernel.captureView(allocateOnHost(
                                        cast<MemRefType>(buffer.getType()))));
      continue;
    }
    View global = kernel.captureView(buffer), view = allocate(resident);
    copy(resident, global, view);
    pending[nullptr] = true;
    if (!fits) {
      global.head = std::make_shared<View>(view);
      global.headDim = *resident.termDim;
    }
    kernel.setView(buffer, fits ? view : global);
    if (resident.isWritten)
      state.push_back(resident);
  }
  awaitAll();
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

void RegionEmitter::awaitAll() {
  if (!pending.empty())
    kernel.barrier();
  pending.clear();
}

void RegionEmitter::awaitConflicts(Operation *op) {
  SmallVector<BufferAccess> accesses = collectAccesses(op);
  if (llvm::any_of(accesses, [&](const BufferAccess &access) {
        return pending.contains(access.base) &&
               (access.writes || pending.lookup(access.base));
      }))
    awaitAll();
  for (const BufferAccess &access : accesses)
    pending[access.base] |= access.writes;
}

Value RegionEmitter::isLeader(bool ofAllGroups) {
  return kernel.isEqual(ofAllGroups && plan.rows ? kernel.thread + kernel.group
                                                 : kernel.thread,
                        0);
}

void RegionEmitter::emitNest(const Nest &nest) {
  awaitConflicts(nest.op);
  NestEmitter emitter(kernel, nest,
                      Indices(nest.extents.begin(), nest.extents.end()));
  bool isSplit = plan.rows && plan.rows->loops.contains(nest.op);
  if (isSplit)
    emitter.narrow(plan.rows->loops.lookup(nest.op), firstRow,
                   plan.rowsPerGroup);

  int64_t points = plan.countPoints(nest);
  Schedule schedule;
  if (nest.combiner) {
    // On chip, it does not matter which elements a warp reads together.
    OpOperand *largest = nest.findLargestInput();
    bool areAdjacent = largest && nest.hasAdjacentTerms(*largest);
    if (areAdjacent) {
      View view = kernel.getView(largest->get());
      areAdjacent = view.argument && !view.head;
    }
    schedule = Schedule::forGroup(points, nest.estimateTerms(), areAdjacent,
                                  plan.threads);
  }
  // A slower group would overwrite what a later step of another has written.
  if (plan.rows && !isSplit)
    emitter.writesMemoryIf = kernel.isEqual(kernel.group, 0);
  int64_t passes =
      llvm::divideCeilSigned(points, plan.threads / schedule.lanes);
  kernel.loop(0, passes, 1, [&](Index pass) {
    emitter.emitPass(schedule, pass);
    // The next reduction uses the same scratch memory.
    if (emitter.usesScratch(schedule))
      kernel.barrier();
  });
  if (emitter.usesScratch(schedule) && passes > 0)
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
  if (isSimpleView(op) || absorbedFills.contains(op) ||
      isa<memref::AllocOp, rt::ReleaseOp, rt::RetainOp, rt::RunningOp>(op))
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
  if (op->getNumRegions() != 0) {
    if (!collectAccesses(op).empty())
      awaitAll();
    // The blocks end with nothing pending of their own.
    DenseMap<Value, bool> outer = pending;
    pending.clear();
    kernel.copy(op, [&](Block &block) { emitBlock(block); });
    pending = std::move(outer);
    return;
  }
  awaitConflicts(op);
  auto store = dyn_cast<memref::StoreOp>(op);
  if (!store)
    return kernel.copy(op);
  bool isShared = kernel.getView(store.getMemRef()).argument.has_value();
  kernel.when(isLeader(isShared), [&] { kernel.copy(op); });
}

void RegionEmitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    emitOp(&op);
  awaitAll();
  kernel.copy(block.getTerminator());
}

//===----------------------------------------------------------------------===//
// The launch
//===----------------------------------------------------------------------===//

void RegionEmitter::readReport() {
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
  for (Value result : root->getResults())
    if (!result.use_empty())
      result.replaceAllUsesWith(takeScalar(host, result.getType(), rest));
}

int64_t RegionEmitter::launch(const GPUMachine &machine,
                              KernelLibrary &library) {
  int64_t numWords = 0;
  for (Value result : root->getResults())
    if (!result.use_empty())
      numWords += isa<ComplexType>(result.getType()) ? 2 : 1;
  root->walk([&](Operation *op) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
      absorbedFills.insert(Nest(nest).fill);
    if (auto check = dyn_cast<CheckOp>(op); check && canFail(check)) {
      checks.push_back(check);
      numWords = std::max<int64_t>(numWords, check.getValues().size());
    }
  });
  if (numWords > 0 || !checks.empty())
    report =
        allocateOnHost(MemRefType::get(1 + numWords, kernel.getIndexType()));

  placeBuffers(machine.sharedBytes);
  emitOp(root);
  for (const Resident &resident : state)
    copy(resident, kernel.getView(resident.buffer),
         kernel.captureView(resident.buffer));
  if (report)
    kernel.when(isLeader(/*ofAllGroups=*/true), [&] {
      SmallVector<Value> words{Index(0).materialize(kernel)};
      for (Value result : root->getResults())
        if (!result.use_empty())
          appendWords(kernel, kernel.get(result), words);
      writeReport(words);
    });
  kernel.launch(library, plan.getGroups());

  if (report)
    readReport();
  for (Value buffer : hostBuffers)
    rt::ReleaseOp::create(kernel.host, root->getLoc(), buffer);
  root->erase();
  return kernel.getSharedBytes();
}

int64_t device::launchRegion(Operation *root, const RegionPlan &plan,
                             const GPUMachine &machine,
                             KernelLibrary &library) {
  return RegionEmitter(root, plan, machine.isCUDA()).launch(machine, library);
}
