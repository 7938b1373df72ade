//===- Bufferize.cpp - Give tensors buffers -------------------------------===//

#include "PassDetail.h"

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"

namespace spool {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// One-Shot Bufferize takes a wrap for a read that is over at once, and so may
/// reuse the buffer afterwards.
static bool mayChangeAfter(rt::WrapOp wrap) {
  Value root = getViewRoot(wrap.getBuffer());
  if (auto view = getViewBase(wrap.getBuffer()).getDefiningOp<rt::ViewOp>();
      view && view.getWritable())
    return true;
  if (isa<rt::RefType>(root.getType()) ||
      root.getDefiningOp<memref::GetGlobalOp>())
    return false;
  if (!root.getDefiningOp<memref::AllocOp>())
    return true;
  Block *block = root.getParentBlock();
  Operation *point = block->findAncestorOpInBlock(*wrap);
  return llvm::any_of(getUsesThroughViews(root), [&](OpOperand *use) {
    if (isa<rt::WrapOp>(use->getOwner()))
      return false;
    if (!isPlainAccess(*use))
      return true;
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    return isWrite(*use) && !user->isBeforeInBlock(point);
  });
}

static void copyBeforeWrap(rt::WrapOp wrap) {
  OpBuilder builder(wrap);
  Location loc = wrap.getLoc();
  Value buffer = wrap.getBuffer();
  Value copy = memref::AllocOp::create(
      builder, loc, memref::getMixedSizes(builder, loc, buffer),
      getElementTypeOrSelf(buffer));
  memref::CopyOp::create(builder, loc, buffer, copy);
  wrap.getBufferMutable().set(copy);
}

/// Whether no op can write to the buffer of `tensor` through it or its views.
static bool isOnlyRead(Value tensor) {
  return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<tensor::ExtractSliceOp, tensor::ExpandShapeOp,
            tensor::CollapseShapeOp, tensor::CastOp, tensor::ReshapeOp>(user))
      return isOnlyRead(user->getResult(0));
    if (auto update = dyn_cast<DestinationStyleOpInterface>(user))
      return !update.isDpsInit(&use);
    return isa<tensor::ExtractOp, tensor::DimOp, bufferization::AllocTensorOp,
               bufferization::ToBufferOp>(user);
  });
}

static bool hasWholeBuffer(Value tensor) {
  while (auto kernel = tensor.getDefiningOp<linalg::LinalgOp>())
    tensor = kernel.getDpsInits()[cast<OpResult>(tensor).getResultNumber()];
  if (auto view = tensor.getDefiningOp<bufferization::ToTensorOp>())
    return cast<MemRefType>(view.getBuffer().getType())
        .getLayout()
        .isIdentity();
  return isa_and_present<arith::ConstantOp, bufferization::AllocTensorOp>(
      tensor.getDefiningOp());
}

/// The analysis of each use looks at all the others, which is quadratic for the
/// weights of an unrolled model. Uses that only read can be kept apart.
static void separateReads(Operation *op) {
  constexpr unsigned kManyUses = 32;
  for (Value tensor : op->getResults()) {
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    if (!type || !tensor.hasNUsesOrMore(kManyUses) || !hasWholeBuffer(tensor) ||
        !isOnlyRead(tensor))
      continue;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(tensor.getUses()));
    OpBuilder builder(op->getNextNode());
    Value buffer = bufferization::ToBufferOp::create(
        builder, op->getLoc(),
        MemRefType::get(type.getShape(), type.getElementType()), tensor,
        /*read_only=*/true);
    for (OpOperand *use : uses)
      use->set(bufferization::ToTensorOp::create(builder, op->getLoc(), type,
                                                 buffer,
                                                 /*restrict=*/true));
  }
}

/// The stack has no limit that Spool could check, and a loop would never give
/// it back. Small buffers are put on it again later.
static void moveToHeap(memref::AllocaOp buffer) {
  IRRewriter(buffer).replaceOpWithNewOp<memref::AllocOp>(
      buffer, buffer.getType(), buffer.getDynamicSizes(),
      buffer.getSymbolOperands(), buffer.getAlignmentAttr());
}

/// A copy of a reshaped tensor asks it for its sizes, which hides that they are
/// those of other buffers. Their list has become one store for each.
static void useListedSize(memref::DimOp dim) {
  auto reshape = dim.getSource().getDefiningOp<memref::ReshapeOp>();
  auto list =
      reshape ? reshape.getShape().getDefiningOp<memref::AllocOp>() : nullptr;
  if (!list || !list.getType().getElementType().isIndex() ||
      !dim.getConstantIndex())
    return;
  SmallVector<Value> sizes;
  for (Operation *user : list->getUsers()) {
    if (isa<memref::ReshapeOp>(user))
      continue;
    auto store = dyn_cast<memref::StoreOp>(user);
    if (!store || !getConstantIntValue(store.getIndices()[0]) ||
        user->getBlock() != reshape->getBlock() ||
        !user->isBeforeInBlock(reshape))
      return;
    if (getConstantIntValue(store.getIndices()[0]) == dim.getConstantIndex())
      sizes.push_back(store.getValue());
  }
  if (sizes.size() == 1)
    dim.replaceAllUsesWith(sizes[0]);
}

namespace {
struct Bufferize : spool::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    getOperation().walk(moveToHeap);
    getOperation().walk(separateReads);
    bufferization::OneShotBufferizationOptions options;
    options.allowReturnAllocsFromLoops = true;
    options.bufferAlignment = abi::kAlignment;
    bufferization::BufferizationState state;
    if (failed(runOneShotBufferize(getOperation(), options, state)))
      return signalPassFailure();

    getOperation().walk(useListedSize);

    // Decide first: a copy that is added would look like one more use.
    SmallVector<rt::WrapOp> unsafe;
    getOperation().walk([&](rt::WrapOp wrap) {
      if (auto cast = wrap.getBuffer().getDefiningOp<memref::CastOp>())
        wrap.getBufferMutable().set(cast.getSource());
      MemRefType type = wrap.getBuffer().getType();
      if (!type.areTrailingDimsContiguous(type.getRank()) ||
          (wrap.getKept() && mayChangeAfter(wrap)))
        unsafe.push_back(wrap);
    });
    llvm::for_each(unsafe, copyBeforeWrap);
  }
};
} // namespace
