//===- Races.h - Which accesses happen before which -----------------------===//
//
// One clock ticks at every synchronisation. Each word of memory remembers its
// last write and two of its reads, and an access races with one of those unless
// a barrier, or a release and an acquire, lies between them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_MACHINE_RACES_H
#define SPOOL_TEST_EMULATOR_MACHINE_RACES_H

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace emulator {

constexpr unsigned kWarpSize = 32;

using Time = uint32_t;
/// A group's number, then ten bits of the thread's.
using ThreadId = uint32_t;
constexpr unsigned kThreadBits = 10, kGroupBits = 20;

/// One access.
struct Stamp {
  enum Kind : uint32_t {
    Weak,
    StrongInGroup,
    StrongInDevice,
    /// A write by cp.async that has not arrived, or a read by ld.global.nc.
    Special
  };
  Time time;
  ThreadId thread : kThreadBits + kGroupBits;
  Kind kind : 2;
};

struct Cell {
  /// `otherRead` is the most distant read that `read` does not come after.
  Stamp write, read, otherRead;
};

/// A cell for each word, or for each smaller part once one is accessed.
class Shadow {
public:
  /// The cells of an aligned access to a region of `regionBytes`.
  std::pair<Cell *, Cell *> getCells(uint64_t offset, unsigned bytes,
                                     uint64_t regionBytes) {
    if (!cells || bytes >> shift == 0)
      refine(bytes, regionBytes);
    Cell *first = cells.get() + (offset >> shift);
    return {first, first + (bytes >> shift)};
  }

private:
  void refine(unsigned accessBytes, uint64_t regionBytes);

  struct Free {
    void operator()(Cell *pointer) const { free(pointer); }
  };
  std::unique_ptr<Cell, Free> cells;
  unsigned shift = 2;
};

/// The times before which other groups' and threads' accesses are visible.
class Knowledge {
public:
  bool covers(Stamp stamp) const;
  void addGroup(unsigned group, Time time);
  void addThread(ThreadId thread, Time time);
  void add(const Knowledge &other);

private:
  std::vector<Time> groups;
  /// Sorted.
  std::vector<std::pair<ThreadId, Time>> threads;
};

/// What a thread has of releases and acquires.
struct Ordering {
  /// Its group learns this at the next barrier.
  Knowledge acquired;
  /// Seen by relaxed loads, and acquired at the next fence.
  Knowledge observed;
  /// As of the last fence, and released by any strong store.
  Knowledge fenced;
};

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_MACHINE_RACES_H
