//===- Device.h - What the containers need from a GPU -----------*- C++ -*-===//
//
// An interface, so that a program for the CPU links none of Device/.
//
// All addresses are the host's. A failure is remembered, makes later work do
// nothing, and is returned by the next function that gives a status.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_H
#define SPOOL_LIB_RUNTIME_DEVICE_H

#include "spool/Runtime/Runner.h"

namespace spool::runtime {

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

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_H
