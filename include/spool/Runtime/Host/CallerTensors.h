//===- CallerTensors.h - Check the tensors of callers -----------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_HOST_CALLERTENSORS_H
#define SPOOL_RUNTIME_HOST_CALLERTENSORS_H

#include "spool-c/Library.h"
#include "spool/Runtime/Host/Runner.h"

namespace spool {

/// The dtype of strings, which only models in memory take and give.
constexpr int32_t kStringDType = SPOOL_COMPLEX128 + 1;

/// Says why `tensor` is not one that `spec` describes, or gives nothing.
std::string findFault(const SpoolTensorSpec &spec, const SpoolTensor &tensor);

/// A tensor that shares the memory of `tensor`, which has no fault.
HostTensor borrow(const SpoolTensor &tensor);

int64_t countBytes(const HostTensor &tensor);

// Tensors with memory of their own. These throw `std::bad_alloc`.

HostTensor allocateLike(const HostTensor &tensor);
HostTensor copy(const HostTensor &tensor);

} // namespace spool

#endif // SPOOL_RUNTIME_HOST_CALLERTENSORS_H
