//===- Product.cpp - Matrix products and Einsum ---------------------------===//

#include "Ops/Shared.h"

using namespace spool;
using namespace spool::tf;

static void yieldProduct(OpContext &op, const Factor &lhs, const Factor &rhs) {
  op.requireEqual(lhs.getColumns(), rhs.getRows(), "matrices of shapes ",
                  op[0].shape, " and ", op[1].shape, " cannot be multiplied");
  op.yield(multiply(lhs, rhs, op.broadcast(lhs.getBatch(), rhs.getBatch()),
                    op.getDType("Tout", lhs.tensor.dtype)));
}

static void importMatMul(OpContext &op) {
  yieldProduct(op, {op[0], op.getBool("transpose_a")},
               {op[1], op.getBool("transpose_b")});
}

/// Its hints that a matrix has many zeros change only the speed.
static void importSparseMatMul(OpContext &op) {
  if (op.require(widen(op[0].dtype) == DType::Float32 &&
                     widen(op[1].dtype) == DType::Float32,
                 "cannot multiply ", op[0].dtype, " by ", op[1].dtype)) {
    Tensor lhs = convert(op[0], DType::Float32),
           rhs = convert(op[1], DType::Float32);
    yieldProduct(op, {lhs, op.getBool("transpose_a")},
                 {rhs, op.getBool("transpose_b")});
  }
}

static void importCross(OpContext &op) {
  const Tensor &lhs = op[0], &rhs = op[1];
  op.requireShape(rhs.shape, lhs.shape, "the second operand");
  op.requireEqual(lhs.shape.back(), 3,
                  "expects vectors of 3 entries, but got shape ", lhs.shape);
  op.yield(generate(op, lhs.dtype, lhs.shape, [&](Indices at) {
    auto getTerm = [&](Index first, Index second) {
      Scalar factor = lhs.at(join(at.drop_back(), (at.back() + first) % 3));
      return factor * rhs.at(join(at.drop_back(), (at.back() + second) % 3));
    };
    Scalar term = getTerm(1, 2);
    return term - getTerm(2, 1);
  }));
}

static void importBatchMatMul(OpContext &op) {
  bool adjointX = op.getBool("adj_x"), adjointY = op.getBool("adj_y");
  Factor lhs{op[0], adjointX, adjointX}, rhs{op[1], adjointY, adjointY};
  if (op.getNode().op == "BatchMatMul")
    op.requireShape(rhs.getBatch(), lhs.getBatch(), "the second batch");
  yieldProduct(op, lhs, rhs);
}

static void importEinsum(OpContext &op) {
  StringRef equation = op.getString("equation");
  if (op.require(op.getInputs().size() <= 2, "the equation '", equation,
                 "' does not fit the inputs"))
    op.yield(buildEinsum(op, equation, op.getInputs()));
}

void tf::addProductOps(OpTable &table) {
  table.add("MatMul", "T:2 T:2", kNumbers, importMatMul);
  table.add("BatchMatMul BatchMatMulV2", "T:2+ T:2+", kNumbers,
            importBatchMatMul);
  table.add("BatchMatMulV3", "any:2+ any:2+", kNumbers, importBatchMatMul);
  table.add("SparseMatMul", "any:2 any:2", kFloats, importSparseMatMul);
  table.add("Cross", "T:1+ T:1+", kReals, importCross);
  table.add("Einsum", "T*", kNumbers, importEinsum);
}
