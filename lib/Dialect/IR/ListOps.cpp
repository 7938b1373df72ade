//===- ListOps.cpp - Verifiers and folders of list ops --------------------===//

#include "Verification.h"

using namespace mlir;
using namespace spool;

template <typename OpT>
static LogicalResult verifyShapeOperands(OpT op) {
  if (op.getHasShape() || op.getShape().empty())
    return success();
  return op.emitOpError("has dimensions, but no has_shape");
}

template <typename OpT>
static LogicalResult verifySource(OpT op) {
  return success(succeeded(verifyShapeOperands(op)) &&
                 succeeded(verifySlab(op, op.getList(), op.getSlab())));
}

LogicalResult ListEmptyOp::verify() { return verifySource(*this); }

LogicalResult ListReserveOp::verify() { return verifySource(*this); }

LogicalResult ListFromTensorOp::verify() {
  if (failed(verifySource(*this)))
    return failure();
  return verifyRows(*this, getList(), getValue());
}

LogicalResult ListScatterOp::verify() {
  if (failed(verifySource(*this)))
    return failure();
  return verifyRows(*this, getList(), getValue(), getIndices());
}

LogicalResult ListSplitOp::verify() {
  if (failed(verifySource(*this)))
    return failure();
  return verifyJoined(*this, getList(), getValue());
}

LogicalResult ListSetOp::verify() {
  return verifyItem(*this, getList(), getValue());
}

LogicalResult ListAccumulateOp::verify() {
  return verifyItem(*this, getList(), getValue());
}

LogicalResult ListPushOp::verify() {
  return verifyItem(*this, getList(), getValue());
}

LogicalResult ListPopOp::verify() {
  if (failed(verifyShapeOperands(*this)))
    return failure();
  return verifyItem(*this, getList(), getValue());
}

LogicalResult ListScatterIntoOp::verify() {
  return verifyRows(*this, getList(), getValue(), getIndices());
}

LogicalResult ListGetOp::verify() {
  if (failed(verifyShapeOperands(*this)))
    return failure();
  return verifyItem(*this, getList(), getValue());
}

LogicalResult ListGatherOp::verify() {
  if (failed(verifyShapeOperands(*this)))
    return failure();
  return verifyRows(*this, getList(), getValue(), getIndices());
}

LogicalResult ListStackOp::verify() {
  if (failed(verifyShapeOperands(*this)))
    return failure();
  return verifyRows(*this, getList(), getValue());
}

LogicalResult ListConcatOp::verify() {
  if (failed(verifyShapeOperands(*this)))
    return failure();
  return verifyJoined(*this, getList(), getValue());
}

OpFoldResult ListLengthOp::fold(FoldAdaptor) {
  Operation *source = getList().getDefiningOp();
  if (auto reserve = dyn_cast_if_present<ListReserveOp>(source))
    return reserve.getSize();
  if (auto resize = dyn_cast_if_present<ListResizeOp>(source))
    return resize.getSize();
  if (isa_and_present<ListEmptyOp>(source))
    return Builder(getContext()).getIndexAttr(0);
  if (auto rows = dyn_cast_if_present<ListFromTensorOp>(source)) {
    TensorType type = rows.getValue().getType();
    if (type.hasRank() && !type.isDynamicDim(0))
      return Builder(getContext()).getIndexAttr(type.getDimSize(0));
  }
  return {};
}
