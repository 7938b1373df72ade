//===- StringLifetimes.h - Free the strings that loops make -----*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_STRINGLIFETIMES_H
#define SPOOL_IMPORT_BUILD_STRINGLIFETIMES_H

#include "spool/Import/Build/Tensor.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace spool::build {

/// Tells `releaseStrings` which of one callback's `results` are strings.
void markNewStrings(ArrayRef<Tensor> results);

/// Tells `releaseStrings` which operands of an `scf.while` are strings.
void markCarriedStrings(mlir::Operation *loop, ArrayRef<int64_t> positions);

/// Has a loop forget the strings that it made and no longer carries, if it
/// stores none.
void releaseStrings(mlir::FunctionOpInterface function);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_STRINGLIFETIMES_H
