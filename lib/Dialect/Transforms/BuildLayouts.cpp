//===- BuildLayouts.cpp - Rearrange a tensor's elements -------------------===//

#include "spool/Dialect/Transforms/BuildLayouts.h"

#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace spool;

Value spool::buildStaticReshape(OpBuilder &builder, Location loc, Value tensor,
                                ArrayRef<int64_t> shape) {
  if (cast<ShapedType>(tensor.getType()).getShape() == shape)
    return tensor;
  return buildReshape(builder, loc, skipReshapes(tensor),
                      getAsIndexOpFoldResult(builder.getContext(), shape));
}

Value spool::buildTransposed(OpBuilder &builder, Location loc, Value tensor,
                             ArrayRef<int64_t> order) {
  Value blank = tensor::EmptyOp::create(
      builder, loc,
      applyPermutation(tensor::getMixedSizes(builder, loc, tensor), order),
      getElementTypeOrSelf(tensor));
  AffineMap from = AffineMap::getPermutationMap(invertPermutationVector(order),
                                                builder.getContext());
  return buildKernel(builder, loc, tensor, blank,
                     {from, builder.getMultiDimIdentityMap(order.size())},
                     [](OpBuilder &, ValueRange scalars) { return scalars[0]; })
      ->getResult(0);
}

Value spool::buildStackedMatrices(OpBuilder &builder, Location loc, Value steps,
                                  ArrayRef<int64_t> shape, bool transposeEach) {
  int64_t rows = shape[0], columns = shape[1];
  if (transposeEach && (rows == 1 || columns == 1)) {
    std::swap(rows, columns);
    transposeEach = false;
  }
  auto type = cast<RankedTensorType>(steps.getType());
  RankedTensorType matrices = type.clone({type.getDimSize(0), rows, columns});
  if (type != matrices)
    steps = buildReshape(builder, loc, steps,
                         {tensor::getMixedSize(builder, loc, steps, 0),
                          builder.getIndexAttr(rows),
                          builder.getIndexAttr(columns)});
  // A count that is dynamic stays so, even if it is known.
  steps = buildCast(builder, loc, steps, matrices);
  if (transposeEach) {
    steps =
        buildCast(builder, loc, buildTransposed(builder, loc, steps, {0, 2, 1}),
                  type.clone({type.getDimSize(0), columns, rows}));
  }
  return tensor::CollapseShapeOp::create(
      builder, loc, steps, ArrayRef<ReassociationIndices>{{0, 1}, {2}});
}
