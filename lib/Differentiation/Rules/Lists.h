//===- Lists.h - Reading and writing the cotangent of a list ----*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_LISTS_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_LISTS_H

#include "Rules/Rules.h"

namespace spool {

/// In each of these, `slots` is the cotangent of a list, and `access` the op
/// that moved a value into that list or out of it.

/// `slots` with the cotangent of what `access` read added to them.
mlir::Value addRead(Backward &backward, mlir::Value slots,
                    ReadOpInterface access);

/// The cotangent of what `access` wrote.
mlir::Value getWritten(Backward &backward, mlir::Value slots,
                       WriteOpInterface access);

/// What `take` gives as the cotangent of `rows`, or zeros if there is no row.
mlir::Value takeUnlessEmpty(Backward &backward, mlir::Value rows,
                            llvm::function_ref<mlir::Value()> take);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_LISTS_H
