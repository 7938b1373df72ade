//===- Groups.cpp - Fewer launches and waits outside loop kernels ---------===//
//
// A group's ops move down to its last one. The ops between them stay on the
// host and so run first, except for releases, which wait.
//
//===----------------------------------------------------------------------===//

#include "Groups.h"

#include "Kernel/Region.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// One group of threads does this many terms sooner than a launch of its own.
constexpr int64_t kMaxSmallWork = 1 << 14;
// These bound a kernel's arguments and its time to compile.
constexpr size_t kMaxAccesses = 48;
constexpr size_t kMaxMembers = 256;

static bool isSmallKernel(Operation *op) {
  auto kernel = dyn_cast<linalg::LinalgOp>(op);
  if (!kernel || !Nest::isSupported(kernel) || Nest::onlyListsSlots(kernel))
    return false;
  Nest nest(kernel);
  return ShapedType::isStaticShape(nest.extents) &&
         nest.estimatePoints() <=
             kMaxSmallWork / std::max<int64_t>(nest.estimateTerms(), 1);
}

/// Integers are mostly counters and sizes, which the host needs anyway.
static bool isInexact(Type type) { return isa<FloatType, ComplexType>(type); }

/// Whether `op` loads a float that is likely to be on the device alone.
static bool loadsResult(Operation *op) {
  auto load = dyn_cast<memref::LoadOp>(op);
  if (!load || !isInexact(load.getType()) || !canCopyToKernel(op))
    return false;
  Value base = getViewBase(load.getMemRef());
  return base.getDefiningOp<memref::AllocOp>() &&
         llvm::any_of(getUsesThroughViews(base), [](OpOperand *use) {
           Operation *user = use->getOwner();
           return isWrite(*use) &&
                  (isa<linalg::LinalgOp>(user) ||
                   isa<scf::ExecuteRegionOp>(user->getParentOp()));
         });
}

/// Whether the runtime should do `op`, on the host if that has the source.
static bool copiesHostScalars(Operation *op) {
  auto kernel = cast<linalg::LinalgOp>(op);
  if (!Nest::isPlainCopy(kernel))
    return false;
  Value source = op->getOperand(0);
  auto type = cast<MemRefType>(source.getType());
  // A small kernel's size may be known from its target alone.
  if (!type.hasStaticShape())
    return false;
  if (!isInexact(type.getElementType()))
    return type.getNumElements() <= 16;
  return type.getNumElements() == 1 &&
         llvm::any_of(source.getUsers(), llvm::IsaPred<memref::StoreOp>);
}

static Value allocateCell(OpBuilder &builder, Value scalar) {
  return memref::AllocOp::create(builder, scalar.getLoc(),
                                 MemRefType::get({}, scalar.getType()));
}

/// Has the users of `scalar` after `definer` load it from `cell`, each as late
/// as it can, and then releases the cell.
static void loadLater(Value scalar, Value cell, Operation *definer) {
  Block *block = definer->getBlock();
  Operation *last = definer;
  OpBuilder builder(definer);
  for (OpOperand &use : llvm::make_early_inc_range(scalar.getUses())) {
    Operation *user = use.getOwner(),
              *top = block->findAncestorOpInBlock(*user);
    if (top == definer)
      continue;
    builder.setInsertionPoint(user);
    Operation *load = memref::LoadOp::create(builder, user->getLoc(), cell);
    use.set(load->getResult(0));
    if (top == user)
      top = load;
    if (last->isBeforeInBlock(top))
      last = top;
  }
  builder.setInsertionPointAfter(last);
  rt::ReleaseOp::create(builder, cell.getLoc(), cell);
}

namespace {
class Group {
public:
  /// Takes `op` in or lets it pass, or gives false if it ends the group.
  bool visit(Operation *op);
  /// Makes the region, if there is enough for one.
  void close(Operation *next);

private:
  bool usesResult(Operation *op) const;
  bool conflicts(ArrayRef<BufferAccess> others) const;
  bool tryAdd(Operation *op, ArrayRef<BufferAccess> more);

  SetVector<Operation *> members;
  SmallVector<BufferAccess> accesses;
  SmallVector<rt::ReleaseOp> releases;
};
} // namespace

bool Group::usesResult(Operation *op) const {
  return hasOperandWithin(op, [&](OpOperand &use) {
    return members.contains(use.get().getDefiningOp());
  });
}

bool Group::conflicts(ArrayRef<BufferAccess> others) const {
  for (const BufferAccess &other : others)
    for (const BufferAccess &own : accesses)
      if (own.base == other.base ? own.writes || other.writes
                                 : mayHaveAliases({own, other}))
        return true;
  return false;
}

bool Group::tryAdd(Operation *op, ArrayRef<BufferAccess> more) {
  SmallVector<BufferAccess> all = accesses;
  for (const BufferAccess &access : more)
    if (llvm::none_of(all, [&](const BufferAccess &known) {
          return known.use->get() == access.use->get() &&
                 known.writes == access.writes;
        }))
      all.push_back(access);
  if (all.size() > kMaxAccesses || members.size() == kMaxMembers ||
      mayHaveAliases(all))
    return false;
  accesses = std::move(all);
  members.insert(op);
  return true;
}

bool Group::visit(Operation *op) {
  if (auto release = dyn_cast<rt::ReleaseOp>(op)) {
    if (!members.empty())
      releases.push_back(release);
    return true;
  }
  bool isSmall = isSmallKernel(op);
  if (!isSmall &&
      (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>()))
    return false;
  SmallVector<BufferAccess> more = collectAccesses(op);
  bool isDependent = usesResult(op) || conflicts(more);
  if (isSmall)
    return (!isDependent && copiesHostScalars(op)) || tryAdd(op, more);
  if (isDependent || loadsResult(op))
    return canCopyToKernel(op) && tryAdd(op, more);
  // A list that is released late would be copied for an update.
  if (auto slot = dyn_cast<rt::SlotOp>(op))
    return llvm::all_of(releases,
                        [](rt::ReleaseOp release) {
                          return isa<MemRefType>(release.getObject().getType());
                        }) &&
           llvm::all_of(members, [&](Operation *member) {
             return canGoBefore(slot, member);
           });
  return isMemoryEffectFree(op) ||
         isa<memref::AllocOp, memref::LoadOp, memref::StoreOp, CheckOp,
             rt::FieldOp, rt::ViewOp>(op);
}

/// Whether no kernel needs what `op` gives, or a float that soon comes of it.
static bool isOnlyForHost(Operation *op, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 4;
  return depth == kMaxDepth ||
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           if (!isInexact(op->getResult(0).getType()))
             return true;
           if (isa<linalg::LinalgOp, memref::StoreOp>(user) ||
               user->getParentOfType<linalg::LinalgOp>())
             return false;
           return user->getNumResults() != 1 || isOnlyForHost(user, depth + 1);
         });
}

void Group::close(Operation *next) {
  // A fill goes with its kernel.
  auto kernel = dyn_cast<linalg::LinalgOp>(next);
  if (kernel && Nest::isSupported(kernel))
    members.remove(Nest(kernel).fill);
  while (!members.empty() && members.back()->getNumResults() != 0 &&
         isOnlyForHost(members.back()))
    members.pop_back();
  SetVector<Operation *> ops = std::move(members);
  SmallVector<rt::ReleaseOp> waiting = std::move(releases);
  *this = {};
  // One kernel and its fill are one launch anyway.
  auto isWork = [](Operation *op) {
    auto kernel = dyn_cast<linalg::LinalgOp>(op);
    return !kernel || !Nest(kernel).fill;
  };
  if (ops.empty() ||
      (isa<linalg::LinalgOp>(ops.back()) && llvm::count_if(ops, isWork) < 2))
    return;

  Operation *last = ops.back();
  SmallVector<Value> integers, floats, cells;
  OpBuilder builder(last);
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !ops.contains(op->getBlock()->findAncestorOpInBlock(*user));
          }))
        (isInexact(result.getType()) ? floats : integers).push_back(result);
  for (Value scalar : floats)
    cells.push_back(allocateCell(builder, scalar));
  auto region = scf::ExecuteRegionOp::create(builder, last->getLoc(),
                                             ValueRange(integers).getTypes());
  for (Operation *release : llvm::reverse(waiting))
    if (release->isBeforeInBlock(region))
      release->moveAfter(region);
  Block *body = builder.createBlock(&region.getRegion());
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  for (auto [scalar, cell] : llvm::zip_equal(floats, cells)) {
    memref::StoreOp::create(builder, scalar.getLoc(), scalar, cell);
    loadLater(scalar, cell, region);
  }
  scf::YieldOp::create(builder, last->getLoc(), integers);
  for (auto [inner, outer] : llvm::zip_equal(integers, region.getResults()))
    inner.replaceUsesWithIf(outer, [&](OpOperand &use) {
      return !region->isAncestor(use.getOwner());
    });
}

void device::groupSmallKernels(Block &block) {
  Group group;
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;
       op = op->getNextNode()) {
    if (group.visit(op))
      continue;
    group.close(op);
    group.visit(op);
  }
}

/// Whether `scalar` is computed in `block` from a kernel's result.
static bool comesFromKernel(Value scalar, Block *block) {
  SetVector<Value> sources;
  sources.insert(scalar);
  for (size_t index = 0; index < sources.size(); ++index) {
    Operation *op = sources[index].getDefiningOp();
    if (!op || op->getBlock() != block)
      continue;
    if (loadsResult(op))
      return true;
    for (Value operand : op->getOperands())
      if (isInexact(operand.getType()))
        sources.insert(operand);
  }
  return false;
}

SmallVector<Operation *> device::carryResultsInBuffers(scf::ForOp loop) {
  SmallVector<Operation *> fills;
  Location loc = loop.getLoc();
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    OpOperand *next = loop.getTiedLoopYieldedValue(carried);
    if (!isInexact(carried.getType()) ||
        !comesFromKernel(next->get(), loop.getBody()))
      continue;
    // A fill, unlike a store, tells that the cell is the device's.
    OpBuilder builder(loop);
    Value cell = allocateCell(builder, carried);
    fills.push_back(linalg::FillOp::create(
        builder, loc, loop.getTiedLoopInit(carried)->get(), cell));
    builder.setInsertionPoint(next->getOwner());
    memref::StoreOp::create(builder, loc, next->get(), cell);
    // Where it is first needed, it can join that op's group.
    Operation *first = findFirstUser(carried, loop.getBody());
    while (isa_and_present<memref::StoreOp>(first->getPrevNode()))
      first = first->getPrevNode();
    builder.setInsertionPoint(first);
    carried.replaceAllUsesWith(memref::LoadOp::create(builder, loc, cell));
    next->set(carried);
    loadLater(loop.getTiedLoopResult(carried), cell, loop);
  }
  return fills;
}
