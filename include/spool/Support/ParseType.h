//===- ParseType.h - Tensor types on a command line -------------*- C++ -*-===//

#ifndef SPOOL_SUPPORT_PARSETYPE_H
#define SPOOL_SUPPORT_PARSETYPE_H

#include "spool/Support/TensorSpec.h"

#include "llvm/Support/Error.h"

namespace spool {

/// Reads a type such as `float32[?, 4]`.
llvm::Expected<TensorSpec> parseTensorType(llvm::StringRef text);

} // namespace spool

#endif // SPOOL_SUPPORT_PARSETYPE_H
