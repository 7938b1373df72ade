//===- StageContainers.cpp - Take container ops out of a loop -------------===//
//
// Only the host knows a container's rules. So the loop uses a plain buffer with
// a row for each step, which the host fills from the container beforehand or
// moves to it afterwards. The runtime makes one launch of all those copies.
//
// Inside the loop, each version of a list becomes its length.
//
//===----------------------------------------------------------------------===//

#include "HostCalls.h"
#include "Kernel/Region.h"
#include "MachinePass.h"
#include "Rounds.h"

#include "spool/Analysis/Loops.h"
#include "spool/Conversion/Passes.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_STAGECONTAINERSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-gpu-stage-containers"
ALWAYS_ENABLED_STATISTIC(numStaged, "Loops freed of containers");

using namespace spool::device;
using rt::SlotAccess;

// What one round may take. A `while` has to allocate for all of it.
constexpr int64_t kMaxCountedBytes = 64 << 20;
constexpr int64_t kMaxUncountedBytes = 4 << 20;
constexpr int64_t kMaxUncountedSteps = 1 << 14;

constexpr int64_t kLengthWord =
    offsetof(spool::abi::Container, size) / sizeof(int64_t);

static bool isReference(Value value) {
  return isa<rt::RefType>(value.getType());
}

static bool isWrite(rt::SlotOp slot) {
  return llvm::is_contained({SlotAccess::ArrayWrite, SlotAccess::StackPush,
                             SlotAccess::ListSet, SlotAccess::ListPush},
                            slot.getAccess());
}

static bool isRead(rt::SlotOp slot) {
  return llvm::is_contained({SlotAccess::ArrayRead, SlotAccess::StackPop,
                             SlotAccess::ListGet, SlotAccess::ListPop},
                            slot.getAccess());
}

static Value buildRow(OpBuilder &builder, Value rows, Value step) {
  auto type = cast<MemRefType>(rows.getType());
  SmallVector<OpFoldResult> offsets(type.getRank(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(type.getRank(), builder.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes{builder.getIndexAttr(1)};
  ArrayRef<int64_t> shape = type.getShape().drop_front();
  llvm::append_range(sizes, getAsIndexOpFoldResult(type.getContext(), shape));
  offsets[0] = step;
  return memref::SubViewOp::create(
      builder, rows.getLoc(),
      memref::SubViewOp::inferRankReducedResultType(shape, type, offsets, sizes,
                                                    strides),
      rows, offsets, sizes, strides);
}

/// Brings the first rows to the host with one wait.
static void fetchRows(OpBuilder &builder, Value rows, Value count) {
  HostLayout layout(builder, rows);
  layout.sizes[0] = Index(builder, count);
  callRuntime(builder, rows.getLoc(), rt::Function::DeviceRead,
              {layout.address.materialize(builder),
               layout.countBytes().materialize(builder)});
}

namespace {
class Stager {
public:
  Stager(Rounds rounds, int64_t maxSteps)
      : rounds(rounds), loop(rounds.inner), maxSteps(maxSteps), before(loop),
        after(loop->getNextNode()) {}

  bool analyze();
  void rewrite();

private:
  Value findOrigin(Value reference);
  bool followsFromStep(Value value);
  Value recompute(OpBuilder &builder, Value value, IRMapping &mapping);
  bool canStage(rt::SlotOp slot);

  Value allocateRows(ArrayRef<int64_t> shape, Type element);
  void buildHostLoop(rt::SlotOp slot, Value rows, Value log);
  void stage(rt::SlotOp slot);

  Rounds rounds;
  LoopLikeOpInterface loop;
  int64_t maxSteps;
  OpBuilder before, after;
  /// For each reference in the loop, the argument of the loop or the value from
  /// outside that it is a version of.
  DenseMap<Value, Value> origins;
  llvm::MapVector<Value, rt::SlotOp> slots;
  /// The host's latest version of each origin.
  DenseMap<Value, Value> latest;
};
} // namespace

/// Gives null if there is no one origin.
Value Stager::findOrigin(Value reference) {
  if (auto known = origins.find(reference); known != origins.end())
    return known->second;
  Value origin;
  Operation *op = reference.getDefiningOp();
  auto uncounted = dyn_cast<scf::WhileOp>(*loop);
  if (op == loop) {
    unsigned number = cast<OpResult>(reference).getResultNumber();
    origin = findOrigin(uncounted ? uncounted.getConditionOp().getArgs()[number]
                                  : loop.getYieldedValues()[number]);
  } else if (isDefinedOutside(reference, loop) ||
             llvm::is_contained(loop.getRegionIterArgs(), reference)) {
    origin = reference;
  } else if (auto slot = dyn_cast_if_present<rt::SlotOp>(op)) {
    origin = findOrigin(slot.getContainer());
  } else if (auto branch = dyn_cast_if_present<scf::IfOp>(op)) {
    unsigned number = cast<OpResult>(reference).getResultNumber();
    origin = findOrigin(branch.thenYield().getOperand(number));
    if (origin != findOrigin(branch.elseYield().getOperand(number)))
      origin = nullptr;
  } else if (!op && uncounted && reference.getParentBlock() == rounds.body) {
    origin = findOrigin(
        uncounted.getConditionOp()
            .getArgs()[cast<BlockArgument>(reference).getArgNumber()]);
  }
  return origins[reference] = origin;
}

/// Whether the host can work `value` out again from the number of the step.
bool Stager::followsFromStep(Value value) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t index = 0; index < needed.size(); ++index) {
    Value each = needed[index];
    if (isDefinedOutside(each, loop) ||
        (isa<scf::ForOp>(loop) && each == rounds.body->getArgument(0)))
      continue;
    Operation *op = each.getDefiningOp();
    if (!op || op->getNumRegions() != 0 || !canSpeculate(op))
      return false;
    needed.insert_range(op->getOperands());
  }
  return true;
}

Value Stager::recompute(OpBuilder &builder, Value value, IRMapping &mapping) {
  if (!mapping.contains(value) && !isDefinedOutside(value, loop)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      recompute(builder, operand, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookupOrDefault(value);
}

/// Whether the next step gets the list that `slot` gives whenever it has run,
/// and not an older version.
static bool isAlwaysKept(rt::SlotOp slot, Block *body) {
  for (Value version = slot.getUpdated();;) {
    Operation *end = version.getParentBlock()->getTerminator();
    auto passed = llvm::find(end->getOperands(), version);
    if (passed == end->getOperands().end())
      return false;
    unsigned number = passed.getIndex();
    // A second result would be the same list under another name.
    if (llvm::count(end->getOperands(), version) != 1)
      return false;
    if (end->getBlock() == body)
      return true;
    version = end->getParentOp()->getResult(number);
  }
}

bool Stager::canStage(rt::SlotOp slot) {
  Value origin = findOrigin(slot.getContainer());
  // A list that changes is carried, and anything else comes from outside.
  if (!origin || !slots.try_emplace(origin, slot).second ||
      isDefinedOutside(origin, loop) == (slot.getUpdated() != nullptr) ||
      slot->getParentOfType<LoopLikeOpInterface>() != loop ||
      !rounds.body->findAncestorOpInBlock(*slot) ||
      (slot.getUpdated() && !isAlwaysKept(slot, rounds.body)))
    return false;
  auto follows = [&](Value value) { return followsFromStep(value); };
  if (isWrite(slot))
    return slot.getArguments().size() < 2 ||
           getConstantIntValue(slot.getArguments()[1]);
  return isRead(slot) && isa<scf::ForOp>(loop) &&
         slot->getBlock() == rounds.body &&
         llvm::all_of(slot.getArguments(), follows);
}

bool Stager::analyze() {
  WalkResult found = loop->walk([&](Operation *op) {
    auto slot = dyn_cast<rt::SlotOp>(op);
    bool isKnown = !slot || canStage(slot);
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      isKnown &= !isReference(value) || findOrigin(value);
    // Only a carried list's length is known here.
    if (auto field = dyn_cast<rt::FieldOp>(op))
      isKnown &= isConstantIntValue(field.getWord(), kLengthWord) &&
                 !isDefinedOutside(field.getObject(), loop);
    // A list from outside would have to become a length too.
    if (op->hasTrait<OpTrait::IsTerminator>())
      for (Value operand : op->getOperands())
        isKnown &= !isReference(operand) ||
                   (findOrigin(operand) && !isDefinedOutside(operand, loop));
    return isKnown ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (found.wasInterrupted())
    return false;
  for (Value argument : rounds.body->getArguments())
    if (isReference(argument) && !findOrigin(argument))
      return false;
  for (auto [carried, next] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues()))
    if (isReference(carried) && findOrigin(next) != carried)
      return false;

  // Two handles may be one array, unless both have just been made.
  auto handles =
      llvm::filter_to_vector(llvm::make_first_range(slots), [&](Value origin) {
        rt::SlotOp slot = slots[origin];
        return !slot.getUpdated() && slot.getAccess() != SlotAccess::ListGet;
      });
  return handles.size() < 2 || llvm::all_of(handles, rt::isNewContainer);
}

Value Stager::allocateRows(ArrayRef<int64_t> shape, Type element) {
  SmallVector<OpFoldResult> sizes{before.getIndexAttr(maxSteps)};
  if (isa<scf::ForOp>(loop))
    sizes[0] = rounds.count;
  llvm::append_range(sizes, getAsIndexOpFoldResult(loop.getContext(), shape));
  return memref::AllocOp::create(before, loop.getLoc(), sizes, element);
}

/// `log`, if there is one, has for each step whether it wrote, and where.
void Stager::buildHostLoop(rt::SlotOp slot, Value rows, Value log) {
  Location loc = slot.getLoc();
  Value origin = findOrigin(slot.getContainer());
  OpBuilder &at = isWrite(slot) ? after : before;
  Value zero = Index(0).materialize(at), one = Index(1).materialize(at);
  if (log)
    fetchRows(at, log, rounds.count);
  // The host is likely to want integers again, as indices.
  if (isWrite(slot) && getElementTypeOrSelf(rows).isInteger() &&
      slot.getView().getType().getRank() == 0)
    fetchRows(at, rows, rounds.count);

  auto access = [&](OpBuilder &builder, Value step, ValueRange list) {
    IRMapping mapping;
    if (auto counted = dyn_cast<scf::ForOp>(*loop))
      mapping.map(
          counted.getInductionVar(),
          arith::AddIOp::create(builder, loc, counted.getLowerBound(), step));
    mapping.map(slot.getContainer(), list.empty() ? origin : list[0]);
    if (log && !slot.getArguments().empty())
      mapping.map(
          slot.getArguments()[0],
          memref::LoadOp::create(builder, loc, log, ValueRange{step, one}));
    SmallVector<Value> operands;
    for (Value operand : slot->getOperands())
      operands.push_back(recompute(builder, operand, mapping));
    Operation *moved = builder.clone(*slot);
    moved->setOperands(operands);
    Value item = moved->getResult(0), row = buildRow(builder, rows, step);
    if (!isWrite(slot))
      std::swap(item, row);
    linalg::makeMemRefCopyOp(builder, loc, row, item);
    scf::YieldOp::create(builder, loc, moved->getResults().drop_front());
  };
  auto host = scf::ForOp::create(
      at, loc, zero, rounds.count, one,
      slot.getUpdated() ? ValueRange(latest[origin]) : ValueRange(),
      [&](OpBuilder &builder, Location, Value step, ValueRange list) {
        if (!log)
          return access(builder, step, list);
        Value flag =
            memref::LoadOp::create(builder, loc, log, ValueRange{step, zero});
        auto branch = scf::IfOp::create(
            builder, loc,
            arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne, flag,
                                  zero),
            [&](OpBuilder &inside, Location) { access(inside, step, list); },
            [&](OpBuilder &inside, Location) {
              scf::YieldOp::create(inside, loc, list);
            });
        scf::YieldOp::create(builder, loc, branch.getResults());
      });
  host->setAttr(kAuxiliaryAttr, at.getUnitAttr());
  if (slot.getUpdated())
    latest[origin] = host.getResult(0);
}

void Stager::stage(rt::SlotOp slot) {
  Location loc = slot.getLoc();
  MemRefType type = slot.getView().getType();
  Value rows = allocateRows(type.getShape(), type.getElementType()), log;
  Value index = slot.getArguments().empty() ? Value() : slot.getArguments()[0];
  OpBuilder builder(slot);
  if (isWrite(slot) &&
      (slot->getBlock() != rounds.body || (index && !followsFromStep(index)))) {
    log = allocateRows({2}, builder.getIndexType());
    auto record = [&](Index value, Index column) {
      Value word = value.materialize(builder);
      memref::StoreOp::create(
          builder, loc, word, log,
          ValueRange{rounds.step, column.materialize(builder)});
    };
    record(1, 0);
    if (index)
      record({builder, index}, 1);
    if (slot->getBlock() != rounds.body) {
      builder.setInsertionPoint(rounds.body->findAncestorOpInBlock(*slot));
      record(0, 0);
      builder.setInsertionPoint(slot);
    }
  }
  buildHostLoop(slot, rows, log);

  Value item = memref::AllocOp::create(builder, loc, type);
  slot.getView().replaceAllUsesWith(item);
  if (isWrite(slot)) {
    OpBuilder end(slot->getBlock()->getTerminator());
    linalg::makeMemRefCopyOp(end, loc, item, buildRow(end, rows, rounds.step));
  } else {
    linalg::makeMemRefCopyOp(builder, loc, buildRow(builder, rows, rounds.step),
                             item);
  }
}

static Value buildLength(OpBuilder &builder, Value list) {
  return rt::FieldOp::create(builder, list.getLoc(), list,
                             Index(kLengthWord).materialize(builder));
}

void Stager::rewrite() {
  // A list that the loop never looks at may be null.
  DenseSet<Value> measured;
  loop->walk([&](rt::FieldOp field) {
    measured.insert(findOrigin(field.getObject()));
  });
  for (auto [carried, init] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getInitsMutable())) {
    if (isReference(carried)) {
      latest[carried] = init.get();
      init.set(measured.contains(carried) ? buildLength(before, init.get())
                                          : Index(0).materialize(before));
    }
  }
  for (rt::SlotOp slot : llvm::make_second_range(slots))
    stage(slot);
  for (Value result : loop->getResults())
    if (isReference(result))
      result.replaceAllUsesWith(latest[findOrigin(result)]);

  for (Value reference : llvm::make_first_range(origins))
    if (!isDefinedOutside(reference, loop) || reference.getDefiningOp() == loop)
      reference.setType(before.getIndexType());
  loop->walk([&](rt::FieldOp field) {
    field.replaceAllUsesWith(field->getOperand(0));
    field.erase();
  });
  for (rt::SlotOp slot : llvm::make_second_range(slots)) {
    OpBuilder builder(slot);
    if (slot->getNumResults() == 2) {
      Value length = slot->getOperand(0);
      ValueRange arguments = slot->getOperands().drop_front();
      if (slot.getAccess() != SlotAccess::ListSet)
        length = (Index(builder, length) + (isWrite(slot) ? 1 : -1))
                     .materialize(builder);
      else if (!isZeroInteger(arguments[1]))
        length = arith::MaxSIOp::create(
            builder, slot.getLoc(), length,
            (Index(builder, arguments[0]) + 1).materialize(builder));
      slot->getResult(1).replaceAllUsesWith(length);
    }
    slot.erase();
  }
  loop->walk([](rt::ShapeOp shape) {
    if (shape.use_empty())
      shape.erase();
  });
}

/// What a step moves to or from containers, or zero if `loop` is no candidate.
static int64_t countStepBytes(Operation *loop) {
  int64_t bytes = 0;
  bool computes = false, calls = false;
  loop->walk([&](Operation *op) {
    if (auto slot = dyn_cast<rt::SlotOp>(op))
      bytes += getByteSize(slot.getView().getType()) + 2 * sizeof(int64_t);
    if (auto nest = dyn_cast<linalg::LinalgOp>(op))
      computes |= !Nest::isPlainCopy(nest);
    calls |= isa<rt::CallOp, rt::RoutineOp>(op);
  });
  return computes && !calls ? bytes : 0;
}

namespace {
struct StageContainers
    : MachinePass<spool::impl::StageContainersPassBase<StageContainers>> {
  using MachinePass::MachinePass;

  /// Works on a copy, which takes the loop's place if it can be one kernel.
  bool tryStage(Operation *loop) {
    int64_t bytes = countStepBytes(loop);
    auto counted = dyn_cast<scf::ForOp>(loop);
    if (bytes == 0 || (counted && !countsFromZero(counted)))
      return false;
    int64_t maxSteps = std::max<int64_t>(
        counted ? kMaxCountedBytes / bytes
                : std::min(kMaxUncountedBytes / bytes, kMaxUncountedSteps),
        1);
    Operation *copy = OpBuilder(loop).clone(*loop);
    Rounds rounds = counted ? Rounds::split(cast<scf::ForOp>(copy), maxSteps)
                            : Rounds::split(cast<scf::WhileOp>(copy), maxSteps);
    Stager stager(rounds, maxSteps);
    bool isStaged = stager.analyze();
    if (isStaged) {
      stager.rewrite();
      StringRef obstacle;
      isStaged = RegionPlan::make(rounds.inner, *machine, obstacle,
                                  /*allowTotals=*/true)
                     .has_value();
    }
    if (isStaged)
      loop->replaceAllUsesWith(
          rounds.outer->getResults().take_front(loop->getNumResults()));
    (isStaged ? loop : rounds.outer)->erase();
    return isStaged;
  }

  void runOnOperation() override {
    convertCopiesToLinalg(getOperation());
    SmallVector<Operation *> loops;
    getOperation().walk([&](Operation *op) {
      if (isa<scf::ForOp, scf::WhileOp>(op))
        loops.push_back(op);
    });
    for (Operation *loop : loops)
      numStaged += tryStage(loop);
  }
};
} // namespace

std::unique_ptr<Pass>
spool::createStageContainersPass(const GPUMachine &machine) {
  auto pass = std::make_unique<StageContainers>();
  pass->machine = machine;
  return pass;
}
