//===- Cost.cpp - What arithmetic costs -----------------------------------===//

#include "spool/Analysis/Cost.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

double spool::getCost(Operation &op) {
  if (isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
          math::FloorOp, math::FmaOp, math::RoundEvenOp>(op))
    return 1;
  if (isa<arith::DivFOp, arith::MaximumFOp, arith::MinimumFOp, math::RsqrtOp,
          math::SqrtOp>(op))
    return 4;
  if (isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::TanhOp>(
          op))
    return 20;
  if (isa<math::CosOp, math::ErfOp, math::ErfcOp, math::SinOp>(op) &&
      !op.getResult(0).getType().isF64())
    return 40;
  // These go lane by lane, most of them through the C library.
  if (isa<math::MathDialect>(op.getDialect()) ||
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemFOp, arith::RemSIOp,
          arith::RemUIOp>(op) ||
      op.getNumRegions() != 0)
    return 100;
  return 1;
}

double spool::getBodyCost(Block &body) {
  double cost = 0;
  for (Operation &op : body.without_terminator())
    cost += getCost(op);
  return cost;
}

int64_t spool::guessByteSize(Type type) {
  constexpr int64_t kUsualBatch = 32;
  if (auto shaped = dyn_cast<ShapedType>(type); shaped && shaped.hasRank()) {
    SmallVector<int64_t> shape(shaped.getShape());
    llvm::replace(shape, ShapedType::kDynamic, kUsualBatch);
    type = shaped.clone(shape);
  }
  return getByteSize(type);
}
