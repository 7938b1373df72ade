//===- OpenCLIsolation.cpp - Keep two versions of LLVM apart --------------===//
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
#include <sstream>

using namespace spool;
using namespace spool::runtime;

/// Whether the driver can be used is for the loader to find out.
static void preload(const std::string &driver) {
  if (!driver.empty())
    dlopen(driver.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
}

/// Each `.icd` file names one driver.
static void preloadListed(const std::string &pattern) {
  glob_t files{};
  glob(pattern.c_str(), 0, nullptr, &files);
  for (size_t index = 0; index < files.gl_pathc; ++index) {
    std::ifstream file(files.gl_pathv[index]);
    std::string driver;
    std::getline(file, driver);
    preload(driver);
  }
  globfree(&files);
}

void runtime::isolateOpenCLDrivers(void *loaderFunction) {
  // AddressSanitizer ends a process that uses RTLD_DEEPBIND. The symbol is
  // `~raw_ostream`, since TensorFlow shows only a part of its LLVM.
  if (kSanitized || !dlsym(RTLD_DEFAULT, "_ZN4llvm11raw_ostreamD2Ev"))
    return;
  if (const char *names = std::getenv("OCL_ICD_FILENAMES")) {
    std::istringstream list(names);
    for (std::string driver; std::getline(list, driver, ':');)
      preload(driver);
  }
  for (const char *variable : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    // This is a folder, one of its files, or a driver.
    std::string place = std::getenv(variable) ? std::getenv(variable) : "";
    if (place.empty())
      continue;
    preloadListed(place + "/*.icd");
    if (place.size() > 4 && place.substr(place.size() - 4) == ".icd")
      preloadListed(place.find('/') == std::string::npos
                        ? "/etc/OpenCL/vendors/" + place
                        : place);
    else
      preload(place);
    return;
  }
  preloadListed("/etc/OpenCL/vendors/*.icd");
  // A loader that is installed under a prefix looks there.
  if (Dl_info loader; dladdr(loaderFunction, &loader)) {
    std::string path = loader.dli_fname;
    preloadListed(path.substr(0, path.rfind('/')) +
                  "/../etc/OpenCL/vendors/*.icd");
  }
}
