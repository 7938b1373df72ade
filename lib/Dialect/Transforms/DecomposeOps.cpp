//===- DecomposeOps.cpp - Spell out upstream's compound ops ---------------===//
//
// `linalg::lowerPack` refuses tiles of dynamic size, and neither it nor
// `lowerUnPack` checks that the tiles cover the tensor. Upstream has no
// lowering of `tensor.gather` or `tensor.scatter`.
//
//===----------------------------------------------------------------------===//

#include "DecomposeOps.h"

#include "PassDetail.h"

#include "spool/Dialect/Transforms/BuildLayouts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace spool;

using arith::CmpIPredicate;

static Value buildSize(ImplicitLocOpBuilder &builder, Value tensor,
                       int64_t dim) {
  return builder.createOrFold<tensor::DimOp>(tensor, dim);
}

namespace {
/// How the dimensions of a packed tensor cover those of a plain one.
struct Tiling {
  /// Checks that they do, exactly unless `mayPad`.
  template <typename OpT>
  Tiling(ImplicitLocOpBuilder &builder, OpT op, Value plain, Value packed,
         bool mayPad) {
    int64_t rank = cast<ShapedType>(plain.getType()).getRank();
    auto outer = llvm::to_vector(llvm::seq(rank));
    if (!op.getOuterDimsPerm().empty())
      outer = invertPermutationVector(op.getOuterDimsPerm());
    for (int64_t dim : llvm::seq(rank)) {
      order.push_back(outer[dim]);
      Value covered = buildSize(builder, packed, outer[dim]);
      int64_t tile =
          llvm::find(op.getInnerDimsPos(), dim) - op.getInnerDimsPos().begin();
      bool isTiled = tile < static_cast<int64_t>(op.getInnerDimsPos().size());
      if (isTiled) {
        order.push_back(rank + tile);
        Value length = buildSize(builder, packed, rank + tile);
        buildCheckEqual(
            builder, builder.getLoc(), length,
            getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                            op.getMixedTiles()[tile]),
            "tiles have size {}, but must have size {}");
        covered = builder.createOrFold<arith::MulIOp>(covered, length);
      }
      Value size = buildSize(builder, plain, dim);
      CheckOp::create(
          builder,
          builder.createOrFold<arith::CmpIOp>(
              isTiled && mayPad ? CmpIPredicate::sge : CmpIPredicate::eq,
              covered, size),
          ErrorCode::InvalidArgument,
          "tiles cover {} entries of a dimension of size {}",
          ValueRange{covered, size});
      padded.push_back(getAsOpFoldResult(covered));
    }
    offsets.assign(rank, builder.getIndexAttr(0));
    strides.assign(rank, builder.getIndexAttr(1));
  }

  /// The packed dimensions, with each tile's right after the one that it is of.
  SmallVector<int64_t> order;
  /// The plain tensor's sizes in whole tiles, and where it lies in those.
  SmallVector<OpFoldResult> padded, offsets, strides;
};
} // namespace

static Value decompose(ImplicitLocOpBuilder &builder, linalg::PackOp op) {
  Location loc = op.getLoc();
  Value plain = op.getSource(), padding = op.getPaddingValue();
  Tiling tiling(builder, op, plain, op.getDest(), padding != nullptr);
  if (padding)
    plain = tensor::InsertSliceOp::create(
        builder, plain, buildSplat(builder, loc, tiling.padded, padding),
        tiling.offsets, tensor::getMixedSizes(builder, loc, plain),
        tiling.strides);
  Value split = buildReshape(
      builder, loc, plain,
      applyPermutation(tensor::getMixedSizes(builder, loc, op.getDest()),
                       tiling.order));
  return buildTransposed(builder, loc, split,
                         invertPermutationVector(tiling.order));
}

static Value decompose(ImplicitLocOpBuilder &builder, linalg::UnPackOp op) {
  Location loc = op.getLoc();
  Tiling tiling(builder, op, op.getDest(), op.getSource(), /*mayPad=*/true);
  Value padded = buildReshape(
      builder, loc, buildTransposed(builder, loc, op.getSource(), tiling.order),
      tiling.padded);
  return tensor::ExtractSliceOp::create(
      builder, padded, tiling.offsets,
      tensor::getMixedSizes(builder, loc, op.getDest()), tiling.strides);
}

namespace {
/// Where the elements of a gather's result, or a scatter's source, lie in the
/// `whole` tensor.
struct Coordinates {
  Value indices, whole;
  ArrayRef<int64_t> dims;
  /// Whether the parts have a size of 1 for each of `dims`, or leave it out.
  bool keepsDims;

  Coordinates(Value indices, Value whole, ArrayRef<int64_t> dims, Type parts)
      : indices(indices), whole(whole), dims(dims),
        keepsDims(cast<ShapedType>(parts).getRank() ==
                  getBatchRank() + getRank()) {}

  int64_t getRank() const {
    return cast<ShapedType>(whole.getType()).getRank();
  }
  int64_t getBatchRank() const {
    return cast<ShapedType>(indices.getType()).getRank() - 1;
  }
  void check(ImplicitLocOpBuilder &builder) const;
  SmallVector<Value> buildSizes(ImplicitLocOpBuilder &builder) const;
  SmallVector<Value> locate(OpBuilder &builder, Location loc,
                            ValueRange point) const;
};
} // namespace

/// Kernels hold no checks, so one finds the worst index of each dimension. As
/// an unsigned number, that is the largest.
void Coordinates::check(ImplicitLocOpBuilder &builder) const {
  Location loc = builder.getLoc();
  Type wide = builder.getI64Type();
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value count = arith::ConstantIndexOp::create(builder, 1);
  for (int64_t dim : llvm::seq(getBatchRank()))
    count = builder.createOrFold<arith::MulIOp>(
        count, buildSize(builder, indices, dim));
  auto areNone =
      builder.createOrFold<arith::CmpIOp>(CmpIPredicate::eq, count, zero);
  AffineMap all = builder.getMultiDimIdentityMap(getBatchRank() + 1);
  Value zeros = buildSplat(
      builder, loc, {builder.getIndexAttr(static_cast<int64_t>(dims.size()))},
      buildZero(builder, loc, wide));
  Operation *largest = buildKernel(
      builder, loc, indices, zeros, {all, all.getMinorSubMap(1)},
      [&](OpBuilder &body, ValueRange scalars) {
        return arith::MaxUIOp::create(
            body, loc, scalars[1],
            getValueOrCreateCastToIndexLike(body, loc, wide, scalars[0]));
      });
  for (auto [number, dim] : llvm::enumerate(dims)) {
    Value at =
        arith::ConstantIndexOp::create(builder, static_cast<int64_t>(number));
    Value worst = arith::IndexCastOp::create(
        builder, builder.getIndexType(),
        tensor::ExtractOp::create(builder, largest->getResult(0), at));
    Value size = buildSize(builder, whole, dim);
    Value fits =
        arith::CmpIOp::create(builder, CmpIPredicate::ult, worst, size);
    CheckOp::create(builder, builder.createOrFold<arith::OrIOp>(fits, areNone),
                    ErrorCode::InvalidArgument,
                    "index {} is out of range for a dimension of size {}",
                    ValueRange{worst, size});
  }
}

SmallVector<Value>
Coordinates::buildSizes(ImplicitLocOpBuilder &builder) const {
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(getBatchRank()))
    sizes.push_back(buildSize(builder, indices, dim));
  for (int64_t dim : llvm::seq(getRank())) {
    if (!llvm::is_contained(dims, dim))
      sizes.push_back(buildSize(builder, whole, dim));
    else if (keepsDims)
      sizes.push_back(arith::ConstantIndexOp::create(builder, 1));
  }
  return sizes;
}

SmallVector<Value> Coordinates::locate(OpBuilder &builder, Location loc,
                                       ValueRange point) const {
  SmallVector<Value> place;
  int64_t next = getBatchRank();
  for (int64_t dim : llvm::seq(getRank())) {
    const int64_t *found = llvm::find(dims, dim);
    if (found == dims.end()) {
      place.push_back(point[next++]);
      continue;
    }
    next += keepsDims;
    SmallVector<Value> at(point.take_front(getBatchRank()));
    at.push_back(
        arith::ConstantIndexOp::create(builder, loc, found - dims.begin()));
    place.push_back(getValueOrCreateCastToIndexLike(
        builder, loc, builder.getIndexType(),
        tensor::ExtractOp::create(builder, loc, indices, at)));
  }
  return place;
}

static Value decompose(ImplicitLocOpBuilder &builder, tensor::GatherOp op) {
  Location loc = op.getLoc();
  Coordinates coordinates(op.getIndices(), op.getSource(), op.getGatherDims(),
                          op.getType());
  coordinates.check(builder);
  Value blank = tensor::EmptyOp::create(
      builder, getAsOpFoldResult(coordinates.buildSizes(builder)),
      op.getType().getElementType());
  return buildElementwise(
      builder, loc, {}, blank, [&](OpBuilder &body, ValueRange) {
        SmallVector<Value> point;
        for (int64_t dim : llvm::seq(op.getType().getRank()))
          point.push_back(linalg::IndexOp::create(body, loc, dim));
        return tensor::ExtractOp::create(body, loc, op.getSource(),
                                         coordinates.locate(body, loc, point));
      });
}

static Value decompose(ImplicitLocOpBuilder &builder, tensor::ScatterOp op) {
  Location loc = op.getLoc();
  Coordinates coordinates(op.getIndices(), op.getDest(), op.getScatterDims(),
                          op.getSource().getType());
  coordinates.check(builder);
  SmallVector<Value> sizes = coordinates.buildSizes(builder);
  for (auto [dim, size] : llvm::enumerate(sizes))
    buildCheckEqual(
        builder, loc,
        buildSize(builder, op.getSource(), static_cast<int64_t>(dim)), size,
        "the source has size {}, but must have size {}");
  SmallVector<Value> zeros(sizes.size(),
                           arith::ConstantIndexOp::create(builder, 0)),
      ones(sizes.size(), arith::ConstantIndexOp::create(builder, 1));
  auto insert = [&](OpBuilder &body, Location, ValueRange point,
                    ValueRange whole) -> scf::ValueVector {
    Value element = tensor::ExtractOp::create(body, loc, op.getSource(), point);
    return {tensor::InsertOp::create(body, loc, element, whole[0],
                                     coordinates.locate(body, loc, point))};
  };
  return scf::buildLoopNest(builder, loc, zeros, sizes, ones, op.getDest(),
                            insert)
      .results[0];
}

static Value decompose(ImplicitLocOpBuilder &builder, linalg::SoftmaxOp op) {
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(builder);
  return results.value_or(SmallVector<Value>(1))[0];
}

static Value decompose(ImplicitLocOpBuilder &builder, tensor::BitcastOp op) {
  auto source = dyn_cast<RankedTensorType>(op.getSource().getType());
  Type element = op.getType().getElementType();
  if (!source || !source.getElementType().isSignlessIntOrFloat() ||
      !element.isSignlessIntOrFloat() || !op.getType().hasRank())
    return {};
  Value bits =
      arith::BitcastOp::create(builder, source.clone(element), op.getSource());
  return buildCheckedCast(builder, op.getLoc(), bits, op.getType());
}

/// A vector packs its booleans, or other integers of an odd width, where a
/// buffer pads each. So they are transferred as wider ones.
static void widenTransfer(ImplicitLocOpBuilder &builder,
                          VectorTransferOpInterface op) {
  auto narrow = dyn_cast<IntegerType>(op.getShapedType().getElementType());
  if (!narrow || !isa<TensorType>(op.getShapedType()))
    return;
  Type wide = builder.getIntegerType(
      llvm::PowerOf2Ceil(std::max(narrow.getWidth(), 8U)));
  if (wide == narrow)
    return;
  auto widen = [&](Type type) -> Type {
    auto shaped = dyn_cast<ShapedType>(type);
    return shaped ? shaped.clone(wide) : wide;
  };
  auto read = dyn_cast<vector::TransferReadOp>(*op);
  for (OpOperand *use : {&op->getOpOperand(0), read ? &read.getPaddingMutable()
                                                    : &op->getOpOperand(1)})
    use->set(arith::ExtUIOp::create(builder, widen(use->get().getType()),
                                    use->get()));
  Value result = op->getResult(0);
  Type type = result.getType();
  result.setType(widen(type));
  builder.setInsertionPointAfter(op);
  auto narrowed = arith::TruncIOp::create(builder, type, result);
  result.replaceAllUsesExcept(narrowed, narrowed);
}

/// Upstream's bufferization compares a vector's sizes with a tensor's first
/// ones, whichever it is written along, and may then drop the tensor's other
/// elements: see `one_row` in test/Tools/spool-run/vector-ops.mlir.
static LogicalResult writeAtFullRank(vector::TransferWriteOp write,
                                     PatternRewriter &rewriter) {
  VectorType type = write.getVectorType();
  int64_t missing = write.getShapedType().getRank() - type.getRank();
  if (missing <= 0 || cast<vector::MaskableOpInterface>(*write).isMasked() ||
      !write.getPermutationMap().isMinorIdentity() ||
      write.getShapedType().getElementType() != type.getElementType())
    return failure();
  SmallVector<int64_t> shape(missing, 1);
  llvm::append_range(shape, type.getShape());
  auto raise = [&](Value vector) -> Value {
    if (!vector)
      return {};
    auto from = cast<VectorType>(vector.getType());
    SmallVector<bool> isScalable(missing, false);
    llvm::append_range(isScalable, type.getScalableDims());
    return vector::ShapeCastOp::create(
        rewriter, write.getLoc(),
        VectorType::get(shape, from.getElementType(), isScalable), vector);
  };
  SmallVector<bool> inBounds(missing, true);
  llvm::append_range(inBounds, write.getInBoundsValues());
  rewriter.replaceOpWithNewOp<vector::TransferWriteOp>(
      write, raise(write.getVector()), write.getBase(), write.getIndices(),
      AffineMapAttr::get(rewriter.getMultiDimIdentityMap(shape.size())),
      raise(write.getMask()), rewriter.getBoolArrayAttr(inBounds));
  return success();
}

/// Upstream bufferizes the region of a mask only where that needs no copy, so a
/// mask on an access becomes its operand.
static void applyUpstreamPatterns(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<linalg::WinogradFilterTransformOp, linalg::WinogradInputTransformOp,
            linalg::WinogradOutputTransformOp, vector::MaskOp>(op) ||
        (isa<vector::TransferWriteOp>(op) && op->getNumResults() != 0))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  linalg::populateDecomposeWinogradOpsPatterns(patterns);
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  vector::populateVectorTransferPermutationMapLoweringPatterns(patterns);
  patterns.add(writeAtFullRank);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

void spool::decomposeOps(Operation *root) {
  applyUpstreamPatterns(root);
  root->walk([&](Operation *op) {
    if (op->getNumResults() != 1)
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (auto transfer = dyn_cast<VectorTransferOpInterface>(op))
      return widenTransfer(builder, transfer);
    Value result =
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case<linalg::PackOp, linalg::SoftmaxOp, linalg::UnPackOp,
                  tensor::BitcastOp, tensor::GatherOp, tensor::ScatterOp>(
                [&](auto known) { return decompose(builder, known); })
            .Default(Value());
    if (!result)
      return;
    op->getResult(0).replaceAllUsesWith(
        buildCast(builder, op->getLoc(), result, op->getResult(0).getType()));
    op->erase();
  });
}
