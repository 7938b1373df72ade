//===- Reductions.cpp - Reorder the terms of a reduction ------------------===//

#include "spool/Analysis/Reductions.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace spool;

Operation *spool::getAssociativeUpdate(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1)
    return nullptr;
  Value total = op.getRegionOutputArgs()[0];
  Operation *update =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  if (!total.hasOneUse() || *total.user_begin() != update ||
      !update->hasOneUse() || total.getType().isIndex() ||
      !isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp,
           arith::AddIOp, arith::MulIOp, arith::AndIOp, arith::OrIOp,
           arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp, arith::MinUIOp,
           complex::AddOp>(update))
    return nullptr;
  return update;
}

/// Rounding to 16 bits after each term makes the order matter.
static Operation *getReorderableUpdate(linalg::GenericOp op) {
  Operation *update = getAssociativeUpdate(op);
  return update &&
                 !isa<Float16Type, BFloat16Type>(update->getResult(0).getType())
             ? update
             : nullptr;
}

Operation *spool::getCombiner(linalg::GenericOp op) {
  Operation *update = getReorderableUpdate(op);
  return isa_and_present<complex::AddOp>(update) ? nullptr : update;
}

Operation *spool::getAdder(linalg::GenericOp op) {
  Operation *update = getReorderableUpdate(op);
  return isa_and_present<arith::AddFOp, complex::AddOp>(update) ? update
                                                                : nullptr;
}

bool spool::mayHaveNoTerms(linalg::LinalgOp op, OpOperand &output) {
  AffineMap map = op.getMatchingIndexingMap(&output);
  return llvm::any_of(
      llvm::enumerate(op.getStaticLoopRanges()), [&](auto loop) {
        return (ShapedType::isDynamic(loop.value()) || loop.value() == 0) &&
               !map.isFunctionOfDim(loop.index());
      });
}
