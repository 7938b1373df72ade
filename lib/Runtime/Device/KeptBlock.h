//===- KeptBlock.h - Device memory that outlasts a call ---------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_KEPTBLOCK_H
#define SPOOL_LIB_RUNTIME_DEVICE_KEPTBLOCK_H

#include "Keeper.h"

namespace spool::runtime {

/// The blocks that a queue gave away and that have been dropped since. Any
/// thread adds to them, and only the queue's takes.
///
/// A caller may drop an output while its work on that is still queued, on
/// streams that Spool cannot know. So such a block is exposed, and is not used
/// again until the host has waited for the whole device.
class ReturnedBlocks {
public:
  explicit ReturnedBlocks(std::shared_ptr<Keeper> keeper)
      : keeper(std::move(keeper)) {}
  ReturnedBlocks(const ReturnedBlocks &) = delete;
  ~ReturnedBlocks() { releaseAll(); }

  /// Gives false if there is no room.
  bool tryAdd(DeviceBlock block, int64_t bytes, bool isExposed) noexcept;
  /// Zero if none of that size can be used now.
  DeviceBlock take(int64_t bytes);
  /// Waits for the device if enough is exposed to be worth it, and gives
  /// whether it did.
  bool reclaim(Driver &driver);
  /// Gives those of a size, or all, back to the driver.
  void release(std::optional<int64_t> bytes) noexcept;
  void releaseAll() noexcept { release(std::nullopt); }

private:
  struct Entry {
    DeviceBlock block;
    int64_t bytes;
    /// How many waits must have ended before it can be used.
    uint64_t numWaits;
  };

  template <typename Predicate>
  DeviceBlock takeIf(Predicate predicate);

  std::shared_ptr<Keeper> keeper;
  std::mutex mutex;
  std::vector<Entry> entries;
  int64_t totalBytes = 0;
  uint64_t numWaitsBegun = 0;
  uint64_t numWaitsEnded = 0;
};

class KeptBlock final : public DeviceMemory {
public:
  explicit KeptBlock(std::shared_ptr<Keeper> keeper)
      : keeper(std::move(keeper)) {}
  KeptBlock(const KeptBlock &) = delete;
  ~KeptBlock() override;

  void *getAddress() const override { return reinterpret_cast<void *>(block); }
  Status read(void *target, int64_t count,
              std::string &message) const override {
    return keeper->download(target, {block, 0}, count, message);
  }

  DeviceBlock block = 0;
  int64_t bytes = 0;
  bool isExposed = false;
  /// Where it goes back to. Without that it goes to the driver.
  std::weak_ptr<ReturnedBlocks> home;
  /// Lives while the upload that fills the block may not have ended.
  std::weak_ptr<void> fence;

private:
  std::shared_ptr<Keeper> keeper;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_KEPTBLOCK_H
