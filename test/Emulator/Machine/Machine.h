//===- Machine.h - What the driver asks of the machine --------------------===//

#ifndef SPOOL_TEST_EMULATOR_MACHINE_MACHINE_H
#define SPOOL_TEST_EMULATOR_MACHINE_MACHINE_H

#include "Kernel.h"
#include "Races.h"

#include <functional>
#include <vector>

namespace emulator {

constexpr unsigned kMaxThreads = 1024;
constexpr uint64_t kDefaultSharedBytes = 48 << 10;
/// Fills what has no defined value. It makes a NaN of every float type.
constexpr char kPoison = '\xff';

struct Span {
  uint64_t begin = UINT64_MAX, end = 0;

  bool overlaps(Span other) const {
    return begin < other.end && other.begin < end;
  }
};

/// An allocation, or a group's shared memory.
struct Region {
  uint64_t start = 0, bytes = 0;
  char *data = nullptr;
  unsigned number = 0;
  Shadow shadow;

  /// By the last launch that used it.
  struct Traffic {
    uint64_t bytes = 0;
    Span span;
  } loaded, stored;

  bool holds(uint64_t address, uint64_t size) const {
    return address - start < bytes && size <= bytes - (address - start);
  }
  char *getData(uint64_t address) const { return data + (address - start); }
};

struct Extent {
  unsigned x, y, z;

  uint64_t getCount() const { return uint64_t(x) * y * z; }
};

using KernelCode = Stop (*)(ThreadState *);

struct Launch {
  const KernelInfo *kernel;
  /// Asked now and then, since faster code may take over during a launch.
  std::function<KernelCode()> getCode;
  /// Gives the global memory at an address, or null.
  Region *(*findRegion)(uint64_t address);
  Extent grid, group;
  uint64_t sharedBytes;
  void **parameters;
  const uint64_t *variables;
  bool isCooperative, checksRaces;
};

/// Sums over a launch.
struct Counts {
  /// One for each group that passes.
  uint64_t barriers = 0;
  /// One for each warp.
  uint64_t shuffles = 0, products = 0;
  /// Of global memory, one for each thread.
  struct Accesses {
    uint64_t vectors = 0, scalars = 0;
  } loads, stores;
  /// The global memory that was used.
  std::vector<Region *> regions;
};

/// Runs a launch to its end. Stops the process at any fault.
Counts runGrid(const Launch &launch);

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_MACHINE_MACHINE_H
