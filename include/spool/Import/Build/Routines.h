//===- Routines.h - Run a routine of the runtime ----------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_ROUTINES_H
#define SPOOL_IMPORT_BUILD_ROUTINES_H

#include "spool/Import/Build/Outline.h"

namespace spool::build {

/// Runs the routine `name` of spool/Runtime/Routines.def on ranked `inputs`.
/// Gives a tensor for each of `results`, whose sizes it is known to have.
Tensors callRoutine(Emitter &emitter, StringRef name, ArrayRef<Tensor> inputs,
                    ArrayRef<Outline> results);

/// The outline of a result whose sizes are all known beforehand.
inline Outline getOutline(DType dtype, Indices shape) {
  return {dtype, PartialShape(shape.begin(), shape.end())};
}

/// Runs a routine that gives one tensor, of the shape of its first input.
inline Tensor mapOnHost(StringRef routine, ArrayRef<Tensor> inputs,
                        DType dtype) {
  return callRoutine(*inputs[0].emitter, routine, inputs,
                     getOutline(dtype, inputs[0].shape))
      .front();
}

inline Tensor getFlagOperand(Emitter &emitter, bool flag) {
  return Tensor::get(Scalar::fromCondition(emitter, flag));
}
inline Tensor getNumberOperand(Emitter &emitter, Index number) {
  return Tensor::fromIndex(emitter, DType::Int64, number);
}

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_ROUTINES_H
