//===- Blocking.cpp - Run a product block by block ------------------------===//

#include "Blocking.h"

#include "Schedule.h"

#include "spool/Analysis/Cost.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;

/// With fewer rows, copying a panel costs more than it saves.
constexpr int64_t kMinRows = 10, kMinDynamicRows = 3;
constexpr int64_t kMinPoints = 1 << 17, kMinThreadedPoints = 1 << 19;
/// A panel is on the stack, and should stay in the first cache.
constexpr int64_t kMaxPanelBytes = 32 << 10;
constexpr int64_t kRowsInBlock = 384;
/// For fewer, blocks get fewer rows, down to the second number.
constexpr int64_t kEnoughBlocks = 12, kMinRowsInBlock = 48;

using Loops = SmallVector<unsigned, 4>;

static int64_t countSteps(const Kernel &kernel, ArrayRef<unsigned> loops) {
  uint64_t steps = 1;
  for (unsigned loop : loops)
    steps = llvm::SaturatingMultiply<uint64_t>(
        steps, kernel.loops[loop].getLikelySize());
  return static_cast<int64_t>(std::min<uint64_t>(steps, INT32_MAX));
}

/// Has the inner ones of `loops` cover up to `room` steps together. The last
/// that does is cut evenly, into multiples of `unit` if it is the innermost.
static void cut(Blocking &blocking, const Kernel &kernel,
                ArrayRef<unsigned> loops, int64_t room, int64_t unit = 1) {
  for (unsigned loop : llvm::reverse(loops)) {
    int64_t size = kernel.loops[loop].getStaticSize(), tile = room;
    if (ShapedType::isStatic(size))
      tile = llvm::divideCeilSigned(size, llvm::divideCeilSigned(size, room));
    if (tile != size && (ShapedType::isDynamic(size) || size % tile != 0))
      tile = std::min(room, llvm::divideCeilSigned(tile, unit) * unit);
    blocking.tiles[loop] = tile;
    room = tile == size ? room / tile : 1;
    unit = 1;
  }
}

std::optional<Blocking> Blocking::plan(const Kernel &given,
                                       const Machine &whole) {
  constexpr unsigned kOutput = 2;
  const KernelLoop *across =
      llvm::find_if(given.loops, [&](const KernelLoop &loop) {
        return loop.hasStride(loop.strides.size() - 1, 1);
      });
  if (given.numInputs != 2 || !given.combiner || !given.loaded.empty() ||
      getBodyCost(*given.body) > 4 || across == given.loops.end() ||
      across->hasStride(0, 0) == across->hasStride(1, 0))
    return std::nullopt;
  Blocking blocking;
  unsigned input = blocking.input = across->hasStride(0, 0);
  blocking.columnLoop = across - given.loops.begin();
  blocking.bytes = ByteProduct::match(given, input, whole);
  const Kernel &kernel = blocking.bytes ? blocking.bytes->words : given;
  const Machine &machine = blocking.bytes ? blocking.bytes->machine : whole;
  blocking.tiles.assign(kernel.loops.size(), 1);
  Loops &rowLoops = blocking.rowLoops, depthLoops, batchLoops;
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    if (loop.indexedAs || loop.getStaticSize() == 0)
      return std::nullopt;
    if (number != blocking.columnLoop)
      (loop.isReduction           ? depthLoops
       : loop.hasStride(input, 0) ? rowLoops
                                  : batchLoops)
          .push_back(number);
  }
  int64_t lanes = countLanes(kernel, machine);
  int64_t rows = countSteps(kernel, rowLoops);
  int64_t depth = countSteps(kernel, depthLoops);
  int64_t columns = countSteps(kernel, blocking.columnLoop);
  if (lanes == 1 || !kernel.isRead(input) || depthLoops.empty() ||
      kernel.operands[kOutput].elementType.isInteger(1) ||
      kernel.operands[input].elementType.isInteger(1) || rows < kMinRows ||
      2 * columns <= lanes ||
      rows * depth < kMinPoints / columns / countSteps(kernel, batchLoops))
    return std::nullopt;

  int64_t longest = 1;
  for (unsigned loop : rowLoops)
    longest = std::max(longest, kernel.loops[loop].getLikelySize());
  RegisterTile tile =
      machine.chooseTile(std::min<int64_t>(longest, kRowsInBlock),
                         llvm::divideCeilSigned(columns, lanes));
  int64_t width = std::min(columns, lanes * tile.vectors);
  int64_t bytes = getByteSize(kernel.operands[input].elementType);
  if (across->hasStride(input, 1) && !blocking.bytes) {
    // Rows are as good as panels while they all stay in the first cache.
    bool isPanel = kernel.loops[depthLoops.back()].hasStride(input, columns) &&
                   columns <= machine.getWidestTile() * lanes;
    bool mayBeShort = llvm::any_of(rowLoops, [&](unsigned loop) {
      return ShapedType::isDynamic(kernel.loops[loop].getStaticSize());
    });
    if (depth * columns <=
            (isPanel ? machine.level2Bytes : machine.level1Bytes) / 2 / bytes ||
        (isPanel && (mayBeShort || rows < kMinRowsInBlock)))
      return std::nullopt;
  }
  blocking.tiles[blocking.columnLoop] = width;
  cut(blocking, kernel, depthLoops, kMaxPanelBytes / (width * bytes), lanes);

  int64_t others =
      llvm::divideCeilSigned(columns, width) * countSteps(kernel, batchLoops);
  int64_t room =
      std::clamp<int64_t>(rows / llvm::divideCeilSigned(kEnoughBlocks, others),
                          kMinRowsInBlock, kRowsInBlock);
  if (ShapedType::isDynamic(kernel.loops[rowLoops.back()].getStaticSize())) {
    room = kRowsInBlock / tile.rows * tile.rows;
    blocking.rowUnit = tile.rows;
    blocking.blocksInRow = others;
  }
  cut(blocking, kernel, rowLoops, room, tile.rows);
  // A dynamic loop may be short, so the next one is not left at one step.
  for (auto [outer, inner] : llvm::zip(rowLoops, llvm::drop_begin(rowLoops)))
    if (ShapedType::isDynamic(kernel.loops[inner].getStaticSize()) &&
        blocking.tiles[inner] > tile.rows)
      blocking.tiles[outer] =
          std::min(kernel.loops[outer].getLikelySize(), 2 * tile.rows);
  return blocking;
}

namespace {
class BlockEmitter {
public:
  BlockEmitter(OpBuilder &builder, const Kernel &kernel,
               const Blocking &blocking, const Machine &machine)
      : builder(builder), kernel(kernel), blocking(blocking), machine(machine),
        loc(kernel.loc) {}

  void emit();

private:
  Value get(OpFoldResult number) {
    return getValueOrCreateConstantIndexOp(builder, loc, number);
  }
  Value get(int64_t number) { return get(builder.getIndexAttr(number)); }
  template <typename OpT, typename Lhs, typename Rhs>
  Value apply(Lhs lhs, Rhs rhs) {
    return builder.createOrFold<OpT>(loc, get(lhs), get(rhs));
  }
  Value chooseRows();
  Value getTile(unsigned loop);
  Value countBlocks(unsigned loop);
  Value countBlocks(ArrayRef<unsigned> loops);
  /// Emits `body` on the part of `whole` that is each of the blocks of `loops`
  /// from `begin` to `end`.
  void forEachBlock(const Kernel &whole, ArrayRef<unsigned> loops, Value begin,
                    Value end, function_ref<void(Kernel, Value)> body);
  void emitPart(Kernel part);
  void emitBlock(Kernel block);
  void emitShare(Value begin, Value end);

  OpBuilder &builder;
  const Kernel &kernel;
  const Blocking &blocking;
  const Machine &machine;
  Location loc;
  /// The columns come last, so that neighbouring blocks share their rows.
  Loops parallelLoops, depthLoops;
  Value dynamicRows;
  FlatBuffer panel;
  SmallVector<int64_t> panelStrides;
};
} // namespace

/// Each cut of the rows costs one more copy of every panel.
Value BlockEmitter::chooseRows() {
  constexpr int64_t kBlocksPerThread = 3, kOne = 1;
  unsigned loop = blocking.rowLoops.back();
  OpFoldResult size = kernel.loops[loop].size;
  Value wanted = apply<arith::CeilDivUIOp>(
      apply<arith::MulIOp>(blocking.numThreads, kBlocksPerThread),
      blocking.blocksInRow);
  wanted = apply<arith::MinUIOp>(apply<arith::DivUIOp>(size, kMinRowsInBlock),
                                 wanted);
  Value count = apply<arith::MaxUIOp>(
      apply<arith::CeilDivUIOp>(size, blocking.tiles[loop]), wanted);
  Value step = apply<arith::MulIOp>(apply<arith::MaxUIOp>(count, kOne),
                                    blocking.rowUnit);
  return apply<arith::MulIOp>(
      apply<arith::MaxUIOp>(apply<arith::CeilDivUIOp>(size, step), kOne),
      blocking.rowUnit);
}

Value BlockEmitter::getTile(unsigned loop) {
  return dynamicRows && loop == blocking.rowLoops.back()
             ? dynamicRows
             : get(blocking.tiles[loop]);
}

Value BlockEmitter::countBlocks(unsigned loop) {
  return apply<arith::CeilDivUIOp>(kernel.loops[loop].size, getTile(loop));
}

Value BlockEmitter::countBlocks(ArrayRef<unsigned> loops) {
  Value count = get(int64_t{1});
  for (unsigned loop : loops)
    count = apply<arith::MulIOp>(countBlocks(loop), count);
  return count;
}

void BlockEmitter::forEachBlock(const Kernel &whole, ArrayRef<unsigned> loops,
                                Value begin, Value end,
                                function_ref<void(Kernel, Value)> body) {
  auto blocks = scf::ForOp::create(builder, loc, begin, end, get(int64_t{1}));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(blocks.getBody());
  Kernel part = whole;
  Value number = blocks.getInductionVar();
  for (unsigned position : llvm::reverse(loops)) {
    KernelLoop &loop = part.loops[position];
    int64_t tile = blocking.tiles[position], size = loop.getStaticSize();
    if (tile == size)
      continue;
    Value count = apply<arith::MaxUIOp>(countBlocks(position), int64_t{1});
    Value steps = getTile(position);
    Value first =
        apply<arith::MulIOp>(apply<arith::RemUIOp>(number, count), steps);
    number = apply<arith::DivUIOp>(number, count);
    for (auto [offset, stride] :
         llvm::zip_equal(part.firstOffsets, loop.strides))
      offset = getAsOpFoldResult(
          apply<arith::AddIOp>(offset, apply<arith::MulIOp>(first, stride)));
    if (ShapedType::isStatic(size) && size % tile == 0)
      loop.size = builder.getIndexAttr(tile);
    else
      loop.size =
          apply<arith::MinUIOp>(apply<arith::SubIOp>(loop.size, first), steps);
    loop.bound = tile;
  }
  body(part, blocks.getInductionVar());
}

void BlockEmitter::emitPart(Kernel part) {
  llvm::erase_if(part.loops, [](const KernelLoop &loop) {
    return loop.getStaticSize() == 1 || (loop.bound == 1 && !loop.isReduction);
  });
  emitKernel(builder, part, Schedule(part, machine, Threads::Taken));
}

void BlockEmitter::emitBlock(Kernel block) {
  unsigned input = blocking.input;
  Block identity;
  identity.addArguments({panel.elementType, panel.elementType}, {loc, loc});
  auto inside = OpBuilder(builder.getContext());
  inside.setInsertionPointToEnd(&identity);
  linalg::YieldOp::create(inside, loc, identity.getArgument(0));
  OpFoldResult zero = builder.getIndexAttr(0);

  Kernel copy = block;
  copy.body = &identity;
  copy.numInputs = 1;
  copy.operands = {block.operands[input], panel};
  copy.firstOffsets = {block.firstOffsets[input], zero};
  copy.initial = copy.isInitial = nullptr;
  copy.combiner = copy.adder = nullptr;
  copy.instruction = nullptr;
  copy.loops.clear();
  for (unsigned number : llvm::concat<const unsigned>(
           depthLoops, ArrayRef(blocking.columnLoop))) {
    OpFoldResult &stride = block.loops[number].strides[input];
    KernelLoop &loop = copy.loops.emplace_back(block.loops[number]);
    loop.isReduction = false;
    loop.strides = {stride, builder.getIndexAttr(panelStrides[number])};
    stride = loop.strides[1];
    // Its size may be 0, which `emitPart` must not take for 1.
    if (loop.bound == 1)
      loop.bound = 2;
  }
  if (blocking.bytes)
    blocking.bytes->gatherBytes(builder, copy);
  emitPart(copy);
  block.operands[input] = panel;
  block.firstOffsets[input] = zero;
  emitPart(block);
}

void BlockEmitter::emitShare(Value begin, Value end) {
  unsigned columnLoop = blocking.columnLoop;
  int64_t width = blocking.tiles[columnLoop], count = width;
  panelStrides.assign(kernel.loops.size(), 1);
  for (unsigned loop : llvm::reverse(depthLoops))
    panelStrides[loop] = std::exchange(count, count * blocking.tiles[loop]);
  panel = FlatBuffer::get(
      builder, loc,
      memref::AllocaOp::create(
          builder, loc,
          MemRefType::get(count, kernel.operands[blocking.input].elementType),
          builder.getI64IntegerAttr(64)));

  // Even a sum of no terms has to store its first value.
  Value depth = apply<arith::MaxUIOp>(countBlocks(depthLoops), int64_t{1});
  auto emitColumns = [&](const Kernel &columns) {
    forEachBlock(columns, depthLoops, get(int64_t{0}), depth,
                 [&](Kernel block, Value number) {
                   if (block.initial && !isOneInteger(depth))
                     block.isInitial = arith::CmpIOp::create(
                         builder, loc, arith::CmpIPredicate::eq, number,
                         get(int64_t{0}));
                   emitBlock(std::move(block));
                 });
  };
  int64_t size = kernel.loops[columnLoop].getStaticSize();
  forEachBlock(kernel, parallelLoops, begin, end, [&](Kernel columns, Value) {
    if (ShapedType::isDynamic(size) || size % width == 0)
      return emitColumns(columns);
    // Only code for an exact width keeps the last panel in whole vectors.
    OpFoldResult &taken = columns.loops[columnLoop].size;
    Value isFull = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                         get(taken), get(width));
    auto branch =
        scf::IfOp::create(builder, loc, isFull, /*withElseRegion=*/true);
    for (Region &region : branch->getRegions()) {
      builder.setInsertionPointToStart(&region.front());
      taken = builder.getIndexAttr(
          region.getRegionNumber() == 0 ? width : size % width);
      emitColumns(columns);
    }
  });
}

void BlockEmitter::emit() {
  if (blocking.rowUnit != 0)
    dynamicRows = chooseRows();
  Value points = get(int64_t{1});
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    points = apply<arith::MulIOp>(loop.size, points);
    if (number != blocking.columnLoop)
      (loop.isReduction ? depthLoops : parallelLoops).push_back(number);
  }
  parallelLoops.push_back(blocking.columnLoop);
  auto isLarge = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::uge, points, get(kMinThreadedPoints));
  auto parallel =
      rt::ParallelOp::create(builder, loc, countBlocks(parallelLoops), isLarge);
  OpBuilder::InsertionGuard guard(builder);
  Type index = builder.getIndexType();
  Block *share =
      builder.createBlock(&parallel.getBody(), {}, {index, index}, {loc, loc});
  emitShare(share->getArgument(0), share->getArgument(1));
  rt::DoneOp::create(builder, loc);
}

void Blocking::emit(OpBuilder &builder, const Kernel &kernel,
                    const Machine &machine,
                    function_ref<void()> emitPlain) const {
  Location loc = kernel.loc;
  Value rows = arith::ConstantIndexOp::create(builder, loc, 1);
  for (unsigned loop : rowLoops)
    rows = builder.createOrFold<arith::MulIOp>(
        loc,
        getValueOrCreateConstantIndexOp(builder, loc, kernel.loops[loop].size),
        rows);
  OpBuilder::InsertionGuard guard(builder);
  if (!getConstantIntValue(rows)) {
    Value areFew = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::ult, rows,
        arith::ConstantIndexOp::create(builder, loc, kMinDynamicRows));
    auto branch =
        scf::IfOp::create(builder, loc, areFew, /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.thenBlock());
    emitPlain();
    builder.setInsertionPointToStart(branch.elseBlock());
  }
  BlockEmitter(builder, bytes ? bytes->words : kernel, *this,
               bytes ? bytes->machine : machine)
      .emit();
}
