//===- BufferUses.h - Who reads, writes and keeps a buffer ------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_BUFFERUSES_H
#define SPOOL_ANALYSIS_BUFFERUSES_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Operation.h"

namespace spool {

/// LLVM can keep a buffer of up to this size in registers, where copies are
/// free.
constexpr int64_t kMaxRegisterBytes = 256;

/// The buffer or object that `value` is directly a view of, or null.
mlir::Value getViewSource(mlir::Value value);

/// What `value` is a view of in the end, or itself. The root keeps it alive.
mlir::Value getViewRoot(mlir::Value value);

/// The buffer that `view` is a view of in the end, or itself.
mlir::Value getViewBase(mlir::Value view);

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

/// One op's use of a buffer's contents.
struct BufferAccess {
  mlir::OpOperand *use;
  /// See `getViewBase`.
  mlir::Value base;
  bool reads;
  bool writes;
};

/// The accesses of `op` and all that is in it. A use that is not understood
/// reads and writes.
llvm::SmallVector<BufferAccess> collectAccesses(mlir::Operation *op);

llvm::DenseSet<mlir::Value>
findWrittenBases(llvm::ArrayRef<BufferAccess> accesses);

/// Whether `op`, or anything in it, has an operand that `matches`.
bool hasOperandWithin(mlir::Operation *op,
                      llvm::function_ref<bool(mlir::OpOperand &)> matches);

} // namespace spool

#endif // SPOOL_ANALYSIS_BUFFERUSES_H
