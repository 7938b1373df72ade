//===- Accesses.cpp - A kernel's loads, stores and asynchronous copies ----===//

#include "Grid.h"

#include <algorithm>
#include <cstring>

using namespace emulator;

constexpr uint32_t kStrong = kGroupScope | kDeviceScope;

static Thread &getThread(ThreadState *state) {
  return *static_cast<Thread *>(state);
}

[[noreturn]] __attribute__((cold)) static void
faultAccess(const Thread &thread, const char *what, uint64_t address,
            unsigned bytes, unsigned line) {
  char text[128];
  snprintf(text, sizeof(text), "%s: %u bytes at %#lx", what, bytes, address);
  fault(thread, line, text);
}

/// Checks the alignment, and turns a generic address into one of its space.
static inline void resolve(const Thread &thread, uint64_t &address,
                           uint32_t &access, unsigned line) {
  unsigned bytes = access & kSizeMask;
  if (address & (bytes - 1))
    faultAccess(thread, "a misaligned access", address, bytes, line);
  if (access & (kGlobal | kShared | kLocal))
    return;
  if (address - kSharedWindow < kWindowBytes) {
    address -= kSharedWindow;
    access |= kShared;
  } else if (address - kLocalWindow < kWindowBytes) {
    address -= kLocalWindow;
    access |= kLocal;
  } else {
    access |= kGlobal;
  }
}

static char *reachLocal(const Thread &thread, uint64_t address, unsigned bytes,
                        unsigned line) {
  uint64_t offset = address - kFirstOffset;
  uint64_t size = thread.grid->launch.kernel->localBytes;
  if (offset >= size || offset + bytes > size)
    faultAccess(thread, "a local access out of bounds", address, bytes, line);
  return thread.local + offset;
}

static inline Region &reachShared(const Thread &thread, uint64_t address,
                                  unsigned bytes, unsigned line) {
  if (!thread.group->shared.holds(address, bytes))
    faultAccess(thread, "a shared access out of bounds", address, bytes, line);
  return thread.group->shared;
}

static Region *findGlobal(const Thread &thread, uint64_t address,
                          unsigned bytes, unsigned line) {
  Region *region = thread.grid->launch.findRegion(address);
  if (!region || !region->holds(address, bytes))
    faultAccess(thread, "a global access out of bounds", address, bytes, line);
  std::vector<Region *> &used = thread.grid->counts.regions;
  if (std::find(used.begin(), used.end(), region) == used.end()) {
    used.push_back(region);
    region->loaded = region->stored = {};
  }
  return region;
}

/// Also counts the access.
static inline Region &reachGlobal(const Thread &thread, uint64_t address,
                                  uint32_t access, bool writes, unsigned line) {
  Grid &grid = *thread.grid;
  unsigned bytes = access & kSizeMask;
  Region *&region =
      grid.recentRegions[(address >> 16) % grid.recentRegions.size()];
  if (!region || !region->holds(address, bytes))
    region = findGlobal(thread, address, bytes, line);
  Counts::Accesses &accesses = writes ? grid.counts.stores : grid.counts.loads;
  ++(access & kVector ? accesses.vectors : accesses.scalars);
  Region::Traffic &traffic = writes ? region->stored : region->loaded;
  traffic.bytes += bytes;
  traffic.span = {std::min(traffic.span.begin, address),
                  std::max(traffic.span.end, address + bytes)};
  return *region;
}

/// A thread gives up its turn when it reads one address again, and now and then
/// in case it polls several.
static void noteStrongLoad(Thread &thread, uint64_t address) {
  thread.isPolling =
      address == thread.lastStrongAddress || ++thread.numStrongLoads % 61 == 0;
  thread.lastStrongAddress = address;
}

static const void *load(ThreadState *state, uint64_t address, uint32_t access,
                        uint32_t line) {
  Thread &thread = getThread(state);
  resolve(thread, address, access, line);
  unsigned bytes = access & kSizeMask;
  if (access & kLocal)
    return reachLocal(thread, address, bytes, line);
  Region &region = access & kShared
                       ? reachShared(thread, address, bytes, line)
                       : reachGlobal(thread, address, access, false, line);
  bool checksRaces = thread.grid->launch.checksRaces;
  if (checksRaces)
    checkRead(thread, region, address, access, line);
  if (access & kStrong && !(access & kUnseen)) {
    noteStrongLoad(thread, address);
    if (checksRaces)
      orderByLoad(thread, address, access);
  }
  return region.getData(address);
}

/// Gives whether that changed anything.
static inline bool overwrite(char *target, const void *source, unsigned bytes) {
  auto withSize = [&](size_t size) {
    bool changes = memcmp(target, source, size) != 0;
    memcpy(target, source, size);
    return changes;
  };
  return bytes == 4 ? withSize(4) : withSize(bytes);
}

static void store(ThreadState *state, uint64_t address, uint32_t access,
                  uint32_t line) {
  Thread &thread = getThread(state);
  resolve(thread, address, access, line);
  unsigned bytes = access & kSizeMask;
  if (access & kLocal) {
    overwrite(reachLocal(thread, address, bytes, line), thread.words, bytes);
    return;
  }
  Region &region = access & kShared
                       ? reachShared(thread, address, bytes, line)
                       : reachGlobal(thread, address, access, true, line);
  bool changes = overwrite(region.getData(address), thread.words, bytes);
  thread.grid->hasChanged |= changes;
  if (!thread.grid->launch.checksRaces)
    return;
  checkWrite(thread, region, address, access, changes, line);
  if (access & kStrong)
    orderByStore(thread, address, access);
}

static void fence(ThreadState *state, uint32_t access) {
  if (getThread(state).grid->launch.checksRaces)
    orderByFence(getThread(state), access);
}

static void startCopy(ThreadState *state, uint64_t target, uint64_t source,
                      uint32_t access, uint32_t sourceBytes, uint32_t line) {
  Thread &thread = getThread(state);
  unsigned bytes = access & kSizeMask;
  if (sourceBytes > bytes)
    fault(thread, line, "a cp.async whose source is larger than its target");
  for (uint64_t address : {target, sourceBytes ? source : 0})
    if (address % bytes)
      faultAccess(thread, "a misaligned access", address, bytes, line);
  AsyncCopy copy{target, bytes, thread.numCommits, {}};
  // The rest is zeros, and is not read.
  for (unsigned done = 0, part = bytes; done < sourceBytes; done += part) {
    while (done + part > sourceBytes)
      part /= 2;
    uint32_t partAccess = kGlobal | part | (part > 4 ? kVector : 0);
    memcpy(&copy.data[done], load(state, source + done, partAccess, line),
           part);
  }
  memset(reachShared(thread, target, bytes, line).getData(target), kPoison,
         bytes);
  if (thread.grid->launch.checksRaces)
    markCopyStarted(thread, copy, line);
  thread.copies.push_back(copy);
}

static void commitCopies(ThreadState *state) { ++getThread(state).numCommits; }

static void awaitCopies(ThreadState *state, uint32_t groupsLeft) {
  Thread &thread = getThread(state);
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() &&
         copy->batch + groupsLeft < thread.numCommits;
       ++copy) {
    memcpy(thread.group->shared.getData(copy->target), copy->data.data(),
           copy->bytes);
    if (thread.grid->launch.checksRaces)
      markCopyArrived(thread, *copy);
  }
  thread.copies.erase(thread.copies.begin(), copy);
}

void emulator::finishCopies(Thread &thread) {
  commitCopies(&thread);
  awaitCopies(&thread, 0);
}

void emulator::installAccesses(LaunchState &state) {
  state.load = load;
  state.store = store;
  state.fence = fence;
  state.startCopy = startCopy;
  state.commitCopies = commitCopies;
  state.awaitCopies = awaitCopies;
}
