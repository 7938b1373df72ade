//===- Normalize.cpp - Bring a program to a standard form -----------------===//

#include "DecomposeOps.h"
#include "IndexOps.h"
#include "PassDetail.h"
#include "Selects.h"
#include "spool/Dialect/Transforms/IrregularKernels.h"

#include "spool/Dialect/IR/Gradients.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static void replaceWithEmpty(IRRewriter &rewriter, ub::PoisonOp poison,
                             RankedTensorType type) {
  Value zero = arith::ConstantIndexOp::create(rewriter, poison.getLoc(), 0);
  rewriter.replaceOpWithNewOp<tensor::EmptyOp>(
      poison, type, SmallVector<Value>(type.getNumDynamicDims(), zero));
}

/// Upstream miscounts the steps of a loop whose span does not fit its counter,
/// and the last increment could wrap around.
static void widenCounter(OpBuilder &builder, scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  auto narrow = dyn_cast<IntegerType>(counter.getType());
  if (!narrow || narrow.getWidth() >= 64)
    return;
  Location loc = loop.getLoc();
  Type index = builder.getIndexType();
  for (OpOperand &bound :
       loop->getOpOperands().take_front(loop.getNumControlOperands()))
    bound.set(loop.getUnsignedCmp()
                  ? builder.createOrFold<arith::IndexCastUIOp>(loc, index,
                                                               bound.get())
                  : builder.createOrFold<arith::IndexCastOp>(loc, index,
                                                             bound.get()));
  loop.setUnsignedCmp(false);
  counter.setType(index);
  builder.setInsertionPointToStart(loop.getBody());
  auto original = arith::IndexCastOp::create(builder, loc, narrow, counter);
  counter.replaceAllUsesExcept(original, original);
}

/// Upstream leaves it to the caller that a kernel's operands agree in size.
static void checkLoopSizes(OpBuilder &builder, linalg::LinalgOp kernel) {
  Location loc = kernel.getLoc();
  SmallVector<Value> sizes(kernel.getNumLoops());
  for (OpOperand &operand : kernel->getOpOperands()) {
    AffineMap map = kernel.getMatchingIndexingMap(&operand);
    for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      Value size = linalg::createOrFoldDimOp(builder, loc, operand.get(),
                                             static_cast<int64_t>(dim));
      if (Value wanted = sizes[loop.getPosition()])
        buildCheckEqual(builder, loc, size, wanted,
                        "operands have sizes {} and {}, which must agree");
      else
        sizes[loop.getPosition()] = size;
    }
  }
}

/// A destination that only gives a shape would count as a use of its values.
static void dropUnreadDestinations(OpBuilder &builder,
                                   linalg::LinalgOp kernel) {
  for (OpOperand &output : kernel.getDpsInitsMutable()) {
    Value tensor = output.get();
    if (!isa<RankedTensorType>(tensor.getType()) ||
        tensor.getDefiningOp<tensor::EmptyOp>() ||
        kernel.payloadUsesValueFromOperand(&output) ||
        !kernel.getMatchingIndexingMap(&output).isPermutation())
      continue;
    SmallVector<Value> sizes =
        tensor::createDynamicDimValues(builder, kernel.getLoc(), tensor);
    output.set(tensor::EmptyOp::create(builder, kernel.getLoc(),
                                       tensor.getType(), sizes));
  }
}

namespace {
struct Normalize : spool::impl::NormalizePassBase<Normalize> {
  using Base::Base;

  static OpPassManager buildLoopLowering() {
    OpPassManager passes(func::FuncOp::getOperationName());
    passes.addPass(createLiftControlFlowToSCFPass());
    passes.addPass(createLowerAffinePass());
    return passes;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    buildLoopLowering().getDependentDialects(registry);
  }

  /// An access may also rely on its loop's bounds, or on a caller's checks.
  bool needsGuards() override { return true; }

  bool takesBranches() override { return true; }

  void rewriteFunction() override {
    if (!keepsStops)
      dropGradientMarks(getOperation());
    OpPassManager loopLowering = buildLoopLowering();
    if (failed(runPipeline(loopLowering, getOperation())))
      return signalPassFailure();
    decomposeOps(getOperation());
    replaceSelectsWithBranches(getOperation());
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (auto cast = dyn_cast<tensor::CastOp>(op)) {
        rewriter.replaceOp(op,
                           buildCheckedCast(rewriter, op->getLoc(),
                                            cast.getSource(), cast.getType()));
      } else if (auto poison = dyn_cast<ub::PoisonOp>(op)) {
        if (auto type = dyn_cast<RankedTensorType>(poison.getType()))
          replaceWithEmpty(rewriter, poison, type);
      } else if (auto buffer = dyn_cast<bufferization::AllocTensorOp>(op);
                 buffer && !buffer.getMemorySpace()) {
        // Later passes decide which tensors share a buffer.
        if (buffer.getCopy())
          rewriter.replaceOp(op, buffer.getCopy());
        else
          rewriter.replaceOpWithNewOp<tensor::EmptyOp>(
              op, buffer.getType(), buffer.getDynamicSizes());
      } else if (isa_and_present<index::IndexDialect>(op->getDialect())) {
        replaceIndexOp(rewriter, op);
      } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
        widenCounter(rewriter, loop);
      } else if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
        rewriter.replaceOpWithNewOp<CheckOp>(op, assertion.getArg(),
                                             ErrorCode::InvalidArgument,
                                             assertion.getMsg(), ValueRange());
      }
    });

    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseToLinalgConversionPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));

    getOperation().walk([&](linalg::LinalgOp kernel) {
      if (isa<linalg::FillOp>(kernel))
        return;
      rewriter.setInsertionPoint(kernel);
      if (kernel.hasDynamicShape())
        checkLoopSizes(rewriter, kernel);
      if (isIrregular(kernel))
        return replaceWithLoops(rewriter, kernel);
      dropUnreadDestinations(rewriter, kernel);
      if (!isa<linalg::GenericOp>(kernel))
        (void)linalg::generalizeNamedOp(rewriter, kernel);
    });
  }
};
} // namespace
