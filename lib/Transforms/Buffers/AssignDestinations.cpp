//===- AssignDestinations.cpp - Choose the buffers of carried tensors -----===//
//
// One-Shot Bufferize writes in place to whatever a loop carries, so each
// carried tensor must have a buffer to itself. The destinations chosen here are
// requests: where one would overwrite a live value, bufferization copies.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Versions.h"

#include "spool/Dialect/IR/Sizes.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/PlainSlices.h"

#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Iterators.h"

namespace spool {
#define GEN_PASS_DEF_ASSIGNDESTINATIONSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Up to this size, copying a branch's result is cheaper than allocating it.
constexpr int64_t kMaxBranchCopyBytes = 64 << 10;

/// The first versions of the results of branches that are done with. A chain of
/// branches has too many paths to follow them all.
using BranchVersions = DenseMap<Value, Value>;

/// The arguments of loops' bodies that have one shape on all steps, and so can
/// stay in one buffer.
using FixedStates = DenseSet<Value>;

/// The tensor whose buffer `value` was computed in, following updates back.
static Value getFirstVersion(Value value, const BranchVersions &branches) {
  while (auto result = dyn_cast<OpResult>(value)) {
    Value previous = getPreviousVersion(result);
    if (!previous)
      return branches.lookup_or(value, value);
    value = previous;
  }
  return value;
}

/// Whether `first` is a buffer that was allocated in `block`.
static bool isFresh(Value first, Block *block) {
  return isa_and_present<tensor::EmptyOp, tensor::FromElementsOp,
                         bufferization::AllocTensorOp>(first.getDefiningOp()) &&
         first.getParentBlock() == block;
}

/// Whether `value` is certain not to be a slice, and is worth writing to.
static bool isWholeBuffer(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  if (auto variable = value.getDefiningOp<bufferization::ToTensorOp>())
    return variable.getWritable();
  return isa<BlockArgument>(value) ||
         isa<DestinationStyleOpInterface, tensor::EmptyOp, LoopLikeOpInterface,
             bufferization::AllocTensorOp, rt::TakeOverOp>(
             value.getDefiningOp());
}

static void replaceWithCopy(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  use.set(bufferization::AllocTensorOp::create(
      builder, use.get().getLoc(), cast<RankedTensorType>(use.get().getType()),
      ValueRange(), use.get()));
}

static void replaceWithCopy(OpOperand &use, Value destination) {
  OpBuilder builder(use.getOwner());
  use.set(bufferization::MaterializeInDestinationOp::create(
              builder, use.get().getLoc(), use.get(), destination)
              .getResult());
}

/// Whether `kernel` can overwrite `tensor`: all other reads are over by then,
/// and it reads each element only at the point where it writes that element.
static bool canOverwrite(linalg::GenericOp kernel, Value tensor) {
  AffineMap written = kernel.getIndexingMapsArray().back();
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    if (user == kernel) {
      if (kernel.getNumReductionLoops() != 0 ||
          kernel.getMatchingIndexingMap(&use) != written)
        return false;
      continue;
    }
    if (!kernel->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(
            kernel))
      return false;
    // Anything else may be a view that is read later.
    auto reader = dyn_cast<DestinationStyleOpInterface>(user);
    if (reader ? reader.isDpsInit(&use)
               : !isa<tensor::ExtractOp, bufferization::AllocTensorOp>(user))
      return false;
  }
  return true;
}

/// Has the kernel that computes `value` write straight to `destination`.
static bool tryComputeIn(Value value, Value destination) {
  auto kernel = value.getDefiningOp<linalg::GenericOp>();
  if (!kernel || kernel.getNumResults() != 1 ||
      kernel->getBlock() != destination.getParentBlock() ||
      !kernel.getOutputs()[0].getDefiningOp<tensor::EmptyOp>() ||
      !canOverwrite(kernel, destination))
    return false;
  kernel.getOutputsMutable()[0].set(destination);
  return true;
}

static void assignCarried(MutableArrayRef<OpOperand> inits,
                          ValueRange arguments, Operation *yield,
                          const BranchVersions &branches,
                          const FixedStates &fixed) {
  Block *body = yield->getBlock();
  SmallVector<unsigned> toCopy;
  DenseSet<Value> claimed;
  for (auto [number, init] : llvm::enumerate(inits)) {
    if (!isa<RankedTensorType>(init.get().getType()))
      continue;
    // A slice's layout would spread to every use in the loop.
    if (!isWholeBuffer(branches.lookup_or(init.get(), init.get())))
      replaceWithCopy(init);

    OpOperand &next = yield->getOpOperand(number);
    Value first = getFirstVersion(next.get(), branches);
    if (first == arguments[number])
      continue;
    // Anything else may be shared, or a view of a buffer that is carried too.
    if (!isFresh(first, body) || !claimed.insert(first).second)
      replaceWithCopy(next);
    if (fixed.contains(arguments[number]))
      toCopy.push_back(number);
  }
  llvm::erase_if(toCopy, [&](unsigned number) {
    return tryComputeIn(yield->getOperand(number), arguments[number]);
  });
  for (unsigned number : toCopy)
    replaceWithCopy(yield->getOpOperand(number), arguments[number]);
}

/// Whether `value` may be in a buffer that a copy has to write in place.
static bool isInDestination(Value value, const BranchVersions &branches,
                            const FixedStates &fixed) {
  value = getFirstVersion(value, branches);
  while (value.getDefiningOp<tensor::ExtractSliceOp>())
    value = getFirstVersion(value.getDefiningOp()->getOperand(0), branches);
  // The loop around the branch has not been given its copies yet.
  if (isa<BlockArgument>(value))
    return isa<LoopLikeOpInterface>(value.getParentBlock()->getParentOp()) &&
           (cast<TensorType>(value.getType()).hasStaticShape() ||
            fixed.contains(value));
  return llvm::any_of(value.getUses(), [](OpOperand &use) {
    auto copy =
        dyn_cast<bufferization::MaterializeInDestinationOp>(use.getOwner());
    return copy && &use == &copy.getDestMutable();
  });
}

static void assignBranch(scf::IfOp branch, BranchVersions &branches,
                         const FixedStates &fixed) {
  bool isInLoop = branch->getParentOfType<LoopLikeOpInterface>() != nullptr;
  OpBuilder builder(branch);
  for (OpResult result : branch.getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type)
      continue;
    unsigned number = result.getResultNumber();
    Value first =
        getFirstVersion(branch.thenYield().getOperand(number), branches);
    if (first ==
        getFirstVersion(branch.elseYield().getOperand(number), branches)) {
      branches[result] = first;
      continue;
    }
    if (!isInLoop)
      continue;
    if (!type.hasStaticShape() || getByteSize(type) > kMaxBranchCopyBytes) {
      // Bufferization takes both sides for one buffer, and would give up on
      // seeing such a copy overwrite the other side.
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        if (isInDestination(yield.getOperand(number), branches, fixed))
          replaceWithCopy(yield->getOpOperand(number));
      continue;
    }
    Value buffer =
        tensor::EmptyOp::create(builder, branch.getLoc(), type, ValueRange());
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      replaceWithCopy(yield->getOpOperand(number), buffer);
    branches[result] = buffer;
  }
}

/// The operand that `op` only fills, or gives another shape, if there is one.
static OpOperand *getFilledOrReshaped(Operation *op) {
  if (isa_and_present<linalg::FillOp>(op))
    return &op->getOpOperand(1);
  if (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp>(op))
    return &op->getOpOperand(0);
  return nullptr;
}

static bool isBlankOrFilled(Value tensor) {
  while (!isa_and_present<linalg::FillOp, tensor::EmptyOp>(
      tensor.getDefiningOp())) {
    OpOperand *source = getFilledOrReshaped(tensor.getDefiningOp());
    if (!source)
      return false;
    tensor = source->get();
  }
  return true;
}

/// Gives each use of a blank or filled tensor as a destination its own, which
/// undoes CSE and hoisting. Bufferization would otherwise copy it, after an
/// analysis that is quadratic in the number of uses.
static void unshareDestinations(func::FuncOp function) {
  function.walk([](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      auto update = dyn_cast<DestinationStyleOpInterface>(op);
      if (!isa<LoopLikeOpInterface>(op) && !(update && update.isDpsInit(&use)))
        continue;
      for (OpOperand *shared = &use;
           shared && isBlankOrFilled(shared->get());) {
        bool isOnlyUse = shared->get().hasOneUse();
        Operation *own =
            OpBuilder(shared->getOwner()).clone(*shared->get().getDefiningOp());
        shared->set(own->getResult(0));
        shared = getFilledOrReshaped(own);
        // Bufferization is not sure to keep apart two fills of one tensor that
        // has no contents yet.
        if (isa<linalg::FillOp>(own) && !isBlankOrFilled(shared->get()) &&
            !isOnlyUse) {
          OpBuilder builder(own);
          shared->set(tensor::EmptyOp::create(
              builder, own->getLoc(), shared->get().getType(),
              tensor::createDynamicDimValues(builder, own->getLoc(),
                                             shared->get())));
        }
      }
    }
  });
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if ((isa<tensor::EmptyOp>(op) || getFilledOrReshaped(op)) &&
        isOpTriviallyDead(op))
      op->erase();
  });
}

static FixedStates findFixedStates(func::FuncOp function) {
  FixedStates fixed;
  Sizes sizes;
  function.walk([&](scf::YieldOp yield) {
    if (!isa<scf::ForOp, scf::WhileOp>(yield->getParentOp()))
      return;
    ValueRange states = yield->getBlock()->getArguments().drop_front(
        isa<scf::ForOp>(yield->getParentOp()));
    for (auto [state, next] : llvm::zip(states, yield.getOperands()))
      if (isa<RankedTensorType>(state.getType()) && sizes.agree(state, next))
        fixed.insert(state);
  });
  return fixed;
}

namespace {
struct AssignDestinations
    : spool::impl::AssignDestinationsPassBase<AssignDestinations> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    IRRewriter rewriter(&getContext());
    function.walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (auto loop = dyn_cast<scf::WhileOp>(op))
        forwardCarriedValues(rewriter, loop);
      else
        makePlainSlices(rewriter, op);
    });
    unshareDestinations(function);
    FixedStates fixed = findFixedStates(function);
    BranchVersions branches;
    function.walk([&](Operation *op) {
      if (auto branch = dyn_cast<scf::IfOp>(op))
        assignBranch(branch, branches, fixed);
      else if (auto loop = dyn_cast<scf::ForOp>(op))
        assignCarried(loop.getInitsMutable(), loop.getRegionIterArgs(),
                      loop.getBody()->getTerminator(), branches, fixed);
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        assignCarried(loop.getInitsMutable(), loop.getAfterArguments(),
                      loop.getYieldOp(), branches, fixed);
    });
    function.walk([](tensor::EmptyOp empty) {
      if (empty.use_empty())
        empty.erase();
    });
  }
};
} // namespace
