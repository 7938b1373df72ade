//===- Modules.cpp - Loaded PTX -------------------------------------------===//

#include "Modules.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <set>

using namespace emulator;

static auto &modules = *new std::set<Module *>;
static auto &functions = *new std::set<Function *>;

static CUresult load(CUmodule *handle, const char *ptx, std::string &errors) {
  Device &device = *getCurrentDevice();
  const ModuleInfo *info = translate(ptx, "", errors);
  if (!info)
    return CUDA_ERROR_INVALID_PTX;
  if (info->capability > device.capability) {
    errors = "the module is for sm_" + std::to_string(info->capability) +
             ", but the device is an sm_" + std::to_string(device.capability);
    return CUDA_ERROR_INVALID_PTX;
  }
  auto *module = *handle = new Module{&device, ptx, {}, {}, {}};
  for (const KernelInfo *kernel = info->kernels; kernel->name; ++kernel)
    module->functions.push_back({module, kernel, kernel->run, 0,
                                 kDefaultSharedBytes - kernel->sharedBytes});
  for (Function &function : module->functions)
    functions.insert(&function);
  for (const VariableInfo *variable = info->variables; variable->data;
       ++variable) {
    Allocation *allocation = allocate(device, variable->bytes, false);
    if (!allocation)
      stopProcess("no memory for a module's variable");
    memcpy(allocation->data, variable->data, variable->bytes);
    module->variables.push_back(allocation->start);
  }
  modules.insert(module);
  ++holdings.modules;
  note("loaded .target sm_%d", info->capability);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  SPOOL_ENTER(Context);
  std::string errors;
  CUresult result = load(module, static_cast<const char *>(image), errors);
  if (result)
    note("%s", errors.c_str());
  return result;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  Call call(__func__, Needs::Context);
  std::string errors = call.error ? "the compiler's log" : "";
  CUresult result =
      call.error ? call.error
                 : load(module, static_cast<const char *>(image), errors);
  char *log = nullptr;
  size_t logBytes = 0;
  for (unsigned index = 0; index < count; ++index) {
    if (options[index] == CU_JIT_ERROR_LOG_BUFFER)
      log = static_cast<char *>(values[index]);
    else if (options[index] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      logBytes = reinterpret_cast<size_t>(values[index]);
    else
      stopProcess("JIT option %d is not emulated", options[index]);
  }
  require(!log == !logBytes, "both a log and its size");
  if (log)
    snprintf(log, logBytes, "%s", errors.c_str());
  return result;
}

CUresult cuModuleUnload(CUmodule module) {
  SPOOL_ENTER(Driver);
  require(modules.erase(module), "a module that is loaded");
  for (const auto &[stream, work] : module->launches)
    require(stickyError || isKnownDone(work), "its kernels to have ended");
  for (Function &function : module->functions)
    functions.erase(&function);
  for (uint64_t address : module->variables)
    if (Allocation *allocation = findAllocation(address))
      release(allocation);
  delete module;
  --holdings.modules;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  SPOOL_ENTER(Context);
  require(modules.count(module), "a module that is loaded");
  for (Function &candidate : module->functions) {
    if (strcmp(candidate.info->name, name) == 0) {
      *function = &candidate;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

Function &emulator::getFunction(CUfunction handle) {
  require(functions.count(handle), "a function of a module that is loaded");
  require(handle->module->device == getCurrentDevice(),
          "a function of the current context");
  return *handle;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  SPOOL_ENTER(Context);
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    stopProcess("function attribute %d is not emulated", attribute);
  int64_t total = int64_t(getFunction(function).info->sharedBytes) + value;
  if (value < 0 || total > getCurrentDevice()->getSharedBytesPerGroup())
    return CUDA_ERROR_INVALID_VALUE;
  function->maxDynamicSharedBytes = value;
  return CUDA_SUCCESS;
}
