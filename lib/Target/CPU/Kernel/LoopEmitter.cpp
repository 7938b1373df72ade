//===- LoopEmitter.cpp - A kernel's tiled loops ---------------------------===//
//
// What is left of a loop after its full tiles runs as smaller tiles of exact
// size, never under a mask: masked stores are slow on many CPUs, and keep LLVM
// from holding a small buffer in registers.
//
//===----------------------------------------------------------------------===//

#include "BodyEmitter.h"
#include "Schedule.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/BuildReductions.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

/// How many terms go one by one into a total. Beyond that, rounding errors
/// would pile up.
constexpr int64_t kTilesInBlock = 1024;

namespace {
using Values = SmallVector<Value>;

/// `count` tiles that each cover `extent` steps of a loop, from step `start`.
struct Segment {
  Value start;
  Value count;
  int64_t extent;
};

/// A half-open range of a loop's tiles, counted through all its segments.
struct TileRange {
  Value begin, end;
};

/// One vector's worth of a tile: where it is, and how many lanes it has.
struct Piece {
  int64_t row, offset, width;
};

class LoopEmitter {
public:
  LoopEmitter(OpBuilder &builder, const Kernel &kernel,
              const Schedule &schedule)
      : builder(builder), kernel(kernel), schedule(schedule), loc(kernel.loc),
        body(builder, kernel, schedule.vectorLoop) {}

  void emit();

private:
  using TileFn = function_ref<Values(const Cursor &, int64_t extent, Values)>;

  template <typename OpT>
  Value apply(Value lhs, Value rhs) {
    return builder.createOrFold<OpT>(loc, lhs, rhs);
  }
  Value getSize(unsigned loop);
  SmallVector<Segment> cutIntoSegments(unsigned loop);
  Value countTiles(unsigned loop);
  Values forEach(Value begin, Value end, Values carried,
                 function_ref<Values(Value, Values)> emitStep);
  Values forEachTile(unsigned loop, const Cursor &cursor, Values carried,
                     TileFn emitTile);

  void emitShare(TileRange share);
  void emitOutermost();
  void emitParallelLoops(ArrayRef<unsigned> loops, const Cursor &cursor,
                         int64_t rows, int64_t columns);
  SmallVector<Piece> cutIntoPieces(int64_t rows, int64_t columns) const;
  Cursor moveTo(Cursor cursor, const Piece &piece);
  Values loadOutputs(const Cursor &cursor, int64_t width);
  bool isLongSum(ArrayRef<unsigned> loops) const;
  Value getZero(int64_t width);
  Values addApart(Values totals, function_ref<Values(Values)> emitPart);
  Values emitReductionLoops(ArrayRef<unsigned> loops, const Cursor &cursor,
                            int64_t columns, Values totals, TileFn emitTerms);
  void emitParallelLanes(const Cursor &cursor, int64_t rows, int64_t columns);
  void emitReductionLanes(const Cursor &cursor, int64_t rows);
  Value combine(Value lhs, Value rhs);

  OpBuilder &builder;
  const Kernel &kernel;
  const Schedule &schedule;
  Location loc;
  BodyEmitter body;
  SmallVector<SmallVector<Segment>> segments;
  /// The part of a loop that the code being emitted covers, if not all of it.
  DenseMap<unsigned, TileRange> ranges;
  SmallVector<unsigned> parallelLoops, reductionLoops;
};
} // namespace

Value LoopEmitter::getSize(unsigned loop) {
  int64_t size = kernel.loops[loop].getStaticSize();
  return ShapedType::isDynamic(size) ? cast<Value>(kernel.loops[loop].size)
                                     : body.getConstant(size);
}

SmallVector<Segment> LoopEmitter::cutIntoSegments(unsigned loop) {
  SmallVector<Segment> cut;
  int64_t size = kernel.loops[loop].getStaticSize();
  int64_t tile = schedule.getTileSize(loop);
  if (ShapedType::isStatic(size)) {
    int64_t start = 0;
    auto append = [&](int64_t count, int64_t extent) {
      if (count != 0 && extent != 0)
        cut.push_back(
            {body.getConstant(start), body.getConstant(count), extent});
      start += count * extent;
    };
    if (loop == schedule.rowLoop && !schedule.turnedInputs.empty()) {
      append(size / tile, tile);
      append(size % tile, 1);
    } else if (loop == schedule.rowLoop && size != 0) {
      // A last tile of very few rows would wait on its own results.
      int64_t count = llvm::divideCeilSigned(size, tile);
      append(size % count, size / count + 1);
      append(count - size % count, size / count);
    } else {
      append(size / tile, tile);
      append(1, size % tile);
    }
    return cut;
  }

  Value start = body.getConstant(0), left = getSize(loop);
  int64_t middle = loop == schedule.vectorLoop ? schedule.lanes : 2;
  for (int64_t extent : {tile, std::min(middle, tile), int64_t{1}}) {
    if (!cut.empty() && cut.back().extent == extent)
      continue;
    Value count = apply<arith::DivUIOp>(left, body.getConstant(extent));
    cut.push_back({start, count, extent});
    Value covered = apply<arith::MulIOp>(count, body.getConstant(extent));
    start = apply<arith::AddIOp>(covered, start);
    left = apply<arith::SubIOp>(left, covered);
  }
  return cut;
}

Value LoopEmitter::countTiles(unsigned loop) {
  Value total = body.getConstant(0);
  for (const Segment &segment : segments[loop])
    total = apply<arith::AddIOp>(segment.count, total);
  return total;
}

Values LoopEmitter::forEach(Value begin, Value end, Values carried,
                            function_ref<Values(Value, Values)> emitStep) {
  std::optional<int64_t> first = getConstantIntValue(begin);
  std::optional<int64_t> last = getConstantIntValue(end);
  if (first && last && (schedule.isTiny || *last - *first <= 1)) {
    for (int64_t step = *first; step < *last; ++step)
      carried = emitStep(body.getConstant(step), carried);
    return carried;
  }
  auto loop = scf::ForOp::create(builder, loc, begin, end, body.getConstant(1),
                                 carried, [](auto &&...) {});
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder, loc,
                       emitStep(loop.getInductionVar(),
                                Values(ValueRange(loop.getRegionIterArgs()))));
  body.forgetLoads();
  return loop.getResults();
}

Values LoopEmitter::forEachTile(unsigned loop, const Cursor &cursor,
                                Values carried, TileFn emitTile) {
  Value zero = body.getConstant(0), passed = zero;
  for (const Segment &segment : segments[loop]) {
    Value begin = zero, end = segment.count;
    if (auto range = ranges.find(loop); range != ranges.end()) {
      begin = apply<arith::MaxSIOp>(
          apply<arith::SubIOp>(range->second.begin, passed), zero);
      end = apply<arith::MinSIOp>(
          apply<arith::SubIOp>(range->second.end, passed), end);
      passed = apply<arith::AddIOp>(segment.count, passed);
    }
    Cursor start = body.advance(cursor, loop, segment.start);
    carried = forEach(begin, end, carried, [&](Value tile, Values values) {
      Value steps =
          apply<arith::MulIOp>(tile, body.getConstant(segment.extent));
      return emitTile(body.advance(start, loop, steps), segment.extent,
                      std::move(values));
    });
  }
  return carried;
}

/// Orders the pieces so that the shorter side's operands stay in registers.
SmallVector<Piece> LoopEmitter::cutIntoPieces(int64_t rows,
                                              int64_t columns) const {
  SmallVector<Piece> pieces;
  for (int64_t row : llvm::seq(rows)) {
    for (int64_t offset = 0; offset < columns; offset += pieces.back().width) {
      // LLVM takes a vector of one register and a part apart into scalars.
      int64_t left = columns - offset;
      pieces.push_back({row, offset,
                        left >= schedule.lanes
                            ? schedule.lanes
                            : std::min(schedule.lanesInRegister, left)});
    }
  }
  if (rows * schedule.lanes < columns)
    llvm::sort(pieces, [](const Piece &lhs, const Piece &rhs) {
      return std::tie(lhs.offset, lhs.row) < std::tie(rhs.offset, rhs.row);
    });
  return pieces;
}

Cursor LoopEmitter::moveTo(Cursor cursor, const Piece &piece) {
  if (schedule.rowLoop)
    cursor = body.advance(cursor, *schedule.rowLoop,
                          builder.getIndexAttr(piece.row));
  if (schedule.vectorLoop)
    cursor = body.advance(cursor, *schedule.vectorLoop,
                          builder.getIndexAttr(piece.offset));
  return cursor;
}

Values LoopEmitter::loadOutputs(const Cursor &cursor, int64_t width) {
  if (kernel.initial) {
    Value initial = body.loadInitial(cursor, width);
    if (!kernel.isInitial)
      return {initial};
    return {
        arith::SelectOp::create(builder, loc, kernel.isInitial, initial,
                                body.load(cursor, kernel.numInputs, width))};
  }
  Values outputs;
  for (unsigned operand = kernel.numInputs; operand < kernel.operands.size();
       ++operand)
    outputs.push_back(body.load(cursor, operand, width));
  return outputs;
}

/// Whether `loops` together may add up more than one block of terms.
bool LoopEmitter::isLongSum(ArrayRef<unsigned> loops) const {
  if (!kernel.adder)
    return false;
  int64_t allowed = kTilesInBlock;
  for (unsigned loop : loops) {
    int64_t size = kernel.loops[loop].getLargestSize();
    if (ShapedType::isDynamic(size))
      return true;
    allowed /= std::max<int64_t>(size / schedule.getTileSize(loop), 1);
  }
  return allowed == 0;
}

Value LoopEmitter::getZero(int64_t width) {
  return body.broadcast(
      buildZero(builder, loc, kernel.adder->getResult(0).getType()), width);
}

/// Adds to `totals` what `emitPart` makes of zeros.
Values LoopEmitter::addApart(Values totals,
                             function_ref<Values(Values)> emitPart) {
  Values parts = emitPart(llvm::map_to_vector(totals, [&](Value total) {
    auto type = dyn_cast<VectorType>(total.getType());
    return getZero(type ? type.getNumElements() : 1);
  }));
  for (auto [total, part] : llvm::zip_equal(totals, parts))
    total = combine(total, part);
  return totals;
}

Values LoopEmitter::emitReductionLoops(ArrayRef<unsigned> loops,
                                       const Cursor &cursor, int64_t columns,
                                       Values totals, TileFn emitTerms) {
  if (loops.empty())
    return emitTerms(cursor, columns, totals);
  unsigned loop = loops[0];
  auto emitTile = [&](const Cursor &inner, int64_t extent, Values sums) {
    auto emitInner = [&](Values start) {
      return emitReductionLoops(loops.drop_front(), inner,
                                loop == schedule.vectorLoop ? extent : columns,
                                std::move(start), emitTerms);
    };
    return loops.size() > 1 && isLongSum(loops)
               ? addApart(std::move(sums), emitInner)
               : emitInner(std::move(sums));
  };
  auto emitTiles = [&](Values start) {
    return forEachTile(loop, cursor, std::move(start), emitTile);
  };
  if (!isLongSum(loop))
    return emitTiles(std::move(totals));

  Value blockSize = body.getConstant(kTilesInBlock);
  Value blocks = apply<arith::CeilDivUIOp>(countTiles(loop), blockSize);
  return forEach(
      body.getConstant(0), blocks, totals, [&](Value block, Values sums) {
        Value begin = apply<arith::MulIOp>(block, blockSize);
        ranges[loop] = {begin, apply<arith::AddIOp>(begin, blockSize)};
        return addApart(std::move(sums), emitTiles);
      });
}

/// Each lane has results of its own.
void LoopEmitter::emitParallelLanes(const Cursor &cursor, int64_t rows,
                                    int64_t columns) {
  SmallVector<Piece> pieces = cutIntoPieces(rows, columns);
  size_t numOutputs = kernel.operands.size() - kernel.numInputs;
  // Terms that went one by one into a large running total would be rounded
  // away. Whether a fill was taken into the kernel must change no bit.
  bool startsAtZero = kernel.initial && !kernel.isInitial &&
                      matchPattern(kernel.initial, m_AnyZeroFloat());
  bool addsInTheEnd = !startsAtZero && kernel.hasReduction() && kernel.adder;
  Values totals;
  for (const Piece &piece : pieces)
    totals.append(addsInTheEnd
                      ? Values{getZero(piece.width)}
                      : loadOutputs(moveTo(cursor, piece), piece.width));
  totals = emitReductionLoops(
      reductionLoops, cursor, columns, totals,
      [&](const Cursor &inner, int64_t, const Values &values) {
        if (schedule.streamedInput)
          body.prefetch(inner, *schedule.streamedInput,
                        schedule.prefetchDistance, columns);
        if (rows == schedule.lanes && columns > 1)
          for (unsigned input : schedule.turnedInputs)
            body.loadTurned(inner, input, rows, columns);
        Values next;
        for (const Piece &piece : pieces)
          next.append(
              body.evaluate(moveTo(inner, piece), piece.width,
                            ArrayRef(values).slice(next.size(), numOutputs)));
        return next;
      });
  for (auto [number, total] : llvm::enumerate(totals)) {
    const Piece &piece = pieces[number / numOutputs];
    Cursor place = moveTo(cursor, piece);
    if (addsInTheEnd)
      total = combine(loadOutputs(place, piece.width)[0], total);
    body.store(place, kernel.numInputs + number % numOutputs, piece.width,
               total);
  }
}

Value LoopEmitter::combine(Value lhs, Value rhs) {
  Value both = buildCombination(
      builder, kernel.adder ? kernel.adder : kernel.combiner, lhs, rhs);
  both.setType(lhs.getType());
  return both;
}

/// The lanes share a result, so their totals are combined in the end.
void LoopEmitter::emitReductionLanes(const Cursor &cursor, int64_t rows) {
  // One accumulator for each row, place in a tile, and width that occurs.
  SmallVector<Piece> slots;
  auto findSlot = [&](const Piece &piece) {
    return llvm::find_if(slots, [&](const Piece &slot) {
      return slot.row == piece.row && slot.offset == piece.offset &&
             slot.width == piece.width;
    });
  };
  for (const Segment &segment : segments[schedule.vectorLoop.value_or(0)])
    for (const Piece &piece : cutIntoPieces(rows, segment.extent))
      if (findSlot(piece) == slots.end())
        slots.push_back(piece);
  Value neutral = buildNeutral(builder, loc, kernel.combiner);
  Values totals = llvm::map_to_vector(slots, [&](const Piece &slot) {
    return body.broadcast(neutral, slot.width);
  });

  totals = emitReductionLoops(
      reductionLoops, cursor, 1, totals,
      [&](const Cursor &inner, int64_t columns, Values values) {
        for (const Piece &piece : cutIntoPieces(rows, columns)) {
          Value &total = values[findSlot(piece) - slots.begin()];
          total = body.evaluate(moveTo(inner, piece), piece.width, total)[0];
        }
        return values;
      });

  vector::CombiningKind kind = linalg::getCombinerOpKind(kernel.combiner)
                                   .value_or(vector::CombiningKind::ADD);
  for (int64_t row : llvm::seq(rows)) {
    std::map<int64_t, Value> byWidth;
    for (auto [slot, total] : llvm::zip_equal(slots, totals)) {
      if (slot.row != row)
        continue;
      Value &sum = byWidth[slot.width];
      sum = sum ? combine(sum, total) : total;
    }
    // Halving a vector until it meets a narrower one saves a horizontal step.
    for (int64_t width = schedule.lanes; width > 2; width /= 2) {
      if (!byWidth.count(width) || byWidth.begin()->first >= width)
        continue;
      auto getHalf = [&](int64_t first) -> Value {
        return vector::ShuffleOp::create(
            builder, loc, byWidth[width], byWidth[width],
            llvm::to_vector(llvm::seq(first, first + width / 2)));
      };
      Value low = getHalf(0), both = combine(low, getHalf(width / 2));
      Value &sum = byWidth[width / 2];
      sum = sum ? combine(sum, both) : both;
      byWidth.erase(width);
    }
    Cursor place = moveTo(cursor, {row, 0, 1});
    Value result = loadOutputs(place, 1)[0];
    for (auto [width, total] : byWidth)
      result = combine(result, width == 1 ? total
                                          : vector::ReductionOp::create(
                                                builder, loc, kind, total));
    body.store(place, kernel.numInputs, 1, result);
  }
}

void LoopEmitter::emitParallelLoops(ArrayRef<unsigned> loops,
                                    const Cursor &cursor, int64_t rows,
                                    int64_t columns) {
  if (loops.empty()) {
    if (schedule.vectorLoop && kernel.loops[*schedule.vectorLoop].isReduction)
      return emitReductionLanes(cursor, rows);
    return emitParallelLanes(cursor, rows, columns);
  }
  forEachTile(loops[0], cursor, {},
              [&](const Cursor &inner, int64_t extent, Values none) {
                emitParallelLoops(loops.drop_front(), inner,
                                  loops[0] == schedule.rowLoop ? extent : rows,
                                  loops[0] == schedule.vectorLoop ? extent
                                                                  : columns);
                return none;
              });
}

void LoopEmitter::emitOutermost() {
  if (schedule.rowTilesInBlock == 0 || !schedule.rowLoop)
    return emitParallelLoops(parallelLoops, body.getOrigin(), 1, 1);
  TileRange range = ranges.lookup_or(
      *schedule.rowLoop,
      TileRange{body.getConstant(0), countTiles(*schedule.rowLoop)});
  Value blockSize = body.getConstant(schedule.rowTilesInBlock);
  auto blocks =
      scf::ForOp::create(builder, loc, range.begin, range.end, blockSize);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(blocks.getBody());
  Value begin = blocks.getInductionVar();
  ranges[*schedule.rowLoop] = {
      begin,
      apply<arith::MinSIOp>(apply<arith::AddIOp>(begin, blockSize), range.end)};
  emitParallelLoops(parallelLoops, body.getOrigin(), 1, 1);
}

/// `share` counts through the tiles of all the threaded loops.
void LoopEmitter::emitShare(TileRange share) {
  unsigned outer = schedule.threadedLoops.front();
  unsigned inner = schedule.threadedLoops.back();
  if (outer == inner) {
    ranges[outer] = share;
    return emitOutermost();
  }
  Value one = body.getConstant(1), across = countTiles(inner);
  Value divisor = apply<arith::MaxUIOp>(across, one);
  forEach(apply<arith::DivUIOp>(share.begin, divisor),
          apply<arith::CeilDivUIOp>(share.end, divisor), {},
          [&](Value tile, Values none) {
            Value passed = apply<arith::MulIOp>(tile, across);
            ranges[outer] = {tile, apply<arith::AddIOp>(tile, one)};
            ranges[inner] = {
                apply<arith::MaxSIOp>(apply<arith::SubIOp>(share.begin, passed),
                                      body.getConstant(0)),
                apply<arith::MinSIOp>(apply<arith::SubIOp>(share.end, passed),
                                      across)};
            emitOutermost();
            return none;
          });
}

void LoopEmitter::emit() {
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    segments.push_back(cutIntoSegments(number));
    (loop.isReduction ? reductionLoops : parallelLoops).push_back(number);
  }
  if (schedule.threadedLoops.empty())
    return emitOutermost();

  Value points = body.getConstant(1);
  for (unsigned loop : llvm::seq<unsigned>(kernel.loops.size()))
    points = apply<arith::MulIOp>(getSize(loop), points);
  auto isLarge = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::uge, points,
      body.getConstant(schedule.minThreadedPoints));
  Value tiles = body.getConstant(1);
  for (unsigned loop : schedule.threadedLoops)
    tiles = apply<arith::MulIOp>(countTiles(loop), tiles);
  auto parallel = rt::ParallelOp::create(builder, loc, tiles, isLarge);
  OpBuilder::InsertionGuard guard(builder);
  Type index = builder.getIndexType();
  Block *share =
      builder.createBlock(&parallel.getBody(), {}, {index, index}, {loc, loc});
  emitShare({share->getArgument(0), share->getArgument(1)});
  rt::DoneOp::create(builder, loc);
}

void spool::emitKernel(OpBuilder &builder, const Kernel &kernel,
                       const Schedule &schedule) {
  LoopEmitter(builder, kernel, schedule).emit();
}
