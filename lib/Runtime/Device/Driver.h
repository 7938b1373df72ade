//===- Driver.h - What CUDA and OpenCL have in common -----------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H
#define SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H

#include "spool/Runtime/Core/Context.h"
#include "spool/Runtime/Device/DeviceLimits.h"

#include <new>
#include <string_view>

namespace spool::runtime {

constexpr Status kNotFound = 5;
constexpr Status kUnavailable = 14;

/// A `CUdeviceptr` or a `cl_mem`. Zero is none.
using DeviceBlock = uint64_t;

struct DevicePlace {
  DeviceBlock block = 0;
  int64_t offset = 0;
};

struct Launch {
  /// Lives as long as the program.
  std::string_view kernel;
  int64_t groups;
  int64_t threads;
  int64_t sharedBytes;
  /// Whether all the groups must be resident at once.
  bool isTogether = false;
};

/// A point in a queue, which others on the same device can wait for.
using Fence = std::shared_ptr<void>;

/// One in-order queue of work on one device.
class Driver {
public:
  /// Look at `getStatus` before using the result.
  static std::unique_ptr<Driver> create(abi::DeviceAPI api, unsigned device);
  virtual ~Driver();
  /// Leaves the driver alone in a forked process.
  static void destroy(std::unique_ptr<Driver> driver);

  /// Makes the context that the device's memory belongs to.
  virtual void open() = 0;
  /// Another queue in the same context, which must not outlive this one.
  virtual std::unique_ptr<Driver> makeSibling() const = 0;
  /// Whether this process is a fork of one that had started the driver. None of
  /// its functions may then be called, even to free something.
  static bool isForked(abi::DeviceAPI api);
  bool isForked() const { return isForked(api); }
  /// Fails if so.
  bool checkProcess();

  /// The first failure since the last `clearStatus`.
  Status getStatus() const { return status; }
  const std::string &getMessage() const { return message; }
  void clearStatus() { status = kOk; }
  void fail(Status code, std::string text);
  /// Runs `work`, and makes a lack of host memory in it the driver's failure,
  /// since an exception could not pass through compiled code.
  template <typename Work>
  void attempt(Work work) {
    try {
      work();
    } catch (const std::bad_alloc &) {
      fail(kResourceExhausted, kNoMemoryMessage);
    }
  }

  /// Whether an offset from one block can lead to another.
  bool hasAddresses() const { return api == abi::DeviceAPI::CUDA; }
  const DeviceLimits &getLimits() const { return limits; }

  /// A thread uses the functions below between these two. CUDA's work goes to
  /// the caller's `stream`, if there is one.
  virtual void enter(std::optional<void *> stream) = 0;
  virtual void leave() = 0;

  virtual void load(std::string_view code) = 0;
  virtual DeviceBlock allocate(int64_t bytes) = 0;
  /// The queue must be empty.
  virtual void release(DeviceBlock block) = 0;
  /// Says why kernels cannot read a caller's memory, or gives nothing.
  virtual std::string findFault(const void *address, int64_t bytes) = 0;
  /// The host may reuse `source` at once, unless it has pinned that memory.
  /// Gives how often it had to wait for the device.
  virtual int64_t upload(DevicePlace target, const void *source,
                         int64_t bytes) = 0;
  /// Waits for this and all earlier work.
  virtual void download(void *target, DevicePlace source, int64_t bytes) = 0;
  virtual void copy(DevicePlace target, DevicePlace source, int64_t bytes) = 0;
  virtual void zero(DevicePlace target, int64_t bytes) = 0;
  /// How many such groups can be resident at once and wait for each other.
  virtual int64_t countResidentGroups(const Launch &) { return 0; }
  /// Gives false, without a failure, if groups do not fit together after all.
  virtual bool launch(const Launch &launch, std::vector<uint64_t> &words) = 0;
  virtual Fence makeFence() = 0;
  /// Later work waits for `fence`, and the host does not.
  virtual void follow(const Fence &fence) = 0;
  virtual void finish() = 0;
  /// Also waits for whatever a caller has queued that may use the memory.
  virtual void finishAll() = 0;

protected:
  explicit Driver(abi::DeviceAPI api) : api(api) {}
  explicit Driver(const Driver *first)
      : limits(first->limits), api(first->api) {}

  /// Precedes the driver's first function.
  void noteStart();
  /// These fail with a message that names what is missing.
  void openLibrary(const char *file, const char *description);
  void *findSymbol(const char *name);
  bool checkDeviceNumber(const char *api, unsigned device, size_t count);

  DeviceLimits limits;

private:
  abi::DeviceAPI api;
  void *library = nullptr;
  const char *libraryFile = nullptr;
  Status status = kOk;
  std::string message;
};

std::unique_ptr<Driver> createCUDADriver(unsigned device);
std::unique_ptr<Driver> createOpenCLDriver(unsigned device);

/// Keeps OpenCL's drivers from binding to this process's LLVM. Call it before
/// the first function of the loader, of which `loaderFunction` is any.
void isolateOpenCLDrivers(void *loaderFunction);
/// The loader skips a driver that it cannot load, without a word. This gives a
/// clause for each such, to end a message with.
std::string explainMissingOpenCLDrivers(void *loaderFunction);

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H
