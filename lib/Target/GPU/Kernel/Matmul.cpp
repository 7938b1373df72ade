//===- Matmul.cpp - Tile a product through shared memory and registers ----===//
//
// A group computes a square tile of the result, one slice of the depth at a
// time. While it multiplies a slice on chip, the next is on its way from memory
// to registers. If tiles are few, several groups share the depth of each.
//
//===----------------------------------------------------------------------===//

#include "GridKernel.h"
#include "Multiplier.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Remarks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

using Values = KernelBuilder::Values;

/// With fewer rows or groups, sharing out the terms keeps more of the device
/// busy.
constexpr int64_t kMinRows = 16;
constexpr int64_t kMinGroups = 16;
// What a dynamic extent is taken to be.
constexpr int64_t kLikelyRows = 256;
constexpr int64_t kLikelyDepth = 4096;
/// A larger tile is too slow if the result turns out to be small.
constexpr int64_t kMaxGuessedSide = 64;

namespace {
/// A value of the nest's body, and what it is computed from. In a convolution
/// that includes a load.
struct Recipe {
  Recipe(const Nest &nest, Value value);

  Value value;
  /// In the body's order.
  SmallVector<Operation *> ops;
  SmallVector<unsigned> inputs;
  llvm::SmallBitVector usesLoop;
};

struct Product {
  static std::optional<Product> match(const Nest &nest);

  Index countTiles(ArrayRef<Index> extents, unsigned factor,
                   int64_t side) const {
    return divideUp(multiply(extents, rows[factor]), side);
  }
  Index countTiles(ArrayRef<Index> extents, int64_t side) const {
    return multiply(extents, batch) * countTiles(extents, 0, side) *
           countTiles(extents, 1, side);
  }

  /// Before they are widened. The second has the result's last dimension.
  SmallVector<Recipe, 2> factors;
  /// For each factor, the loops that index the result and it alone.
  std::array<Loops, 2> rows;
  Loops batch;
  Loops terms;
};

struct Tiling {
  Tile tile;
  /// The groups that share a tile's depth.
  int64_t chunks;
};

class TileEmitter {
public:
  TileEmitter(RunKernel &kernel, const Product &product, const Tiling &tiling,
              const GPUMachine &machine);

  Values emitSums();
  /// Stores them in `partials`, if given, and else adds them to the result.
  void storeSums(ArrayRef<Value> sums, const std::optional<Access> &partials);

private:
  /// The row and the term, within a slice, of each run that this thread brings.
  SmallVector<std::pair<Index, Index>> getShare(unsigned factor) const;
  Values fetch(unsigned factor, Index slice);
  Value clearEnd(unsigned factor, Index slice, Index term, Value run);
  void stash(unsigned factor, Index slice, ValueRange runs);

  RunKernel &kernel;
  const Product &product;
  const Tile &tile;
  const int64_t chunks;
  std::unique_ptr<Multiplier> multiplier;
  // What this group computes.
  std::array<Index, 2> firstRows;
  Index matrix;
  Index chunk;
};
} // namespace

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

Recipe::Recipe(const Nest &nest, Value value)
    : value(value), usesLoop(nest.extents.size()) {
  DenseSet<Value> needed{value};
  auto isNeeded = [&](Value result) { return needed.contains(result); };
  for (Operation &op : llvm::reverse(*nest.op.getBlock())) {
    if (llvm::none_of(op.getResults(), isNeeded))
      continue;
    ops.push_back(&op);
    needed.insert_range(getUsedValues(&op));
    op.walk([&](linalg::IndexOp index) { usesLoop.set(index.getDim()); });
  }
  std::reverse(ops.begin(), ops.end());
  for (auto [input, map] : llvm::zip(nest.op.getRegionInputArgs(),
                                     nest.op.getIndexingMapsArray())) {
    if (!isNeeded(input))
      continue;
    inputs.push_back(input.getArgNumber());
    usesLoop |= ~getUnusedDimsBitVector(map);
  }
}

std::optional<Product> Product::match(const Nest &nest) {
  if (!nest.product)
    return std::nullopt;
  Product product;
  for (Value factor : nest.product->getOperands()) {
    if (auto widen = factor.getDefiningOp<arith::ExtFOp>())
      factor = widen.getIn();
    product.factors.emplace_back(nest, factor);
  }
  for (unsigned loop : dropUnitLoops(nest, nest.pointLoops)) {
    bool isLeft = product.factors[0].usesLoop[loop];
    if (isLeft == product.factors[1].usesLoop[loop])
      product.batch.push_back(loop);
    else
      product.rows[isLeft ? 0 : 1].push_back(loop);
  }
  product.terms = dropUnitLoops(nest, nest.termLoops);
  if (product.terms.empty() || llvm::any_of(product.rows, [&](Loops &loops) {
        return nest.estimate(loops, kLikelyRows) < kMinRows;
      }))
    return std::nullopt;
  if (isContiguous(nest, *nest.op.getDpsInitOperand(0),
                   product.rows[0].back())) {
    std::swap(product.factors[0], product.factors[1]);
    std::swap(product.rows[0], product.rows[1]);
  }
  return product;
}

/// Whether `factor` reads neighbours from one step of `loop` to the next.
static bool readsAlong(const Nest &nest, const Recipe &factor, unsigned loop) {
  for (Operation *op : llvm::reverse(factor.ops))
    if (auto load = dyn_cast<memref::LoadOp>(op);
        load && !load.getIndices().empty())
      return Recipe(nest, load.getIndices().back()).usesLoop[loop];
  return llvm::any_of(factor.inputs, [&](unsigned input) {
    return isContiguous(nest, nest.op->getOpOperand(input), loop);
  });
}

//===----------------------------------------------------------------------===//
// Tiling
//===----------------------------------------------------------------------===//

/// All of a tile but its side.
static Tile describeTile(const Nest &nest, const Product &product,
                         const GPUMachine &machine) {
  Tile tile;
  tile.factorType = tile.sumType = nest.product->getResult(0).getType();
  for (unsigned factor : {0, 1})
    tile.hasRunsOfTerms[factor] =
        readsAlong(nest, product.factors[factor], product.terms.back());
  if (!tile.sumType.isF32())
    return tile;
  Type narrow = product.factors[0].value.getType();
  if (narrow != product.factors[1].value.getType())
    narrow = tile.sumType;
  bool isAmpere = machine.capability >= 80;
  tile.usesTensorCores = narrow.isF16()    ? machine.isCUDA()
                         : narrow.isBF16() ? isAmpere
                                           : isAmpere && machine.allowsTF32;
  if (tile.usesTensorCores)
    tile.factorType = narrow;
  return tile;
}

/// In the multiply-adds that a multiprocessor could do meanwhile.
static double estimateTime(const Tiling &tiling, int64_t tiles, int64_t depth,
                           int64_t processors) {
  constexpr double kLaunch = 6e5, kPartialResult = 32;
  const Tile &tile = tiling.tile;
  auto area = static_cast<double>(tile.side * tile.side);
  // Bringing a row's term on chip costs as much as multiplying it this often.
  double perTerm = 40.0 * static_cast<double>(tile.side) +
                   area / (tile.usesTensorCores ? 6 : 1);
  int64_t terms = llvm::alignTo(llvm::divideCeilSigned(depth, tiling.chunks),
                                tile.getDepth());
  double perGroup = static_cast<double>(terms) * perTerm;
  bool isSplit = tiling.chunks > 1;
  int64_t rounds = llvm::divideCeilSigned(tiles * tiling.chunks, processors);
  return static_cast<double>(rounds) *
             (perGroup + (isSplit ? area * kPartialResult : 0)) +
         (isSplit ? kLaunch : 0);
}

/// The sides that a tile can have, from the largest.
static SmallVector<int64_t> findSides(const Product &product, Tile tile,
                                      const GPUMachine &machine) {
  // The largest tile leaves no registers for wide sums, or to compute a factor.
  bool isLean = tile.sumType.isF32() &&
                llvm::all_of(product.factors, [](const Recipe &factor) {
                  return factor.ops.empty();
                });
  SmallVector<int64_t> sides;
  for (tile.side = isLean ? 128 : 64; tile.side >= 32; tile.side /= 2)
    if (tile.countSharedBytes() <= machine.sharedBytes)
      sides.push_back(tile.side);
  return sides;
}

static bool isStatic(const Nest &nest, ArrayRef<unsigned> loops) {
  return llvm::none_of(loops, [&](unsigned loop) {
    return ShapedType::isDynamic(nest.extents[loop]);
  });
}

/// The tiling for the likely sizes, if any is worth it. Where the result's size
/// is dynamic, one for large results may follow.
static SmallVector<Tiling, 2> chooseTilings(const Nest &nest,
                                            const Product &product,
                                            const GPUMachine &machine) {
  Indices likely;
  for (unsigned loop : llvm::seq(nest.extents.size()))
    likely.push_back(nest.estimate(loop, kLikelyRows));
  int64_t depth = nest.estimate(product.terms, kLikelyDepth);
  int64_t processors = countProcessors(machine);
  Tile tile = describeTile(nest, product, machine);
  SmallVector<int64_t> sides = findSides(product, tile, machine);
  bool isKnown = isStatic(nest, nest.pointLoops);

  SmallVector<Tiling, 2> tilings;
  double least = INFINITY;
  for (int64_t side : sides) {
    if (!isKnown && side > kMaxGuessedSide)
      continue;
    tile.side = side;
    int64_t tiles = std::clamp<int64_t>(
        product.countTiles(likely, side).getConstant(), 1, INT32_MAX);
    // Should the tiles turn out to be many, their partial results would take
    // more memory than the product.
    int64_t most = isKnown ? std::max<int64_t>(2 * processors / tiles, 1) : 1;
    for (int64_t chunks = 1; chunks <= most; ++chunks) {
      double time = estimateTime({tile, chunks}, tiles, depth, processors);
      if (time < least && tiles * chunks >= kMinGroups) {
        least = time;
        tilings = {{tile, chunks}};
      }
    }
  }
  if (isKnown || tilings.empty())
    return tilings;
  for (int64_t side : sides) {
    tile.side = side;
    if (side > tilings[0].tile.side &&
        llvm::all_of(product.rows, [&](const Loops &loops) {
          return nest.estimate(loops, side) >= side;
        }))
      return {tilings[0], {tile, 1}};
  }
  return tilings;
}

/// 1 if the product fills tiles of this `side` and they the device, and else 0.
static Index isLargeEnough(OpBuilder &host, const Product &product,
                           const Indices &extents, int64_t side,
                           const GPUMachine &machine) {
  Index times = product.countTiles(extents, side) /
                (countProcessors(machine) * 3 / 4 + 1);
  for (const Loops &loops : product.rows)
    times = minimum(host, times, multiply(extents, loops) / side);
  return minimum(host, times, 1);
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

TileEmitter::TileEmitter(RunKernel &kernel, const Product &product,
                         const Tiling &tiling, const GPUMachine &machine)
    : kernel(kernel), product(product), tile(tiling.tile),
      chunks(tiling.chunks),
      multiplier(Multiplier::create(kernel, tile, machine)) {
  Index rest = kernel.group;
  for (unsigned factor : {1, 0}) {
    Index tiles = product.countTiles(kernel.extents, factor, tile.side);
    firstRows[factor] = rest % tiles * tile.side;
    rest = rest / tiles;
  }
  chunk = rest % chunks;
  matrix = rest / chunks;
}

SmallVector<std::pair<Index, Index>>
TileEmitter::getShare(unsigned factor) const {
  bool areTerms = tile.hasRunsOfTerms[factor];
  int64_t width = tile.getRunWidth();
  int64_t runsPerLine = (areTerms ? tile.getDepth() : tile.side) / width;
  int64_t lines = areTerms ? tile.side : tile.getDepth();
  Index along = kernel.thread % runsPerLine * width;
  SmallVector<std::pair<Index, Index>> share;
  for (int64_t line = 0; line < lines; line += kernel.threads / runsPerLine) {
    Index across = kernel.thread / runsPerLine + line;
    share.emplace_back(areTerms ? across : along, areTerms ? along : across);
  }
  return share;
}

/// Gives each run as a vector, which nothing waits for yet. What lies outside
/// the factor is read from its start instead.
Values TileEmitter::fetch(unsigned factor, Index slice) {
  auto confine = [&](const Loops &loops, Index step, int64_t unit) {
    Index count = kernel.count(loops);
    if (!(count % unit).is(0))
      step = kernel.select(kernel.isLess(step, count), step, 0);
    return Coordinate{loops, step};
  };
  SmallVector<Run> runs;
  for (auto [row, term] : getShare(factor)) {
    Coordinate along =
        confine(product.rows[factor], firstRows[factor] + row, tile.side);
    Coordinate across =
        confine(product.terms, slice * tile.getDepth() + term, tile.getDepth());
    if (tile.hasRunsOfTerms[factor])
      std::swap(along, across);
    runs.push_back(
        {along, tile.getRunWidth(), {{product.batch, matrix}, across}});
  }

  const Recipe &recipe = product.factors[factor];
  SmallVector<SmallVector<Values>> inputs =
      llvm::map_to_vector(recipe.inputs, [&](unsigned input) {
        return kernel.loadRuns(input, runs);
      });
  Values vectors;
  for (auto [number, run] : llvm::enumerate(runs)) {
    Values elements;
    SmallVector<Indices> counters = kernel.getCounters(run);
    for (int64_t element : llvm::seq(run.width)) {
      for (auto [input, loaded] : llvm::zip_equal(recipe.inputs, inputs))
        kernel.map(kernel.nest.op.getBlock()->getArgument(input),
                   loaded[number][element]);
      kernel.nest.op->walk([&](linalg::IndexOp index) {
        kernel.map(index,
                   counters[element][index.getDim()].materialize(kernel));
      });
      for (Operation *op : recipe.ops)
        kernel.copy(op);
      elements.push_back(kernel.get(recipe.value));
    }
    vectors.push_back(kernel.pack(elements));
  }
  return vectors;
}

/// Both factors are zero past the depth's end, so that no infinity is
/// multiplied by the padding. Rows past the end reach no result.
Value TileEmitter::clearEnd(unsigned factor, Index slice, Index term,
                            Value run) {
  Index depth = kernel.count(product.terms), first = slice * tile.getDepth();
  if ((depth % tile.getDepth()).is(0))
    return run;
  auto clear = [&]() -> Values {
    Type type = product.factors[factor].value.getType();
    Value zero = buildZero(kernel, kernel.getLoc(), type);
    Values elements = kernel.unpack(run, type);
    Index next = first + term;
    for (Value &element : elements) {
      element = kernel.select(kernel.isLess(next, depth), element, zero);
      next = next + (tile.hasRunsOfTerms[factor] ? 1 : 0);
    }
    return {kernel.pack(elements)};
  };
  return kernel.choose(kernel.isLess(depth, first + tile.getDepth()), clear,
                       [&] { return Values{run}; })[0];
}

void TileEmitter::stash(unsigned factor, Index slice, ValueRange runs) {
  Type type = product.factors[factor].value.getType();
  for (auto [place, run] : llvm::zip_equal(getShare(factor), runs)) {
    auto [row, term] = place;
    multiplier->store(factor, slice % 2, row, term,
                      kernel.unpack(clearEnd(factor, slice, term, run), type));
  }
}

Values TileEmitter::emitSums() {
  Index slices = divideUp(kernel.count(product.terms), tile.getDepth());
  Index begin = slices * chunk / chunks, end = slices * (chunk + 1) / chunks;
  auto step = [&](Index slice, ValueRange old) {
    Value isFetching = kernel.isLess(slice, end);
    std::array<Values, 2> runs;
    for (unsigned factor : {0, 1}) {
      Type type = VectorType::get(tile.getRunWidth(),
                                  product.factors[factor].value.getType());
      runs[factor] = kernel.choose(
          isFetching, [&] { return fetch(factor, slice); },
          [&] {
            return Values(
                getShare(factor).size(),
                arith::ConstantOp::create(kernel, kernel.getZeroAttr(type)));
          });
    }
    Values sums = kernel.choose(
        kernel.isLess(begin, slice),
        [&] { return multiplier->multiply((slice + 1) % 2, old); },
        [&] { return Values(old); });
    kernel.when(isFetching, [&] {
      for (unsigned factor : {0, 1})
        stash(factor, slice, runs[factor]);
    });
    kernel.barrier();
    return sums;
  };
  Values zeros(tile.side * tile.side / kernel.threads,
               buildZero(kernel, kernel.getLoc(), tile.sumType));
  return kernel.loop(begin, end + 1, 1, zeros, step);
}

void TileEmitter::storeSums(ArrayRef<Value> sums,
                            const std::optional<Access> &partials) {
  const Nest &nest = kernel.nest;
  unsigned chunkLoop = nest.extents.size();
  Access output = *kernel.getAccess(nest.op.getNumDpsInputs());
  auto isInside = [&](unsigned factor, Index row) {
    Index rows = kernel.count(product.rows[factor]);
    return (rows % tile.side).is(0) ? kernel.isLess(0, 1)
                                    : kernel.isLess(row, rows);
  };
  for (Multiplier::Result &result : multiplier->getResults(sums)) {
    Index row = firstRows[0] + result.row,
          column = firstRows[1] + result.column;
    Run run{
        {product.rows[1], column},
        static_cast<int64_t>(result.sums.size()),
        {{chunkLoop, chunk}, {product.batch, matrix}, {product.rows[0], row}}};
    Value hasRow = isInside(0, row);
    kernel.when(kernel.both(hasRow, isInside(1, column)), [&] {
      if (partials)
        return kernel.storeRun(result.sums, *partials, run);
      Values totals =
          nest.fill ? Values(run.width, kernel.get(nest.fill->getOperand(0)))
                    : kernel.loadRuns(output, run)[0];
      for (auto [total, sum] : llvm::zip_equal(totals, result.sums))
        total = arith::AddFOp::create(kernel, total, sum);
      kernel.storeRun(totals, output, run);
    });
  }
}

static void explainTilings(Location loc, ArrayRef<Tiling> tilings) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << "tiled: through shared memory, ";
  llvm::ListSeparator separator(" or ");
  for (const Tiling &tiling : tilings)
    stream << separator << tiling.tile.side << " x " << tiling.tile.side
           << " x " << tiling.tile.getDepth();
  const auto &[tile, chunks] = tilings[0];
  if (tile.usesTensorCores)
    stream << ", on tensor cores in " << (tile.factorType.isF32() ? "t" : "")
           << tile.factorType;
  if (chunks > 1)
    stream << ", with the depth in " << chunks << " parts";
  explain(loc, "kernels", text);
}

/// Launches nothing if `isChosen` is 0.
static void launchTiles(OpBuilder &host, const Nest &nest,
                        const Product &product, const Tiling &tiling,
                        Indices extents, Index isChosen,
                        const GPUMachine &machine, KernelLibrary &library) {
  extents.push_back(tiling.chunks);
  Partials partials(host, nest, extents,
                    llvm::to_vector(llvm::concat<const unsigned>(
                        product.batch, product.rows[0], product.rows[1])));
  RunKernel kernel(nest, extents, machine);
  // With dynamic sizes, the largest tile would spill to share a multiprocessor.
  // It may also have no room on chip to.
  if (tiling.tile.side > kMaxGuessedSide &&
      (nest.op.hasDynamicShape() ||
       2 * tiling.tile.countSharedBytes() > machine.sharedBytes))
    kernel.takeAllRegisters();
  TileEmitter emitter(kernel, product, tiling, machine);
  Values sums = emitter.emitSums();
  std::optional<Access> chunkResults;
  if (partials.buffer)
    chunkResults = kernel.getDenseAccess(partials.buffer, partials.loops);
  emitter.storeSums(sums, chunkResults);
  kernel.launch(library, product.countTiles(extents, tiling.tile.side) *
                             tiling.chunks * isChosen);
  partials.finish(machine, library);
}

bool device::tryLaunchMatmul(const Nest &nest, const GPUMachine &machine,
                             KernelLibrary &library) {
  std::optional<Product> product = Product::match(nest);
  if (!product || machine.threads < kGridThreads)
    return false;
  SmallVector<Tiling, 2> tilings = chooseTilings(nest, *product, machine);
  if (tilings.empty())
    return false;
  explainTilings(nest.op.getLoc(), tilings);

  OpBuilder host(nest.op);
  Indices extents = nest.getExtents(host);
  Index isLarge = 0;
  if (tilings.size() > 1) {
    isLarge =
        isLargeEnough(host, *product, extents, tilings[1].tile.side, machine);
    launchTiles(host, nest, *product, tilings[1], extents, isLarge, machine,
                library);
  }
  launchTiles(host, nest, *product, tilings[0], extents, 1 - isLarge, machine,
              library);
  return true;
}
