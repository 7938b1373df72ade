//===- ExpandMath.cpp - Expand math that has no instruction ---------------===//

#include "spool/Conversion/InlineMath.h"
#include "spool/Conversion/Passes.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace spool {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static bool isHalf(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

/// Has `op` work in f32. Upstream's emulation drops the rounding between ops,
/// which TensorFlow keeps.
static void computeInSingle(Operation *op) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Type single = builder.getF32Type();
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = operand.get().getType(); isHalf(type))
      operand.set(arith::ExtFOp::create(builder, loc, withElement(type, single),
                                        operand.get()));
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    Type type = result.getType();
    if (!isHalf(type))
      continue;
    result.setType(withElement(type, single));
    auto rounded = arith::TruncFOp::create(builder, loc, type, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

static bool needsSingle(Operation *op) {
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op))
    return false;
  auto isDouble = [](Type type) { return getElementTypeOrSelf(type).isF64(); };
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      !isDouble(op->getOperand(0).getType()) &&
      !isDouble(op->getResult(0).getType()))
    return false;
  return llvm::any_of(op->getOperandTypes(), isHalf) ||
         llvm::any_of(op->getResultTypes(), isHalf);
}

namespace {
struct ExpandMath : spool::impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (needsSingle(op))
        computeInSingle(op);
      if (approximate)
        inlineMath(op);
    });

    RewritePatternSet patterns(&getContext());
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    // LLVM has no intrinsic for these, and upstream's formulas for some of them
    // lose all precision near zero.
    target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp,
                        math::CbrtOp, math::ErfOp, math::ErfcOp, math::ExpM1Op,
                        math::Log1pOp>();
    populateMathToLibmConversionPatterns(patterns);
    target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                        arith::FloorDivSIOp>();
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    target.addDynamicallyLegalOp<arith::ExtFOp, arith::TruncFOp>(
        [](Operation *op) {
          return !getElementTypeOrSelf(op->getOperand(0)).isBF16() &&
                 !getElementTypeOrSelf(op->getResult(0)).isBF16();
        });
    arith::populateExpandBFloat16Patterns(patterns);
    if (approximate) {
      target.addDynamicallyLegalOp<math::LogOp, math::TanhOp>(
          [](Operation *op) {
            return !getElementTypeOrSelf(op->getResult(0)).isF32();
          });
      populateMathPolynomialApproximationPatterns(
          patterns,
          [](StringRef name) {
            return name == "math.log" || name == "math.tanh";
          },
          /*benefit=*/2);
    }
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
