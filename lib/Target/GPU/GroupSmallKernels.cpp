//===- GroupSmallKernels.cpp - Let small kernels share a launch -----------===//
//
// A group's ops move down to its last one. The ops between them stay on the
// host and so run first, except for releases, which wait.
//
//===----------------------------------------------------------------------===//

#include "Kernel/Region.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace spool {
#define GEN_PASS_DEF_GROUPSMALLKERNELSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// One group of threads does this many terms sooner than a launch of its own.
constexpr int64_t kMaxSmallWork = 1 << 14;
// These bound a kernel's arguments and its time to compile.
constexpr size_t kMaxAccesses = 48;
constexpr size_t kMaxMembers = 256;

static bool isSmallKernel(Operation *op) {
  if (auto copy = dyn_cast<memref::CopyOp>(op)) {
    auto type = dyn_cast<MemRefType>(copy.getTarget().getType());
    return type && type.hasStaticShape() &&
           getByteSize(type) / getByteSize(type.getElementType()) <=
               kMaxSmallWork;
  }
  auto kernel = dyn_cast<linalg::LinalgOp>(op);
  if (!kernel || !Nest::isSupported(kernel))
    return false;
  Nest nest(kernel);
  return ShapedType::isStaticShape(nest.extents) &&
         nest.estimatePoints() <=
             kMaxSmallWork / std::max<int64_t>(nest.estimateTerms(), 1);
}

namespace {
class Group {
public:
  /// Takes `op` in or lets it pass, or gives false if it ends the group.
  bool visit(Operation *op);
  /// Gives whether there was enough to group.
  bool close(Operation *next);

private:
  bool usesResult(Operation *op) const;
  bool conflicts(ArrayRef<BufferAccess> others) const;
  bool tryAdd(Operation *op, ArrayRef<BufferAccess> more);

  SetVector<Operation *> members;
  SmallVector<BufferAccess> accesses;
  SmallVector<Operation *> releases;
};
} // namespace

bool Group::usesResult(Operation *op) const {
  return op
      ->walk([&](Operation *nested) {
        bool found = llvm::any_of(nested->getOperands(), [&](Value operand) {
          return members.contains(operand.getDefiningOp());
        });
        return found ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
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
  if (isa<rt::ReleaseOp>(op)) {
    if (!members.empty())
      releases.push_back(op);
    return true;
  }
  bool isSmall = isSmallKernel(op);
  if (!isSmall &&
      (op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>()))
    return false;
  SmallVector<BufferAccess> more = collectAccesses(op);
  bool isDependent = usesResult(op) || conflicts(more);
  if (isSmall) {
    // The runtime does a copy of what the host computed on the host.
    if (isa<memref::CopyOp>(op) && !isDependent &&
        (members.empty() || getByteSize(op->getOperand(0).getType()) <= 16))
      return true;
    return tryAdd(op, more);
  }
  if (isDependent)
    return canCopyToKernel(op) && tryAdd(op, more);
  return isMemoryEffectFree(op) ||
         isa<memref::AllocOp, memref::LoadOp, memref::StoreOp, CheckOp,
             rt::FieldOp, rt::ViewOp>(op);
}

bool Group::close(Operation *next) {
  // A fill goes with its kernel, and scalars that nothing here needs are the
  // host's to compute.
  auto kernel = dyn_cast<linalg::LinalgOp>(next);
  if (kernel && Nest::isSupported(kernel))
    members.remove(Nest(kernel).fill);
  while (!members.empty() && wouldOpBeTriviallyDead(members.back()))
    members.pop_back();
  SetVector<Operation *> ops = std::move(members);
  SmallVector<Operation *> waiting = std::move(releases);
  *this = {};
  // A kernel and its fill are one launch anyway.
  auto isWork = [](Operation *op) {
    auto kernel = dyn_cast<linalg::LinalgOp>(op);
    return !kernel || !Nest(kernel).fill;
  };
  if (llvm::count_if(ops, isWork) < 2)
    return false;

  Operation *last = ops.back();
  SmallVector<Value> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !ops.contains(op->getBlock()->findAncestorOpInBlock(*user));
          }))
        results.push_back(result);
  OpBuilder builder(last);
  auto region = scf::ExecuteRegionOp::create(builder, last->getLoc(),
                                             ValueRange(results).getTypes());
  for (Operation *release : llvm::reverse(waiting))
    if (release->isBeforeInBlock(region))
      release->moveAfter(region);
  Block *body = builder.createBlock(&region.getRegion());
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  scf::YieldOp::create(builder, last->getLoc(), results);
  for (auto [inner, outer] : llvm::zip_equal(results, region.getResults()))
    inner.replaceUsesWithIf(outer, [&](OpOperand &use) {
      return !region->isAncestor(use.getOwner());
    });
  return true;
}

namespace {
struct GroupSmallKernels
    : spool::impl::GroupSmallKernelsPassBase<GroupSmallKernels> {
  void groupIn(Block &block) {
    Group group;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (group.visit(op))
        continue;
      numGroups += group.close(op);
      group.visit(op);
    }
  }

  void runOnOperation() override {
    SmallVector<Block *> blocks;
    getOperation().walk([&](Block *block) {
      if (!block->empty() &&
          !block->front().getParentOfType<linalg::LinalgOp>())
        blocks.push_back(block);
    });
    for (Block *block : blocks)
      groupIn(*block);
  }
};
} // namespace
