//===- Matmul.cpp - Tile a product through shared memory and registers ----===//
//
// A group of 16 by 16 threads computes a square tile of the result. For each
// slice of the depth it loads both operands' parts on chip, and each thread
// adds to the few results that it keeps in registers.
//
//===----------------------------------------------------------------------===//

#include "GridKernel.h"
#include "NestEmitter.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

constexpr int64_t kSide = 16;
constexpr int64_t kThreads = kSide * kSide;
constexpr int64_t kDepth = 16;
/// With fewer tiles, sharing out the terms keeps more of the device busy.
constexpr int64_t kMinTiles = 16;
/// Larger tiles are used once there is one for each part of a large GPU.
constexpr int64_t kManyTiles = 128;

namespace {
/// An operand, and the loops that index the result and it alone.
struct Factor {
  unsigned operand;
  SmallVector<unsigned> loops;
};

struct Product {
  static std::optional<Product> match(const Nest &nest);

  Index countTiles(ArrayRef<Index> extents, unsigned factor,
                   int64_t tile) const {
    return divideUp(multiply(extents, factors[factor].loops), tile);
  }
  Index countGroups(ArrayRef<Index> extents, int64_t tile) const {
    return multiply(extents, batch) * countTiles(extents, 0, tile) *
           countTiles(extents, 1, tile);
  }

  /// The second has the result's last dimension.
  std::array<Factor, 2> factors{{{0, {}}, {1, {}}}};
  SmallVector<unsigned> batch;
};
} // namespace

std::optional<Product> Product::match(const Nest &nest) {
  Block *body = nest.op.getBlock();
  if (!nest.product || nest.op.getNumDpsInputs() != 2 ||
      body->getOperations().size() != 3 ||
      !llvm::is_contained(nest.product->getOperands(), body->getArgument(0)) ||
      !llvm::is_contained(nest.product->getOperands(), body->getArgument(1)))
    return std::nullopt;
  Product product;
  SmallVector<AffineMap> maps = nest.op.getIndexingMapsArray();
  for (unsigned loop : nest.pointLoops) {
    bool isLeft = maps[0].isFunctionOfDim(loop);
    if (isLeft == maps[1].isFunctionOfDim(loop))
      product.batch.push_back(loop);
    else
      product.factors[isLeft ? 0 : 1].loops.push_back(loop);
  }
  if (product.factors[0].loops.empty() || product.factors[1].loops.empty())
    return std::nullopt;
  if (maps[2].getResults().back().isFunctionOfDim(
          product.factors[0].loops.back()))
    std::swap(product.factors[0], product.factors[1]);
  return product;
}

static void emitTile(KernelBuilder &kernel, const Nest &nest,
                     const Product &product, const Indices &extents,
                     int64_t repeats) {
  using Values = KernelBuilder::Values;
  NestEmitter emitter(kernel, nest, extents);
  int64_t tile = kSide * repeats;
  Type element = nest.product->getResult(0).getType();
  Value zero = buildZero(kernel, kernel.getLoc(), element);
  Index depth = multiply(extents, nest.termLoops);

  Indices counters(extents.size());
  std::array<Index, 2> firsts, counts;
  std::array<View, 2> parts;
  Index rest = kernel.group;
  for (unsigned side : {1, 0}) {
    Index tiles = product.countTiles(extents, side, tile);
    firsts[side] = rest % tiles * tile;
    rest = rest / tiles;
    counts[side] = multiply(extents, product.factors[side].loops);
    // The odd stride keeps a column in different banks.
    parts[side] = kernel.allocateOnChip(element, {kDepth, tile + 1});
  }
  delinearize(rest, extents, product.batch, counters);
  std::array<Index, 2> own{kernel.thread / kSide, kernel.thread % kSide};

  auto loadPart = [&](unsigned side, Index firstTerm) {
    const Factor &factor = product.factors[side];
    bool isAlongDepth =
        nest.hasAdjacentTerms(nest.op->getOpOperand(factor.operand));
    for (int64_t start = 0; start < tile * kDepth; start += kThreads) {
      Index place = kernel.thread + start;
      Index term = isAlongDepth ? place % kDepth : place / tile;
      Index row = isAlongDepth ? place / kDepth : place % tile;
      Value hasRow = kernel.isLess(firsts[side] + row, counts[side]);
      Value value = kernel.when(
          kernel.both(hasRow, kernel.isLess(firstTerm + term, depth)),
          [&] {
            Indices at = counters;
            delinearize(firsts[side] + row, extents, factor.loops, at);
            delinearize(firstTerm + term, extents, nest.termLoops, at);
            return emitter.loadOperand(factor.operand, at);
          },
          zero);
      kernel.store(value, parts[side], {term, row});
    }
  };
  auto addTerm = [&](Index term, ValueRange sums) {
    std::array<Values, 2> values;
    for (unsigned side : {0, 1})
      for (int64_t repeat : llvm::seq(repeats))
        values[side].push_back(
            kernel.load(parts[side], {term, own[side] + repeat * kSide}));
    Values next;
    for (Value lhs : values[0])
      for (Value rhs : values[1])
        next.push_back(
            math::FmaOp::create(kernel, lhs, rhs, sums[next.size()]));
    return next;
  };
  Values sums = kernel.loop(0, depth, kDepth, Values(repeats * repeats, zero),
                            [&](Index firstTerm, ValueRange old) {
                              loadPart(0, firstTerm);
                              loadPart(1, firstTerm);
                              kernel.barrier();
                              Values next =
                                  kernel.loop(0, kDepth, 1, old, addTerm);
                              kernel.barrier();
                              return next;
                            });

  for (int64_t number : llvm::seq(repeats * repeats)) {
    Index row = firsts[0] + own[0] + number / repeats * kSide;
    Index column = firsts[1] + own[1] + number % repeats * kSide;
    Value hasRow = kernel.isLess(row, counts[0]);
    kernel.when(kernel.both(hasRow, kernel.isLess(column, counts[1])), [&] {
      delinearize(row, extents, product.factors[0].loops, counters);
      delinearize(column, extents, product.factors[1].loops, counters);
      Value total = arith::AddFOp::create(
          kernel, emitter.loadInitial(0, counters), sums[number]);
      emitter.storeResult(total, 0, counters);
    });
  }
}

bool device::tryLaunchMatmul(const Nest &nest, KernelLibrary &library,
                             int64_t threads, int64_t sharedBytes) {
  std::optional<Product> product = Product::match(nest);
  if (!product || threads < kThreads ||
      llvm::any_of(
          product->factors,
          [&](const Factor &factor) {
            return nest.estimate(factor.loops, 256) < kSide;
          }))
    return false;
  Indices likely;
  for (unsigned loop : llvm::seq(nest.extents.size()))
    likely.push_back(nest.estimate(loop, 256));
  auto countLikelyGroups = [&](int64_t repeats) {
    return product->countGroups(likely, kSide * repeats).getConstant();
  };
  int64_t repeats = countLikelyGroups(4) >= kManyTiles ? 4 : 2;
  int64_t bytes = 2 * kDepth * (kSide * repeats + 1) *
                  getByteSize(nest.product->getResult(0).getType());
  if (countLikelyGroups(repeats) < kMinTiles || bytes > sharedBytes)
    return false;

  KernelBuilder kernel(nest.op, kThreads);
  Indices extents = nest.getExtents(kernel.host);
  emitTile(kernel, nest, *product, kernel.pass(extents), repeats);
  kernel.launch(library, product->countGroups(extents, kSide * repeats));
  return true;
}
