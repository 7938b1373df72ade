//===- ArrayOps.cpp - Verifiers and folders of array and stack ops --------===//

#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace spool;

LogicalResult ArrayCreateOp::verify() {
  auto itemType = cast<TensorType>(getType().getItemType());
  std::optional<ArrayRef<int64_t>> declared = getElementShape();
  auto agree = [](int64_t size, int64_t bound) {
    return size < 0 || ShapedType::isDynamic(bound) || size == bound;
  };
  if (declared && itemType.hasRank() &&
      !llvm::equal(*declared, itemType.getShape(), agree))
    return emitOpError("expects an element_shape compatible with ")
           << itemType << ", but got [" << *declared << "]";
  return verifySlab(*this, getArray(), getSlab());
}

LogicalResult ArrayReadOp::verify() {
  return verifyItem(*this, getArray(), getValue());
}

LogicalResult ArrayWriteOp::verify() {
  return verifyItem(*this, getArray(), getValue());
}

LogicalResult ArrayScatterOp::verify() {
  return verifyRows(*this, getArray(), getValue(), getIndices());
}

LogicalResult ArrayGatherOp::verify() {
  return verifyRows(*this, getArray(), getValue(), getIndices());
}

LogicalResult ArrayConcatOp::verify() {
  return verifyJoined(*this, getArray(), getValue());
}

LogicalResult ArraySplitOp::verify() {
  return verifyJoined(*this, getArray(), getValue());
}

OpFoldResult ArraySizeOp::fold(FoldAdaptor) {
  auto create = getArray().getDefiningOp<ArrayCreateOp>();
  if (!create || create.getDynamicSize())
    return {};
  // This op fails once the array is closed, here or through another handle.
  auto mayClose = [&](Operation *user) {
    return user->getDialect() != create->getDialect() ||
           isa<ArrayCloseOp>(user);
  };
  if (llvm::any_of(create->getUsers(), mayClose))
    return {};
  return create.getSize();
}

LogicalResult ArrayGradOp::verify() {
  Type forward = getElementTypeOrSelf(getArray().getType().getItemType());
  if (getElementTypeOrSelf(getType().getItemType()) == forward)
    return success();
  return emitOpError("expects an accumulator of ")
         << forward << ", but got " << getType();
}

LogicalResult StackCreateOp::verify() {
  return verifySlab(*this, getStack(), getSlab());
}

LogicalResult StackPushOp::verify() {
  return verifyItem(*this, getStack(), getValue());
}

LogicalResult StackPopOp::verify() {
  return verifyItem(*this, getStack(), getValue());
}
