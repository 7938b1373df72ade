//===- API.cpp - TensorFlow's C interface for kernels ---------------------===//

#include "API.h"

#include <cstring>
#include <dlfcn.h>

using namespace spool::python;

const char *capi::load() {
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

void capi::copyTensor(capi::OpKernelContext *, capi::Tensor *source,
                      capi::Tensor *target) {
  capi::Owned<capi::Tensor> from(source), to(target);
  if (size_t bytes = capi::TensorByteSize(source);
      bytes > 0 && capi::TensorData(source))
    std::memcpy(capi::TensorData(target), capi::TensorData(source), bytes);
}
