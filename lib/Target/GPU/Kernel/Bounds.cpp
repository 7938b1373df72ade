//===- Bounds.cpp - The most that a size in a loop can be -----------------===//
//
// Upstream's value bounds are affine, and so have no place for the `min` that
// keeps a cache within its room.
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

static Index clamp(Index bound) {
  return getLesser(getGreater(bound, 0), Bounds::kLimit);
}

static bool isNatural(Value number) {
  while (scf::ForOp loop = scf::getForInductionVarOwner(number))
    number = loop.getLowerBound();
  return getConstantIntValue(number).value_or(-1) >= 0 ||
         number.getDefiningOp<memref::DimOp>();
}

Index Bounds::find(Sizes::Size size) {
  constexpr unsigned kMaxDepth = 8;
  std::optional<Index> bound = derive(size, kMaxDepth);
  isUnbounded |= !bound;
  return bound.value_or(1);
}

std::optional<Index> Bounds::derive(Sizes::Size size, unsigned depth) {
  auto [value, dim] = size;
  if (!value)
    return clamp(dim);
  if (isDefinedOutside(value, root)) {
    isDynamic = true;
    if (!host)
      return 1;
    Value known = Sizes::build(*host, root->getLoc(), size);
    if (!known.getType().isIndex())
      known = arith::IndexCastOp::create(*host, root->getLoc(),
                                         host->getIndexType(), known);
    return clamp({*host, known});
  }
  if (depth == 0)
    return std::nullopt;
  auto boundOf = [&](Value other) {
    return derive(sizes.get(other), depth - 1);
  };
  Operation *op = value.getDefiningOp();
  if (dim != Sizes::kWhole) {
    if (isa_and_present<memref::CastOp>(op))
      return derive(sizes.get(op->getOperand(0), dim), depth - 1);
    auto collapse = dyn_cast_if_present<memref::CollapseShapeOp>(op);
    if (!collapse)
      return std::nullopt;
    Index product = 1;
    for (int64_t each : collapse.getReassociationIndices()[dim]) {
      std::optional<Index> factor =
          derive(sizes.get(collapse.getSrc(), each), depth - 1);
      if (!factor)
        return std::nullopt;
      product = multiply(product, *factor);
    }
    return product;
  }
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return boundOf(loop.getUpperBound());
  if (!op)
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return boundOf(op->getOperand(0));
  if (op->getNumOperands() < 2)
    return std::nullopt;

  Value left = op->getOperands().end()[-2], right = op->getOperands().back();

  if (isa<arith::SubIOp, arith::DivSIOp, arith::FloorDivSIOp,
          arith::CeilDivSIOp>(op))
    return isNatural(right) ? boundOf(left) : std::nullopt;
  if (!isa<arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp, arith::SelectOp,
           arith::AddIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Index> lhs = boundOf(left), rhs = boundOf(right);
  if (isa<arith::MinSIOp, arith::MinUIOp>(op))
    return lhs && rhs ? getLesser(*lhs, *rhs) : lhs ? lhs : rhs;
  if (!lhs || !rhs || (isa<arith::MulIOp>(op) && !isNatural(right)))
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return multiply(*lhs, *rhs);
  return isa<arith::AddIOp>(op) ? add(*lhs, *rhs) : getGreater(*lhs, *rhs);
}
