//===- Modules.h - Loaded PTX ---------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_DRIVER_MODULES_H
#define SPOOL_TEST_EMULATOR_DRIVER_MODULES_H

#include "Memory.h"

#include <string>

namespace emulator {

struct Function {
  Module *module;
  const KernelInfo *info;
  /// Starts as `info->run`, and is replaced once optimising would pay.
  KernelCode code;
  double secondsRun;
  uint64_t maxDynamicSharedBytes;
};

struct Module {
  Device *device;
  std::string ptx;
  std::vector<Function> functions;
  /// The addresses of its variables.
  std::vector<uint64_t> variables;
  /// The last launch on each stream.
  std::map<unsigned, Work> launches;
};

/// Checks that the handle is of a loaded module in the current context.
Function &getFunction(CUfunction handle);

/// Translates PTX to C, compiles that and loads it, or finds it in the cache.
/// If a kernel is named, the result has only that one, optimised. On failure,
/// gives null and fills `errors`. The code is never unloaded.
const ModuleInfo *translate(const std::string &ptx, const std::string &kernel,
                            std::string &errors);
/// Whether `translate` would find its result in the cache.
bool isTranslated(const std::string &ptx, const std::string &kernel);

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_DRIVER_MODULES_H
