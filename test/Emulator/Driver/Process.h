//===- Process.h - Settings, messages, and what every call checks ---------===//
//
// One lock guards all of the emulator's state, and is held for a whole call,
// even a launch. The state is never destroyed, since a program may call the
// driver from its own destructors.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_DRIVER_PROCESS_H
#define SPOOL_TEST_EMULATOR_DRIVER_PROCESS_H

#include "API.h"

#include <cstdint>
#include <mutex>

namespace emulator {

/// The value of SPOOL_EMULATOR_<name>, or null if it is unset or empty.
const char *getSetting(const char *name);
uint64_t getNumber(const char *name, uint64_t otherwise);

/// Prints a line if SPOOL_EMULATOR_LOG is set.
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
/// Prints an error, and ends the process with status 3.
[[noreturn]] __attribute__((format(printf, 1, 2))) void
stopProcess(const char *format, ...);
/// Stops the process if the call in progress breaks a rule of the API.
void require(bool condition, const char *expected);

/// A device, which also stands for its primary context.
struct Device {
  int ordinal;
  const char *name;
  int capability, processors;
  int threadsPerProcessor, groupsPerProcessor;
  /// The driver takes some shared memory from each group.
  int sharedBytesPerProcessor, reservedSharedBytes;
  int retained = 0;
  uint64_t allocatedBytes = 0;

  int getSharedBytesPerGroup() const {
    return sharedBytesPerProcessor - reservedSharedBytes;
  }
};
/// That of this thread's context, or null.
Device *getCurrentDevice();

/// What the program has yet to give back.
struct Holdings {
  uint64_t bytes, pinnedBytes;
  int streams, events, modules, contexts, pushedContexts;
};
extern Holdings holdings;

/// Once set, every call that needs a context gives it.
extern CUresult stickyError;

enum class Needs { Nothing, Driver, Context };

/// Holds the lock for one call of the API.
class Call {
public:
  Call(const char *function, Needs needs);
  static const char *getFunction();
  static void markInitialized();

  CUresult error = CUDA_SUCCESS;

private:
  std::unique_lock<std::mutex> lock;
};

#define SPOOL_ENTER(needs)                                                     \
  Call call(__func__, Needs::needs);                                           \
  if (call.error)                                                              \
  return call.error

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_DRIVER_PROCESS_H
