//===- Rows.cpp - A tensor as rows that a loop visits ---------------------===//
//
// The clamps here mostly compare sizes that only the running program knows. On
// test/Cases/workloads.tar.xz with --dynamic, `int-range-optimizations` leaves
// 48 of the 57 minima and maxima that the storage stage ends with.
//
//===----------------------------------------------------------------------===//

#include "spool/Dialect/Transforms/Rows.h"

#include "spool/Analysis/Layouts.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Sizes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/LoopEdits.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace spool;

namespace {
/// The slice of `count` whole rows from `first` on.
struct Rows {
  Rows(OpBuilder &builder, Location loc, Value rows, Value first,
       OpFoldResult count)
      : sizes(tensor::getMixedSizes(builder, loc, rows)),
        offsets(buildOffsets(builder, loc, rows, 0, getAsOpFoldResult(first))),
        strides(sizes.size(), builder.getIndexAttr(1)) {
    sizes[0] = count;
  }
  SmallVector<OpFoldResult> sizes, offsets, strides;
};
} // namespace

static Rows getRow(OpBuilder &builder, Location loc, Value rows, Value index) {
  Rows slice(builder, loc, rows, index, builder.getIndexAttr(1));
  // As an attribute, an index that fails its check would not verify.
  slice.offsets[0] = index;
  return slice;
}

Value spool::buildExistingRow(OpBuilder &builder, Location loc, Value rows,
                              Value index) {
  Rows slice = getRow(builder, loc, rows, index);
  return tensor::ExtractSliceOp::create(
      builder, loc, getRowType(rows.getType()), rows, slice.offsets,
      slice.sizes, slice.strides);
}

Value spool::buildExistingRowWrite(OpBuilder &builder, Location loc, Value rows,
                                   Value index, Value row) {
  Rows slice = getRow(builder, loc, rows, index);
  return tensor::InsertSliceOp::create(builder, loc, row, rows, slice.offsets,
                                       slice.sizes, slice.strides);
}

tensor::ExtractSliceOp spool::matchRowRead(Value value, Operation *loop) {
  auto slice = skipReshapes(value).getDefiningOp<tensor::ExtractSliceOp>();
  return slice && !isDefinedOutside(slice, loop) &&
                 isDefinedOutside(slice.getSource(), loop) &&
                 getRowIndex(slice, slice.getSourceType(), slice.getType())
             ? slice
             : nullptr;
}

static void checkRowExists(OpBuilder &builder, Location loc, Value rows,
                           Value index) {
  auto count = builder.createOrFold<tensor::DimOp>(loc, rows, 0);
  auto exists = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::ult, index, count);
  CheckOp::create(builder, loc, exists, ErrorCode::InvalidArgument,
                  "index {} is out of range for {} slots",
                  ValueRange{index, count});
}

Value spool::buildRowRead(OpBuilder &builder, Location loc, Value rows,
                          Value index) {
  checkRowExists(builder, loc, rows, index);
  return buildExistingRow(builder, loc, rows, index);
}

Value spool::buildRowWrite(OpBuilder &builder, Location loc, Value rows,
                           Value index, Value row) {
  row = buildCheckedCast(builder, loc, row, getRowType(rows.getType()));
  checkRowExists(builder, loc, rows, index);
  return buildExistingRowWrite(builder, loc, rows, index, row);
}

/// The `x` and the `limit` of `0 <= x && x < limit`, or two nulls.
static std::pair<Value, Value> matchSignedRange(Value condition) {
  auto both = condition.getDefiningOp<arith::AndIOp>();
  auto lower = both ? both.getLhs().getDefiningOp<arith::CmpIOp>() : nullptr;
  auto upper = both ? both.getRhs().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!lower || !upper || lower.getPredicate() != arith::CmpIPredicate::sge ||
      upper.getPredicate() != arith::CmpIPredicate::slt ||
      lower.getLhs() != upper.getLhs() || !isZeroInteger(lower.getRhs()) ||
      !upper.getRhs().getType().isIndex())
    return {};
  return {upper.getLhs(), upper.getRhs()};
}

/// An index that `op` refuses unless it is from zero and below a limit, and
/// that limit; or two nulls.
static std::pair<Value, Value> getCheckedIndex(Operation *op) {
  auto inArray = [](auto access) -> std::pair<Value, Value> {
    auto create = access.getArray().template getDefiningOp<ArrayCreateOp>();
    if (!create || create.getDynamicSize())
      return {};
    return {access.getIndex(), create.getSize()};
  };
  if (auto read = dyn_cast<ArrayReadOp>(op))
    return inArray(read);
  if (auto write = dyn_cast<ArrayWriteOp>(op))
    return inArray(write);
  auto check = dyn_cast<CheckOp>(op);
  if (!check)
    return {};
  auto test = check.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test)
    return matchSignedRange(check.getCondition());
  if (test.getPredicate() != arith::CmpIPredicate::ult ||
      !test.getRhs().getType().isIndex())
    return {};
  return {test.getLhs(), test.getRhs()};
}

/// At most how many steps `loop` begins, given the checks that each one makes
/// of an index that moves by one.
static Value buildStepLimit(OpBuilder &builder, scf::ForOp loop) {
  Location loc = loop.getLoc();
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  auto count = builder.createOrFold<arith::MaxSIOp>(
      loc, loop.getUpperBound(),
      arith::ConstantIndexOp::create(builder, loc, 0));
  SetVector<Value> limits;
  for (auto read : loop.getOps<tensor::ExtractSliceOp>())
    if (limits.empty() && matchStepInput(read, loop))
      limits.insert(
          builder.createOrFold<tensor::DimOp>(loc, read.getSource(), 0));
  for (Operation &op : *loop.getBody()) {
    auto [index, limit] = getCheckedIndex(&op);
    if (!index)
      continue;
    // An index that may count from the end is one of two, and so can visit
    // each place twice.
    auto choice = index.getDefiningOp<arith::SelectOp>();
    if (choice ? !stepsByOne(choice.getTrueValue(), loop) ||
                     !stepsByOne(choice.getFalseValue(), loop)
               : !stepsByOne(index, loop))
      continue;
    if (std::optional<int64_t> known = getConstantIntValue(limit))
      limit = arith::ConstantIndexOp::create(builder, loc, *known);
    else if (!isDefinedOutside(limit, loop))
      continue;
    limits.insert(choice
                      ? builder.createOrFold<arith::AddIOp>(loc, limit, limit)
                      : limit);
  }
  for (Value limit : limits) {
    // The step that fails may record first. A negative limit is none.
    auto most = builder.createOrFold<arith::AddIOp>(
        loc, builder.createOrFold<arith::MinUIOp>(loc, limit, count), one);
    count = builder.createOrFold<arith::MinUIOp>(loc, count, most);
  }
  return count;
}

void spool::recordRows(RewriterBase &rewriter, scf::ForOp &loop,
                       ArrayRef<Value> values, bool backwards) {
  if (values.empty())
    return;
  Location loc = loop.getLoc();
  rewriter.setInsertionPoint(loop);
  // A loop that runs out of rows or slots must get to that error, however high
  // its bound.
  Value count = buildStepLimit(rewriter, loop);
  SmallVector<Value> inits(loop.getInitArgs());
  for (Value value : values)
    inits.push_back(buildBlankRows(rewriter, loc, count,
                                   buildOriginalSizes(rewriter, loc, value),
                                   getElementTypeOrSelf(value)));
  auto recording = scf::ForOp::create(rewriter, loc, loop.getLowerBound(),
                                      loop.getUpperBound(), loop.getStep(),
                                      inits, [](auto &&...) {});
  recording.getRegion().takeBody(loop.getRegion());
  rewriter.replaceOp(loop,
                     recording.getResults().take_front(loop.getNumResults()));
  loop = recording;

  Block *body = loop.getBody();
  rewriter.setInsertionPointToStart(body);
  Value index = loop.getInductionVar();
  if (backwards)
    index = buildStepFromEnd(rewriter, loc, index, count);
  Operation *firstOp = &*rewriter.getInsertionPoint();
  for (auto [value, blank] :
       llvm::zip_equal(values, ArrayRef(inits).take_back(values.size()))) {
    // Next to its kernel a copy can merge with it.
    if (Operation *source = value.getDefiningOp())
      rewriter.setInsertionPointAfter(source);
    else
      rewriter.setInsertionPoint(firstOp);
    Value rows = buildExistingRowWrite(rewriter, value.getLoc(),
                                       body->addArgument(blank.getType(), loc),
                                       index, value);
    body->getTerminator()->insertOperands(
        body->getTerminator()->getNumOperands(), rows);
  }
}

SmallVector<OpFoldResult>
spool::buildOriginalSizes(OpBuilder &builder, Location loc, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Sizes origins;
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : llvm::seq(type.getRank())) {
    if (type.isDynamicDim(dim))
      sizes.push_back(Sizes::build(builder, loc, origins.get(tensor, dim)));
    else
      sizes.push_back(builder.getIndexAttr(type.getDimSize(dim)));
  }
  return sizes;
}

Value spool::buildBlankRows(OpBuilder &builder, Location loc, Value count,
                            ArrayRef<OpFoldResult> rowSizes, Type element) {
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  auto isCount = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::sge, count, zero);
  CheckOp::create(builder, loc, isCount, ErrorCode::InvalidArgument,
                  "the size, {}, is negative", count);
  std::optional<int64_t> known = getConstantIntValue(count);
  SmallVector<OpFoldResult> sizes{
      known && *known >= 0 ? getAsOpFoldResult(count) : count};
  llvm::append_range(sizes, rowSizes);
  return tensor::EmptyOp::create(builder, loc, sizes, element);
}

/// The least range that holds `index` on each of the first `count` steps of
/// `loop`. `none` is an empty one that begins after them and ends before.
static RowRange buildExtremes(OpBuilder &builder, Value index, scf::ForOp loop,
                              Value count, RowRange none) {
  auto search = scf::ForOp::create(
      builder, loop.getLoc(), loop.getLowerBound(), count, loop.getStep(),
      ValueRange{none.begin, none.end},
      [&](OpBuilder &body, Location loc, Value step, ValueRange found) {
        Value row = buildValueAt(body, index, loop, step);
        Value next = arith::AddIOp::create(body, loc, row, loop.getStep());
        scf::YieldOp::create(
            body, loc,
            ValueRange{arith::MinSIOp::create(body, loc, found[0], row),
                       arith::MaxSIOp::create(body, loc, found[1], next)});
      });
  return {search.getResult(0), search.getResult(1)};
}

RowRange spool::buildVisitedRows(OpBuilder &builder, Value rows, Value index,
                                 scf::ForOp loop) {
  Location loc = loop.getLoc();
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  auto total = builder.createOrFold<tensor::DimOp>(loc, rows, 0);
  // The first index was never checked if the loop does not run.
  auto clamp = [&](Value row) {
    return builder.createOrFold<arith::MinSIOp>(
        loc, builder.createOrFold<arith::MaxSIOp>(loc, row, zero), total);
  };
  Value count = clamp(loop.getUpperBound());
  if (!stepsByOne(index, loop)) {
    RowRange found = buildExtremes(builder, index, loop, count, {total, zero});
    // A loop with more steps than rows may go anywhere after those.
    Value isLong = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::sgt, loop.getUpperBound(), total);
    Value begin =
        arith::SelectOp::create(builder, loc, isLong, zero, clamp(found.begin));
    Value end =
        arith::SelectOp::create(builder, loc, isLong, total, clamp(found.end));
    return {begin, arith::MaxSIOp::create(builder, loc, begin, end)};
  }
  Value first = buildFirstValueOf(builder, index, loop);
  if (getStepOf(index, loop) == 1) {
    Value begin = clamp(first);
    return {begin,
            clamp(builder.createOrFold<arith::AddIOp>(loc, begin, count))};
  }
  Value end = clamp(builder.createOrFold<arith::AddIOp>(
      loc, first, arith::ConstantIndexOp::create(builder, loc, 1)));
  return {clamp(builder.createOrFold<arith::SubIOp>(loc, end, count)), end};
}

Value spool::buildRowsRead(OpBuilder &builder, Location loc, Value rows,
                           RowRange range) {
  auto count = builder.createOrFold<arith::SubIOp>(loc, range.end, range.begin);
  return buildSlice(builder, loc, rows, 0, getAsOpFoldResult(range.begin),
                    getAsOpFoldResult(count));
}

static Value buildZeroRows(OpBuilder &builder, Location loc, Value rows,
                           RowRange range) {
  if (isEqualConstantIntOrValue(range.begin, range.end))
    return rows;
  Value part = buildRowsRead(builder, loc, rows, range);
  Rows slice(builder, loc, rows, range.begin,
             tensor::getMixedSize(builder, loc, part, 0));
  Value zero = buildZero(builder, loc, getElementTypeOrSelf(rows));
  part = linalg::FillOp::create(builder, loc, zero, part).getResult(0);
  return builder.createOrFold<tensor::InsertSliceOp>(
      loc, part, rows, slice.offsets, slice.sizes, slice.strides);
}

Value spool::buildZerosAround(OpBuilder &builder, Location loc, Value rows,
                              RowRange kept) {
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  auto total = builder.createOrFold<tensor::DimOp>(loc, rows, 0);
  rows = buildZeroRows(builder, loc, rows, {zero, kept.begin});
  return buildZeroRows(builder, loc, rows, {kept.end, total});
}
