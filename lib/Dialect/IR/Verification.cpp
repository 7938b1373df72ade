//===- Verification.cpp - Rules that several ops share --------------------===//

#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace spool;

static bool areCompatible(Type lhs, Type rhs) {
  if (!isa<TensorType>(lhs) || !isa<TensorType>(rhs))
    return lhs == rhs;
  return getElementTypeOrSelf(lhs) == getElementTypeOrSelf(rhs) &&
         succeeded(verifyCompatibleShape(lhs, rhs));
}

LogicalResult spool::verifyItem(Operation *op, Value container, Value item) {
  Type itemType = getItemType(container.getType());
  if (areCompatible(itemType, item.getType()))
    return success();
  return op->emitOpError("expects a value compatible with ")
         << itemType << ", but got " << item.getType();
}

LogicalResult spool::verifyRows(Operation *op, Value container, Value rows,
                                Value indices) {
  if (failed(verifyJoined(op, container, rows)))
    return failure();
  auto type = dyn_cast<RankedTensorType>(rows.getType());
  if (!type)
    return success();
  Type itemType = getItemType(container.getType());
  if (!areCompatible(itemType, type.clone(type.getShape().drop_front())))
    return op->emitOpError("expects rows compatible with ")
           << itemType << ", but got " << type;
  if (!indices)
    return success();
  return verifySize(op, "one index for each row", type.getDimSize(0),
                    cast<ShapedType>(indices.getType()).getDimSize(0));
}

LogicalResult spool::verifyJoined(Operation *op, Value container,
                                  Value joined) {
  auto type = cast<TensorType>(joined.getType());
  Type element = getElementTypeOrSelf(getItemType(container.getType()));
  if (type.getElementType() != element)
    return op->emitOpError("expects elements of type ")
           << element << ", but got " << type;
  if (type.hasRank() && type.getRank() == 0)
    return op->emitOpError("expects rank 1 or more, but got ") << type;
  return success();
}

LogicalResult spool::verifySlab(Operation *op, Value container, bool isSlab) {
  Type itemType = getItemType(container.getType());
  auto tensor = dyn_cast<TensorType>(itemType);
  if (!isSlab || (tensor && tensor.hasStaticShape()))
    return success();
  return op->emitOpError("expects a slab's items to have a static shape, "
                         "but got ")
         << itemType;
}

LogicalResult spool::verifySize(Operation *op, StringRef rule, int64_t wanted,
                                int64_t found) {
  if (ShapedType::isDynamic(wanted) || ShapedType::isDynamic(found) ||
      wanted == found)
    return success();
  return op->emitOpError("expects ")
         << rule << " (" << wanted << "), but got " << found;
}
