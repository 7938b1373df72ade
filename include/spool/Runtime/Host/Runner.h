//===- Runner.h - Call compiled code from a host ----------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_HOST_RUNNER_H
#define SPOOL_RUNTIME_HOST_RUNNER_H

#include "spool/Runtime/Core/Device.h"

#include <memory>
#include <string>
#include <vector>

namespace spool {

namespace runtime {
class Callback;
class SpanSink;
} // namespace runtime

/// A contiguous row-major tensor that the host holds.
struct HostTensor {
  abi::Element element = abi::Element::F32;
  std::vector<int64_t> shape;
  std::shared_ptr<void> data;
  /// If so, each element is a `std::string`, whose id compiled code gets.
  bool holdsStrings = false;
  /// If so, `data` is an address on the CUDA device, and `name` is for errors.
  bool isOnDevice = false;
  const char *name = "";
  /// Keeps a variable's value on a GPU between calls. `data` is null if only
  /// the twin has the value.
  std::shared_ptr<runtime::Twin> twin = nullptr;

  bool isOnlyInTwin() const { return twin && !data && twin->memory; }
};

/// Where the tensors of a call on a CUDA device are, and where its work goes.
/// The call returns when that work has ended.
struct Placement {
  /// A `CUstream` or a `cudaStream_t` of the device's primary context. Null is
  /// the default stream. The inputs need only be ready for work queued there.
  void *stream = nullptr;
  /// Whether each input is on the host instead. If empty, none is. Strings
  /// always are.
  std::vector<bool> hostInputs = {};
  /// Whether the outputs go to the host, as strings always do.
  bool hostOutputs = false;
};

/// What each call may use. Zero is no limit.
struct CallLimits {
  /// The bytes that a call holds at one time, its outputs included. Past them
  /// it fails with the code `ResourceExhausted`.
  int64_t memoryBytes = 0;
  /// The time from a call's turn to its end. Past it the call fails with the
  /// code `DeadlineExceeded`, at the next step of a loop.
  double timeoutSeconds = 0;
};

/// An input that is a variable, and the output that is its new value. These are
/// the last outputs, in order. The code
/// may write to the input, which must share its memory with no other, and the
/// output is then that same memory. A failure undoes those writes. Code for a
/// GPU makes none, and the output stays there if the input has a twin or is on
/// the device.
struct Update {
  size_t input;
  size_t output;
};

struct CallResult {
  /// Zero, or TensorFlow's number for the error.
  int32_t code = 0;
  std::string message;
  /// Empty after a failure. But for updates, each has memory of its own, which
  /// may outlive the runner.
  std::vector<HostTensor> outputs;
  /// How many blocks the call asked for, whether or not they were pooled.
  int64_t allocations = 0;
};

/// The limits and pooled memory that calls share. Any number of threads may use
/// one runner at once. All runners draw on one pool of threads.
class Runner {
public:
  /// `threads` caps each call. Zero means one for each CPU that this process
  /// may use, by its affinity and its quota.
  explicit Runner(unsigned threads = 0);
  ~Runner();

  /// Runs `entryPoint` in a context of its own. The inputs must have the types
  /// that it was compiled for, and but for `updates` are only read. The outputs
  /// at the positions `stringOutputs` are ids, and are given as strings. The
  /// inputs say where they are, whatever `placement` does.
  CallResult call(abi::EntryPoint entryPoint,
                  const std::vector<HostTensor> &inputs, size_t numOutputs,
                  const std::vector<Update> &updates = {},
                  const std::vector<size_t> &stringOutputs = {},
                  runtime::Callback *callback = nullptr,
                  const Placement *placement = nullptr);

  /// For code that was compiled for a GPU. The first call fixes the device. The
  /// runner keeps that code and its constants there, so it must not outlive
  /// them.
  void setDeviceOptions(const DeviceOptions &options);

  /// Comes before any call. `sink` may be null.
  void setSpanSink(std::shared_ptr<runtime::SpanSink> sink);

  /// For calls that start later. If a limit is invalid, changes nothing and
  /// says why. Otherwise gives null.
  const char *trySetLimits(const CallLimits &limits);

  /// For the call that ended last.
  DeviceStats getDeviceStats() const;

  /// Asks the calls in progress to end with the code `Cancelled`.
  void cancel();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace spool

#endif // SPOOL_RUNTIME_HOST_RUNNER_H
