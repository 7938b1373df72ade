//===- API.cpp - TensorFlow's C interface for kernels ---------------------===//

#include "API.h"

#include <dlfcn.h>

const char *spool::python::capi::load() {
  constexpr const char *kLibrary = "libtensorflow_framework.so.2";
  void *library = dlopen(kLibrary, RTLD_NOW | RTLD_NOLOAD);
  if (!library)
    return kLibrary;
#define SPOOL_FIND(result, name, ...)                                          \
  (name) = reinterpret_cast<decltype(name)>(dlsym(library, "TF_" #name));      \
  if (!(name))                                                                 \
    return "TF_" #name;
  SPOOL_TENSORFLOW_FUNCTIONS(SPOOL_FIND)
#undef SPOOL_FIND
  return nullptr;
}
