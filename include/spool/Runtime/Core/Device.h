//===- Device.h - What the containers need from a GPU -----------*- C++ -*-===//
//
// An interface, so that a program for the CPU links none of Device/.
//
// All addresses are the host's. A failure is remembered, makes later work do
// nothing, and is returned by the next function that gives a status.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_CORE_DEVICE_H
#define SPOOL_RUNTIME_CORE_DEVICE_H

#include "spool/Runtime/ABI.h"

namespace spool {

/// What a call asked of a GPU.
struct DeviceStats {
  /// Kernels, and copies and fills within the device.
  int64_t launches = 0;
  int64_t uploads = 0;
  int64_t uploadedBytes = 0;
  int64_t downloads = 0;
  int64_t downloadedBytes = 0;
  /// How often the host waited for the device, as it does for each download.
  int64_t synchronizations = 0;
};

struct DeviceOptions {
  /// Which of the driver's devices to use.
  unsigned device = 0;
  /// Internal, for benchmarks. An input is uploaded only the first time that
  /// its address is seen, and the outputs' contents are not fetched.
  bool keepsData = false;
};

namespace runtime {

class Device {
public:
  virtual ~Device() = default;

  /// The runtime has allocated a buffer, or is about to free it.
  virtual void track(const void *data, int64_t bytes) = 0;
  virtual void forget(const void *data) = 0;

  /// Lets the host read these bytes.
  virtual int32_t fetch(const void *data, int64_t bytes) = 0;
  /// The host has written these bytes. For a new buffer it may do so later.
  virtual void noteHostWrite(const void *data, int64_t bytes) = 0;

  /// A null `source` stands for zeros.
  virtual void copy(void *target, const void *source, int64_t bytes) = 0;
  /// Gives false if the host should add instead, which it then may.
  virtual bool tryAdd(abi::Element element, int64_t count, void *sum,
                      const void *addend) = 0;

  /// Keeps the rows of a sparse tensor that lie in a window.
  virtual int32_t sliceSparse(abi::Tensor *indices, abi::Tensor *values,
                              abi::Tensor *start, abi::Tensor *size,
                              abi::Tensor *&outputIndices,
                              abi::Tensor *&outputValues) = 0;
  /// Gives false unless the rows are sorted and every output row has its input.
  virtual bool trySparseSliceGrad(abi::Tensor *backprop, abi::Tensor *inputs,
                                  abi::Tensor *start, abi::Tensor *outputs,
                                  abi::Tensor *result) = 0;

  /// Waits for the device, and takes back the memory of the call.
  virtual int32_t endCall(DeviceStats &stats) = 0;
};

} // namespace runtime
} // namespace spool

#endif // SPOOL_RUNTIME_CORE_DEVICE_H
