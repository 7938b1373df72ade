//===- Mirrors.h - Which side has each buffer's contents --------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_MIRRORS_H
#define SPOOL_LIB_RUNTIME_DEVICE_MIRRORS_H

#include "Queue.h"

#include <map>

namespace spool::runtime {

/// Up to this size, the host is quicker to move or add what it has than to ask
/// the device.
constexpr int64_t kMaxHostWorkBytes = 64;

/// Maps host memory to its twin on the device. Contents move only when the side
/// that lacks them asks, so what only kernels use never touches its host pages.
class Mirrors {
public:
  enum class Kind : uint8_t { Buffer, Input, Constant };

  explicit Mirrors(Queue &queue) : queue(queue) {}
  ~Mirrors() { clear(/*constantsToo=*/true); }

  /// Only a buffer starts without contents, and only a constant outlasts a
  /// call.
  void track(const void *data, int64_t bytes, Kind kind);
  /// Comes before `track` for the same memory.
  void place(const PlacedInput &input);
  void forget(const void *data);
  /// Takes the device's copy of a buffer, which is then forgotten. Null after a
  /// failure.
  std::shared_ptr<KeptBlock> detach(const void *data);
  void clear(bool constantsToo);

  /// Where a kernel that is queued next finds `data`.
  DevicePlace use(const void *data, bool writes);
  void fetch(const void *data, int64_t bytes);
  void noteHostWrite(const void *data, int64_t bytes);

  /// Whether the host is the side to compute `target` from `source`, which may
  /// be null.
  bool suitsHost(const void *target, const void *source, int64_t bytes);
  bool isOnHost(const void *data, int64_t bytes);
  bool isOnDevice(const void *data);

private:
  struct Mirror {
    uintptr_t begin;
    uintptr_t end;
    Kind kind;
    bool isOnHost;
    bool isOnDevice = false;
    DeviceBlock block = 0;
    /// Whether `block` is from the queue's pool, and not a twin's or a
    /// caller's.
    bool ownsBlock = false;
    std::shared_ptr<Twin> twin = nullptr;
    /// The part that the host has anyway, having read it lately.
    uintptr_t windowBegin = 0;
    uintptr_t windowEnd = 0;

    /// Addresses on the two sides are aligned alike.
    DevicePlace locate(uintptr_t address) const {
      return {block, static_cast<int64_t>(address - begin / 16 * 16)};
    }
    int64_t getBlockBytes() const { return locate(end).offset; }
    bool isOnlyOnDevice() const { return isOnDevice && !isOnHost; }
  };
  using Map = std::map<uintptr_t, Mirror>;

  /// Null only for the address of an empty view, which may point anywhere.
  Mirror *find(const void *data);
  Map::iterator erase(Map::iterator position);
  void upload(Mirror &mirror);
  /// Finds the copy that all calls use, or makes it.
  void share(Mirror &mirror);

  Queue &queue;
  Map mirrors;
  /// What `find` gave last. Rows go between the same two in their thousands.
  std::array<Mirror *, 2> recent{};
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_MIRRORS_H
