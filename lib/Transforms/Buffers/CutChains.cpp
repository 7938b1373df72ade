//===- CutChains.cpp - Keep long chains of updates cheap to bufferize -----===//

#include "PassDetail.h"
#include "Versions.h"

namespace spool {
#define GEN_PASS_DEF_CUTCHAINSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-cut-chains"
ALWAYS_ENABLED_STATISTIC(numCuts, "Cuts in long chains of updates");

constexpr unsigned kMaxLength = 16;
/// The time to type a buffer doubles with each branch that it has been through.
constexpr unsigned kBranchLength = 2;

namespace {
/// What leads to a tensor.
struct Chain {
  /// The updates since the last cut.
  unsigned length = 0;
  /// The version before the first cut, in the innermost block that has one.
  Value beforeCuts;
  /// Whether the tensor may be only a part of that buffer, or another one.
  bool isUnsure = false;
};

class Cutter {
public:
  void cutChainsIn(Block &block);

private:
  Chain follow(OpResult result);
  void cut(OpResult version);
  void rejoin(OpOperand &yielded);

  DenseMap<Value, Chain> chains;
};
} // namespace

static Value buildRead(OpBuilder &builder, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return bufferization::ToBufferOp::create(
      builder, tensor.getLoc(),
      MemRefType::get(type.getShape(), type.getElementType()), tensor,
      /*read_only=*/true);
}

/// A tensor in the same buffer, which the analysis takes for an unrelated one.
static Value detach(OpBuilder &builder, Value version) {
  return bufferization::ToTensorOp::create(
      builder, version.getLoc(), version.getType(), buildRead(builder, version),
      /*restrict=*/true, /*writable=*/true);
}

/// Folds away in the end, but leaves no other tensor alive in the buffer.
static Value writeNothing(OpBuilder &builder, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<OpFoldResult> zeros(type.getRank(), builder.getIndexAttr(0)),
      ones(type.getRank(), builder.getIndexAttr(1));
  Value nothing = bufferization::AllocTensorOp::create(
      builder, tensor.getLoc(),
      type.clone(SmallVector<int64_t>(type.getRank(), 0)), ValueRange());
  return tensor::InsertSliceOp::create(builder, tensor.getLoc(), nothing,
                                       tensor, zeros, zeros, ones);
}

Chain Cutter::follow(OpResult result) {
  Operation *op = result.getOwner();
  if (Value previous = getPreviousVersion(result)) {
    Chain chain = chains.lookup(previous);
    chain.length += isa<DestinationStyleOpInterface, LoopLikeOpInterface>(op);
    return chain;
  }
  if (isa<bufferization::AllocTensorOp>(op))
    return {};
  SmallVector<Value> sources(op->getOperands());
  bool isBranch = isa<scf::IfOp>(op);
  if (isBranch)
    sources = llvm::map_to_vector(op->getRegions(), [&](Region &region) {
      return region.front().getTerminator()->getOperand(
          result.getResultNumber());
    });
  Chain merged;
  for (Value source : sources) {
    Chain chain = chains.lookup(source);
    if (isBranch)
      merged.length = std::max(merged.length, chain.length + kBranchLength);
    merged.isUnsure |= !isBranch || chain.isUnsure ||
                       chain.beforeCuts != chains.lookup(sources[0]).beforeCuts;
    if (chain.beforeCuts &&
        (!merged.beforeCuts || merged.beforeCuts.getParentRegion()->isAncestor(
                                   chain.beforeCuts.getParentRegion())))
      merged.beforeCuts = chain.beforeCuts;
  }
  return merged;
}

void Cutter::cut(OpResult version) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(version.getUses()));
  Block *block = version.getParentBlock();
  OpBuilder builder(version.getOwner()->getNextNode());
  Value sole = writeNothing(builder, version);
  Value detached = detach(builder, sole);
  for (OpOperand *use : uses)
    use->set(detached);
  // Nothing else may take the buffer for its destination meanwhile.
  builder.setInsertionPoint(block->getTerminator());
  buildRead(builder, sole);

  Chain chain = chains[sole] = Chain(chains[version]);
  if (!chain.beforeCuts || chain.beforeCuts.getParentBlock() != block)
    chain = {0, sole};
  chain.length = 0;
  chains[detached] = chain;
  ++numCuts;
}

/// Outside of its block, the analysis must know where a tensor is.
void Cutter::rejoin(OpOperand &yielded) {
  Chain chain = chains.lookup(yielded.get());
  Operation *terminator = yielded.getOwner();
  if (!chain.beforeCuts ||
      chain.beforeCuts.getParentBlock() != terminator->getBlock())
    return;
  OpBuilder builder(terminator);
  Location loc = yielded.get().getLoc();
  if (chain.isUnsure) {
    yielded.set(bufferization::AllocTensorOp::create(
        builder, loc, cast<RankedTensorType>(yielded.get().getType()),
        ValueRange(), yielded.get()));
    return;
  }
  yielded.set(rt::TakeOverOp::create(builder, loc, chain.beforeCuts,
                                     detach(builder, yielded.get())));
  chains[yielded.get()] = Chain(chains[chain.beforeCuts]);
}

void Cutter::cutChainsIn(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          cutChainsIn(inner);
    for (OpResult result : op->getResults()) {
      auto type = dyn_cast<RankedTensorType>(result.getType());
      if (!type)
        continue;
      Chain chain = chains[result] = follow(result);
      // A chain that only passes through this block is cut outside of it.
      Value previous = getPreviousVersion(result);
      if (chain.length >= kMaxLength && type.getRank() > 0 &&
          (!previous || previous.getParentBlock() == &block))
        cut(result);
    }
  }
  for (OpOperand &yielded : block.getTerminator()->getOpOperands())
    rejoin(yielded);
}

namespace {
struct CutChains : spool::impl::CutChainsPassBase<CutChains> {
  void runOnOperation() override {
    if (getOperation().getBody().hasOneBlock())
      Cutter().cutChainsIn(getOperation().front());
  }
};
} // namespace
