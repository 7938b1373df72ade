//===- PromoteArrays.cpp - Replace arrays by tensors ----------------------===//

#include "PassDetail.h"

#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

#include "llvm/ADT/TypeSwitch.h"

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

static Value skipIndexCasts(Value value) {
  while (auto cast = value.getDefiningOp<arith::IndexCastOp>()) {
    if (!cast.getIn().getType().isIndex() &&
        !cast.getIn().getType().isInteger(32))
      break;
    value = cast.getIn();
  }
  return value;
}

/// Whether two sizes are known to be equal.
static bool isSameSize(Value lhs, Value rhs) {
  return isEqualConstantIntOrValue(skipIndexCasts(lhs), skipIndexCasts(rhs));
}

/// Whether `indices` is 0, 1, 2 and so on up to `size`.
static bool countsUpTo(Value indices, Value size) {
  if (DenseIntElementsAttr known; matchPattern(indices, m_Constant(&known)))
    return isConstantIntValue(size, known.size()) &&
           llvm::equal(known.getValues<int32_t>(), llvm::seq(known.size()));
  auto kernel = indices.getDefiningOp<linalg::GenericOp>();
  if (!kernel || kernel.getNumLoops() != 1 || kernel.getNumResults() != 1)
    return false;
  auto empty = kernel.getOutputs()[0].getDefiningOp<tensor::EmptyOp>();
  Value entry = kernel.getBody()->getTerminator()->getOperand(0);
  if (!empty || !skipIndexCasts(entry).getDefiningOp<linalg::IndexOp>())
    return false;
  if (empty.getType().hasStaticShape())
    return isConstantIntValue(size, empty.getType().getDimSize(0));
  // A range with a negative limit has been refused, and so has such an array.
  Value count = skipIndexCasts(empty.getDynamicSizes()[0]);
  if (auto clamp = count.getDefiningOp<arith::MaxSIOp>())
    if (isConstantIntValue(clamp.getRhs(), 0))
      count = clamp.getLhs();
  return isSameSize(count, size);
}

static bool alwaysFits(RankedTensorType type,
                       std::optional<ArrayRef<int64_t>> shape) {
  return !shape || llvm::equal(*shape, type.getShape(),
                               [](int64_t declared, int64_t size) {
                                 return declared < 0 || declared == size;
                               });
}

static bool isFull(std::optional<ArrayRef<int64_t>> shape) {
  return shape && !llvm::is_contained(*shape, -1);
}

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

static bool comesBefore(Operation *first, Operation *second) {
  return first->isBeforeInBlock(
      first->getBlock()->findAncestorOpInBlock(*second));
}

template <typename OpT>
static SmallVector<OpT> getUsers(ArrayCreateOp create) {
  SmallVector<OpT> users;
  for (Operation *user : create->getUsers())
    if (auto op = dyn_cast<OpT>(user))
      users.push_back(op);
  return users;
}

static bool promoteUnstacked(IRRewriter &rewriter, ArrayCreateOp create) {
  auto scatters = getUsers<ArrayScatterOp>(create);
  auto reads = getUsers<ArrayReadOp>(create);
  if (scatters.size() != 1 || !create.getArray().hasNUses(1 + reads.size()))
    return false;
  ArrayScatterOp scatter = scatters[0];
  Value rows = scatter.getValue();
  RankedTensorType rowType = getRowType(rows.getType());
  if (rowType != create.getType().getItemType() ||
      scatter->getBlock() != create->getBlock() ||
      !alwaysFits(rowType, create.getElementShape()) ||
      !countsUpTo(scatter.getIndices(), create.getSize()))
    return false;
  for (ArrayReadOp read : reads)
    if (!comesBefore(scatter, read) ||
        (create.getClearAfterRead() &&
         (reads.size() > 1 || !getSteppingLoop(create, read, read.getIndex()))))
      return false;

  rewriter.setInsertionPoint(scatter);
  buildCheckEqual(
      rewriter, scatter.getLoc(), create.getSize(),
      rewriter.createOrFold<tensor::DimOp>(scatter.getLoc(), rows, 0),
      "there are {} indices for {} rows");
  for (ArrayReadOp read : reads) {
    rewriter.setInsertionPoint(read);
    Value row = buildRowRead(rewriter, read.getLoc(), rows, read.getIndex());
    rewriter.replaceOp(
        read, buildCheckedCast(rewriter, read.getLoc(), row, read.getType()));
  }
  rewriter.eraseOp(scatter);
  ++numRead;
  explain(create.getLoc(), "storage", "promoted: unstacked and then only read");
  return true;
}

/// Checks what a gather needs of slots that the loop may not have written.
static void checkGather(OpBuilder &builder, ArrayCreateOp create,
                        ArrayGatherOp gather, Value trips) {
  Location loc = gather.getLoc();
  if (isFull(gather.getElementShape()))
    return;
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  auto isPositive = [&](Value count) {
    return builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::sgt,
                                               count, zero);
  };
  CheckOp::create(
      builder, loc, isPositive(create.getSize()), ErrorCode::Unimplemented,
      "gathering nothing needs a fully known element_shape", ValueRange());
  if (isFull(create.getElementShape()))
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

static bool promoteFilled(IRRewriter &rewriter, ArrayCreateOp create) {
  auto writes = getUsers<ArrayWriteOp>(create);
  auto gathers = getUsers<ArrayGatherOp>(create);
  auto itemType = dyn_cast<RankedTensorType>(create.getType().getItemType());
  if (writes.size() != 1 || gathers.size() != 1 ||
      !create.getArray().hasNUses(2) || create.getDynamicSize() || !itemType ||
      !itemType.hasStaticShape())
    return false;
  ArrayWriteOp write = writes[0];
  ArrayGatherOp gather = gathers[0];
  Value index = write.getIndex();
  scf::ForOp loop = getSteppingLoop(create, write, index);
  if (!loop || write->getParentOp() != loop ||
      gather->getBlock() != loop->getBlock() || !comesBefore(loop, gather) ||
      !alwaysFits(itemType, gather.getElementShape()) ||
      !countsUpTo(gather.getIndices(), create.getSize()))
    return false;

  Location loc = create.getLoc();
  rewriter.setInsertionPoint(loop);
  Value rows = buildBlankRows(rewriter, loc, create.getSize(), itemType);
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
  checkGather(rewriter, create, gather, loop.getUpperBound());
  rewriter.replaceOp(gather, buildCheckedCast(rewriter, gather.getLoc(),
                                              loop.getResults().back(),
                                              gather.getType()));
  ++numFilled;
  explain(loc, "storage", "promoted: filled in order and then stacked");
  return true;
}

/// Whether `access` visits slots below `size` only, each at most once.
static bool staysWithin(ArrayCreateOp create, Operation *access, Value index) {
  scf::ForOp loop = getSteppingLoop(create, access, index);
  if (!loop)
    return false;
  OpBuilder builder(loop);
  std::optional<int64_t> size = getConstantIntValue(create.getSize());
  std::optional<int64_t> trips = getConstantIntValue(loop.getUpperBound());
  std::optional<int64_t> first =
      getConstantIntValue(buildFirstValueOf(builder, index, loop));
  if (!size || !trips || !first || *first < 0 || *first >= *size)
    return false;
  return *trips <= (getStepOf(index, loop) == 1 ? *size - *first : *first + 1);
}

/// Makes a plain array of an accumulator that never adds and is never read past
/// its end, if its unwritten slots are known to be zeros of one shape.
static ArrayCreateOp detachAccumulator(IRRewriter &rewriter,
                                       ArrayCreateOp create) {
  auto lookups = getUsers<ArrayGradOp>(create);
  auto itemType = dyn_cast<RankedTensorType>(create.getType().getItemType());
  if (lookups.empty() || create.getDynamicSize() || !itemType ||
      !itemType.hasStaticShape() ||
      !alwaysFits(itemType, create.getElementShape()) ||
      !llvm::all_of(create->getUsers(),
                    llvm::IsaPred<ArrayGatherOp, ArrayGradOp, ArrayReadOp,
                                  ArrayScatterOp, ArrayWriteOp>))
    return {};
  auto coversAll = [&](Operation *op, Value indices) {
    return op->getBlock() == create->getBlock() &&
           countsUpTo(indices, create.getSize());
  };
  auto shapesAll = [&](ArrayScatterOp scatter) {
    return coversAll(scatter, scatter.getIndices()) &&
           llvm::all_of(lookups, [&](ArrayGradOp lookup) {
             return comesBefore(scatter, lookup);
           });
  };
  if (!isFull(create.getElementShape()) &&
      llvm::none_of(getUsers<ArrayScatterOp>(create), shapesAll))
    return {};

  unsigned numWriters = 0;
  for (ArrayGradOp lookup : lookups) {
    if (lookup.getPrefix() || lookup.getSource() != lookups[0].getSource() ||
        lookup.getType() != create.getType())
      return {};
    for (Operation *user : lookup->getUsers()) {
      numWriters += isa<ArrayScatterOp, ArrayWriteOp>(user);
      bool isTame = TypeSwitch<Operation *, bool>(user)
                        .Case<ArrayGatherOp, ArrayScatterOp>([&](auto op) {
                          return coversAll(op, op.getIndices());
                        })
                        .Case<ArrayReadOp, ArrayWriteOp>([&](auto op) {
                          return staysWithin(create, op, op.getIndex());
                        })
                        .Default(false);
      if (!isTame || numWriters > 1)
        return {};
    }
  }
  rewriter.setInsertionPointAfter(create);
  auto plain = cast<ArrayCreateOp>(rewriter.clone(*create));
  plain->setLoc(lookups[0].getLoc());
  plain.setElementShape(itemType.getShape());
  plain.setClearAfterRead(true);
  for (ArrayGradOp lookup : lookups)
    rewriter.replaceOp(lookup, plain);
  return plain;
}

namespace {
struct PromoteArrays : spool::impl::PromoteArraysPassBase<PromoteArrays> {
  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    auto arrays = collectOps<ArrayCreateOp>(getOperation());
    for (ArrayCreateOp create : SmallVector<ArrayCreateOp>(arrays))
      if (ArrayCreateOp plain = detachAccumulator(rewriter, create)) {
        arrays.push_back(plain);
        ++numDetached;
      }
    for (ArrayCreateOp create : arrays)
      if (promoteUnstacked(rewriter, create) || promoteFilled(rewriter, create))
        rewriter.eraseOp(create);
  }
};
} // namespace
