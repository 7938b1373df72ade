//===- BuildReductions.cpp - Build products and other reductions ----------===//

#include "spool/Dialect/Transforms/BuildReductions.h"

using namespace mlir;
using namespace spool;

Value spool::buildContraction(OpBuilder &builder, Location loc, Value left,
                              Value right, Value init,
                              ArrayRef<ArrayRef<AffineExpr>> indices) {
  SmallVector<AffineMap, 4> maps =
      AffineMap::inferFromExprList(indices, builder.getContext());
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(maps[2].getNumDims()))
    iterators.push_back(maps[2].isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);
  return linalg::GenericOp::create(
             builder, loc, init.getType(), ValueRange{left, right}, init, maps,
             iterators,
             [](OpBuilder &body, Location loc, ValueRange scalars) {
               Value term =
                   arith::MulFOp::create(body, loc, scalars[0], scalars[1]);
               Value sum = arith::AddFOp::create(body, loc, scalars[2], term);
               linalg::YieldOp::create(body, loc, sum);
             })
      .getResult(0);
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

linalg::GenericOp spool::buildFoldOfParts(OpBuilder &builder, Location loc,
                                          Operation *combiner, Value parts,
                                          Value total) {
  int64_t rank = cast<ShapedType>(parts.getType()).getRank();
  AffineMap all = builder.getMultiDimIdentityMap(rank);
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators[0] = utils::IteratorType::reduction;
  SmallVector<Type, 1> results(isa<TensorType>(total.getType()),
                               total.getType());
  return linalg::GenericOp::create(
      builder, loc, results, parts, total, {all, all.dropResult(0)}, iterators,
      [&](OpBuilder &body, Location, ValueRange scalars) {
        linalg::YieldOp::create(
            body, loc,
            buildCombination(body, combiner, scalars[1], scalars[0]));
      });
}
