//===- Folds.h - What the folds of all containers share ---------*- C++ -*-===//
//
// A fold keeps every error, so an op that may fail stays even when its result
// is known. Running out of memory is not counted as failing.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_DIALECT_IR_FOLDS_H
#define SPOOL_LIB_DIALECT_IR_FOLDS_H

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Containers.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace spool {

/// How many ops a fold looks back over, which keeps a long chain linear.
constexpr unsigned kFoldWindow = 64;

/// Whether every value of type `from` is one of type `to`.
inline bool isWithin(mlir::Type from, mlir::Type to) {
  return from == to ||
         (llvm::isa<mlir::TensorType>(from) &&
          llvm::isa<mlir::UnrankedTensorType>(to)) ||
         mlir::tensor::preservesStaticInformation(to, from);
}

/// Whether the container of `make` takes every item of `type`.
inline bool alwaysTakes(MakeOpInterface make, mlir::Type type) {
  return isWithin(type, getItemType(make.getContainer().getType())) &&
         alwaysFits(type, make);
}

/// Whether the runtime takes the item type and the shape of `make`.
inline bool hasValidShapes(MakeOpInterface make) {
  // Spool has this limit at run time only.
  constexpr size_t kMaxRank = 32;
  auto item = llvm::dyn_cast<mlir::RankedTensorType>(
      getItemType(make.getContainer().getType()));
  MixedShape shape = make.getDeclaredShape();
  auto isValid = [](mlir::OpFoldResult size) {
    return mlir::getConstantIntValue(size).value_or(-2) >= -1;
  };
  return (!item || item.getShape().size() <= kMaxRank) &&
         (!shape ||
          (shape->size() <= kMaxRank && llvm::all_of(*shape, isValid)));
}

/// Whether a container can surely have `size` slots.
inline bool isValidLength(mlir::Value size) {
  if (std::optional<int64_t> known = mlir::getConstantIntValue(size))
    return *known >= 0 && *known <= INT32_MAX;
  return llvm::isa_and_present<ArraySizeOp, ListLengthOp, mlir::tensor::DimOp>(
      size.getDefiningOp());
}

/// Gives `known` to the users of what `read` reads, unless the read also checks
/// its shape. Leaves `read` in place.
inline mlir::LogicalResult forwardToUsers(mlir::PatternRewriter &rewriter,
                                          ReadOpInterface read,
                                          mlir::Value known) {
  mlir::Value value = read.getValue();
  if (value.use_empty() || !isWithin(known.getType(), value.getType()))
    return mlir::failure();
  rewriter.setInsertionPoint(read);
  rewriter.replaceAllUsesWith(
      value, buildCast(rewriter, read.getLoc(), known, value.getType()));
  return mlir::success();
}

} // namespace spool

#endif // SPOOL_LIB_DIALECT_IR_FOLDS_H
