//===- Matmul.cpp - See and build matrix products -------------------------===//

#include "spool/Analysis/Matmul.h"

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
