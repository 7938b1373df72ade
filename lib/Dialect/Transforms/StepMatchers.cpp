//===- StepMatchers.cpp - Small questions about a step's ops --------------===//

#include "StepMatchers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

bool spool::isZeros(Value value, unsigned depth) {
  if (matchPattern(value, m_PosZeroFloat()))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return false;
  if (auto kernel = dyn_cast<GenericOp>(op)) {
    if (kernel.getNumResults() != 1 || kernel.getNumReductionLoops() != 0)
      return false;
    Value element = kernel.getBody()->getTerminator()->getOperand(0);
    if (auto argument = dyn_cast<BlockArgument>(element);
        argument && argument.getOwner() == kernel.getBody())
      element = kernel->getOperand(argument.getArgNumber());
    return isZeros(element, depth - 1);
  }
  return isa<linalg::FillOp, tensor::CastOp, tensor::CollapseShapeOp,
             tensor::ExpandShapeOp, tensor::ExtractOp, tensor::ExtractSliceOp,
             tensor::ReshapeOp, tensor::SplatOp>(op) &&
         isZeros(op->getOperand(0), depth - 1);
}

bool spool::isStaticStep(GenericOp kernel) {
  return kernel.getNumResults() == 1 && getLoop(kernel) &&
         llvm::all_of(kernel->getOperandTypes(), [](Type type) {
           auto tensor = dyn_cast<RankedTensorType>(type);
           return tensor && tensor.hasStaticShape() &&
                  tensor.getNumElements() != 0;
         });
}

bool spool::onlyAdds(GenericOp kernel) {
  Block *body = kernel.getBody();
  auto add =
      body->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  return add && body->getNumArguments() >= 2 &&
         llvm::is_contained(add->getOperands(), body->getArgument(0)) &&
         llvm::is_contained(add->getOperands(), body->getArgument(1));
}
