//===- Routines.h - What the ops that call routines share -------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROUTINES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROUTINES_H

#include "OpContext.h"

#include "spool/Import/Build/Routines.h"

namespace spool::tf {

/// The dtypes of the same precision, which is single or double.
inline DType getRealDType(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Complex128 ? DType::Float64
                                                               : DType::Float32;
}
inline DType getComplexDType(DType dtype) {
  return getRealDType(dtype) == DType::Float64 ? DType::Complex128
                                               : DType::Complex64;
}

inline Tensor getFlagOperand(Emitter &emitter, bool flag) {
  return Tensor::get(Scalar::fromCondition(emitter, flag));
}
inline Tensor getNumberOperand(Emitter &emitter, Index number) {
  return Tensor::fromIndex(emitter, DType::Int64, number);
}

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_ROUTINES_H
