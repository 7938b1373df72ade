//===- PromoteArrays.cpp - Replace arrays by tensors ----------------------===//

#include "PassDetail.h"
#include "Promotion.h"

#include "spool/Analysis/Indices.h"
#include "spool/Dialect/IR/Sizes.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

namespace spool {
#define GEN_PASS_DEF_PROMOTEARRAYSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-promote-arrays"
ALWAYS_ENABLED_STATISTIC(numDetached, "Accumulators made plain arrays");
ALWAYS_ENABLED_STATISTIC(numRead, "Read arrays promoted");
ALWAYS_ENABLED_STATISTIC(numFilled, "Filled arrays promoted");

/// The counted loop, run once for the array, in which `access` has a different
/// `index` each time that it runs.
static scf::ForOp getSteppingLoop(ArrayCreateOp create, Operation *access,
                                  Value index) {
  auto loop = dyn_cast_if_present<scf::ForOp>(
      access->getParentOfType<LoopLikeOpInterface>().getOperation());
  if (!loop || loop->getBlock() != create->getBlock() ||
      !countsFromZero(loop) || !stepsByOne(index, loop))
    return {};
  return loop;
}

template <typename OpT>
static SmallVector<OpT> getUsers(ArrayCreateOp create) {
  SmallVector<OpT> users;
  for (Operation *user : create->getUsers())
    if (auto op = dyn_cast<OpT>(user))
      users.push_back(op);
  return users;
}

/// Finds the first user that is none of `OpTs`.
template <typename... OpTs>
static Obstacle checkUsers(ArrayCreateOp create) {
  for (Operation *user : create->getUsers())
    if (!isa<OpTs...>(user))
      return isUsedBy(user);
  return {};
}

/// Whether `access` always runs once, on all the slots in order.
static Obstacle checkCoversAll(ArrayCreateOp create, AccessOpInterface access) {
  if (access->getBlock() != create->getBlock())
    return {access, "it is stacked or unstacked inside a loop or a branch"};
  if (!countsUpTo(access.getIndices(), create.getSize()))
    return {access, "the indices are not known to count from 0 to its size"};
  return {};
}

static Obstacle checkUnstacked(ArrayCreateOp create) {
  if (Obstacle found = checkUsers<ArrayReadOp, ArrayScatterOp>(create))
    return found;
  auto scatters = getUsers<ArrayScatterOp>(create);
  ArrayScatterOp scatter = scatters[0];
  if (scatters.size() > 1)
    return {scatter, "it is unstacked more than once"};
  RankedTensorType rowType = getRowType(scatter.getValue().getType());
  if (rowType != create.getType().getItemType())
    return {scatter, "the rows do not have the type of its items"};
  if (Obstacle found = checkFits(rowType, create))
    return found;
  if (Obstacle found = checkCoversAll(create, scatter))
    return found;
  auto reads = getUsers<ArrayReadOp>(create);
  for (ArrayReadOp read : reads) {
    if (!comesBefore(scatter, read))
      return {read, "it is read before it is unstacked"};
    if (create.getClearAfterRead() &&
        (reads.size() > 1 || !getSteppingLoop(create, read, read.getIndex())))
      return {read, "a slot that a read clears may be read again"};
  }
  return {};
}

static void promoteUnstacked(IRRewriter &rewriter, ArrayCreateOp create) {
  ArrayScatterOp scatter = getUsers<ArrayScatterOp>(create)[0];
  Value rows = scatter.getValue();
  rewriter.setInsertionPoint(scatter);
  buildCheckEqual(
      rewriter, scatter.getLoc(), create.getSize(),
      rewriter.createOrFold<tensor::DimOp>(scatter.getLoc(), rows, 0),
      "there are {} indices for {} rows");
  for (ArrayReadOp read : getUsers<ArrayReadOp>(create)) {
    rewriter.setInsertionPoint(read);
    Value row = buildRowRead(rewriter, read.getLoc(), rows, read.getIndex());
    rewriter.replaceOp(
        read, buildCheckedCast(rewriter, read.getLoc(), row, read.getType()));
  }
  rewriter.eraseOp(scatter);
  ++numRead;
  explain(create.getLoc(), "storage", "promoted: unstacked and then only read");
}

/// Checks what a gather needs of slots that the loop may not have written.
static void buildGatherChecks(OpBuilder &builder, ArrayCreateOp create,
                              ArrayGatherOp gather, Value trips) {
  Location loc = gather.getLoc();
  if (hasFullShape(gather))
    return;
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  auto isPositive = [&](Value count) {
    return builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::sgt,
                                               count, zero);
  };
  CheckOp::create(
      builder, loc, isPositive(create.getSize()), ErrorCode::Unimplemented,
      "gathering nothing needs a fully known element_shape", ValueRange());
  if (hasFullShape(create))
    return;
  Value hasShapes =
      create.getIdenticalElementShapes()
          ? isPositive(trips)
          : builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::eq,
                                                trips, create.getSize());
  CheckOp::create(builder, loc, hasShapes, ErrorCode::InvalidArgument,
                  "only {} of {} slots were written, and the element shape of "
                  "the rest is not fully known",
                  ValueRange{trips, create.getSize()});
}

static Obstacle checkFilled(ArrayCreateOp create) {
  if (create.getDynamicSize())
    return {create, "it may grow"};
  if (Obstacle found = checkUsers<ArrayGatherOp, ArrayWriteOp>(create))
    return found;
  auto writes = getUsers<ArrayWriteOp>(create);
  auto gathers = getUsers<ArrayGatherOp>(create);
  if (writes.empty() || gathers.empty())
    return {create,
            writes.empty() ? "it is never written" : "it is never stacked"};
  ArrayWriteOp write = writes[0];
  ArrayGatherOp gather = gathers[0];
  if (writes.size() > 1)
    return {write, "more than one op writes to it"};
  if (gathers.size() > 1)
    return {gather, "it is stacked more than once"};
  scf::ForOp loop = getSteppingLoop(create, write, write.getIndex());
  if (!loop || write->getParentOp() != loop)
    return {write, "it is not written at the next slot on each step of one "
                   "counted loop"};
  if (Obstacle found = checkOneShape(create, write.getValue(), loop))
    return found;
  if (Obstacle found = checkFits(create.getType().getItemType(), create))
    return found;
  if (Obstacle found = checkCoversAll(create, gather))
    return found;
  if (!comesBefore(loop, gather))
    return {gather, "it is stacked before it is filled"};
  return checkFits(create.getType().getItemType(), gather);
}

static void promoteFilled(IRRewriter &rewriter, ArrayCreateOp create) {
  ArrayWriteOp write = getUsers<ArrayWriteOp>(create)[0];
  ArrayGatherOp gather = getUsers<ArrayGatherOp>(create)[0];
  auto itemType = cast<RankedTensorType>(create.getType().getItemType());
  auto loop = cast<scf::ForOp>(write->getParentOp());
  Value index = write.getIndex();
  Location loc = create.getLoc();
  rewriter.setInsertionPoint(loop);
  Value rows = buildBlankItems(rewriter, loc, create.getSize(), itemType,
                               write.getValue());
  rows = buildZerosAround(rewriter, loc, rows,
                          buildVisitedRows(rewriter, rows, index, loop));
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, rows, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &builder, Location, ArrayRef<BlockArgument> carried) {
        OpBuilder::InsertionGuard guard(builder);
        builder.setInsertionPoint(write);
        return SmallVector<Value>{buildRowWrite(
            builder, write.getLoc(), carried[0], index, write.getValue())};
      }));
  rewriter.eraseOp(write);
  rewriter.setInsertionPoint(gather);
  buildGatherChecks(rewriter, create, gather, loop.getUpperBound());
  rewriter.replaceOp(gather, buildCheckedCast(rewriter, gather.getLoc(),
                                              loop.getResults().back(),
                                              gather.getType()));
  ++numFilled;
  explain(loc, "storage", "promoted: filled in order and then stacked");
}

/// Whether `use` of an accumulator visits only slots below the size of
/// `create`, each at most once.
static Obstacle checkStaysWithin(ArrayCreateOp create, OpOperand &use) {
  auto access = dyn_cast<AccessOpInterface>(use.getOwner());
  if (!matchContainerUse(use) || !access ||
      access.getValueForm() == ValueForm::Joined)
    return {use.getOwner(), "its accumulator is used by " +
                                use.getOwner()->getName().getStringRef().str()};
  if (access.getIndices())
    return checkCoversAll(create, access);
  scf::ForOp loop = getSteppingLoop(create, access, access.getIndex());
  if (loop && staysBelow(access.getIndex(), create.getSize(), loop))
    return {};
  return {access, "a slot of its accumulator may be out of range, or be "
                  "visited twice"};
}

/// Whether a scatter gives all of the accumulator's slots values shaped like
/// the array's, before anything else uses it. No zeros are then read.
static bool isUnstackedFirst(ArrayCreateOp create) {
  SmallVector<Operation *> users;
  for (ArrayGradOp lookup : getUsers<ArrayGradOp>(create))
    llvm::append_range(users, lookup->getUsers());
  auto *found = llvm::find_if(users, llvm::IsaPred<ArrayScatterOp>);
  if (found == users.end() || !getUsers<ArrayScatterOp>(create).empty())
    return false;
  auto scatter = cast<ArrayScatterOp>(*found);
  RankedTensorType row = getRowType(scatter.getValue().getType());
  if (row != create.getType().getItemType() || !alwaysFits(row, create) ||
      checkCoversAll(create, scatter))
    return false;
  Sizes sizes;
  auto isShapedAlike = [&](ArrayWriteOp write) {
    return write.getValue().getType() == row &&
           llvm::all_of(llvm::seq(row.getRank()), [&](int64_t dim) {
             return sizes.get(write.getValue(), dim) ==
                    sizes.get(scatter.getValue(), dim + 1);
           });
  };
  return llvm::all_of(getUsers<ArrayWriteOp>(create), isShapedAlike) &&
         llvm::all_of(users, [&](Operation *user) {
           return user == scatter || comesBefore(scatter, user);
         });
}

/// An accumulator is a plain array if it never adds and is never read past its
/// end, and if its unwritten slots are known to be zeros of one shape.
static Obstacle checkAccumulator(ArrayCreateOp create) {
  if (create.getDynamicSize())
    return {create, "it may grow"};
  bool needsZeros = !isUnstackedFirst(create);
  if (Obstacle found = checkOneShape(create, {}, create); found && needsZeros)
    return found;
  if (Obstacle found = checkUsers<ArrayGatherOp, ArrayGradOp, ArrayReadOp,
                                  ArrayScatterOp, ArrayWriteOp>(create))
    return found;
  auto lookups = getUsers<ArrayGradOp>(create);
  auto shapesAll = [&](ArrayScatterOp scatter) {
    return !checkCoversAll(create, scatter) &&
           llvm::all_of(lookups, [&](ArrayGradOp lookup) {
             return comesBefore(scatter, lookup);
           });
  };
  if (needsZeros && !hasFullShape(create) &&
      llvm::none_of(getUsers<ArrayScatterOp>(create), shapesAll))
    return {lookups[0], "its accumulator's zeros have no known shape"};

  unsigned numWriters = 0;
  for (ArrayGradOp lookup : lookups) {
    if (lookup.getPrefix() || lookup.getType() != create.getType())
      return {lookup, "its accumulator has items of another type"};
    if (lookup.getSource() != lookups[0].getSource())
      return {lookup, "it has more than one accumulator"};
    for (OpOperand &use : lookup->getUses()) {
      if (Obstacle found = checkStaysWithin(create, use))
        return found;
      if (isa<WriteOpInterface>(use.getOwner()) && ++numWriters > 1)
        return {use.getOwner(), "its accumulator adds up several writes"};
    }
  }
  return {};
}

static ArrayCreateOp detachAccumulator(IRRewriter &rewriter,
                                       ArrayCreateOp create) {
  auto lookups = getUsers<ArrayGradOp>(create);
  auto itemType = cast<RankedTensorType>(create.getType().getItemType());
  rewriter.setInsertionPointAfter(create);
  auto plain = cast<ArrayCreateOp>(rewriter.clone(*create));
  plain->setLoc(lookups[0].getLoc());
  if (itemType.hasStaticShape())
    plain.setElementShape(itemType.getShape());
  plain.setClearAfterRead(true);
  for (ArrayGradOp lookup : lookups)
    rewriter.replaceOp(lookup, plain);
  return plain;
}

template <typename OpT>
static bool hasUser(ArrayCreateOp create) {
  return llvm::any_of(create->getUsers(), llvm::IsaPred<OpT>);
}

Obstacle spool::findArrayObstacle(ArrayCreateOp create) {
  if (hasUser<ArrayGradOp>(create))
    return checkAccumulator(create);
  return hasUser<ArrayScatterOp>(create) ? checkUnstacked(create)
                                         : checkFilled(create);
}

namespace {
struct PromoteArrays
    : WithSizeModels<spool::impl::PromoteArraysPassBase<PromoteArrays>> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    auto arrays = collectOps<ArrayCreateOp>(getOperation());
    for (ArrayCreateOp create : SmallVector<ArrayCreateOp>(arrays))
      if (hasUser<ArrayGradOp>(create) && !checkAccumulator(create)) {
        arrays.push_back(detachAccumulator(rewriter, create));
        ++numDetached;
      }
    for (ArrayCreateOp create : arrays) {
      if (hasUser<ArrayGradOp>(create) || findArrayObstacle(create))
        continue;
      if (hasUser<ArrayScatterOp>(create))
        promoteUnstacked(rewriter, create);
      else
        promoteFilled(rewriter, create);
      rewriter.eraseOp(create);
    }
  }
};
} // namespace
