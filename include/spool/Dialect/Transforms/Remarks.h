//===- Remarks.h - Tell users what was optimised ----------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_REMARKS_H
#define SPOOL_DIALECT_TRANSFORMS_REMARKS_H

#include "mlir/IR/Remarks.h"

namespace spool {

/// Reports a decision about the node at `loc`, if remarks are switched on.
inline void explain(mlir::Location loc, llvm::StringRef topic,
                    const llvm::Twine &decision) {
  if (auto report = mlir::remark::passed(
          loc, mlir::remark::RemarkOpts::name(topic).category("spool")))
    report << decision.str();
}

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_REMARKS_H
