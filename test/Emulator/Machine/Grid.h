//===- Grid.h - The state of a running launch -----------------------------===//

#ifndef SPOOL_TEST_EMULATOR_MACHINE_GRID_H
#define SPOOL_TEST_EMULATOR_MACHINE_GRID_H

#include "Machine.h"

#include <array>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace emulator {

struct Grid;
struct Group;

/// A cp.async that has not arrived.
struct AsyncCopy {
  uint64_t target;
  unsigned bytes;
  /// The number of commits before it.
  unsigned batch;
  std::array<char, 16> data;
};

struct Thread : ThreadState {
  Grid *grid;
  Group *group;
  ThreadId id;
  Stop stop;
  char *local;
  /// To tell when it polls.
  uint64_t lastStrongAddress;
  unsigned numStrongLoads;
  unsigned numCommits;
  std::vector<AsyncCopy> copies;
  std::unique_ptr<Ordering> ordering;
};

struct Warp {
  /// When all lanes last met at a barrier.
  Time synchronized = 0;
  /// After barriers of only some lanes: for each lane, when it last met each.
  std::vector<std::array<Time, kWarpSize>> meetings;
};

struct Group {
  uint64_t number;
  uint32_t ctaid[3];
  bool isDone;
  /// The time of its last barrier, or of its start.
  Time synchronized;
  Knowledge acquired;
  Region shared;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  /// The shared memory, then each thread's registers and local memory.
  std::vector<char> storage;
};

struct Grid : LaunchState {
  explicit Grid(const Launch &launch) : LaunchState(), launch(launch) {}

  const Launch &launch;
  Time began = 0;
  Counts counts;
  /// Regions that were used, by a hash of the address.
  std::array<Region *, 256> recentRegions{};
  /// What an acquire of each address would learn.
  std::unordered_map<uint64_t, Knowledge> released;
  /// Whether a store has changed memory since a thread last polled.
  bool hasChanged = false;
  /// Since the last change: the addresses polled, and the polls of no new one.
  std::unordered_set<uint64_t> polled;
  uint64_t idlePolls = 0;
};

// Grid.cpp
[[noreturn]] void fault(const Thread &thread, unsigned line,
                        const std::string &what);

// Accesses.cpp
void installAccesses(LaunchState &state);
/// Lets all of a thread's copies arrive, at its exit.
void finishCopies(Thread &thread);

// Warps.cpp
/// Runs each instruction for which all its lanes are waiting, and gives whether
/// there was any. `numLanes` is less than 32 in a group's last, partial warp.
bool runWarpInstructions(Thread *lanes, unsigned numLanes);

// Races.cpp
Time tick();
void checkRead(Thread &thread, Region &region, uint64_t address,
               uint32_t access, unsigned line);
/// A write that changes nothing races with nothing.
void checkWrite(Thread &thread, Region &region, uint64_t address,
                uint32_t access, bool changes, unsigned line);
/// Between the two, any access of these bytes of shared memory is a race.
void markCopyStarted(Thread &thread, const AsyncCopy &copy, unsigned line);
void markCopyArrived(Thread &thread, const AsyncCopy &copy);
void orderByLoad(Thread &thread, uint64_t address, uint32_t access);
void orderByStore(Thread &thread, uint64_t address, uint32_t access);
void orderByFence(Thread &thread, uint32_t access);
void orderByBarrier(Group &group);
void orderByWarpBarrier(Thread *lanes, uint32_t members, bool isWholeWarp);

} // namespace emulator

#endif // SPOOL_TEST_EMULATOR_MACHINE_GRID_H
