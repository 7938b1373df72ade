//===- BuildReductions.cpp - Build products and other reductions ----------===//

#include "spool/Dialect/Transforms/BuildReductions.h"

#include "spool/Dialect/IR/Builders.h"

using namespace mlir;
using namespace spool;

Value spool::buildContraction(OpBuilder &builder, Location loc, Value left,
                              Value right, Value init,
                              ArrayRef<ArrayRef<AffineExpr>> indices) {
  auto addProduct = [&](OpBuilder &body, ValueRange scalars) {
    Value term = arith::MulFOp::create(body, loc, scalars[0], scalars[1]);
    return arith::AddFOp::create(body, loc, scalars[2], term);
  };
  auto maps = AffineMap::inferFromExprList(indices, builder.getContext());
  return buildKernel(builder, loc, {left, right}, init, maps, addProduct)
      ->getResult(0);
}

Value spool::buildMatmul(OpBuilder &builder, Location loc,
                         const MatmulOperand &left, const MatmulOperand &right,
                         Value init) {
  AffineExpr m, n, k;
  bindDims(builder.getContext(), m, n, k);
  return buildContraction(
      builder, loc, left.tensor, right.tensor, init,
      {{left.isTransposed ? k : m, left.isTransposed ? m : k},
       {right.isTransposed ? n : k, right.isTransposed ? k : n},
       {m, n}});
}

Value spool::buildZeros(OpBuilder &builder, Location loc,
                        RankedTensorType type) {
  return buildSplat(
      builder, loc,
      getAsIndexOpFoldResult(builder.getContext(), type.getShape()),
      buildZero(builder, loc, type.getElementType()));
}

Value spool::buildSumOf(OpBuilder &builder, Location loc, Value lhs,
                        Value rhs) {
  Value blank = tensor::EmptyOp::create(
      builder, loc, tensor::getMixedSizes(builder, loc, lhs),
      getElementTypeOrSelf(lhs));
  return buildElementwise(builder, loc, {lhs, rhs}, blank,
                          [&](OpBuilder &body, ValueRange scalars) {
                            return buildAdd(body, loc, scalars[0], scalars[1]);
                          });
}

Value spool::buildNeutral(OpBuilder &builder, Location loc,
                          Operation *combiner) {
  return arith::ConstantOp::create(
      builder, loc, arith::getNeutralElement(combiner).value_or(nullptr));
}

Value spool::buildCombination(OpBuilder &builder, Operation *combiner,
                              Value lhs, Value rhs) {
  Operation *both = builder.clone(*combiner);
  both->setOperands({lhs, rhs});
  return both->getResult(0);
}

Operation *spool::buildFoldOfParts(OpBuilder &builder, Location loc,
                                   Operation *combiner, Value parts,
                                   Value total) {
  int64_t rank = cast<ShapedType>(parts.getType()).getRank();
  AffineMap all = builder.getMultiDimIdentityMap(rank);
  return buildKernel(builder, loc, parts, total, {all, all.dropResult(0)},
                     [&](OpBuilder &body, ValueRange scalars) {
                       return buildCombination(body, combiner, scalars[1],
                                               scalars[0]);
                     });
}
