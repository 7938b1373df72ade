//===- Verification.h - Rules that several ops share ------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_IR_VERIFICATION_H
#define SPOOL_LIB_DIALECT_IR_VERIFICATION_H

#include "spool/Dialect/IR/Spool.h"

namespace spool {

/// `item` can be stored in `container`, or read from it.
mlir::LogicalResult verifyItem(mlir::Operation *op, mlir::Value container,
                               mlir::Value item);

/// Each row of `rows` is an item of `container`. With `indices`, there is one
/// index for each row.
mlir::LogicalResult verifyRows(mlir::Operation *op, mlir::Value container,
                               mlir::Value rows, mlir::Value indices = {});

/// `joined` can be items of `container` joined along their first dimension.
mlir::LogicalResult verifyJoined(mlir::Operation *op, mlir::Value container,
                                 mlir::Value joined);

/// If `isSlab`, the items of `container` have a static shape.
mlir::LogicalResult verifySlab(mlir::Operation *op, mlir::Value container,
                               bool isSlab);

/// Two sizes agree, unless either is dynamic.
mlir::LogicalResult verifySize(mlir::Operation *op, llvm::StringRef rule,
                               int64_t wanted, int64_t found);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_IR_VERIFICATION_H
