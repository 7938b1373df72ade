//===- Verification.h - Rules that several ops share ------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_IR_VERIFICATION_H
#define SPOOL_LIB_DIALECT_IR_VERIFICATION_H

#include "spool/Dialect/IR/Spool.h"

namespace spool {

/// Two sizes agree, unless either is dynamic.
mlir::LogicalResult verifySize(mlir::Operation *op, llvm::StringRef rule,
                               int64_t wanted, int64_t found);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_IR_VERIFICATION_H
