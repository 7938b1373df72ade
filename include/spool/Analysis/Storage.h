//===- Storage.h - What the three forms of storage share --------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_STORAGE_H
#define SPOOL_ANALYSIS_STORAGE_H

#include "spool/Dialect/IR/Containers.h"

namespace spool {

/// Whether items of `type` have one shape, and are cheaper to copy than share.
bool suitsSlab(mlir::Type type);

} // namespace spool

#endif // SPOOL_ANALYSIS_STORAGE_H
