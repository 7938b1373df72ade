//===- CustomGradients.h - Nodes with a gradient of their own ---*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_CUSTOMGRADIENTS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_CUSTOMGRADIENTS_H

#include "Importer.h"

namespace spool::tf {

/// If the model overrides the gradient of `node`, has its `outputs` use that
/// gradient, or else refuse any.
void markCustomGradient(Importer &importer, CallPath path, const Node &node,
                        ArrayRef<Tensor> inputs, Tensors &outputs);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_CUSTOMGRADIENTS_H
