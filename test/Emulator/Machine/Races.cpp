//===- Races.cpp - Which accesses happen before which ---------------------===//
//
// Follows PTX's memory model, but that fences, releases and acquires of a scope
// smaller than the device order nothing.
//
//===----------------------------------------------------------------------===//

#include "../Driver/Process.h"
#include "Grid.h"

#include <algorithm>
#include <optional>
#include <utility>

using namespace emulator;

static Time now;
constexpr Time kNever = UINT32_MAX;

Time emulator::tick() {
  if (++now == kNever)
    stopProcess("the race detector's clock has run out");
  return now;
}

void Shadow::refine(unsigned accessBytes, uint64_t regionBytes) {
  unsigned newShift = std::min<unsigned>(shift, __builtin_ctz(accessBytes));
  uint64_t count = (regionBytes >> newShift) + 1;
  auto *finer = static_cast<Cell *>(calloc(count, sizeof(Cell)));
  if (!finer)
    stopProcess("no memory to look for races; set SPOOL_EMULATOR_RACES=0");
  for (uint64_t index = 0; cells && index < count; ++index)
    finer[index] = cells.get()[index >> (shift - newShift)];
  cells.reset(finer);
  shift = newShift;
}

static unsigned getGroup(ThreadId thread) { return thread >> kThreadBits; }

bool Knowledge::covers(Stamp stamp) const {
  ThreadId thread = stamp.thread;
  if (getGroup(thread) < groups.size() && stamp.time < groups[getGroup(thread)])
    return true;
  auto found = std::lower_bound(threads.begin(), threads.end(),
                                std::pair(thread, stamp.time + 1));
  return found != threads.end() && found->first == thread;
}

void Knowledge::addGroup(unsigned group, Time time) {
  groups.resize(std::max<size_t>(groups.size(), group + 1));
  groups[group] = std::max(groups[group], time);
}

void Knowledge::addThread(ThreadId thread, Time time) {
  std::pair entry(thread, time);
  threads.insert(std::lower_bound(threads.begin(), threads.end(), entry),
                 entry);
}

void Knowledge::add(const Knowledge &other) {
  groups.resize(std::max(groups.size(), other.groups.size()));
  for (size_t group = 0; group < other.groups.size(); ++group)
    groups[group] = std::max(groups[group], other.groups[group]);
  if (other.threads.empty())
    return;
  decltype(threads) all(threads.size() + other.threads.size());
  std::merge(threads.begin(), threads.end(), other.threads.begin(),
             other.threads.end(), all.begin());
  threads.clear();
  for (auto entry : all) {
    if (!threads.empty() && threads.back().first == entry.first)
      threads.pop_back();
    if (getGroup(entry.first) >= groups.size() ||
        entry.second > groups[getGroup(entry.first)])
      threads.push_back(entry);
  }
}

/// When the thread last met that lane of its warp at a barrier.
static Time getMeeting(const Thread &thread, unsigned lane) {
  const Warp &warp = thread.group->warps[thread.number / kWarpSize];
  if (warp.meetings.empty())
    return warp.synchronized;
  return std::max(warp.synchronized,
                  warp.meetings[thread.number % kWarpSize][lane]);
}

namespace {
enum Distance { kSameThread, kSameWarp, kSameGroup, kOtherGroup };

/// Compares earlier accesses with one by this thread.
class Observer {
public:
  Observer(const Thread &thread, uint32_t access, unsigned line)
      : thread(thread), line(line),
        settled(access & kShared ? thread.group->synchronized
                                 : thread.grid->began),
        own{now, thread.id,
            access & kDeviceScope  ? Stamp::StrongInDevice
            : access & kGroupScope ? Stamp::StrongInGroup
                                   : Stamp::Weak},
        isShared(access & kShared) {}

  Distance getDistance(Stamp stamp) const {
    ThreadId difference = stamp.thread ^ thread.id;
    return getGroup(difference)      ? kOtherGroup
           : difference >= kWarpSize ? kSameGroup
           : difference              ? kSameWarp
                                     : kSameThread;
  }

  bool comesAfter(Stamp stamp) const {
    if (stamp.time < settled)
      return true;
    Distance distance = getDistance(stamp);
    if (distance == kSameThread)
      return stamp.time != kNever;
    if (distance != kOtherGroup && stamp.time < thread.group->synchronized)
      return true;
    if (distance == kSameWarp &&
        stamp.time < getMeeting(thread, stamp.thread % kWarpSize))
      return true;
    return !thread.grid->released.empty() && hasAcquired(stamp);
  }

  void check(Stamp stamp, const char *what) const {
    if (!comesAfter(stamp))
      reportUnlessStrong(stamp, what);
  }

  bool isNonCoherent(Stamp read) const {
    return read.kind == Stamp::Special && read.time >= settled;
  }

  const Thread &thread;
  unsigned line;
  /// Every access of this memory before then is over.
  Time settled;
  Stamp own;

private:
  bool hasAcquired(Stamp stamp) const {
    return stamp.time != kNever &&
           (thread.group->acquired.covers(stamp) ||
            (thread.ordering && thread.ordering->acquired.covers(stamp)));
  }
  void reportUnlessStrong(Stamp stamp, const char *what) const;

  bool isShared;
};
} // namespace

__attribute__((noinline)) void
Observer::reportUnlessStrong(Stamp stamp, const char *what) const {
  Stamp::Kind needed = getDistance(stamp) == kOtherGroup ? Stamp::StrongInDevice
                                                         : Stamp::StrongInGroup;
  if (stamp.kind != Stamp::Special && stamp.kind >= needed &&
      own.kind >= needed)
    return;
  fault(thread, line,
        std::string("a race in ") + (isShared ? "shared" : "global") +
            " memory: " +
            (stamp.time == kNever ? "an access before the wait for a cp.async"
                                  : what) +
            " by group " + std::to_string(getGroup(stamp.thread)) +
            "'s thread " + std::to_string(stamp.thread % (1 << kThreadBits)));
}

static std::pair<Cell *, Cell *> getCells(Region &region, uint64_t address,
                                          unsigned bytes) {
  return region.shadow.getCells(address - region.start, bytes, region.bytes);
}

constexpr const char *kNonCoherentFault =
    "ld.global.nc of memory that this launch writes";

void emulator::checkRead(Thread &thread, Region &region, uint64_t address,
                         uint32_t access, unsigned line) {
  Observer observer(thread, access, line);
  auto [cell, end] = getCells(region, address, access & kSizeMask);
  if (access & kNonCoherent) {
    for (; cell != end; ++cell) {
      if (cell->write.time >= observer.settled)
        fault(thread, line, kNonCoherentFault);
      cell->read = {now, thread.id, Stamp::Special};
    }
    return;
  }
  for (; cell != end; ++cell) {
    observer.check(cell->write, "a read after a write");
    Stamp last = cell->read;
    if (observer.isNonCoherent(last))
      continue;
    if (!observer.comesAfter(last) &&
        (observer.getDistance(last) >= observer.getDistance(cell->otherRead) ||
         observer.comesAfter(cell->otherRead)))
      cell->otherRead = last;
    cell->read = observer.own;
  }
}

void emulator::checkWrite(Thread &thread, Region &region, uint64_t address,
                          uint32_t access, bool changes, unsigned line) {
  Observer observer(thread, access, line);
  auto [cell, end] = getCells(region, address, access & kSizeMask);
  for (; cell != end; ++cell) {
    if (observer.isNonCoherent(cell->read))
      fault(thread, line, kNonCoherentFault);
    if (changes || cell->write.time == kNever) {
      observer.check(cell->write, "a write after a write");
      observer.check(cell->read, "a write after a read");
      observer.check(cell->otherRead, "a write after a read");
    }
    if (changes || observer.comesAfter(cell->write))
      cell->write = observer.own;
  }
}

static void stampCopy(Thread &thread, const AsyncCopy &copy, Stamp stamp) {
  auto [cell, end] = getCells(thread.group->shared, copy.target, copy.bytes);
  for (; cell != end; ++cell)
    cell->write = stamp;
}

void emulator::markCopyStarted(Thread &thread, const AsyncCopy &copy,
                               unsigned line) {
  checkWrite(thread, thread.group->shared, copy.target, kShared | copy.bytes,
             true, line);
  stampCopy(thread, copy, {kNever, thread.id, Stamp::Special});
}

void emulator::markCopyArrived(Thread &thread, const AsyncCopy &copy) {
  stampCopy(thread, copy, {now, thread.id, Stamp::Weak});
}

static Ordering &getOrdering(Thread &thread) {
  if (!thread.ordering)
    thread.ordering = std::make_unique<Ordering>();
  return *thread.ordering;
}

/// All the accesses that happen before this thread's next.
static Knowledge getPast(Thread &thread) {
  const Group &group = *thread.group;
  Knowledge past = group.acquired;
  past.add(getOrdering(thread).acquired);
  past.addGroup(getGroup(thread.id), group.synchronized);
  past.addThread(thread.id, tick());
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    if (Time met = getMeeting(thread, lane); met > group.synchronized)
      past.addThread(thread.id / kWarpSize * kWarpSize + lane, met);
  return past;
}

static bool isAmongGroups(uint32_t access) {
  return access & kDeviceScope && access & kGlobal;
}

void emulator::orderByLoad(Thread &thread, uint64_t address, uint32_t access) {
  auto found = thread.grid->released.find(address);
  if (!isAmongGroups(access) || found == thread.grid->released.end())
    return;
  Ordering &ordering = getOrdering(thread);
  (access & kAcquire ? ordering.acquired : ordering.observed)
      .add(found->second);
}

void emulator::orderByStore(Thread &thread, uint64_t address, uint32_t access) {
  auto &released = thread.grid->released;
  // Only an atomic operation passes on what earlier stores released.
  if (!(access & kUpdate))
    released.erase(address);
  if (!isAmongGroups(access))
    return;
  if (access & kRelease)
    released[address].add(getPast(thread));
  else if (thread.ordering)
    released[address].add(thread.ordering->fenced);
}

void emulator::orderByFence(Thread &thread, uint32_t access) {
  if (!(access & kDeviceScope))
    return;
  Ordering &ordering = getOrdering(thread);
  if (access & kAcquire)
    ordering.acquired.add(std::exchange(ordering.observed, {}));
  if (access & kRelease)
    ordering.fenced = getPast(thread);
}

void emulator::orderByBarrier(Group &group) {
  group.synchronized = tick();
  for (Thread &thread : group.threads)
    if (thread.ordering)
      group.acquired.add(std::exchange(thread.ordering->acquired, {}));
}

template <typename Visit>
static void forEachLane(uint32_t members, Visit visit) {
  for (; members; members &= members - 1)
    visit(__builtin_ctz(members));
}

void emulator::orderByWarpBarrier(Thread *lanes, uint32_t members,
                                  bool isWholeWarp) {
  Warp &warp = lanes->group->warps[lanes->number / kWarpSize];
  Time time = tick();
  if (isWholeWarp) {
    warp.synchronized = time;
  } else {
    warp.meetings.resize(kWarpSize);
    std::array<Time, kWarpSize> joint{};
    forEachLane(members, [&](unsigned lane) {
      for (unsigned other = 0; other < kWarpSize; ++other)
        joint[other] = std::max(joint[other], warp.meetings[lane][other]);
      joint[lane] = time;
    });
    forEachLane(members, [&](unsigned lane) { warp.meetings[lane] = joint; });
  }

  std::optional<Knowledge> acquired;
  forEachLane(members, [&](unsigned lane) {
    if (lanes[lane].ordering)
      (acquired ? *acquired : acquired.emplace())
          .add(lanes[lane].ordering->acquired);
  });
  if (acquired)
    forEachLane(members, [&](unsigned lane) {
      getOrdering(lanes[lane]).acquired = *acquired;
    });
}
