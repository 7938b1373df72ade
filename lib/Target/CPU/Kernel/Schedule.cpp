//===- Schedule.cpp - How to run a kernel's loops -------------------------===//
//
// Costs are in instructions, roughly. They only have to rank the choices.
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

#include "spool/Analysis/Cost.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;

/// Below this, threads cost more than they save.
constexpr double kMinThreadedCycles = 16'000;
constexpr double kMinCyclesNearThreads = 1'500;
constexpr double kMaxUnrolledCost = 320;
/// No register could hold a larger operand, and LLVM is slow on long blocks.
constexpr double kMaxUnrolledBytes = 1024;
constexpr double kHorizontalCost = 8;

static double countPoints(const Kernel &kernel, bool withReductions) {
  double points = 1;
  for (const KernelLoop &loop : kernel.loops)
    if (withReductions || !loop.isReduction)
      points *= static_cast<double>(loop.getLikelySize());
  return points;
}

static double countBytes(const Kernel &kernel, unsigned operand) {
  auto bytes =
      static_cast<double>(getByteSize(kernel.operands[operand].elementType));
  for (const KernelLoop &loop : kernel.loops)
    if (!loop.hasStride(operand, 0))
      bytes *= static_cast<double>(loop.getLikelySize());
  return bytes;
}

/// Whether a buffer has gaps between its elements that a vector lacks. Bools
/// are loaded as bytes.
static bool isPadded(Type type) {
  return type.isIntOrFloat() && !type.isInteger(1) &&
         type.getIntOrFloatBitWidth() != 8 * getByteSize(type);
}

int64_t spool::countLanes(const Kernel &kernel, const Machine &machine) {
  SmallVector<Type> types(kernel.body->getArgumentTypes());
  for (Operation &op : kernel.body->without_terminator()) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (!isa<linalg::IndexOp, arith::ConstantOp, memref::DimOp>(op) &&
        !(load && kernel.loaded.contains(load.getMemref())) &&
        !op.hasTrait<OpTrait::Vectorizable>())
      return 1;
    if (!llvm::all_of(op.getOperandTypes(), [&](Type type) {
          return type.isIntOrIndexOrFloat() || isa<MemRefType>(type);
        }))
      return 1;
    llvm::append_range(types, op.getResultTypes());
  }
  int64_t widest = 2;
  for (Type type : types) {
    if (!type.isIntOrIndexOrFloat() || isPadded(type))
      return 1;
    // 16-bit floats are computed in 32 bits, and indices are mostly scalars.
    if (isa<FloatType>(type))
      widest = std::max<int64_t>(widest, 4);
    if (!type.isIndex())
      widest = std::max(widest, getByteSize(type));
  }
  return std::max<int64_t>(machine.vectorBytes / widest, 1);
}

/// How many of the body's own loads would go lane by lane along `loop`.
static int64_t countScatteredLoads(const Kernel &kernel,
                                   const KernelLoop &loop) {
  DenseSet<Value> moving, irregular;
  for (BlockArgument argument : kernel.body->getArguments())
    if (!loop.hasStride(argument.getArgNumber(), 0)) {
      moving.insert(argument);
      irregular.insert(argument);
    }
  int64_t count = 0;
  for (Operation &op : kernel.body->without_terminator()) {
    auto index = dyn_cast<linalg::IndexOp>(op);
    if (index && loop.indexedAs == index.getDim())
      moving.insert(index);
    auto isIn = [](const DenseSet<Value> &set) {
      return [&set](Value value) { return set.contains(value); };
    };
    if (llvm::none_of(op.getOperands(), isIn(moving)))
      continue;
    bool isIrregular = llvm::any_of(op.getOperands(), isIn(irregular));
    if (isa<memref::LoadOp>(op) &&
        (isIrregular ||
         llvm::any_of(op.getOperands().drop_back(), isIn(moving))))
      ++count;
    moving.insert_range(op.getResults());
    if (isIrregular ||
        !isa<arith::AddIOp, arith::SubIOp, arith::IndexCastOp>(op))
      irregular.insert_range(op.getResults());
  }
  return count;
}

/// The longest parallel loop along which a vector loaded from an input stays
/// the same.
static std::optional<unsigned> findRowLoop(const Kernel &kernel,
                                           unsigned vectorLoop) {
  std::optional<unsigned> best;
  if (!kernel.hasReduction())
    return best;
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    if (loop.isReduction || number == vectorLoop)
      continue;
    for (unsigned input : llvm::seq(kernel.numInputs))
      if (loop.hasStride(input, 0) &&
          !kernel.loops[vectorLoop].hasStride(input, 0) &&
          (!best ||
           loop.getLikelySize() >= kernel.loops[*best].getLikelySize()))
        best = number;
  }
  return best;
}

static double estimateCost(const Kernel &kernel, unsigned vectorLoop,
                           int64_t lanes) {
  const KernelLoop &loop = kernel.loops[vectorLoop];
  int64_t size = std::max<int64_t>(loop.getLikelySize(), 1);
  auto width = static_cast<double>(std::min(size, lanes));
  std::optional<unsigned> rowLoop = findRowLoop(kernel, vectorLoop);
  double perStep =
      getBodyCost(*kernel.body) +
      2 * width * static_cast<double>(countScatteredLoads(kernel, loop));
  double perResult = loop.isReduction ? kHorizontalCost : 0;
  for (unsigned operand : llvm::seq<unsigned>(kernel.operands.size())) {
    if (loop.hasStride(operand, 0) || loop.hasStride(operand, 1) ||
        lanes == 1) {
      perStep += 0.5;
    } else if (kernel.isOutput(operand)) {
      perStep += 0.5;
      perResult += 2;
    } else {
      double uses = 1;
      if (rowLoop && kernel.loops[*rowLoop].hasStride(operand, 0))
        uses = std::clamp<double>(
            static_cast<double>(kernel.loops[*rowLoop].getLikelySize()), 1, 6);
      perStep += 1.5 * width / uses;
    }
  }
  double steps = countPoints(kernel, /*withReductions=*/true) /
                 static_cast<double>(size) *
                 static_cast<double>(llvm::divideCeilSigned(size, lanes));
  return steps * perStep +
         countPoints(kernel, /*withReductions=*/false) * perResult;
}

/// Gives the cost of the choice.
static double chooseVectorLoop(Schedule &schedule, const Kernel &kernel,
                               const Machine &machine) {
  if (kernel.loops.empty())
    return 0;
  double least = estimateCost(kernel, 0, /*lanes=*/1);
  int64_t lanes = countLanes(kernel, machine);
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    if (lanes == 1 || (loop.isReduction && !kernel.combiner))
      continue;
    double cost = estimateCost(kernel, number, lanes);
    // Of loops that cost the same, the inner one walks memory in order.
    if (cost <= least * 1.001) {
      least = cost;
      schedule.vectorLoop = number;
      schedule.lanes = schedule.lanesInRegister = lanes;
    }
  }
  return least;
}

/// Has a transposing kernel go by squares, which registers can turn.
static bool chooseSquares(Schedule &schedule, const Kernel &kernel,
                          const Machine &machine) {
  constexpr double kMaxCost = 8, kMinPoints = 1024;
  int64_t lanes = countLanes(kernel, machine);
  // A wider square would not fit in the registers.
  lanes = std::min(lanes, machine.numRegisters / 2);
  auto findRun = [&](unsigned operand) -> std::optional<unsigned> {
    for (auto [number, loop] : llvm::enumerate(kernel.loops))
      if (loop.hasStride(operand, 1) && 2 * loop.getLikelySize() > lanes)
        return number;
    return std::nullopt;
  };
  std::optional<unsigned> across = findRun(kernel.numInputs), down;
  if (lanes < 4 || !across || kernel.hasReduction() || !kernel.loaded.empty() ||
      getBodyCost(*kernel.body) > kMaxCost ||
      countPoints(kernel, /*withReductions=*/false) < kMinPoints)
    return false;
  const KernelLoop &loop = kernel.loops[*across];
  SmallVector<unsigned, 1> turned;
  for (unsigned operand : llvm::seq<unsigned>(kernel.operands.size())) {
    if (loop.hasStride(operand, 0) || loop.hasStride(operand, 1))
      continue;
    std::optional<unsigned> run = findRun(operand);
    if (kernel.isOutput(operand) || !run || run != down.value_or(*run) ||
        kernel.loops[*run].getLikelySize() < lanes)
      return false;
    down = run;
    turned.push_back(operand);
  }
  if (turned.empty())
    return false;
  schedule.vectorLoop = across;
  schedule.rowLoop = down;
  schedule.lanes = schedule.lanesInRegister = schedule.rows = lanes;
  schedule.turnedInputs = turned;
  return true;
}

static void chooseTile(Schedule &schedule, const Kernel &kernel,
                       const Machine &machine, unsigned vectorLoop) {
  const KernelLoop &loop = kernel.loops[vectorLoop];
  int64_t available = loop.getLargestSize();
  if (ShapedType::isStatic(available))
    available =
        std::max<int64_t>(llvm::divideCeilSigned(available, schedule.lanes), 1);
  double cost = getBodyCost(*kernel.body);
  if (!kernel.hasReduction() || cost > 4) {
    schedule.vectors = cost <= 12 ? 4 : cost <= 48 ? 2 : 1;
    if (ShapedType::isDynamic(available) && cost > 4)
      schedule.vectors = 1;
    // A long chain of dependent ops waits on itself. LLVM splits vectors of
    // twice the width into two chains, side by side.
    if (cost > 20 && available >= 2 && !loop.isReduction) {
      schedule.lanes *= 2;
      schedule.vectors = 1;
    }
    return;
  }

  schedule.rowLoop = findRowLoop(kernel, vectorLoop);
  int64_t rows =
      schedule.rowLoop ? kernel.loops[*schedule.rowLoop].getLargestSize() : 1;
  // Loops that go outside the rows would each read all of the rows.
  bool hasOuterLoops =
      schedule.rowLoop &&
      llvm::any_of(ArrayRef(kernel.loops).take_front(*schedule.rowLoop),
                   [](const KernelLoop &outer) { return !outer.isReduction; });
  if (loop.isReduction) {
    // Each accumulator costs a horizontal step, so keep only enough to hide the
    // latency.
    schedule.rows = schedule.rowLoop ? 4 : 1;
    schedule.vectors = schedule.rowLoop ? 2 : 4;
    // Rows that do not fit in the cache are read once for all the outer loops.
    for (unsigned input : llvm::seq(kernel.numInputs))
      if (hasOuterLoops &&
          countBytes(kernel, input) >
              static_cast<double>(machine.level2Bytes) &&
          llvm::all_of(ArrayRef(kernel.loops).take_front(*schedule.rowLoop),
                       [&](const KernelLoop &outer) {
                         return outer.hasStride(input, 0);
                       }))
        schedule.rowTilesInBlock = 1;
    return;
  }
  RegisterTile tile = machine.chooseTile(rows == 0 ? 1 : rows, available);
  schedule.rows = tile.rows;
  schedule.vectors = tile.vectors;

  if (!hasOuterLoops)
    return;
  double rowBytes = countPoints(kernel, /*withReductions=*/true) /
                    countPoints(kernel, /*withReductions=*/false) *
                    static_cast<double>(machine.vectorBytes) /
                    static_cast<double>(schedule.lanes);
  auto fitting = static_cast<int64_t>(static_cast<double>(machine.level2Bytes) /
                                      4 / std::max(rowBytes, 1.0));
  int64_t tiles = std::clamp<int64_t>(fitting / schedule.rows, 4, 16);
  if (rows > 2 * tiles * schedule.rows)
    schedule.rowTilesInBlock = tiles;
}

/// The hardware's own prefetching stops at each page, and starts too late for a
/// tile that does little with each line.
static void choosePrefetch(Schedule &schedule, const Kernel &kernel,
                           const Machine &machine, unsigned vectorLoop) {
  constexpr int64_t kPrefetchBytes = 2048;
  if (!kernel.loops.back().isReduction || kernel.loops[vectorLoop].isReduction)
    return;
  for (unsigned input : llvm::seq(kernel.numInputs)) {
    int64_t elementBytes = getByteSize(kernel.operands[input].elementType);
    int64_t width = schedule.getTileSize(vectorLoop);
    int64_t stride =
        getConstantIntValue(kernel.loops.back().strides[input]).value_or(0);
    bool isPacked = stride == width;
    if (!kernel.loops[vectorLoop].hasStride(input, 1) || stride < width ||
        countBytes(kernel, input) <=
            static_cast<double>(machine.level2Bytes) * (isPacked ? 0.25 : 4))
      continue;
    int64_t ahead = kPrefetchBytes / elementBytes;
    schedule.streamedInput = input;
    schedule.prefetchDistance =
        isPacked ? ahead : stride * llvm::divideCeilSigned(2 * ahead, width);
  }
}

static void chooseThreads(Schedule &schedule, const Kernel &kernel,
                          const Machine &machine, double minCycles) {
  // Arithmetic issues several a cycle, and the second cache gives about 32
  // bytes.
  double registers = static_cast<double>(schedule.lanes) /
                     static_cast<double>(schedule.lanesInRegister);
  double load = registers * std::max(1.0, machine.vectorBytes / 32.0);
  double cycles = registers * getBodyCost(*kernel.body) / 4;
  for (unsigned operand : llvm::seq<unsigned>(kernel.operands.size())) {
    if (kernel.isOutput(operand) && kernel.hasReduction())
      continue;
    if (schedule.vectorLoop &&
        kernel.loops[*schedule.vectorLoop].hasStride(operand, 0))
      continue;
    bool isShared = schedule.rowLoop &&
                    kernel.loops[*schedule.rowLoop].hasStride(operand, 0);
    cycles += isShared ? load / static_cast<double>(schedule.rows) : load;
  }
  double minPoints =
      minCycles * static_cast<double>(schedule.lanes) / std::max(cycles, 0.5);
  schedule.minThreadedPoints = static_cast<int64_t>(minPoints);
  bool isStatic = llvm::all_of(kernel.loops, [](const KernelLoop &loop) {
    return ShapedType::isStatic(loop.getStaticSize());
  });
  if (isStatic && countPoints(kernel, /*withReductions=*/true) < minPoints)
    return;
  // Threads take a few tiles at a time, which should not cut up a block.
  constexpr int64_t kEnoughBlocks = 16;
  if (schedule.rowTilesInBlock != 0 && schedule.rowLoop &&
      kernel.loops[*schedule.rowLoop].getLikelySize() >=
          kEnoughBlocks * schedule.rowTilesInBlock * schedule.rows) {
    schedule.threadedLoops = {*schedule.rowLoop};
    return;
  }

  // An outer loop keeps each thread to its own part of the data, and an inner
  // one cuts that finely enough to even out.
  constexpr int64_t kEnoughTiles = 32;
  int64_t total = 1;
  for (auto [number, loop] : llvm::enumerate(kernel.loops)) {
    int64_t tiles = llvm::divideCeilSigned(loop.getLikelySize(),
                                           schedule.getTileSize(number));
    if (loop.isReduction || tiles < 2 || total >= kEnoughTiles ||
        schedule.threadedLoops.size() == 2)
      continue;
    schedule.threadedLoops.push_back(number);
    // A size that is not known may be small.
    if (ShapedType::isStatic(loop.getStaticSize()))
      total *= tiles;
  }
}

Schedule::Schedule(const Kernel &kernel, const Machine &machine,
                   Threads threads) {
  double cost = chooseVectorLoop(*this, kernel, machine);
  if (!chooseSquares(*this, kernel, machine) && vectorLoop) {
    chooseTile(*this, kernel, machine, *vectorLoop);
    choosePrefetch(*this, kernel, machine, *vectorLoop);
  }
  isTiny =
      cost <= kMaxUnrolledCost &&
      llvm::all_of(kernel.loops,
                   [](const KernelLoop &loop) {
                     int64_t size = loop.getStaticSize();
                     return size > 0;
                   }) &&
      llvm::all_of(llvm::seq<unsigned>(kernel.operands.size()),
                   [&](unsigned operand) {
                     return countBytes(kernel, operand) <= kMaxUnrolledBytes;
                   });
  bool hasEffects = llvm::any_of(*kernel.body, [](Operation &op) {
    return !isa<memref::LoadOp>(op) && !isMemoryEffectFree(&op);
  });
  if (!isTiny && !hasEffects && threads != Threads::Taken)
    chooseThreads(*this, kernel, machine,
                  threads == Threads::Near ? kMinCyclesNearThreads
                                           : kMinThreadedCycles);
}

int64_t Schedule::getTileSize(unsigned loop) const {
  if (loop == vectorLoop)
    return lanes * vectors;
  return loop == rowLoop ? rows : 1;
}
