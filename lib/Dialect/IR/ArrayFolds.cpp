//===- ArrayFolds.cpp - Canonicalize arrays and stacks --------------------===//
//
// What is known of a handle depends on all its users. So most of these start
// from the op that makes it, and look at each user once.
//
//===----------------------------------------------------------------------===//

#include "Folds.h"

using namespace mlir;
using namespace spool;

/// Whether `first` has surely run when `second` does, as far as nesting tells.
static bool runsBefore(Operation *first, Operation *second) {
  second = first->getBlock()->findAncestorOpInBlock(*second);
  return second && first->isBeforeInBlock(second);
}

static bool hasOneName(Value handle) {
  return llvm::all_of(handle.getUses(), [](OpOperand &use) {
    return static_cast<bool>(matchContainerUse(use));
  });
}

static bool isClose(Operation *op) {
  return isa<ArrayCloseOp, StackCloseOp>(op);
}

/// Erases the closes that nothing follows, as the last use frees the contents
/// anyway. `make` has one name.
static bool eraseLastCloses(PatternRewriter &rewriter, Operation *make) {
  Block *block = make->getBlock();
  Operation *lastUse = make;
  SmallVector<Operation *> closes;
  for (Operation *user : make->getUsers()) {
    Operation *point = block->findAncestorOpInBlock(*user);
    if (!point)
      return false;
    if (isClose(user))
      closes.push_back(user);
    else if (lastUse->isBeforeInBlock(point))
      lastUse = point;
  }
  llvm::erase_if(closes,
                 [&](Operation *close) { return !runsBefore(lastUse, close); });
  for (Operation *close : closes)
    rewriter.eraseOp(close);
  return !closes.empty();
}

static bool staysOpen(Value handle) {
  return hasOneName(handle) && llvm::none_of(handle.getUsers(), isClose);
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

/// A slot is written once, so whoever else holds the array, a read that follows
/// a write either fails or gives the written value.
static bool forwardWrites(PatternRewriter &rewriter, ArrayCreateOp create) {
  DenseMap<PointerUnion<Attribute, Value>, ArrayWriteOp> writes;
  SmallVector<ArrayReadOp> reads;
  bool hasOtherUsers = false;
  for (Operation *user : create->getUsers()) {
    if (auto read = dyn_cast<ArrayReadOp>(user))
      reads.push_back(read);
    else if (auto write = dyn_cast<ArrayWriteOp>(user))
      writes[getAsOpFoldResult(write.getIndex())] = write;
    else
      hasOtherUsers |= !isa<ArraySizeOp>(user);
  }
  SmallVector<std::pair<ArrayReadOp, ArrayWriteOp>> pairs;
  for (ArrayReadOp read : reads)
    if (ArrayWriteOp write = writes.lookup(getAsOpFoldResult(read.getIndex()));
        write && runsBefore(write, read) &&
        isWithin(write.getValue().getType(), read.getType()))
      pairs.emplace_back(read, write);

  bool changed = false;
  for (auto [read, write] : pairs) {
    changed |= succeeded(forwardToUsers(rewriter, read, write.getValue()));
    // A read that clears is seen by the next one, which may be itself.
    if (hasOtherUsers ||
        (create.getClearAfterRead() &&
         (reads.size() > 1 || read->getBlock() != write->getBlock())))
      continue;
    rewriter.eraseOp(read);
    changed = true;
  }
  return changed;
}

static bool foldSizes(PatternRewriter &rewriter, ArrayCreateOp create) {
  if (create.getDynamicSize() || !staysOpen(create))
    return false;
  auto sizes =
      llvm::filter_to_vector(create->getUsers(), llvm::IsaPred<ArraySizeOp>);
  for (Operation *size : sizes)
    rewriter.replaceOp(size, create.getSize());
  return !sizes.empty();
}

/// Whether the array is at most written, by ops that cannot fail.
static bool isUnobserved(ArrayCreateOp create) {
  if (!isValidLength(create.getSize()) || !hasValidShapes(create))
    return false;
  int64_t size = getConstantIntValue(create.getSize()).value_or(0);
  DenseSet<int64_t> written;
  return llvm::all_of(create->getUsers(), [&](Operation *user) {
    auto write = dyn_cast<ArrayWriteOp>(user);
    if (!write || write->getBlock() != create->getBlock())
      return false;
    int64_t index = getConstantIntValue(write.getIndex()).value_or(-1);
    auto item = cast<TensorType>(create.getType().getItemType());
    return index >= 0 && index < size && written.insert(index).second &&
           alwaysTakes(create, write.getValue().getType()) &&
           (!create.getIdenticalElementShapes() || item.hasStaticShape());
  });
}

static void eraseWithUsers(PatternRewriter &rewriter, Operation *make) {
  for (Operation *user : llvm::make_early_inc_range(make->getUsers()))
    rewriter.eraseOp(user);
  rewriter.eraseOp(make);
}

LogicalResult ArrayCreateOp::canonicalize(ArrayCreateOp create,
                                          PatternRewriter &rewriter) {
  bool changed = hasOneName(create) && eraseLastCloses(rewriter, create);
  changed |= foldSizes(rewriter, create);
  changed |= forwardWrites(rewriter, create);
  if (!isUnobserved(create))
    return success(changed);
  eraseWithUsers(rewriter, create);
  return success();
}

//===----------------------------------------------------------------------===//
// Stacks
//===----------------------------------------------------------------------===//

/// Whether `op` cannot touch `stack`, under any name.
static bool leavesAlone(Operation *op, Value stack) {
  if (!isa_and_present<SpoolDialect>(op->getDialect()))
    return isMemoryEffectFree(op);
  auto access = dyn_cast<ContainerOpInterface>(op);
  if (!access || !isa<StackType>(access.getContainer().getType()))
    return true;
  Value other = access.getContainer();
  return other != stack && other.getDefiningOp<StackCreateOp>() &&
         stack.getDefiningOp<StackCreateOp>();
}

/// The push of its block whose item `pop` takes.
static StackPushOp findPush(StackPopOp pop) {
  unsigned numAbove = 0, numSeen = 0;
  for (Operation *op = pop->getPrevNode(); op && numSeen++ < kFoldWindow;
       op = op->getPrevNode()) {
    if (leavesAlone(op, pop.getStack()))
      continue;
    if (!isa<StackPopOp, StackPushOp>(op) ||
        op->getOperand(0) != pop.getStack())
      return {};
    if (isa<StackPopOp>(op))
      ++numAbove;
    else if (numAbove-- == 0)
      return cast<StackPushOp>(op);
  }
  return {};
}

LogicalResult StackPopOp::canonicalize(StackPopOp pop,
                                       PatternRewriter &rewriter) {
  StackPushOp push = pop->use_empty() ? nullptr : findPush(pop);
  return push ? forwardToUsers(rewriter, pop, push.getValue()) : failure();
}

LogicalResult StackCreateOp::canonicalize(StackCreateOp create,
                                          PatternRewriter &rewriter) {
  bool changed = hasOneName(create) && eraseLastCloses(rewriter, create);
  if (getConstantIntValue(create.getMaxSize()).value_or(0) >= 0 ||
      !staysOpen(create) || !hasValidShapes(create))
    return success(changed);
  auto isSafePush = [&](Operation *op) {
    auto push = dyn_cast_if_present<StackPushOp>(op);
    return push && alwaysTakes(create, push.getValue().getType());
  };

  // The oldest user comes last, and each pair that goes brings the next closer.
  auto pops =
      llvm::filter_to_vector(create->getUsers(), llvm::IsaPred<StackPopOp>);
  for (Operation *op : llvm::reverse(pops)) {
    auto pop = cast<StackPopOp>(op);
    StackPushOp push = findPush(pop);
    if (!isSafePush(push) ||
        !isWithin(push.getValue().getType(), pop.getType()))
      continue;
    (void)forwardToUsers(rewriter, pop, push.getValue());
    rewriter.eraseOp(pop);
    rewriter.eraseOp(push);
    changed = true;
  }
  if (!llvm::all_of(create->getUsers(), isSafePush))
    return success(changed);
  eraseWithUsers(rewriter, create);
  return success();
}
