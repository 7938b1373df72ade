//===- Transfers.h - Copy to and from a GPU, outside a call -----*- C++ -*-===//
//
// Internal. These work on CUDA's default stream, and wait for it.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_DEVICE_TRANSFERS_H
#define SPOOL_RUNTIME_DEVICE_TRANSFERS_H

#include "spool/Runtime/Core/Device.h"

namespace spool::runtime {

// Each gives zero, or TensorFlow's number for an error and its `message`. They
// may throw `std::bad_alloc`.

int32_t copyFromCUDA(unsigned device, void *target, const void *address,
                     int64_t bytes, std::string &message);
int32_t copyToCUDA(unsigned device, std::shared_ptr<void> &address,
                   const void *source, int64_t bytes, std::string &message);

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_DEVICE_TRANSFERS_H
