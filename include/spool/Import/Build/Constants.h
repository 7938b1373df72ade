//===- Constants.h - Tensors from the bytes of a model ----------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_CONSTANTS_H
#define SPOOL_IMPORT_BUILD_CONSTANTS_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// `bytes` holds all the elements, or one that stands for all.
Tensor makeConstant(Emitter &emitter, DType dtype, Indices shape,
                    StringRef bytes);

/// If the model is large, has the constants that are made from `candidates`
/// point to them. Those are real numbers, which last as long as `owner`.
void shareWeights(Emitter &emitter, ArrayRef<StringRef> candidates,
                  const std::shared_ptr<const void> &owner);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_CONSTANTS_H
