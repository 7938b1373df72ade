//===- Driver.cpp - What CUDA and OpenCL have in common -------------------===//

#include "Driver.h"

#include <dlfcn.h>

using namespace spool;
using namespace spool::runtime;

std::unique_ptr<Driver> Driver::create(abi::DeviceAPI api, unsigned device) {
  return api == abi::DeviceAPI::CUDA ? createCUDADriver(device)
                                     : createOpenCLDriver(device);
}

// The library stays loaded, since drivers keep threads of their own.
Driver::~Driver() = default;

void Driver::fail(Status code, std::string text) {
  if (status != kOk)
    return;
  status = code;
  message = std::move(text);
}

void Driver::openLibrary(const char *file, const char *description) {
  libraryFile = file;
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
