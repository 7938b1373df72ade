//===- Driver.h - What CUDA and OpenCL have in common -----------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H
#define SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H

#include "spool/Runtime/Core/Context.h"
#include "spool/Runtime/Device/DeviceLimits.h"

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

/// One in-order queue of work on one device.
class Driver {
public:
  /// Look at `getStatus` before using the result.
  static std::unique_ptr<Driver> create(abi::DeviceAPI api, unsigned device);
  virtual ~Driver();

  /// The first failure since the last `clearStatus`.
  Status getStatus() const { return status; }
  const std::string &getMessage() const { return message; }
  void clearStatus() { status = kOk; }
  void fail(Status code, std::string text);

  const DeviceLimits &getLimits() const { return limits; }

  /// A thread uses the functions below between these two.
  virtual void enter() = 0;
  virtual void leave() = 0;

  virtual void load(std::string_view code) = 0;
  virtual DeviceBlock allocate(int64_t bytes) = 0;
  /// The queue must be empty.
  virtual void release(DeviceBlock block) = 0;
  /// The host may reuse `source` at once, unless it has pinned that memory.
  virtual void upload(DevicePlace target, const void *source,
                      int64_t bytes) = 0;
  /// Waits for this and all earlier work.
  virtual void download(void *target, DevicePlace source, int64_t bytes) = 0;
  virtual void copy(DevicePlace target, DevicePlace source, int64_t bytes) = 0;
  virtual void zero(DevicePlace target, int64_t bytes) = 0;
  /// How many such groups can be resident at once and wait for each other.
  virtual int64_t countResidentGroups(const Launch &) { return 0; }
  /// Gives false, without a failure, if groups do not fit together after all.
  virtual bool launch(const Launch &launch, std::vector<uint64_t> &words) = 0;
  virtual void finish() = 0;

protected:
  /// These fail with a message that names what is missing.
  void openLibrary(const char *file, const char *description);
  void *findSymbol(const char *name);
  bool checkDeviceNumber(const char *api, unsigned device, size_t count);

  DeviceLimits limits;

private:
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

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_DRIVER_H
