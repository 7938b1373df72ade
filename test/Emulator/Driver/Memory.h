//===- Memory.h - Device memory and pinned memory -------------------------===//

#ifndef SPOOL_TEST_EMULATOR_DRIVER_MEMORY_H
#define SPOOL_TEST_EMULATOR_DRIVER_MEMORY_H

#include "../Machine/Machine.h"
#include "Streams.h"

#include <deque>

namespace emulator {

struct Allocation : Region {
  Device *device = nullptr;
  bool isPinned = false;

  /// Stops the process if work on another stream may touch the same bytes at
  /// the same time.
  void addUse(const Stream &stream, const Work &work, Span span, bool writes);
  /// Some work on it that the host has not seen end, or null.
  const Work *findUnfinishedWork() const;

private:
  struct Use {
    Work work;
    Span span;
    bool writes;
  };
  /// By stream, oldest first.
  std::map<unsigned, std::deque<Use>> uses;
};

/// Gives null if memory has run out. New memory holds NaNs.
Allocation *allocate(Device &device, uint64_t bytes, bool isPinned);
void release(Allocation *allocation);
/// The allocation that has the byte at this address, or null.
Allocation *findAllocation(uint64_t address);
/// Whether the address is one that the host cannot read.
bool isDeviceAddress(uint64_t address);
/// A context's last release takes its memory, which still counts as leaked.
void loseAllocations(const Device &device);

/// Ends the copies to and from pinned memory that the host has waited for.
void settleFinishedCopies();
/// Ends those of this pinned memory, since the device is about to use it.
void settleCopies(uint64_t address, uint64_t bytes);

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_DRIVER_MEMORY_H
