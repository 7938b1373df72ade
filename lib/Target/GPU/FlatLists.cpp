//===- FlatLists.cpp - Choose the lists that become tensors ---------------===//

#include "FlatLists.h"

#include "spool/Analysis/Indices.h"
#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Containers.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

bool device::mayGrow(Operation *op) {
  auto set = dyn_cast<ListSetOp>(op);
  return (set && set.getGrow()) || isa<ListPushOp, ListResizeOp>(op);
}

static Operation *getLoop(Operation *op) {
  return op->getParentOfType<LoopLikeOpInterface>();
}

/// Whether no inner loop comes between the start of a step and `version`.
static bool hasForeseeableLength(Value version, Operation *loop) {
  while (!isDefinedOutside(version, loop) && version.getDefiningOp()) {
    if (!updatesList(version.getDefiningOp()))
      return false;
    version = version.getDefiningOp()->getOperand(0);
  }
  return true;
}

/// Whether `index` can be worked out before the step that computes it starts.
static bool isForeseeable(Value index, Operation *loop,
                          const SetVector<Value> &versions) {
  SetVector<Value> needed;
  needed.insert(index);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || isDefinedOutside(needed[next], loop))
      continue;
    if (isa<ListLengthOp>(op) && versions.contains(op->getOperand(0)) &&
        hasForeseeableLength(op->getOperand(0), loop))
      continue;
    if (!isa_and_present<arith::ArithDialect>(op->getDialect()) ||
        !canSpeculate(op) || isa<ShapedType>(needed[next].getType()))
      return false;
    needed.insert_range(op->getOperands());
  }
  return true;
}

/// Whether `loop` can stop before a step, and later go on from its state alone.
static bool canResume(Operation *loop) {
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    return countsFromZero(counted);
  auto uncounted = dyn_cast<scf::WhileOp>(loop);
  return uncounted &&
         llvm::all_of(uncounted.getConditionOp().getArgs(),
                      [&](Value passed) {
                        return llvm::is_contained(
                            uncounted.getBeforeArguments(), passed);
                      }) &&
         llvm::all_of(*uncounted.getBeforeBody(), [](Operation &op) {
           return isMemoryEffectFree(&op) || isa<CheckOp>(op);
         });
}

namespace {
/// All the versions of the list that `make` gives, and the ops on them.
struct Family {
  explicit Family(MakeOpInterface make);

  bool canFlatten() const;
  bool isUsedInOrder(Value version) const;
  bool suits(Operation *op) const;

  MakeOpInterface make;
  RankedTensorType item;
  SetVector<Value> versions;
  SetVector<Operation *> ops;
};
} // namespace

Family::Family(MakeOpInterface make)
    : make(make), item(dyn_cast<RankedTensorType>(
                      getItemType(make.getContainer().getType()))) {
  versions.insert(make.getContainer());
  for (size_t next = 0; next < versions.size(); ++next) {
    for (OpOperand &use : versions[next].getUses()) {
      SmallVector<Value, 2> successors = getSuccessorValues(use);
      versions.insert_range(successors);
      if (successors.empty() && ops.insert(use.getOwner()) &&
          updatesList(use.getOwner()))
        versions.insert(use.getOwner()->getResult(0));
    }
  }
}

/// Whether `version` comes only from its own family, and nothing needs it once
/// it has been updated or passed on.
bool Family::isUsedInOrder(Value version) const {
  Block *block = version.getParentBlock();
  Operation *source = version.getDefiningOp(),
            *owner = source ? source : block->getParentOp();
  if (isa<scf::IfOp>(owner))
    return false;
  if (auto loop = dyn_cast<LoopLikeOpInterface>(owner))
    for (auto [first, carried, next] :
         llvm::zip_equal(loop.getInits(), loop.getRegionIterArgs(),
                         loop.getYieldedValues()))
      if (versions.contains(carried) &&
          !(versions.contains(first) && versions.contains(next)))
        return false;
  Operation *consumer = nullptr;
  for (OpOperand &use : version.getUses())
    if ((updatesList(use.getOwner()) || !getSuccessorValues(use).empty()) &&
        std::exchange(consumer, use.getOwner()))
      return false;
  return !consumer ||
         (consumer->getBlock() == block &&
          llvm::all_of(version.getUsers(), [&](Operation *user) {
            return user == consumer ||
                   block->findAncestorOpInBlock(*user)->isBeforeInBlock(
                       consumer);
          }));
}

bool Family::suits(Operation *op) const {
  if (isa<ListLengthOp>(op))
    return true;
  if (!isa<ListAccumulateOp, ListGatherOp, ListGetOp, ListPopOp, ListPushOp,
           ListResizeOp, ListSetOp, ListStackOp>(op) &&
      !isa<ListScatterOp, ListScatterIntoOp>(op))
    return false;
  auto access = dyn_cast<AccessOpInterface>(op);
  if (access && (!alwaysFits(item, access) ||
                 (access.getValueForm() == ValueForm::Rows
                      ? getRowType(access.getValue().getType())
                      : access.getValue().getType()) != item))
    return false;
  // A scatter makes all the rows anew, which a loop should not do on each step.
  if (access && access.getIndices() &&
      (getLoop(op) || !isa<RankedTensorType>(access.getIndices().getType())))
    return false;
  // Zeros must be able to stand for the slots that are not set.
  if (isa<ReadOpInterface>(op) && !hasFullShape(make) && !hasFullShape(access))
    return false;
  if (isa<ListAccumulateOp>(op) && !isa<FloatType>(item.getElementType()))
    return false;
  // A condition is tested again when its loop resumes.
  auto uncounted = dyn_cast<scf::WhileOp>(op->getParentOp());
  if (updatesList(op) && uncounted &&
      op->getBlock() == uncounted.getBeforeBody())
    return false;
  if (!mayGrow(op) || op->getBlock() == make->getBlock())
    return true;

  // Each start of the loop copies the list, which a loop around it would
  // repeat.
  Operation *loop = op->getParentOp();
  if (loop->getBlock() != make->getBlock() || !canResume(loop))
    return false;
  if (isa<ListResizeOp>(op))
    return op->hasOneUse() && isa<scf::YieldOp>(*op->user_begin());
  return isa<ListPushOp>(op) ? hasForeseeableLength(op->getOperand(0), loop)
                             : isForeseeable(access.getIndex(), loop, versions);
}

bool Family::canFlatten() const {
  if (!item || !item.hasStaticShape() || item.getNumElements() == 0 ||
      !(isa<ListEmptyOp, ListReserveOp, ListFromTensorOp>(*make) ||
        suits(make)) ||
      !alwaysFits(item, make))
    return false;
  if (auto rows = dyn_cast<ListFromTensorOp>(*make);
      rows && getRowType(rows.getValue().getType()) != item)
    return false;
  return llvm::all_of(versions,
                      [&](Value each) { return isUsedInOrder(each); }) &&
         llvm::all_of(ops, [&](Operation *op) { return suits(op); });
}

/// Whether the host could do `op` for all of a loop's steps, before or after
/// them, if it were its container's only use there.
static bool canBeStaged(Operation *op) {
  if (isa<ListLengthOp, ListSetOp, ListPushOp, ArrayWriteOp, StackPushOp>(op))
    return true;
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  auto get = dyn_cast<ListGetOp>(op);
  return loop &&
         (isa<ListPopOp>(op) || (get && getStepOf(get.getIndex(), loop)));
}

/// Whether `op` has indices that the host would have to fetch from the device.
static bool hasDeviceIndices(Operation *op) {
  auto access = dyn_cast<AccessOpInterface>(op);
  return access && access.getIndices() &&
         !matchPattern(access.getIndices(), m_Constant()) &&
         !countsUp(access.getIndices());
}

SmallVector<MakeOpInterface> device::chooseFlatLists(Operation *function) {
  std::vector<Family> families;
  DenseMap<Operation *, SmallVector<size_t>> familiesByLoop;
  DenseSet<Operation *> flattenable;
  SetVector<Operation *> wanting;
  SetVector<MakeOpInterface> chosen;
  function->walk([&](MakeOpInterface make) {
    if (!isa<ListType>(make.getContainer().getType()))
      return;
    Family family(make);
    if (!family.canFlatten())
      return;
    if (hasDeviceIndices(make) || llvm::any_of(family.ops, hasDeviceIndices))
      chosen.insert(make);
    DenseSet<Operation *> loops;
    for (Operation *op : family.ops) {
      flattenable.insert(op);
      familiesByLoop[getLoop(op)].push_back(families.size());
      if (Operation *loop = getLoop(op);
          loop && !isa<ListLengthOp>(op) &&
          (!canBeStaged(op) || !loops.insert(loop).second))
        wanting.insert(loop);
    }
    families.push_back(std::move(family));
  });
  // Nothing is gained if the host is needed in a step anyway.
  DenseSet<Operation *> hopeless{nullptr};
  function->walk([&](Operation *op) {
    if (isa<RoutineOp>(op) ||
        (isa<ContainerOpInterface>(op) && !flattenable.contains(op) &&
         (isa<ReadOpInterface>(op) || !canBeStaged(op))))
      hopeless.insert(getLoop(op));
  });
  // A loop with one such list has no use for rounds of the other kind.
  for (size_t next = 0; next < wanting.size(); ++next) {
    if (hopeless.contains(wanting[next]))
      continue;
    for (size_t number : familiesByLoop[wanting[next]])
      if (chosen.insert(families[number].make))
        wanting.insert_range(llvm::map_range(families[number].ops, getLoop));
  }
  return chosen.takeVector();
}
