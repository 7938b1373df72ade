//===- Versions.cpp - Tensors that take turns in a buffer -----------------===//

#include "Versions.h"

#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

Value spool::getPreviousVersion(OpResult result) {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return update.getDpsInits()[number];
  if (isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
          tensor::ReshapeOp, rt::TakeOverOp>(op))
    return op->getOperand(0);
  if (!isa<scf::ForOp, scf::WhileOp>(op))
    return {};
  ValueRange inits = cast<LoopLikeOpInterface>(op).getInits();
  return number < inits.size() ? inits[number] : nullptr;
}
