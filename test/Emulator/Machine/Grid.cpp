//===- Grid.cpp - Take turns among the threads of a launch ----------------===//
//
// Each warp runs as far as it can before the next starts. The groups of a plain
// launch run one after another, since a device need not hold two at once. Those
// of a cooperative launch take turns whenever one polls memory.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"
#include "../Driver/Process.h"

#include <algorithm>
#include <cfenv>
#include <cstring>

using namespace emulator;

void emulator::fault(const Thread &thread, unsigned line,
                     const std::string &what) {
  stopProcess("%s, in %s at PTX line %u, group %lu, thread %u", what.c_str(),
              thread.grid->launch.kernel->name, line, thread.group->number,
              thread.number);
}

static void split(uint64_t number, Extent extent, uint32_t *indices) {
  indices[0] = number % extent.x;
  indices[1] = number / extent.x % extent.y;
  indices[2] = number / extent.x / extent.y;
}

static std::string describeStop(const Thread &thread) {
  return "thread " + std::to_string(thread.number) +
         (thread.stop == kExit
              ? " has exited"
              : " waits at line " + std::to_string(thread.line));
}

namespace {
class Scheduler {
public:
  explicit Scheduler(const Launch &launch);
  Counts run();

private:
  void layOut(Group &group);
  void start(Group &group, uint64_t number);
  void advance(Group &group);
  bool advance(Thread *lanes, unsigned numLanes);
  void passBarrier(Group &group);
  void notePoll(const Thread &thread);

  const Launch &launch;
  Grid grid;
  KernelCode code;
  uint64_t numTurns = 0;
};
} // namespace

Scheduler::Scheduler(const Launch &launch)
    : launch(launch), grid(launch), code(launch.getCode()) {
  installAccesses(grid);
  grid.parameters = launch.parameters;
  grid.variables = launch.variables;
  memcpy(grid.ntid, &launch.group, sizeof(grid.ntid));
  memcpy(grid.nctaid, &launch.grid, sizeof(grid.nctaid));
  grid.began = tick();
}

void Scheduler::layOut(Group &group) {
  auto align = [](uint64_t bytes) { return (bytes + 15) / 16 * 16; };
  unsigned numThreads = launch.group.getCount();
  uint64_t registerBytes = align(launch.kernel->registerBytes);
  uint64_t threadBytes = registerBytes + align(launch.kernel->localBytes);
  group.storage.resize(align(launch.sharedBytes) + numThreads * threadBytes);
  group.shared.start = kFirstOffset;
  group.shared.bytes = launch.sharedBytes;
  group.shared.data = group.storage.data();
  group.warps.resize((numThreads + kWarpSize - 1) / kWarpSize);
  group.threads.resize(numThreads);
  char *next = group.storage.data() + align(launch.sharedBytes);
  for (unsigned number = 0; number < numThreads; ++number) {
    Thread &thread = group.threads[number];
    thread.launch = thread.grid = &grid;
    thread.group = &group;
    thread.ctaid = group.ctaid;
    thread.number = number;
    split(number, launch.group, thread.tid);
    thread.registers = next;
    thread.local = next + registerBytes;
    next += threadBytes;
  }
}

void Scheduler::start(Group &group, uint64_t number) {
  group.number = number;
  split(number, launch.grid, group.ctaid);
  group.isDone = false;
  group.synchronized = tick();
  group.acquired = {};
  std::fill(group.storage.begin(), group.storage.end(), kPoison);
  for (Thread &thread : group.threads) {
    thread.id = number % (1 << kGroupBits) << kThreadBits | thread.number;
    thread.stop = kRunnable;
    thread.resume = 0;
    thread.lastStrongAddress = 0;
    thread.ordering.reset();
  }
}

/// Polling is in vain once it has long met no new address and no new value.
void Scheduler::notePoll(const Thread &thread) {
  constexpr uint64_t kPatience = 1 << 19;
  if (grid.hasChanged && !grid.polled.empty())
    grid.polled = {};
  grid.hasChanged = false;
  if (grid.polled.insert(thread.lastStrongAddress).second)
    grid.idlePolls = 0;
  else if (++grid.idlePolls > kPatience)
    fault(thread, thread.line,
          launch.isCooperative || launch.grid.getCount() == 1
              ? "a deadlock: every group waits for a store that never comes"
              : "a deadlock: a group waits for another, but the launch is not "
                "cooperative");
}

/// Gives whether a lane is polling.
bool Scheduler::advance(Thread *lanes, unsigned numLanes) {
  for (bool isPolling = false;;) {
    if (++numTurns % 256 == 0)
      code = launch.getCode();
    bool needsWarp = false;
    for (Thread *thread = lanes; thread != lanes + numLanes; ++thread) {
      if (thread->stop == kRunnable) {
        thread->stop = code(thread);
        if (thread->stop == kTrap)
          fault(*thread, thread->line, "a trap");
        if (thread->stop == kExit && !thread->copies.empty())
          finishCopies(*thread);
      }
      isPolling |= thread->stop == kPoll;
      needsWarp |= thread->stop >= kWarpBarrier;
    }
    if (!needsWarp || !runWarpInstructions(lanes, numLanes))
      return isPolling;
  }
}

/// Called when no thread can go on by itself.
void Scheduler::passBarrier(Group &group) {
  auto first =
      std::find_if(group.threads.begin(), group.threads.end(),
                   [](const Thread &thread) { return thread.stop != kExit; });
  if (first == group.threads.end()) {
    group.isDone = grid.hasChanged = true;
    return;
  }
  for (const Thread &thread : group.threads) {
    if (thread.stop < kWarpBarrier)
      continue;
    unsigned warpStart = thread.number / kWarpSize * kWarpSize;
    std::string other = "the lanes' masks differ";
    for (unsigned lane = kWarpSize; lane-- > 0;)
      if (thread.members >> lane & 1 &&
          warpStart + lane < group.threads.size()) {
        const Thread &member = group.threads[warpStart + lane];
        if (member.stop == kExit || member.resume != thread.resume)
          other = describeStop(member);
      }
    fault(thread, thread.line, "a divergent warp instruction: " + other);
  }
  uint32_t numTrue = 0;
  for (const Thread &thread : group.threads) {
    if (thread.stop != kBarrier || thread.resume != first->resume ||
        thread.words[0] != first->words[0])
      fault(*first, first->line,
            "a divergent barrier: " + describeStop(thread));
    numTrue += thread.words[1];
  }
  for (Thread &thread : group.threads) {
    thread.stop = kRunnable;
    thread.words[0] = numTrue;
  }
  ++grid.counts.barriers;
  orderByBarrier(group);
}

/// Runs the group to its end, or until it polls.
void Scheduler::advance(Group &group) {
  unsigned numThreads = group.threads.size();
  while (!group.isDone) {
    bool isPolling = false;
    for (unsigned first = 0; first < numThreads; first += kWarpSize)
      isPolling |= advance(&group.threads[first],
                           std::min(kWarpSize, numThreads - first));
    if (!isPolling) {
      passBarrier(group);
      continue;
    }
    for (Thread &thread : group.threads) {
      if (thread.stop == kPoll) {
        notePoll(thread);
        thread.stop = kRunnable;
      }
    }
    return;
  }
}

Counts Scheduler::run() {
  uint64_t numGroups = launch.grid.getCount();
  std::vector<Group> resident(launch.isCooperative ? numGroups : 1);
  for (Group &group : resident)
    layOut(group);
  for (uint64_t next = 0; next < numGroups;) {
    for (Group &group : resident)
      start(group, next++);
    for (bool isDone = false; !isDone;) {
      isDone = true;
      for (Group &group : resident) {
        advance(group);
        isDone &= group.isDone;
      }
    }
  }
  return std::move(grid.counts);
}

Counts emulator::runGrid(const Launch &launch) {
  // The caller may be flushing denormal numbers.
  fenv_t callers;
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  Counts counts = Scheduler(launch).run();
  fesetenv(&callers);
  return counts;
}
