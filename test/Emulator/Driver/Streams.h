//===- Streams.h - What is known to be done, and by whom ------------------===//
//
// All work is done at once, in the order of the calls. Streams and events only
// track which of it a real device would be bound to have finished.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_DRIVER_STREAMS_H
#define SPOOL_TEST_EMULATOR_DRIVER_STREAMS_H

#include "Process.h"

#include <map>

namespace emulator {

/// One copy, fill or launch.
struct Work {
  unsigned stream;
  /// Counts from 1 in each stream.
  uint64_t number;
  const char *function;
};

/// The number of the last work in each stream that something comes after.
using Progress = std::map<unsigned, uint64_t>;

struct Stream {
  Device *device;
  unsigned id;
  /// Whether it takes turns with the legacy stream.
  bool isBlocking;
  Progress progress;

  Work addWork();
  /// Whether this stream's next work is bound to start after `work` ends.
  bool comesAfter(const Work &work) const;
  /// The host waits for all the work so far.
  void finish();
};

/// Also takes the handles of the legacy and per-thread streams.
Stream &getStream(CUstream handle);
/// Whether the host has seen the work end.
bool isKnownDone(const Work &work);
void finishAllStreams(const Device &device);

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_DRIVER_STREAMS_H
