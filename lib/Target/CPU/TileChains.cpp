//===- TileChains.cpp - Keep large temporaries in cache -------------------===//

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_TILECHAINSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-cpu-tile-chains"
ALWAYS_ENABLED_STATISTIC(numTiled, "Chains of kernels tiled");

using linalg::GenericOp;

/// A tile fits the second caches of a few cores, and is enough work to share.
constexpr int64_t kTileBytes = 1536 << 10;
/// A smaller temporary stays in the last cache by itself.
constexpr int64_t kMinBytes = 8 << 20;
/// Fewer rows would not pay for reading the other operands again.
constexpr int64_t kMinRows = 48;
/// Upstream copies a kernel for each path to it, before they are merged again.
constexpr int64_t kMaxPaths = 32;

namespace {
/// The kernels that can compute just the part which a tile of the last needs.
class Chain {
public:
  /// `tiled` are loops of `last`.
  Chain(GenericOp last, ArrayRef<unsigned> tiled);

  bool contains(Operation *op) const { return members.contains(op); }
  /// How many of the kernels give a tensor of `bytes` or more.
  int64_t countLarge(int64_t bytes) const {
    return llvm::count_if(members, [&](const auto &member) {
      return getByteSize(member.first->getResult(0).getType()) >= bytes;
    });
  }

private:
  struct Member {
    SmallVector<unsigned> tiledLoops;
    int64_t numPaths = 0;
  };
  std::optional<Member> join(GenericOp producer) const;

  llvm::MapVector<Operation *, Member> members;
};
} // namespace

static bool canTile(GenericOp op) {
  return op && op.hasPureTensorSemantics() && op.getNumResults() == 1 &&
         !op.hasDynamicShape() &&
         !llvm::is_contained(op.getStaticLoopRanges(), 0) &&
         op.getIndexingMapsArray().back().isProjectedPermutation() &&
         llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
           return map.isProjectedPermutation(/*allowZeroInResults=*/true);
         });
}

/// Fails unless each tile of the users needs a tile of `producer` of its own.
std::optional<Chain::Member> Chain::join(GenericOp producer) const {
  if (!canTile(producer))
    return std::nullopt;
  Member joined;
  for (OpOperand &use : producer->getUses()) {
    const auto *user = members.find(use.getOwner());
    if (user == members.end() ||
        user->first->getBlock() != producer->getBlock())
      return std::nullopt;
    AffineMap read = cast<GenericOp>(user->first).getMatchingIndexingMap(&use);
    SmallVector<unsigned> loops;
    for (unsigned loop : user->second.tiledLoops) {
      std::optional<unsigned> dim =
          read.getResultPosition(getAffineDimExpr(loop, read.getContext()));
      if (!dim)
        return std::nullopt;
      loops.push_back(
          producer.getIndexingMapsArray().back().getDimPosition(*dim));
    }
    if (joined.numPaths != 0 && loops != joined.tiledLoops)
      return std::nullopt;
    joined = {loops, joined.numPaths + user->second.numPaths};
  }
  return joined.numPaths <= kMaxPaths ? std::optional(joined) : std::nullopt;
}

Chain::Chain(GenericOp last, ArrayRef<unsigned> tiled) {
  members[last] = {llvm::to_vector(tiled), 1};
  // A producer is tried again with each of its users, so it joins with the
  // last.
  for (size_t next = 0; next < members.size(); ++next)
    for (Value operand : members.begin()[next].first->getOperands())
      if (auto producer = operand.getDefiningOp<GenericOp>();
          !contains(producer))
        if (std::optional<Member> member = join(producer))
          members[producer] = *member;
}

/// Sizes for the parallel loops that index `input`, and 0 for the others.
static SmallVector<int64_t> chooseTile(GenericOp op, OpOperand &input) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges(), tile(sizes.size());
  SmallVector<unsigned> loops;
  int64_t bytes = getByteSize(input.get().getType());
  for (AffineExpr subscript : op.getMatchingIndexingMap(&input).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(subscript);
    if (loop && op.getIteratorTypesArray()[loop.getPosition()] ==
                    utils::IteratorType::parallel) {
      loops.push_back(loop.getPosition());
      bytes /= sizes[loop.getPosition()];
    }
  }
  int64_t room = std::max(kTileBytes / bytes, kMinRows);
  for (unsigned loop : llvm::reverse(loops)) {
    int64_t size = sizes[loop];
    if (size <= room) {
      room /= size;
      continue;
    }
    // Tiles of one size keep their static shapes.
    tile[loop] = room;
    for (int64_t even = room; 2 * even > room && size % tile[loop] != 0; --even)
      if (size % even == 0)
        tile[loop] = even;
    room = 1;
  }
  return tile;
}

/// Adds the kernels that are left without a use to `replaced`.
static bool tileFrom(IRRewriter &rewriter, GenericOp last, OpOperand &input,
                     DenseSet<Operation *> &replaced) {
  int64_t bytes = getByteSize(input.get().getType());
  if (bytes < kMinBytes || bytes / 4 <= getByteSize(last.getType(0)))
    return false;
  SmallVector<int64_t> tile = chooseTile(last, input);
  auto tiled =
      llvm::filter_to_vector(llvm::seq(last.getNumLoops()),
                             [&](unsigned loop) { return tile[loop] != 0; });
  Chain chain(last, tiled);
  if (tiled.empty() || chain.countLarge(bytes) < 2)
    return false;

  scf::SCFTileAndFuseOptions options;
  options.tilingOptions.setTileSizes(
      getAsIndexOpFoldResult(last.getContext(), tile));
  options.setFusionControlFn(
      [&](tensor::ExtractSliceOp, OpResult producer,
          bool) -> std::optional<scf::SCFTileAndFuseOptions::ControlFnResult> {
        if (chain.contains(producer.getOwner()) ||
            isa<linalg::FillOp>(producer.getOwner()))
          return scf::SCFTileAndFuseOptions::ControlFnResult{};
        return std::nullopt;
      });
  Location loc = last.getLoc();
  auto result = scf::tileConsumerAndFuseProducersUsingSCF(
      rewriter, cast<TilingInterface>(*last), options);
  if (failed(result))
    return false;
  rewriter.replaceOp(last, result->replacements.lookup(last.getResult(0)));
  result->loops.front()->walk([&](tensor::ExtractSliceOp slice) {
    if (!slice.getSource().getDefiningOp<tensor::EmptyOp>())
      return;
    rewriter.setInsertionPoint(slice);
    rewriter.replaceOpWithNewOp<tensor::EmptyOp>(slice, slice.getType(),
                                                 slice.getSizes());
  });
  replaced.insert_range(result->fusedProducers);
  explain(loc, "fuse", "fused: it and the kernels before it go tile by tile");
  ++numTiled;
  return true;
}

namespace {
struct TileChains : spool::impl::TileChainsPassBase<TileChains> {
  void runOnOperation() override {
    SmallVector<GenericOp> reductions;
    getOperation().walk([&](GenericOp op) {
      if (canTile(op) && op.getNumReductionLoops() != 0)
        reductions.push_back(op);
    });
    IRRewriter rewriter(&getContext());
    DenseSet<Operation *> replaced;
    for (GenericOp op : llvm::reverse(reductions))
      if (!replaced.contains(op))
        for (OpOperand *input : op.getDpsInputOperands())
          if (input->get().getDefiningOp<GenericOp>() &&
              tileFrom(rewriter, op, *input, replaced))
            break;
  }
};
} // namespace
