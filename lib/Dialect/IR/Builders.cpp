//===- Builders.cpp - Upstream IR that several parts build ----------------===//

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

Value spool::buildZero(OpBuilder &builder, Location loc, Type type) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Attribute zero = builder.getZeroAttr(complex.getElementType());
    return complex::ConstantOp::create(builder, loc, type,
                                       builder.getArrayAttr({zero, zero}));
  }
  return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
}

Value spool::buildAdd(OpBuilder &builder, Location loc, Value lhs, Value rhs) {
  Type type = lhs.getType();
  if (isa<ComplexType>(type))
    return complex::AddOp::create(builder, loc, lhs, rhs);
  if (isa<FloatType>(type))
    return arith::AddFOp::create(builder, loc, lhs, rhs);
  if (type.isInteger(1))
    return arith::OrIOp::create(builder, loc, lhs, rhs);
  return arith::AddIOp::create(builder, loc, lhs, rhs);
}

Value spool::buildSplat(OpBuilder &builder, Location loc,
                        ArrayRef<OpFoldResult> sizes, Value scalar) {
  Value empty = tensor::EmptyOp::create(builder, loc, sizes, scalar.getType());
  return linalg::FillOp::create(builder, loc, scalar, empty).getResult(0);
}

Operation *spool::buildKernel(OpBuilder &builder, Location loc,
                              ValueRange inputs, Value output,
                              ArrayRef<AffineMap> maps, KernelBody body) {
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(maps.back().getNumDims()))
    iterators.push_back(maps.back().isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);
  SmallVector<Type, 1> results(isa<TensorType>(output.getType()),
                               output.getType());
  return linalg::GenericOp::create(
      builder, loc, results, inputs, output, maps, iterators,
      [&](OpBuilder &inside, Location, ValueRange scalars) {
        linalg::YieldOp::create(inside, loc, body(inside, scalars));
      });
}

Value spool::buildElementwise(OpBuilder &builder, Location loc,
                              ValueRange inputs, Value output,
                              KernelBody body) {
  auto type = cast<ShapedType>(output.getType());
  SmallVector<AffineMap> maps(inputs.size() + 1,
                              builder.getMultiDimIdentityMap(type.getRank()));
  Operation *kernel = buildKernel(builder, loc, inputs, output, maps, body);
  return isa<TensorType>(type) ? kernel->getResult(0) : Value();
}

SmallVector<OpFoldResult> spool::buildOffsets(OpBuilder &builder, Location loc,
                                              Value whole, unsigned dim,
                                              OpFoldResult first) {
  ArrayRef<int64_t> shape = cast<ShapedType>(whole.getType()).getShape();
  SmallVector<OpFoldResult> offsets(shape.size(), builder.getIndexAttr(0));
  offsets[dim] = first;
  // Upstream's verifier refuses any static offset in a dimension of size 0.
  for (auto [offset, size] : llvm::zip_equal(offsets, shape))
    if (size == 0)
      offset = getValueOrCreateConstantIndexOp(builder, loc, offset);
  return offsets;
}

Value spool::buildSlice(OpBuilder &builder, Location loc, Value whole,
                        unsigned dim, OpFoldResult first, OpFoldResult count) {
  bool isTensor = isa<TensorType>(whole.getType());
  SmallVector<OpFoldResult> sizes =
      isTensor ? tensor::getMixedSizes(builder, loc, whole)
               : memref::getMixedSizes(builder, loc, whole);
  SmallVector<OpFoldResult> offsets =
                                buildOffsets(builder, loc, whole, dim, first),
                            strides(sizes.size(), builder.getIndexAttr(1));
  sizes[dim] = count;
  if (isTensor)
    return builder.createOrFold<tensor::ExtractSliceOp>(loc, whole, offsets,
                                                        sizes, strides);
  return memref::SubViewOp::create(builder, loc, whole, offsets, sizes,
                                   strides);
}

Value spool::buildCast(OpBuilder &builder, Location loc, Value tensor,
                       Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(builder, loc, type, tensor);
}

void spool::buildCheckEqual(OpBuilder &builder, Location loc, Value found,
                            Value wanted, const Twine &message) {
  auto equal = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::eq, found, wanted);
  if (!matchPattern(equal, m_One()))
    CheckOp::create(builder, loc, equal, ErrorCode::InvalidArgument,
                    message.str(), ValueRange{found, wanted});
}

Value spool::buildCheckedCast(OpBuilder &builder, Location loc, Value tensor,
                              Type type) {
  auto to = dyn_cast<RankedTensorType>(type);
  if (!to)
    return buildCast(builder, loc, tensor, type);
  auto from = cast<TensorType>(tensor.getType());
  if (!from.hasRank())
    buildCheckEqual(builder, loc, tensor::RankOp::create(builder, loc, tensor),
                    arith::ConstantIndexOp::create(builder, loc, to.getRank()),
                    "a tensor has rank {}, but must have rank {}");
  for (int64_t dim : llvm::seq(to.getRank()))
    if (!to.isDynamicDim(dim) && (!from.hasRank() || from.isDynamicDim(dim)))
      buildCheckEqual(
          builder, loc, tensor::DimOp::create(builder, loc, tensor, dim),
          arith::ConstantIndexOp::create(builder, loc, to.getDimSize(dim)),
          "dimension " + Twine(dim) + " of a tensor is {}, but must be {}");
  return buildCast(builder, loc, tensor, type);
}

/// Groups the dimensions of `wide` if it is `narrow` with sizes of 1 added.
static std::optional<SmallVector<ReassociationIndices>>
groupUnitDims(ArrayRef<int64_t> narrow, ArrayRef<int64_t> wide) {
  SmallVector<ReassociationIndices> groups(narrow.size());
  size_t matched = 0;
  for (auto [dim, size] : llvm::enumerate(wide)) {
    bool matches = matched < narrow.size() && narrow[matched] == size;
    if (!matches && size != 1)
      return std::nullopt;
    if (!groups.empty())
      groups[std::min(matched, groups.size() - 1)].push_back(
          static_cast<int64_t>(dim));
    matched += matches;
  }
  if (matched != narrow.size())
    return std::nullopt;
  return groups;
}

static SmallVector<ReassociationIndices> groupAll(int64_t rank) {
  return {llvm::to_vector<2>(llvm::seq(rank))};
}

Value spool::buildReshape(OpBuilder &builder, Location loc, Value tensor,
                          ArrayRef<OpFoldResult> sizes) {
  auto from = cast<RankedTensorType>(tensor.getType());
  SmallVector<OpFoldResult> folded(sizes);
  (void)foldDynamicIndexList(folded, /*onlyNonNegative=*/true);
  RankedTensorType to = from.clone(decomposeMixedValues(folded).first);

  // With two dynamic sizes, equal types do not mean equal shapes.
  if (to.getNumDynamicDims() <= 1 && !llvm::is_contained(to.getShape(), 0)) {
    if (from == to)
      return tensor;
    if (auto groups = groupUnitDims(to.getShape(), from.getShape()))
      return tensor::CollapseShapeOp::create(builder, loc, to, tensor, *groups);
    if (auto groups = groupUnitDims(from.getShape(), to.getShape()))
      return tensor::ExpandShapeOp::create(builder, loc, to, tensor, *groups,
                                           folded);
  }
  if (llvm::is_contained(from.getShape(), 0) ||
      llvm::is_contained(to.getShape(), 0))
    return tensor::EmptyOp::create(builder, loc, folded, to.getElementType());

  // Upstream folds a collapse and an expand by their types alone, which is
  // wrong for dynamic sizes. A reshape op is left as it is.
  if (!from.hasStaticShape() || !to.hasStaticShape()) {
    if (to.getRank() == 0) {
      SmallVector<int64_t> ones(from.getRank(), 1);
      return buildReshape(
          builder, loc, buildCast(builder, loc, tensor, from.clone(ones)), {});
    }
    Value shape = tensor::FromElementsOp::create(
        builder, loc, getValueOrCreateConstantIndexOp(builder, loc, folded));
    return tensor::ReshapeOp::create(builder, loc, to, tensor, shape);
  }
  if (from.getRank() > 1)
    tensor = tensor::CollapseShapeOp::create(builder, loc, tensor,
                                             groupAll(from.getRank()));
  if (to.getRank() == 1)
    return tensor;
  return tensor::ExpandShapeOp::create(builder, loc, to, tensor,
                                       groupAll(to.getRank()), folded);
}
