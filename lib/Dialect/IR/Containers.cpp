//===- Containers.cpp - Questions about any op on a container -------------===//

#include "spool/Dialect/IR/Containers.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace spool;

Value spool::detail::findContainer(Operation *op) {
  Value first = op->getOperand(0);
  return getItemType(first.getType()) ? first : op->getResult(0);
}

MixedShape spool::detail::toMixedShape(DenseI64ArrayAttr sizes) {
  if (!sizes)
    return std::nullopt;
  return getAsIndexOpFoldResult(sizes.getContext(), sizes.asArrayRef());
}

MixedShape spool::detail::toMixedShape(bool hasRank, ValueRange sizes) {
  if (!hasRank)
    return std::nullopt;
  return getAsOpFoldResult(sizes);
}

bool spool::updatesList(Operation *op) {
  auto update = dyn_cast<ContainerOpInterface>(op);
  return update && update.getUpdated();
}

template <typename AccessT>
static AccessT matchAccessToEnd(Operation *op) {
  auto access = dyn_cast_if_present<AccessT>(op);
  if (!access || access.getValueForm() != ValueForm::Item || access.getIndex())
    return {};
  return access;
}

WriteOpInterface spool::matchPush(Operation *op) {
  return matchAccessToEnd<WriteOpInterface>(op);
}

ReadOpInterface spool::matchPop(Operation *op) {
  return matchAccessToEnd<ReadOpInterface>(op);
}

ContainerOpInterface spool::matchContainerUse(OpOperand &use) {
  if (use.getOperandNumber() != 0)
    return {};
  return dyn_cast<ContainerOpInterface>(use.getOwner());
}

bool spool::alwaysFits(Type type, ContainerOpInterface op) {
  MixedShape shape = op.getDeclaredShape();
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto allows = [](OpFoldResult declared, int64_t size) {
    return isConstantIntValue(declared, -1) ||
           (size >= 0 && isConstantIntValue(declared, size));
  };
  return !shape || (tensor && llvm::equal(*shape, tensor.getShape(), allows));
}

bool spool::hasFullShape(ContainerOpInterface op) {
  MixedShape shape = op.getDeclaredShape();
  return shape && llvm::all_of(*shape, [](OpFoldResult size) {
           return getConstantIntValue(size).value_or(-1) >= 0;
         });
}
