//===- Process.cpp - Settings, messages, and what every call checks -------===//

#include "Process.h"
#include "Streams.h"

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

using namespace emulator;

Holdings emulator::holdings;
CUresult emulator::stickyError;

static std::mutex mutex;
static const char *runningFunction;
/// The process that called cuInit.
static std::atomic<pid_t> owner;

const char *emulator::getSetting(const char *name) {
  char variable[64];
  snprintf(variable, sizeof(variable), "SPOOL_EMULATOR_%s", name);
  const char *value = getenv(variable);
  return value && *value ? value : nullptr;
}

uint64_t emulator::getNumber(const char *name, uint64_t otherwise) {
  const char *text = getSetting(name);
  if (!text)
    return otherwise;
  char *end = nullptr;
  uint64_t number = strtoull(text, &end, 10);
  if (*end)
    stopProcess("SPOOL_EMULATOR_%s should be a number, but is '%s'", name,
                text);
  return number;
}

static void printLine(const char *prefix, const char *format, va_list values) {
  char text[2048];
  vsnprintf(text, sizeof(text), format, values);
  fprintf(stderr, "%s%s\n", prefix, text);
}

void emulator::note(const char *format, ...) {
  if (!getNumber("LOG", 0))
    return;
  va_list values;
  va_start(values, format);
  printLine("", format, values);
  va_end(values);
}

void emulator::stopProcess(const char *format, ...) {
  va_list values;
  va_start(values, format);
  printLine("error: Emulator: ", format, values);
  va_end(values);
  _Exit(3);
}

void emulator::require(bool condition, const char *expected) {
  if (!condition)
    stopProcess("misuse of %s: it needs %s", runningFunction, expected);
}

Call::Call(const char *function, Needs needs) {
  // Before the lock, which a thread of the parent may have held.
  if (pid_t process = owner; process && process != getpid()) {
    error = CUDA_ERROR_NOT_INITIALIZED;
    return;
  }
  lock = std::unique_lock(mutex);
  runningFunction = function;
  require(needs == Needs::Nothing || owner, "cuInit first");
  require(needs != Needs::Context ||
              (getCurrentDevice() && getCurrentDevice()->retained),
          "a current context");
  const char *failing = getSetting("FAIL");
  if (failing && strcmp(failing, function) == 0)
    error = CUDA_ERROR_UNKNOWN;
  else if (needs == Needs::Context)
    error = stickyError;
  // A program can do no more than try to wait.
  if (error && strstr(function, "Synchronize"))
    finishAllStreams(*getCurrentDevice());
}

const char *Call::getFunction() { return runningFunction; }

void Call::markInitialized() { owner = getpid(); }

__attribute__((destructor)) static void reportHoldings() {
  if (owner != getpid())
    return;
  note("left: %lu bytes, %d streams, %d modules, %d events, %lu pinned bytes, "
       "%d contexts, %d pushed",
       holdings.bytes, holdings.streams, holdings.modules, holdings.events,
       holdings.pinnedBytes, holdings.contexts, holdings.pushedContexts);
}
