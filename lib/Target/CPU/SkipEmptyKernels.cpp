//===- SkipEmptyKernels.cpp - Keep empty tensors from taking time ---------===//

#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace spool {
#define GEN_PASS_DEF_SKIPEMPTYKERNELSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Whether one of these loops could take very many steps around another that
/// takes none.
static bool maySpin(ArrayRef<int64_t> sizes) {
  constexpr int64_t kMaxIdleSteps = 1 << 20;
  auto numEmpty = llvm::count_if(sizes, [](int64_t size) {
    return ShapedType::isDynamic(size) || size == 0;
  });
  auto numLong =
      llvm::count_if(sizes, [](int64_t size) { return size > kMaxIdleSteps; });
  return numEmpty > 0 && numEmpty + numLong > 1;
}

static void runUnlessZero(OpBuilder &builder, ArrayRef<OpFoldResult> sizes,
                          ArrayRef<Operation *> ops) {
  Location loc = ops.back()->getLoc();
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  Value hasWork = arith::ConstantIntOp::create(builder, loc, 1, /*width=*/1);
  for (OpFoldResult size : sizes) {
    auto hasSteps = builder.createOrFold<arith::CmpIOp>(
        loc, arith::CmpIPredicate::sgt,
        getValueOrCreateConstantIndexOp(builder, loc, size), zero);
    hasWork = builder.createOrFold<arith::AndIOp>(loc, hasSteps, hasWork);
  }
  scf::YieldOp end = scf::IfOp::create(builder, loc, hasWork).thenYield();
  for (Operation *op : ops)
    op->moveBefore(end);
}

/// The fill that starts `kernel`'s totals. The two become one kernel if they
/// stay together, which they can unless the sum's own loops may spin.
static Operation *findFill(linalg::LinalgOp kernel) {
  auto fill = dyn_cast_if_present<linalg::FillOp>(kernel->getPrevNode());
  if (!fill || !llvm::equal(fill.getOutputs(), kernel.getDpsInits()) ||
      !kernel.getIndexingMapsArray().back().isProjectedPermutation())
    return nullptr;
  SmallVector<int64_t> summed;
  for (auto [loop, size] : llvm::enumerate(kernel.getStaticLoopRanges()))
    if (!kernel.getIndexingMapsArray().back().isFunctionOfDim(loop))
      summed.push_back(size);
  return maySpin(summed) ? nullptr : fill;
}

namespace {
struct SkipEmptyKernels
    : spool::impl::SkipEmptyKernelsPassBase<SkipEmptyKernels> {
  void runOnOperation() override {
    SetVector<Operation *> kernels;
    getOperation().walk([&](Operation *op) {
      auto kernel = dyn_cast<linalg::LinalgOp>(op);
      auto copy = dyn_cast<memref::CopyOp>(op);
      if (kernel ? maySpin(kernel.getStaticLoopRanges())
                 : copy && isa<MemRefType>(copy.getTarget().getType()) &&
                       maySpin(copy.getTarget().getType().getShape()))
        kernels.insert(op);
    });
    while (!kernels.empty()) {
      Operation *op = kernels.pop_back_val();
      auto kernel = dyn_cast<linalg::LinalgOp>(op);
      Operation *fill = kernel ? findFill(kernel) : nullptr;
      OpBuilder builder(op);
      SmallVector<Operation *> ops{op};
      SmallVector<OpFoldResult> sizes;
      if (fill) {
        if (!kernels.empty() && kernels.back() == fill)
          kernels.pop_back();
        ops.insert(ops.begin(), fill);
      }
      if (kernel && !fill)
        for (Range range : kernel.createLoopRanges(builder, op->getLoc()))
          sizes.push_back(range.size);
      else
        sizes = memref::getMixedSizes(builder, op->getLoc(),
                                      op->getOperands().back());
      runUnlessZero(builder, sizes, ops);
    }
  }
};
} // namespace
