//===- Verification.cpp - Verifiers of the ops on containers --------------===//
//
// These look at types and attributes alone, since a stock pass may make any
// operand a constant. A read may ask for a shape that contradicts the item
// type: TensorFlow refuses that only when the op runs.
//
//===----------------------------------------------------------------------===//

#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace spool;

LogicalResult spool::verifySize(Operation *op, StringRef rule, int64_t wanted,
                                int64_t found) {
  if (ShapedType::isDynamic(wanted) || ShapedType::isDynamic(found) ||
      wanted == found)
    return success();
  return op->emitOpError("expects ")
         << rule << " (" << wanted << "), but got " << found;
}

static bool areCompatible(Type lhs, Type rhs) {
  if (!isa<TensorType>(lhs) || !isa<TensorType>(rhs))
    return lhs == rhs;
  return getElementTypeOrSelf(lhs) == getElementTypeOrSelf(rhs) &&
         succeeded(verifyCompatibleShape(lhs, rhs));
}

static RankedTensorType dropFront(RankedTensorType type, int64_t count = 1) {
  return type.clone(type.getShape().drop_front(count));
}

static LogicalResult verifyAccess(AccessOpInterface op, Type itemType) {
  Type valueType = op.getValue().getType();
  if (op.getValueForm() == ValueForm::Item) {
    if (areCompatible(itemType, valueType))
      return success();
    return op.emitOpError("expects a value compatible with ")
           << itemType << ", but got " << valueType;
  }

  Type element = getElementTypeOrSelf(itemType);
  if (getElementTypeOrSelf(valueType) != element)
    return op.emitOpError("expects elements of type ")
           << element << ", but got " << valueType;
  auto type = dyn_cast<RankedTensorType>(valueType);
  if (!type)
    return success();
  if (type.getRank() == 0)
    return op.emitOpError("expects rank 1 or more, but got ") << type;

  Type rowType = itemType;
  if (op.getValueForm() == ValueForm::Joined) {
    // Scalars cannot be joined, but a container may hold none of them.
    auto part = dyn_cast<RankedTensorType>(itemType);
    if (!part || part.getRank() == 0)
      return success();
    rowType = dropFront(part);
  }
  if (!areCompatible(rowType, dropFront(type)))
    return op.emitOpError("expects rows compatible with ")
           << rowType << ", but got " << type;
  if (Value indices = op.getIndices())
    return verifySize(op, "one index for each row", type.getDimSize(0),
                      cast<ShapedType>(indices.getType()).getDimSize(0));
  return success();
}

LogicalResult spool::detail::verifyContainerOp(Operation *op) {
  bool hasStrayDimensions =
      TypeSwitch<Operation *, bool>(op)
          .Case<ListConcatOp, ListEmptyOp, ListFromTensorOp, ListGatherOp,
                ListGetOp, ListPopOp, ListReserveOp, ListScatterOp, ListSplitOp,
                ListStackOp>([](auto shaped) {
            return !shaped.getHasShape() && !shaped.getShape().empty();
          })
          .Default(false);
  if (hasStrayDimensions)
    return op->emitOpError("has dimensions, but no has_shape");

  Type itemType = getItemType(findContainer(op).getType());
  auto tensor = dyn_cast<TensorType>(itemType);
  if (auto make = dyn_cast<MakeOpInterface>(op);
      make && make.getSlab() && !(tensor && tensor.hasStaticShape()))
    return op->emitOpError("expects a slab's items to have a static shape, "
                           "but got ")
           << itemType;
  auto access = dyn_cast<AccessOpInterface>(op);
  return access ? verifyAccess(access, itemType) : success();
}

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
  return success();
}

LogicalResult ArrayGradOp::verify() {
  Type item = getArray().getType().getItemType();
  Type element = getElementTypeOrSelf(item);
  if (getElementTypeOrSelf(getType().getItemType()) != element)
    return emitOpError("expects an accumulator of ")
           << element << ", but got " << getType();

  auto forward = dyn_cast<RankedTensorType>(item);
  auto sum = dyn_cast<RankedTensorType>(getType().getItemType());
  if (!forward || !sum)
    return success();
  int64_t added = sum.getRank() - forward.getRank();
  if (added < 0 || (added > 0 && !getPrefix()) ||
      !areCompatible(forward, dropFront(sum, added)))
    return emitOpError("expects an accumulator whose items ")
           << (getPrefix() ? "end in the shape of " : "are shaped like ")
           << forward << ", but got " << getType();
  if (!getPrefix())
    return success();
  return verifySize(*this, "one more dimension for each entry of prefix",
                    getPrefix().getType().getDimSize(0), added);
}

LogicalResult ListStackOp::verify() {
  IntegerAttr count = getNumElementsAttr();
  if (!count || !getType().hasRank())
    return success();
  return verifySize(*this, "num_elements rows", count.getInt(),
                    getType().getDimSize(0));
}

LogicalResult ListElementShapeOp::verify() {
  if (getType().hasRank() && getType().getRank() > 1)
    return emitOpError("expects a result of rank 0 or 1, but got ")
           << getType();
  return success();
}
