//===- Layouts.cpp - See through ops that rearrange a tensor --------------===//

#include "spool/Analysis/Layouts.h"

using namespace mlir;
using namespace spool;

static bool isStatic(Value tensor) {
  return cast<ShapedType>(tensor.getType()).hasStaticShape();
}

Value spool::skipReshapes(Value value) {
  // The limit keeps a walk over a chain of reshapes linear.
  for (int left = 8; left != 0; --left) {
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::ReshapeOp>(op) ||
        !isStatic(value) || !isStatic(op->getOperand(0)))
      break;
    value = op->getOperand(0);
  }
  return value;
}

bool spool::isCopy(linalg::GenericOp kernel) {
  Block *body = kernel.getBody();
  return kernel.getNumDpsInputs() == 1 && kernel.getNumResults() == 1 &&
         kernel.getNumReductionLoops() == 0 &&
         body->getTerminator()->getOperand(0) == body->getArgument(0);
}

AffineMap spool::getMapWithoutUnitDims(OpOperand &use) {
  auto kernel = cast<linalg::LinalgOp>(use.getOwner());
  ArrayRef<int64_t> shape = kernel.getShape(&use);
  llvm::SmallBitVector isUnit(shape.size());
  for (auto [dim, size] : llvm::enumerate(shape))
    isUnit[dim] = size == 1;
  return kernel.getMatchingIndexingMap(&use).dropResults(isUnit);
}

bool spool::isMatrixOf(Value tensor, int64_t rows, int64_t columns) {
  return llvm::equal(
      llvm::make_filter_range(cast<ShapedType>(tensor.getType()).getShape(),
                              [](int64_t size) { return size != 1; }),
      std::array{rows, columns});
}

Value spool::matchMatrixTranspose(Value value) {
  auto kernel = value.getDefiningOp<linalg::GenericOp>();
  if (!kernel || !isCopy(kernel))
    return {};
  AffineMap from = getMapWithoutUnitDims(kernel->getOpOperand(0));
  AffineMap to = getMapWithoutUnitDims(kernel->getOpOperand(1));
  return to.getNumResults() == 2 &&
                 llvm::equal(from.getResults(), llvm::reverse(to.getResults()))
             ? kernel.getInputs()[0]
             : Value();
}
