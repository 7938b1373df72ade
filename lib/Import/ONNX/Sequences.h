//===- Sequences.h - Sequences as lists -------------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_SEQUENCES_H
#define SPOOL_LIB_IMPORT_ONNX_SEQUENCES_H

#include "Importer.h"

#include "spool/Import/Build/Lists.h"
#include "spool/Import/Build/NodeBuilder.h"

namespace spool::onnx {

Tensor makeEmptySequence(Emitter &emitter, Container &lists);
Tensor append(const Tensor &sequence, const Tensor &item);
/// That `item` can be put in `sequence`.
bool requireFits(NodeBuilder &op, const Tensor &sequence, const Tensor &item);
/// The caller has checked `slot`. Halts if no item is ever stored.
Tensor readItem(const Tensor &sequence, Index slot);
/// The items must have one shape. If there are none, it must be known.
Tensor stackItems(const Tensor &sequence, Index count);

/// An optional of `type` that holds nothing.
Edge makeEmptyOptional(Emitter &emitter, const DeclaredType &type,
                       Container &lists);

/// Between a sequence and the two tensors that `kShapesSuffix` describes.
Tensor unpackSequence(const Tensor &elements, const Tensor &shapes,
                      const TensorSpec &item, Container &lists);
Tensors packSequence(const Tensor &sequence);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_SEQUENCES_H
