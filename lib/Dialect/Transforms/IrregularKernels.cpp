//===- IrregularKernels.cpp - Kernels that must be plain loops ------------===//

#include "spool/Dialect/Transforms/IrregularKernels.h"

#include "PassDetail.h"

#include "spool/Analysis/Reductions.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace spool;

/// Whether the kernel either reads or overwrites each element of `output`.
static bool reachesEveryElement(linalg::LinalgOp kernel, OpOperand &output) {
  AffineMap map = kernel.getMatchingIndexingMap(&output);
  auto coversDim = [](AffineExpr subscript, int64_t size) {
    return isa<AffineDimExpr>(subscript) || size == 1;
  };
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::equal(map.getResults(), kernel.getShape(&output), coversDim) &&
         (kernel.payloadUsesValueFromOperand(&output) ||
          !mayHaveNoTerms(kernel, output));
}

bool spool::isIrregular(linalg::LinalgOp kernel) {
  return !llvm::all_of(kernel.getDpsInitsMutable(),
                       [&](OpOperand &output) {
                         return reachesEveryElement(kernel, output);
                       }) ||
         !llvm::all_of(llvm::make_pointer_range(*kernel.getBlock()),
                       isMemoryEffectFree);
}

/// Gives the versions of `outputs` that have the kernel's results at `point`.
static scf::ValueVector buildPoint(OpBuilder &builder, linalg::LinalgOp kernel,
                                   ValueRange point, ValueRange outputs) {
  Location loc = kernel.getLoc();
  auto locate = [&](OpOperand &operand) {
    return affine::expandAffineMap(
               builder, loc, kernel.getMatchingIndexingMap(&operand), point)
        .value_or(SmallVector<Value, 8>());
  };
  SmallVector<Value> operands = kernel.getDpsInputs();
  llvm::append_range(operands, outputs);
  IRMapping mapping;
  for (OpOperand *operand : kernel.getOpOperandsMatchingBBargs()) {
    Value value = operands[operand->getOperandNumber()];
    if (isa<TensorType>(value.getType()))
      value = tensor::ExtractOp::create(builder, loc, value, locate(*operand));
    mapping.map(kernel.getMatchingBlockArgument(operand), value);
  }
  for (Operation &op : kernel.getBlock()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      mapping.map(index.getResult(), point[index.getDim()]);
    else
      builder.clone(op, mapping);
  }

  scf::ValueVector updated;
  for (auto [operand, output, result] :
       llvm::zip_equal(kernel.getDpsInitsMutable(), outputs,
                       kernel.getBlock()->getTerminator()->getOperands()))
    updated.push_back(tensor::InsertOp::create(builder, loc,
                                               mapping.lookupOrDefault(result),
                                               output, locate(operand)));
  return updated;
}

void spool::replaceWithLoops(RewriterBase &rewriter, linalg::LinalgOp kernel) {
  if (kernel.hasPureBufferSemantics()) {
    if (succeeded(linalg::linalgOpToLoops(rewriter, kernel)))
      rewriter.eraseOp(kernel);
    return;
  }
  Location loc = kernel.getLoc();
  auto [starts, ends, steps] =
      getOffsetsSizesAndStrides(kernel.createLoopRanges(rewriter, loc));
  auto toValues = [&](ArrayRef<OpFoldResult> bounds) {
    return getValueOrCreateConstantIndexOp(rewriter, loc, bounds);
  };
  scf::LoopNest nest = scf::buildLoopNest(
      rewriter, loc, toValues(starts), toValues(ends), toValues(steps),
      kernel.getDpsInits(),
      [&](OpBuilder &body, Location, ValueRange point, ValueRange outputs) {
        return buildPoint(body, kernel, point, outputs);
      });
  rewriter.replaceOp(kernel, nest.results);
}
