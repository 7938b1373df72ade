//===- Kernel.cpp - A linalg op as loops over flat memory -----------------===//

#include "Kernel.h"

#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Reductions.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;

FlatBuffer FlatBuffer::get(OpBuilder &builder, Location loc, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  FlatBuffer flat;
  flat.elementType = type.getElementType();
  Type stored =
      flat.elementType.isInteger(1) ? builder.getI8Type() : flat.elementType;
  flat.memory = rt::FlatOp::create(
      builder, loc, MemRefType::get({ShapedType::kDynamic}, stored), buffer);
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (ShapedType::isStaticShape(strides))
    flat.strides = getAsIndexOpFoldResult(builder.getContext(), strides);
  else
    flat.strides =
        memref::ExtractStridedMetadataOp::create(builder, loc, buffer)
            .getConstifiedMixedStrides();
  return flat;
}

int64_t KernelLoop::getStaticSize() const {
  return getConstantIntValue(size).value_or(ShapedType::kDynamic);
}

int64_t KernelLoop::getLargestSize() const {
  return getConstantIntValue(size).value_or(bound);
}

int64_t KernelLoop::getLikelySize() const {
  constexpr int64_t kTypicalSize = 128;
  int64_t largest = getLargestSize();
  return ShapedType::isStatic(largest) ? largest : kTypicalSize;
}

bool KernelLoop::hasStride(unsigned operand, int64_t stride) const {
  return isConstantIntValue(strides[operand], stride);
}

bool Kernel::isLinear(linalg::GenericOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (!type || !type.isStrided() || map.getNumSymbols() != 0)
      return false;
    bool divides = false;
    for (AffineExpr result : map.getResults())
      result.walk([&](AffineExpr part) {
        divides |=
            llvm::is_contained({AffineExprKind::Mod, AffineExprKind::FloorDiv,
                                AffineExprKind::CeilDiv},
                               part.getKind());
      });
    if (divides || !llvm::all_of(map.getResults(),
                                 [](AffineExpr e) { return e.isPureAffine(); }))
      return false;
  }
  // Threads and lanes must each have results of their own.
  for (OpOperand &output : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&output);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
      if (map.isFunctionOfDim(loop) !=
              (kind == utils::IteratorType::parallel) &&
          op.getStaticLoopRanges()[loop] != 1)
        return false;
  }
  return true;
}

static OpFoldResult multiply(OpBuilder &builder, Location loc, OpFoldResult lhs,
                             OpFoldResult rhs) {
  std::optional<int64_t> left = getConstantIntValue(lhs);
  std::optional<int64_t> right = getConstantIntValue(rhs);
  if ((left && right) || left == 0 || right == 0)
    return builder.getIndexAttr(left.value_or(0) * right.value_or(0));
  return builder.createOrFold<arith::MulIOp>(
      loc, getValueOrCreateConstantIndexOp(builder, loc, lhs),
      getValueOrCreateConstantIndexOp(builder, loc, rhs));
}

/// The offset of the element at `indices`.
static OpFoldResult linearize(OpBuilder &builder, Location loc,
                              const FlatBuffer &buffer,
                              ArrayRef<int64_t> indices) {
  int64_t known = 0;
  Value unknown;
  for (auto [index, stride] : llvm::zip_equal(indices, buffer.strides)) {
    OpFoldResult term =
        multiply(builder, loc, stride, builder.getIndexAttr(index));
    if (std::optional<int64_t> constant = getConstantIntValue(term))
      known += *constant;
    else
      unknown = unknown ? arith::AddIOp::create(builder, loc, unknown,
                                                cast<Value>(term))
                        : cast<Value>(term);
  }
  if (!unknown)
    return builder.getIndexAttr(known);
  return builder.createOrFold<arith::AddIOp>(
      loc, unknown, arith::ConstantIndexOp::create(builder, loc, known));
}

std::pair<Value, unsigned> spool::findExtent(linalg::GenericOp op,
                                             unsigned loop) {
  std::pair<Value, unsigned> found;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<unsigned> dim =
        op.getMatchingIndexingMap(&operand).getResultPosition(
            getAffineDimExpr(loop, op.getContext()));
    if (!dim)
      continue;
    found = {operand.get(), *dim};
    if (!cast<ShapedType>(operand.get().getType()).isDynamicDim(*dim))
      break;
  }
  return found;
}

static bool canMerge(const KernelLoop &outer, const KernelLoop &inner) {
  int64_t size = inner.getStaticSize();
  if (outer.isReduction != inner.isReduction || outer.indexedAs ||
      inner.indexedAs || ShapedType::isDynamic(size))
    return false;
  // A small matrix stays in registers only if every kernel goes by its rows.
  constexpr int64_t kMinRowLength = 3, kMaxInRegisters = 160;
  if (size >= kMinRowLength && !llvm::isPowerOf2_64(size) &&
      ShapedType::isStatic(outer.getStaticSize()) &&
      outer.getStaticSize() <= kMaxInRegisters / size)
    return false;
  return llvm::equal(outer.strides, inner.strides,
                     [&](OpFoldResult far, OpFoldResult near) {
                       std::optional<int64_t> step = getConstantIntValue(near);
                       return step && isConstantIntValue(far, *step * size);
                     });
}

Kernel::Kernel(OpBuilder &builder, linalg::GenericOp op)
    : loc(op.getLoc()), body(op.getBody()), numInputs(op.getNumDpsInputs()),
      combiner(getCombiner(op)), adder(getAdder(op)) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> origin(op.getNumLoops(), 0);
  for (auto [buffer, map] : llvm::zip_equal(op->getOperands(), maps)) {
    operands.push_back(FlatBuffer::get(builder, loc, buffer));
    firstOffsets.push_back(
        linearize(builder, loc, operands.back(), map.compose(origin)));
  }
  for (auto load : body->getOps<memref::LoadOp>())
    if (isDefinedOutside(load.getMemref(), op) &&
        load.getMemRefType().isStrided() && !loaded.contains(load.getMemref()))
      loaded[load.getMemref()] =
          FlatBuffer::get(builder, loc, load.getMemref());

  llvm::SmallBitVector isIndexed(op.getNumLoops());
  for (auto index : body->getOps<linalg::IndexOp>())
    isIndexed.set(index.getDim());
  for (auto [number, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    auto [operand, dim] = findExtent(op, number);
    KernelLoop loop{memref::getMixedSize(builder, loc, operand, dim),
                    kind == utils::IteratorType::reduction,
                    std::nullopt,
                    {}};
    if (loop.getStaticSize() == 1)
      continue;
    if (isIndexed[number])
      loop.indexedAs = number;
    SmallVector<int64_t> oneStep = origin;
    oneStep[number] = 1;
    for (auto [buffer, map] : llvm::zip_equal(operands, maps)) {
      SmallVector<int64_t, 4> moved = map.compose(oneStep);
      for (auto [index, start] : llvm::zip_equal(moved, map.compose(origin)))
        index -= start;
      loop.strides.push_back(linearize(builder, loc, buffer, moved));
    }
    if (!loops.empty() && canMerge(loops.back(), loop))
      loop.size = multiply(builder, loc, loops.pop_back_val().size, loop.size);
    loops.push_back(loop);
  }
}

bool Kernel::hasReduction() const {
  return llvm::any_of(loops,
                      [](const KernelLoop &loop) { return loop.isReduction; });
}
