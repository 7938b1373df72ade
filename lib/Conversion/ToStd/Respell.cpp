//===- Respell.cpp - Avoid what upstream's lowering to LLVM gets wrong ----===//

#include "Lowerings.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/PlainSlices.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace spool::standard {

/// Upstream lowers a reshape to LLVM only if its sizes are not of type `index`.
/// They take over the source's guard, which would cost a copy.
static void respellReshape(Code &code, tensor::ReshapeOp reshape) {
  auto type = dyn_cast<RankedTensorType>(reshape.getType());
  if (!type || type.getRank() == 0 ||
      !getElementTypeOrSelf(reshape.getShape()).isIndex())
    return;
  code.setInsertionPoint(reshape);
  code.loc = reshape.getLoc();
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(type.getRank())) {
    Expr size = code.wrap(code.createOrFold<tensor::ExtractOp>(
        code.loc, reshape.getShape(), code.word(dim).value));
    sizes.push_back(castIndex(guard(size), code.getI64Type()));
  }
  reshape.getShapeMutable().set(code.make<tensor::FromElementsOp>(sizes));
  if (auto source = reshape.getSource().getDefiningOp<GuardOp>())
    reshape.getSourceMutable().set(source.getValue());
}

void respellViews(Code &code, func::FuncOp function) {
  function.walk([&](Operation *op) {
    code.setInsertionPoint(op);
    if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op))
      makePlainSlices(code, op);
  });
  function.walk([&](tensor::ReshapeOp op) { respellReshape(code, op); });
}

LogicalResult callLibm(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                      math::ErfOp, math::ErfcOp>();
  return applyPartialConversion(module, target, std::move(patterns));
}

} // namespace spool::standard
