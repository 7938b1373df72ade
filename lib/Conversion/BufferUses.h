//===- BufferUses.h - Who reads, writes and keeps a buffer ------*- C++ -*-===//

#ifndef SPOOL_LIB_CONVERSION_BUFFERUSES_H
#define SPOOL_LIB_CONVERSION_BUFFERUSES_H

#include "spool/Dialect/Runtime/Runtime.h"

namespace spool {

/// LLVM can keep a buffer of up to this size in registers, where copies are
/// free.
constexpr int64_t kMaxRegisterBytes = 256;

/// The buffer or object that `value` is directly a view of, or null.
mlir::Value getViewSource(mlir::Value value);

/// What `value` is a view of in the end, or itself. The root keeps it alive.
mlir::Value getViewRoot(mlir::Value value);

/// The uses of `buffer` and of its views, but for those that make the views.
llvm::SmallVector<mlir::OpOperand *> getUsesThroughViews(mlir::Value buffer);

/// Whether `use` only reads or writes the buffer, and gives it no other name.
bool isPlainAccess(mlir::OpOperand &use);

/// Whether a plain access changes the buffer.
bool isWrite(mlir::OpOperand &use);

/// Whether `op` is a `linalg` op or a copy.
bool isKernel(mlir::Operation *op);

/// How a kernel indexes `operand`.
mlir::AffineMap getAccessMap(mlir::OpOperand &operand);

/// Whether `op`, or anything in it, may work on the container of `slot`.
bool mayReach(mlir::Operation *op, rt::SlotOp slot);

/// Whether the views of slots that `op` uses would survive `slot`.
bool canGoBefore(rt::SlotOp slot, mlir::Operation *op);

} // namespace spool

#endif // SPOOL_LIB_CONVERSION_BUFFERUSES_H
