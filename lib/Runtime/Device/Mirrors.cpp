//===- Mirrors.cpp - Which side has each buffer's contents ----------------===//

#include "Mirrors.h"

using namespace spool;
using namespace spool::runtime;

/// Moving less than this takes no less time.
static constexpr uintptr_t kWindowBytes = 4096;

static uintptr_t toNumber(const void *data) {
  return reinterpret_cast<uintptr_t>(data);
}

Mirrors::Map::iterator Mirrors::erase(Map::iterator position) {
  if (position->second.ownsBlock)
    queue.recycle(position->second.block, position->second.getBlockBytes());
  recent = {};
  return mirrors.erase(position);
}

Mirrors::Mirror *Mirrors::find(const void *data) {
  for (Mirror *mirror : recent)
    if (mirror && toNumber(data) >= mirror->begin &&
        toNumber(data) < mirror->end)
      return mirror;
  auto after = mirrors.upper_bound(toNumber(data));
  if (after == mirrors.begin())
    return nullptr;
  Mirror &mirror = std::prev(after)->second;
  if (toNumber(data) >= mirror.end)
    return nullptr;
  recent = {&mirror, recent[0]};
  return &mirror;
}

void Mirrors::track(const void *data, int64_t bytes, Kind kind) {
  if (bytes == 0)
    return;
  uintptr_t begin = toNumber(data), end = begin + bytes;
  // A caller's inputs may overlap, and then share one mirror.
  if (Mirror *known = find(data)) {
    if (end <= known->end)
      return;
    begin = known->begin;
  }
  for (auto next = mirrors.lower_bound(begin);
       next != mirrors.end() && next->first < end; next = erase(next))
    end = std::max(end, next->second.end);
  queue.attempt([&] {
    mirrors.emplace(begin, Mirror{begin, end, kind, kind != Kind::Buffer});
  });
}

void Mirrors::place(const PlacedInput &input) {
  if (input.bytes == 0)
    return;
  if (!input.twin)
    queue.checkInput(input);
  track(input.data, input.bytes, Kind::Input);
  Mirror *mirror = find(input.data);
  // What overlaps other memory of the host's shares that one's mirror.
  if (!mirror || mirror->block || mirror->begin != toNumber(input.data) ||
      mirror->end != mirror->begin + input.bytes)
    return;
  mirror->twin = input.twin;
  if (input.isOnHost)
    return;
  mirror->isOnHost = false;
  mirror->isOnDevice = true;
  mirror->block = input.twin
                      ? static_cast<KeptBlock &>(*input.twin->memory).block
                      : toNumber(input.address) / 16 * 16;
}

std::shared_ptr<KeptBlock> Mirrors::detach(const void *data) {
  if (!use(data, /*writes=*/false).block)
    return nullptr;
  auto position = mirrors.find(toNumber(data));
  Mirror &mirror = position->second;
  auto kept = queue.giveAway(mirror.block, mirror.getBlockBytes());
  if (kept) {
    mirror.ownsBlock = false;
    erase(position);
  }
  return kept;
}

void Mirrors::forget(const void *data) {
  if (auto found = mirrors.find(toNumber(data)); found != mirrors.end())
    erase(found);
}

void Mirrors::clear(bool constantsToo) {
  for (auto next = mirrors.begin(); next != mirrors.end();)
    next = constantsToo || next->second.kind != Kind::Constant
               ? erase(next)
               : std::next(next);
}

void Mirrors::upload(Mirror &mirror) {
  if (!mirror.block) {
    mirror.block = queue.allocate(mirror.getBlockBytes());
    mirror.ownsBlock = mirror.block != 0;
  }
  if (mirror.isOnHost)
    queue.upload(mirror.locate(mirror.begin),
                 reinterpret_cast<const void *>(mirror.begin),
                 static_cast<int64_t>(mirror.end - mirror.begin));
}

void Mirrors::share(Mirror &mirror) {
  std::lock_guard lock(mirror.twin->mutex);
  if (auto *kept = static_cast<KeptBlock *>(mirror.twin->memory.get())) {
    queue.follow(kept->fence);
    if (mirror.ownsBlock)
      queue.recycle(mirror.block, mirror.getBlockBytes());
    mirror.block = kept->block;
    mirror.ownsBlock = false;
    return;
  }
  upload(mirror);
  std::weak_ptr<void> fence = queue.makeFence();
  auto kept = queue.giveAway(mirror.block, mirror.getBlockBytes());
  if (!kept)
    return;
  kept->fence = fence;
  // Nothing is likely to need a constant's block again.
  if (mirror.kind == Kind::Constant)
    kept->home.reset();
  mirror.ownsBlock = false;
  mirror.twin->memory = std::move(kept);
}

DevicePlace Mirrors::use(const void *data, bool writes) {
  Mirror *mirror = find(data);
  if (!mirror)
    return {};
  if (mirror->kind == Kind::Constant && !mirror->twin)
    queue.attempt([&] {
      mirror->twin = queue.getKeeper().getTwin(
          reinterpret_cast<const void *>(mirror->begin),
          static_cast<int64_t>(mirror->end - mirror->begin));
    });
  if (!mirror->isOnDevice)
    mirror->twin ? share(*mirror) : upload(*mirror);
  if (queue.getStatus() != kOk)
    return {};
  mirror->isOnDevice = true;
  // Only an empty view of anything else can be written to.
  if (writes && mirror->kind == Kind::Buffer) {
    mirror->isOnHost = false;
    mirror->windowEnd = 0;
  }
  return mirror->locate(toNumber(data));
}

void Mirrors::fetch(const void *data, int64_t bytes) {
  Mirror *mirror = find(data);
  if (bytes <= 0 || isOnHost(data, bytes))
    return;
  uintptr_t begin = toNumber(data), end = begin + bytes;
  begin -= (begin - mirror->begin) % kWindowBytes;
  end = std::min(mirror->end, std::max(end, begin + kWindowBytes));
  queue.download(reinterpret_cast<void *>(begin), mirror->locate(begin),
                 static_cast<int64_t>(end - begin));
  mirror->windowBegin = begin;
  mirror->windowEnd = end;
  mirror->isOnHost = begin == mirror->begin && end == mirror->end;
}

void Mirrors::noteHostWrite(const void *data, int64_t bytes) {
  Mirror *mirror = find(data);
  if (bytes <= 0 || !mirror)
    return;
  uintptr_t size = mirror->end - mirror->begin;
  if (mirror->isOnDevice && static_cast<uintptr_t>(bytes) < size &&
      (!mirror->isOnHost || size > kWindowBytes)) {
    queue.upload(mirror->locate(toNumber(data)), data, bytes);
    return;
  }
  mirror->isOnHost = true;
  mirror->isOnDevice = false;
}

bool Mirrors::isOnHost(const void *data, int64_t bytes) {
  Mirror *mirror = find(data);
  return !mirror || !mirror->isOnlyOnDevice() ||
         (toNumber(data) >= mirror->windowBegin &&
          toNumber(data) + bytes <= mirror->windowEnd);
}

bool Mirrors::isOnDevice(const void *data) {
  Mirror *mirror = find(data);
  return mirror && mirror->isOnDevice;
}

bool Mirrors::suitsHost(const void *target, const void *source, int64_t bytes) {
  if (!isOnHost(target, bytes) || !isOnHost(source, bytes))
    return false;
  if (bytes <= kMaxHostWorkBytes)
    return true;
  // What the host computed, such as a list of counters, it will want again.
  Mirror *from = find(source ? source : target);
  return from && from->kind == Kind::Buffer && from->isOnHost &&
         !from->isOnDevice;
}
