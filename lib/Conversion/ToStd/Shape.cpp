//===- Shape.cpp - Partly known shapes at run time ------------------------===//

#include "Shape.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using vector::CombiningKind;

namespace spool::standard {

static Expr reduce(CombiningKind kind, Expr lanes) {
  return lanes.code->make<vector::ReductionOp>(kind, lanes.value);
}

static Expr all(Expr lanes) { return reduce(CombiningKind::AND, lanes); }

static Shape withLane(Expr shape, int64_t lane, Value entry) {
  return {shape.code->make<vector::InsertOp>(entry, shape.value, lane)};
}

static Shape getConstant(Code &code, SmallVector<int64_t> lanes, int64_t pad) {
  lanes.resize(code.shapeLanes, pad);
  return {code.make<arith::ConstantOp>(
      DenseIntElementsAttr::get(Shape::getType(code), lanes))};
}

VectorType Shape::getType(Code &code) {
  return VectorType::get(code.shapeLanes, code.getIndexType());
}

Shape Shape::getUnranked(Code &code) { return getConstant(code, {}, -1); }

Shape Shape::ofAttribute(Code &code, std::optional<ArrayRef<int64_t>> sizes) {
  if (!sizes)
    return getUnranked(code);
  SmallVector<int64_t> lanes{static_cast<int64_t>(sizes->size())};
  for (int64_t size : *sizes)
    lanes.push_back(ShapedType::isDynamic(size) ? -1 : size);
  return getConstant(code, lanes, 1);
}

Shape Shape::ofType(Code &code, Type type) {
  if (isa<UnrankedTensorType>(type))
    return getUnranked(code);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return ofAttribute(code, tensor ? tensor.getShape() : ArrayRef<int64_t>());
}

Shape Shape::get(Code &code, ValueRange sizes) {
  SmallVector<int64_t> known;
  for (Value size : sizes)
    known.push_back(getConstantIntValue(size).value_or(-1));
  Shape shape = ofAttribute(code, known);
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (!getConstantIntValue(size))
      shape = withLane(shape, static_cast<int64_t>(dim) + 1, size);
  return shape;
}

Shape Shape::ofTensor(Expr tensor) {
  SmallVector<Value> sizes;
  for (int64_t dim :
       llvm::seq(cast<RankedTensorType>(tensor.value.getType()).getRank()))
    sizes.push_back(getSize(tensor, dim));
  return get(*tensor.code, sizes);
}

Expr Shape::getRank() const {
  return code->make<vector::ExtractOp>(value, int64_t{0});
}

Expr Shape::operator[](Operand dim) const {
  return code->make<vector::ExtractOp>(
      value, OpFoldResult((code->word(1) + dim).value));
}

Expr Shape::isValid() const { return all(*this >= -1); }

Expr Shape::isFullyKnown() const { return all(*this >= 0); }

Expr Shape::fits(Shape other) const {
  Expr agree = *this == other;
  return all(agree | (min(*this, other) < 0));
}

Expr Shape::countElements() const {
  return reduce(CombiningKind::MUL, withLane(*this, 0, code->word(1)));
}

Expr Shape::isCountable() const {
  VectorType type = getType(*code);
  Expr sizes = castIndex(withLane(*this, 0, code->word(1)),
                         type.clone(code->getI64Type()));
  Expr count = reduce(
      CombiningKind::MUL,
      code->make<arith::SIToFPOp>(type.clone(code->getF64Type()), sizes.value));
  Expr limit = code->make<arith::ConstantOp>(code->getF64FloatAttr(0x1p56));
  return code->make<arith::CmpFOp>(arith::CmpFPredicate::ULT, count.value,
                                   limit.value);
}

Shape Shape::merge(Shape other, const Twine &message) const {
  require(fits(other), message);
  return {max(*this, other)};
}

/// Moves the sizes `by` lanes, and fills the gap with ones.
static Shape shiftSizes(Shape shape, int64_t by) {
  Code &code = *shape.code;
  SmallVector<int64_t> mask;
  for (int64_t lane : llvm::seq(code.shapeLanes))
    mask.push_back(std::max<int64_t>(lane - by, 0));
  Expr shifted = code.make<vector::ShuffleOp>(
      shape.value, getConstant(code, {}, 1).value, mask);
  return withLane(shifted, 0, shape.getRank() + by);
}

Shape Shape::getRow() const {
  Shape row = shiftSizes(*this, -1);
  return {select(getRank() < 0, *this, row)};
}

Shape Shape::withRows(Expr rows) const {
  Shape whole = withLane(shiftSizes(*this, 1), 1, rows);
  return {select(getRank() < 0, *this, whole)};
}

} // namespace spool::standard
