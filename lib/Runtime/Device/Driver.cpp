//===- Driver.cpp - What CUDA and OpenCL have in common -------------------===//

#include "Driver.h"

#include <atomic>
#include <dlfcn.h>
#include <tuple>
#include <unistd.h>

using namespace spool;
using namespace spool::runtime;

/// The process that started a driver, or zero.
static std::atomic<pid_t> &getStarter(spool::abi::DeviceAPI api) {
  static std::atomic<pid_t> starters[2];
  return starters[static_cast<size_t>(api)];
}

void Driver::noteStart() { getStarter(api) = getpid(); }

bool Driver::isForked(abi::DeviceAPI api) {
  pid_t starter = getStarter(api);
  return starter != 0 && starter != getpid();
}

bool Driver::checkProcess() {
  if (!isForked())
    return true;
  fail(kFailedPrecondition,
       std::string(api == abi::DeviceAPI::CUDA ? "CUDA" : "OpenCL") +
           " was started before this process was forked, and cannot work in "
           "it; spawn the process instead, or fork before the first call of a "
           "library or of a model that was given its GPU's architecture");
  return false;
}

std::unique_ptr<Driver> Driver::create(abi::DeviceAPI api, unsigned device) {
  return api == abi::DeviceAPI::CUDA ? createCUDADriver(device)
                                     : createOpenCLDriver(device);
}

// The library stays loaded, since drivers keep threads of their own.
Driver::~Driver() = default;

void Driver::destroy(std::unique_ptr<Driver> driver) {
  if (driver->isForked())
    std::ignore = driver.release();
}

void Driver::fail(Status code, std::string text) {
  if (status != kOk)
    return;
  status = code;
  message = std::move(text);
}

void Driver::openLibrary(const char *file, const char *description) {
  libraryFile = file;
  if (!checkProcess())
    return;
  library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(kUnavailable,
         std::string("cannot load ") + description + ": " + dlerror());
}

void *Driver::findSymbol(const char *name) {
  void *address = library ? dlsym(library, name) : nullptr;
  if (!address)
    fail(kUnavailable,
         std::string(libraryFile) + " is too old: it has no " + name);
  return address;
}

bool Driver::checkDeviceNumber(const char *api, unsigned device, size_t count) {
  if (count == 0)
    fail(kUnavailable, std::string("there is no ") + api + " device");
  else if (device >= count)
    fail(kNotFound, std::string("there is no ") + api + " device " +
                        std::to_string(device) + "; the last is " +
                        std::to_string(count - 1));
  return status == kOk;
}

DeviceLimits spool::queryDevice(abi::DeviceAPI api, unsigned device) {
  std::unique_ptr<Driver> driver = Driver::create(api, device);
  DeviceLimits limits = driver->getLimits();
  limits.code = driver->getStatus();
  limits.message = driver->getMessage();
  return limits;
}
