//===- Matmul.cpp - See and build matrix products -------------------------===//

#include "spool/Dialect/Transforms/Matmul.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

/// How `tensor` is read, if `map` reads it as a matrix of `row` by `column`.
static std::optional<MatmulOperand>
matchOperand(Value tensor, AffineMap map, AffineExpr row, AffineExpr column) {
  if (map.getResults().equals({row, column}))
    return MatmulOperand{tensor, /*isTransposed=*/false};
  if (map.getResults().equals({column, row}))
    return MatmulOperand{tensor, /*isTransposed=*/true};
  return std::nullopt;
}

std::optional<Matmul> Matmul::match(linalg::GenericOp op) {
  if (op.getNumLoops() != 3 || op.getNumReductionLoops() != 1 ||
      op.getNumDpsInputs() != 2 || op.getNumResults() != 1 ||
      op.getBody()->getOperations().size() != 3)
    return std::nullopt;
  auto type = cast<RankedTensorType>(op.getResult(0).getType());
  auto isMultiplyAdd = [](Operation *first, Operation *second) {
    return isa<arith::MulFOp>(first) && isa<arith::AddFOp>(second);
  };
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (type.getRank() != 2 || !maps[2].isProjectedPermutation() ||
      !isa<Float32Type, Float64Type>(type.getElementType()) ||
      !linalg::detail::isContractionBody(*op.getBody(), isMultiplyAdd))
    return std::nullopt;

  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  AffineExpr m = maps[2].getResult(0), n = maps[2].getResult(1);
  AffineExpr k = getAffineDimExpr(reductions[0], op.getContext());
  for (unsigned first : {0U, 1U}) {
    auto left = matchOperand(op.getInputs()[first], maps[first], m, k);
    auto right = matchOperand(op.getInputs()[1 - first], maps[1 - first], k, n);
    if (!left || !right)
      continue;
    int64_t depth = cast<ShapedType>(right->tensor.getType())
                        .getDimSize(right->isTransposed ? 1 : 0);
    return Matmul{op,   *left, *right, type.getDimSize(0), type.getDimSize(1),
                  depth};
  }
  return std::nullopt;
}

bool Matmul::startsFromZero() const {
  auto fill = op->getOperands().back().getDefiningOp<linalg::FillOp>();
  return fill && matchPattern(fill.getInputs()[0], m_AnyZeroFloat());
}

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
