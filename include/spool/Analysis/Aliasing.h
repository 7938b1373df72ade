//===- Aliasing.h - Which buffers may be the same memory --------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_ALIASING_H
#define SPOOL_ANALYSIS_ALIASING_H

#include "spool/Analysis/BufferUses.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// Whether two buffers, one of them written, are sure to share no element.
bool areApart(mlir::Value lhs, mlir::Value rhs);

/// Whether two bases, one of them written, may be the same memory.
bool mayHaveAliases(llvm::ArrayRef<BufferAccess> accesses);

/// Whether `kernel` can start each element of its one output from the scalar of
/// `fill`, in place of it.
bool canAbsorb(mlir::linalg::LinalgOp kernel, mlir::linalg::FillOp fill);

/// The fill or copy just before `kernel`, if that can start from its source
/// instead. A copy's source has the strides of the output.
mlir::Operation *findAbsorbed(mlir::linalg::LinalgOp kernel);

/// Whether `op`, or anything in it, may work on the container of `slot`.
bool mayReach(mlir::Operation *op, rt::SlotOp slot);

/// Whether the views of slots that `op` uses would survive `slot`.
bool canGoBefore(rt::SlotOp slot, mlir::Operation *op);

} // namespace spool

#endif // SPOOL_ANALYSIS_ALIASING_H
