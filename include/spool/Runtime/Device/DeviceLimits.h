//===- DeviceLimits.h - Ask a driver what a GPU can do ----------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_DEVICE_DEVICELIMITS_H
#define SPOOL_RUNTIME_DEVICE_DEVICELIMITS_H

#include "spool/Runtime/DeviceABI.h"

#include <string>

namespace spool {

/// Internal.
struct DeviceLimits {
  /// Zero, or TensorFlow's number for why the device cannot be used.
  int32_t code = 0;
  std::string message;

  /// The most that one group of threads can have.
  int64_t threads = 0;
  int64_t sharedBytes = 0;
  /// CUDA's compute capability, such as 90.
  int64_t capability = 0;
  /// The multiprocessors, or 1 if groups cannot wait for each other.
  int64_t processors = 1;
};

DeviceLimits queryDevice(abi::DeviceAPI api, unsigned device);

} // namespace spool

#endif // SPOOL_RUNTIME_DEVICE_DEVICELIMITS_H
