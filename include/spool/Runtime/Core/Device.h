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

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  static DeviceOptions get(std::string_view target, unsigned device) {
    return {device, target == "cuda" || target == "opencl", target == "cuda"};
  }

  /// Which of the driver's devices to use.
  unsigned device = 0;
  bool isGPU = false;
  /// Only code for CUDA takes and gives addresses on the device.
  bool isCUDA = false;
};

namespace runtime {

/// Memory on a GPU that outlasts the call that filled it, and the model too.
/// Any thread may use it and drop it.
class DeviceMemory {
public:
  virtual ~DeviceMemory() = default;
  /// For CUDA.
  virtual void *getAddress() const = 0;
  /// Copies the first `bytes` to the host. A failure fills in `message`.
  virtual int32_t read(void *target, int64_t bytes,
                       std::string &message) const = 0;
};

/// The one copy on a GPU of a constant or of a variable's value. The first call
/// that needs it there fills it in, and no call writes to it after that.
struct Twin {
  std::mutex mutex;
  std::shared_ptr<DeviceMemory> memory;
};

/// An input that is on the device already, or is to stay there.
struct PlacedInput {
  /// What compiled code calls it.
  const void *data;
  int64_t bytes;
  /// If not, `data` is only room for the parts that the host reads.
  bool isOnHost;
  /// Null if it is the caller's, and so at `address` and called `name`.
  std::shared_ptr<Twin> twin;
  const void *address;
  const char *name;
};

/// What the device learns of a call as that begins.
struct DeviceCall {
  /// The caller's `CUstream`, if it gave one.
  std::optional<void *> stream;
  std::vector<PlacedInput> inputs;
};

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

  /// Whether a side has these bytes without a transfer.
  virtual bool isOnHost(const void *data, int64_t bytes) = 0;
  virtual bool isOnDevice(const void *data) = 0;
  /// Takes the contents of a buffer on the device, to outlast the call. With
  /// `isExposed`, the caller may use them on streams of its own.
  virtual int32_t detach(const void *data, bool isExposed,
                         std::shared_ptr<DeviceMemory> &memory) = 0;

  /// Waits for the device, and takes back the memory of the call.
  virtual int32_t endCall(DeviceStats &stats) = 0;
};

} // namespace runtime
} // namespace spool

#endif // SPOOL_RUNTIME_CORE_DEVICE_H
