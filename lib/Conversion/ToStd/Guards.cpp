//===- Guards.cpp - Keep ops behind their checks without spool.guard ------===//
//
// A `cf.assert` does not stop upstream from moving a pure op above it, or from
// taking a later cast as proof of a size that it tests. But it counts as a
// write to any memory, so a load stays behind it. A guard therefore loads a
// zero from a global, and adds that to indices, offsets and dynamic sizes.
// Types do not change, and LLVM folds the zero away.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace spool::standard {

static Expr loadZero(Code &code) {
  Value global =
      code.getGlobal("guard.zero", MemRefType::get({}, code.getIndexType()));
  return code.make<memref::LoadOp>(global, ValueRange());
}

static Value hide(OpFoldResult index, Expr zero) {
  Code &code = *zero.code;
  if (isZeroInteger(index))
    return zero;
  return code.wrap(getValueOrCreateConstantIndexOp(code, code.loc, index)) +
         zero;
}

static Value hideScalar(Value scalar, Expr zero) {
  Code &code = *zero.code;
  Type type = scalar.getType();
  if (type.isSignlessIntOrIndex())
    return code.wrap(scalar) + castIndex(zero, type);
  Expr other = code.wrap(buildZero(code, code.loc, type));
  return select(zero == 0, code.wrap(scalar), other);
}

/// A slice that is all of `tensor`.
static Value hideTensor(Value tensor, Expr zero) {
  Code &code = *zero.code;
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getRank() == 0)
    tensor = code.make<tensor::ExpandShapeOp>(type.clone({1}), tensor,
                                              ArrayRef<ReassociationIndices>());
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(code, code.loc, tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), code.getIndexAttr(0)),
      strides(sizes.size(), code.getIndexAttr(1));
  offsets[0] = zero.value;
  for (int64_t dim : llvm::seq(type.getRank())) {
    // Upstream refuses any constant offset in a dimension of size 0.
    if (type.isDynamicDim(dim) || type.getDimSize(dim) == 0)
      offsets[dim] = zero.value;
    if (type.isDynamicDim(dim))
      sizes[dim] = hide(sizes[dim], zero);
  }
  return code.make<tensor::ExtractSliceOp>(type, tensor, offsets, sizes,
                                           strides);
}

/// Ties an access to part of a tensor through its indices, if it is one. An
/// update of a slice of what a loop carries would copy the whole on each step.
static bool tryHideIndices(OpOperand &use, Expr zero) {
  Operation *user = use.getOwner();
  auto hideAll = [&](MutableOperandRange indices) {
    for (OpOperand &index : indices)
      if (!index.get().getDefiningOp<GuardOp>())
        index.set(hide(index.get(), zero));
    return !indices.empty();
  };
  auto hideOffsets = [&](auto slice, RankedTensorType whole) {
    SmallVector<OpFoldResult> offsets = slice.getMixedOffsets();
    for (auto [dim, offset] : llvm::enumerate(offsets))
      if (auto index = dyn_cast<Value>(offset);
          index ? !index.getDefiningOp<GuardOp>()
                : dim == 0 || whole.isDynamicDim(dim))
        offset = hide(offset, zero);
    auto [constants, values] = decomposeMixedValues(offsets);
    slice.setStaticOffsets(constants);
    slice.getOffsetsMutable().assign(values);
    return !offsets.empty();
  };
  zero.code->setInsertionPoint(user);
  return TypeSwitch<Operation *, bool>(user)
      .Case<tensor::ExtractOp, tensor::InsertOp>(
          [&](auto access) { return hideAll(access.getIndicesMutable()); })
      .Case([&](tensor::ExtractSliceOp slice) {
        return hideOffsets(slice, slice.getSourceType());
      })
      .Case([&](tensor::InsertSliceOp slice) {
        return &use == &slice.getDestMutable() &&
               hideOffsets(slice, slice.getDestType());
      })
      .Default(false);
}

static void lowerTensorGuard(Code &code, GuardOp op) {
  code.setInsertionPoint(op);
  code.loc = op.getLoc();
  Expr zero = loadZero(code);
  // Adding an offset moves an op's operands, so go by their numbers.
  SmallVector<std::pair<Operation *, unsigned>> uses;
  for (OpOperand &use : op->getUses())
    uses.emplace_back(use.getOwner(), use.getOperandNumber());
  for (auto [user, number] : uses)
    if (tryHideIndices(user->getOpOperand(number), zero))
      user->setOperand(number, op.getValue());
  code.setInsertionPoint(op);
  if (!op.use_empty())
    op.replaceAllUsesWith(hideTensor(op.getValue(), zero));
  op.erase();
}

void lowerGuards(Code &code, func::FuncOp function) {
  // Tensors go first, to see which indices have guards of their own.
  function.walk([&](GuardOp op) {
    if (isa<RankedTensorType>(op.getType()))
      lowerTensorGuard(code, op);
  });
  function.walk([&](GuardOp op) {
    code.setInsertionPoint(op);
    code.loc = op.getLoc();
    Type type = op.getType();
    // What uses a buffer has effects, which keep it in its place.
    bool isNumber = type.isSignlessIntOrIndexOrFloat() ||
                    isa<ComplexType, VectorType>(type);
    code.replaceOp(op, isNumber ? hideScalar(op.getValue(), loadZero(code))
                                : op.getValue());
  });
}

} // namespace spool::standard

void spool::convertGuardsToStd(ModuleOp module) {
  standard::Code code(module);
  for (auto function : module.getOps<func::FuncOp>())
    standard::lowerGuards(code, function);
}
