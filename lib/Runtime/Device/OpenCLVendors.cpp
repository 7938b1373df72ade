//===- OpenCLVendors.cpp - The drivers behind OpenCL's loader -------------===//
//
// Most OpenCL drivers bring an LLVM of their own. In a process that links a
// shared LLVM, their weak symbols bind to that one, and they crash. The loader
// cannot be told to bind a driver to its own libraries first, but it uses a
// driver that is loaded already as it is.
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <glob.h>
#include <set>
#include <sstream>
#include <sys/stat.h>

using namespace spool;
using namespace spool::runtime;

/// Each `.icd` file names one driver.
static void addListed(const std::string &pattern,
                      std::set<std::string> &drivers) {
  glob_t files{};
  glob(pattern.c_str(), 0, nullptr, &files);
  std::unique_ptr<glob_t, void (*)(glob_t *)> owner(&files, globfree);
  for (size_t index = 0; index < files.gl_pathc; ++index) {
    std::ifstream file(files.gl_pathv[index]);
    if (std::string driver; std::getline(file, driver) && !driver.empty())
      drivers.insert(driver);
  }
}

/// Those that the loader may try.
static std::set<std::string> listDrivers(void *loaderFunction) {
  std::set<std::string> drivers;
  if (const char *names = std::getenv("OCL_ICD_FILENAMES")) {
    std::istringstream list(names);
    for (std::string driver; std::getline(list, driver, ':');)
      if (!driver.empty())
        drivers.insert(driver);
  }
  for (const char *variable : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    // This is a folder, one of its files, or a driver.
    std::string place = std::getenv(variable) ? std::getenv(variable) : "";
    if (place.empty())
      continue;
    if (struct stat file;
        stat(place.c_str(), &file) == 0 && S_ISDIR(file.st_mode))
      addListed(place + "/*.icd", drivers);
    else if (place.size() > 4 && place.substr(place.size() - 4) == ".icd")
      addListed(place.find('/') == std::string::npos
                    ? "/etc/OpenCL/vendors/" + place
                    : place,
                drivers);
    else
      drivers.insert(place);
    return drivers;
  }
  addListed("/etc/OpenCL/vendors/*.icd", drivers);
  // A loader that is installed under a prefix looks there.
  if (Dl_info loader; dladdr(loaderFunction, &loader)) {
    std::string path = loader.dli_fname;
    addListed(path.substr(0, path.rfind('/')) + "/../etc/OpenCL/vendors/*.icd",
              drivers);
  }
  return drivers;
}

/// The flag with which to load a driver.
static int getIsolation() {
  // AddressSanitizer ends a process that uses RTLD_DEEPBIND. The symbol is
  // `~raw_ostream`, since TensorFlow shows only a part of its LLVM.
  return !kSanitized && dlsym(RTLD_DEFAULT, "_ZN4llvm11raw_ostreamD2Ev")
             ? RTLD_DEEPBIND
             : 0;
}

void runtime::isolateOpenCLDrivers(void *loaderFunction) {
  if (int isolation = getIsolation())
    for (const std::string &driver : listDrivers(loaderFunction))
      dlopen(driver.c_str(), RTLD_LAZY | RTLD_LOCAL | isolation);
}

std::string runtime::explainMissingOpenCLDrivers(void *loaderFunction) {
  std::string clauses;
  for (const std::string &driver : listDrivers(loaderFunction))
    if (!dlopen(driver.c_str(), RTLD_LAZY | RTLD_LOCAL | getIsolation()))
      clauses.append("; a driver cannot be loaded: ").append(dlerror());
  return clauses;
}
