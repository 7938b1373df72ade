//===- Promotion.cpp - What keeps a container from being a tensor ---------===//

#include "Promotion.h"

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Sizes.h"
#include "spool/Dialect/Transforms/Rows.h"

using namespace mlir;
using namespace spool;

Obstacle spool::checkOneShape(MakeOpInterface make, ValueRange items,
                              Operation *place) {
  auto type =
      dyn_cast<RankedTensorType>(getItemType(make.getContainer().getType()));
  if (type && type.hasStaticShape())
    return {};
  Sizes sizes;
  auto isAlike = [&](Value item) {
    return item.getType() == type && sizes.agree(item, items[0]);
  };
  if (!items.empty() && llvm::all_of(items, isAlike) &&
      isShapeKnownBefore(items[0], place))
    return {};
  return {make, "its items are not known to be tensors of one shape"};
}

Obstacle spool::checkFits(Type type, ContainerOpInterface op, Value item) {
  if (alwaysFits(type, op))
    return {};
  auto declared = op.getDeclaredShape().value_or(SmallVector<OpFoldResult>());
  auto tensor = dyn_cast<RankedTensorType>(type);
  Sizes sizes;
  auto allows = [&](int64_t dim) {
    return isConstantIntValue(declared[dim], -1) ||
           sizes.get(declared[dim]) == sizes.get(item, dim);
  };
  if (item && item.getType() == tensor &&
      tensor.getRank() == static_cast<int64_t>(declared.size()) &&
      llvm::all_of(llvm::seq(tensor.getRank()), allows))
    return {};
  return {op, "an item may not fit the element shape that is asked for"};
}

Value spool::buildBlankItems(OpBuilder &builder, Location loc, Value count,
                             RankedTensorType type, Value item) {
  return buildBlankRows(
      builder, loc, count,
      type.hasStaticShape()
          ? getAsIndexOpFoldResult(builder.getContext(), type.getShape())
          : buildOriginalSizes(builder, loc, item),
      type.getElementType());
}
