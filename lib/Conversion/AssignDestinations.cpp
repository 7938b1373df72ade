//===- AssignDestinations.cpp - Choose the buffers of carried tensors -----===//
//
// One-Shot Bufferize writes in place to whatever a loop carries, so each
// carried tensor must have a buffer to itself. The destinations chosen here are
// requests: where one would overwrite a live value, bufferization copies.
//
//===----------------------------------------------------------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Loops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Iterators.h"

namespace spool {
#define GEN_PASS_DEF_ASSIGNDESTINATIONSPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Up to this size, copying a branch's result is cheaper than allocating it.
constexpr int64_t kMaxBranchCopyBytes = 64 << 10;
/// Upstream takes exponential time to type a buffer that passes through
/// branches in a row, so a longer chain is cut by a copy.
constexpr unsigned kMaxBranchChain = 8;

/// The first versions of the results of branches that are done with. A chain of
/// branches has too many paths to follow them all.
using BranchVersions = DenseMap<Value, Value>;

/// The tensor whose buffer `value` was computed in, following updates back.
static Value getFirstVersion(Value value, const BranchVersions &branches) {
  while (auto result = dyn_cast<OpResult>(value)) {
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    if (auto update = dyn_cast<DestinationStyleOpInterface>(op)) {
      value = update.getDpsInits()[number];
    } else if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op)) {
      value = op->getOperand(0);
    } else if (isa<scf::ForOp, scf::WhileOp>(op)) {
      ValueRange inits = cast<LoopLikeOpInterface>(op).getInits();
      if (number >= inits.size())
        break;
      value = inits[number];
    } else {
      return branches.lookup_or(value, value);
    }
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
  if (auto variable = value.getDefiningOp<bufferization::ToTensorOp>())
    return variable.getWritable();
  return isa<BlockArgument>(value) ||
         isa<DestinationStyleOpInterface, tensor::EmptyOp, LoopLikeOpInterface>(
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
                          const BranchVersions &branches) {
  Block *body = yield->getBlock();
  SmallVector<unsigned> toCopy;
  DenseSet<Value> claimed;
  for (auto [number, init] : llvm::enumerate(inits)) {
    auto type = dyn_cast<RankedTensorType>(init.get().getType());
    if (!type)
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
    if (type.hasStaticShape())
      toCopy.push_back(number);
  }
  llvm::erase_if(toCopy, [&](unsigned number) {
    return tryComputeIn(yield->getOperand(number), arguments[number]);
  });
  for (unsigned number : toCopy)
    replaceWithCopy(yield->getOpOperand(number), arguments[number]);
}

static void moveToNewBuffer(OpResult result) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  OpBuilder builder(result.getOwner()->getNextNode());
  Location loc = result.getLoc();
  Value buffer = tensor::EmptyOp::create(
      builder, loc, result.getType(),
      tensor::createDynamicDimValues(builder, loc, result));
  Value copy = bufferization::MaterializeInDestinationOp::create(builder, loc,
                                                                 result, buffer)
                   .getResult();
  for (OpOperand *use : uses)
    use->set(copy);
}

/// Whether `value` may be in a buffer that a copy has to write in place.
static bool isInDestination(Value value, const BranchVersions &branches) {
  value = getFirstVersion(value, branches);
  while (isa_and_present<tensor::CastOp, tensor::ExtractSliceOp,
                         tensor::ReshapeOp>(value.getDefiningOp()))
    value = getFirstVersion(value.getDefiningOp()->getOperand(0), branches);
  // The loop around the branch has not been given its copies yet.
  if (isa<BlockArgument>(value))
    return isa<LoopLikeOpInterface>(value.getParentBlock()->getParentOp()) &&
           cast<TensorType>(value.getType()).hasStaticShape();
  return llvm::any_of(value.getUses(), [](OpOperand &use) {
    auto copy =
        dyn_cast<bufferization::MaterializeInDestinationOp>(use.getOwner());
    return copy && &use == &copy.getDestMutable();
  });
}

static void assignBranch(scf::IfOp branch, BranchVersions &branches,
                         DenseMap<Value, unsigned> &chainLengths) {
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
      if (isInLoop && ++chainLengths[first] % kMaxBranchChain == 0)
        moveToNewBuffer(result);
      continue;
    }
    if (!isInLoop)
      continue;
    if (!type.hasStaticShape() || getByteSize(type) > kMaxBranchCopyBytes) {
      // Bufferization takes both sides for one buffer, and would give up on
      // seeing such a copy overwrite the other side.
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        if (isInDestination(yield.getOperand(number), branches))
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

/// Gives each use of a blank or filled tensor as a destination its own, which
/// undoes CSE and hoisting. Bufferization would otherwise copy it, after an
/// analysis that is quadratic in the number of uses.
static void unshareDestinations(func::FuncOp function) {
  function.walk([](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      auto update = dyn_cast<DestinationStyleOpInterface>(op);
      if (!isa<LoopLikeOpInterface>(op) && !(update && update.isDpsInit(&use)))
        continue;
      OpOperand *destination = &use;
      if (auto fill = use.get().getDefiningOp<linalg::FillOp>()) {
        Operation *own = OpBuilder(op).clone(*fill);
        use.set(own->getResult(0));
        destination = &own->getOpOperand(1);
      }
      if (auto empty = destination->get().getDefiningOp<tensor::EmptyOp>())
        destination->set(
            OpBuilder(destination->getOwner()).clone(*empty)->getResult(0));
    }
  });
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<linalg::FillOp, tensor::EmptyOp>(op) && isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {
struct AssignDestinations
    : spool::impl::AssignDestinationsPassBase<AssignDestinations> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    IRRewriter rewriter(&getContext());
    function.walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (auto concat = dyn_cast<tensor::ConcatOp>(op))
        rewriter.replaceOp(op, *concat.decomposeOperation(rewriter));
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        forwardCarriedValues(rewriter, loop);
    });
    unshareDestinations(function);
    BranchVersions branches;
    DenseMap<Value, unsigned> chainLengths;
    function.walk([&](Operation *op) {
      if (auto branch = dyn_cast<scf::IfOp>(op))
        assignBranch(branch, branches, chainLengths);
      else if (auto loop = dyn_cast<scf::ForOp>(op))
        assignCarried(loop.getInitsMutable(), loop.getRegionIterArgs(),
                      loop.getBody()->getTerminator(), branches);
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        assignCarried(loop.getInitsMutable(), loop.getAfterArguments(),
                      loop.getYieldOp(), branches);
    });
    function.walk([](tensor::EmptyOp empty) {
      if (empty.use_empty())
        empty.erase();
    });
  }
};
} // namespace
