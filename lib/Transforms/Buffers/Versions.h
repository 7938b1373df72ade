//===- Versions.h - Tensors that take turns in a buffer ---------*- C++ -*-===//

#ifndef SPOOL_LIB_TRANSFORMS_BUFFERS_VERSIONS_H
#define SPOOL_LIB_TRANSFORMS_BUFFERS_VERSIONS_H

#include "mlir/IR/Value.h"

namespace spool {

/// The tensor that `result` is an update or a reshape of, or null.
mlir::Value getPreviousVersion(mlir::OpResult result);

} // namespace spool

#endif // SPOOL_LIB_TRANSFORMS_BUFFERS_VERSIONS_H
