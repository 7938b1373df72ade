//===- Queue.h - Pooled memory and batched copies on a device ---*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_QUEUE_H
#define SPOOL_LIB_RUNTIME_DEVICE_QUEUE_H

#include "KeptBlock.h"
#include "PendingRows.h"

#include <optional>
#include <set>
#include <unordered_map>

namespace spool::runtime {

/// Work takes effect in the order in which it is given, so a block can be
/// reused as soon as the last work on it has been queued. After a failure
/// nothing more is done until the next call. Only the constructor throws.
class Queue {
public:
  Queue(const std::shared_ptr<Keeper> &keeper, std::string_view code)
      : keeper(keeper), driver(keeper->makeDriver()), code(code),
        returned(std::make_shared<ReturnedBlocks>(keeper)) {}
  ~Queue();

  Status getStatus() const { return driver->getStatus(); }
  const std::string &getMessage() const { return driver->getMessage(); }
  Keeper &getKeeper() { return *keeper; }

  /// See `Driver::attempt`.
  template <typename Work>
  void attempt(Work work) {
    driver->attempt(work);
  }

  void beginCall(std::optional<void *> stream);
  DeviceStats endCall();

  DeviceBlock allocate(int64_t bytes);
  void recycle(DeviceBlock block, int64_t bytes);
  /// Lets a block outlast the call. After a failure it gives null, and the
  /// block is still to be recycled.
  std::shared_ptr<KeptBlock> giveAway(DeviceBlock block, int64_t bytes);
  /// Fails unless kernels can read this memory of the caller's.
  void checkInput(const PlacedInput &input);

  /// Lets other queues wait for the work so far.
  std::weak_ptr<void> makeFence();
  void follow(const std::weak_ptr<void> &fence);

  void upload(DevicePlace target, const void *source, int64_t bytes);
  void download(void *target, DevicePlace source, int64_t bytes);
  /// Whether all the groups of `launch` can be resident at once.
  bool fitsTogether(const Launch &launch);
  /// Gives false after a failure, or if groups do not fit together after all.
  bool launch(const Launch &launch, std::vector<uint64_t> &words);
  /// Runs one of the runtime's own kernels on at least `count` threads. Its
  /// name ends in `variant`, if there is one.
  void launch(const char *kernel, std::optional<int64_t> variant, int64_t count,
              std::vector<uint64_t> &words);

  /// Copies a row, or adds it if given the `summed` element, which is real. A
  /// source without a block is zeros. Rows of one size share their launches.
  void moveRow(DevicePlace target, DevicePlace source, int64_t bytes,
               std::optional<abi::Element> summed = std::nullopt);

private:
  struct FreeList {
    /// Has room for those in use too, so that recycling cannot fail.
    std::vector<DeviceBlock> blocks;
    size_t numOwned = 0;
    bool usedLately = false;
  };

  /// Starts the waiting rows, and gives whether more work can follow.
  bool flush();
  void launchRows(RowBatch &rows);
  DeviceBlock takeBlock(int64_t bytes);
  bool load();
  bool start(const Launch &launch, std::vector<uint64_t> &words);
  void finish();
  void releaseUnused(bool all);

  std::shared_ptr<Keeper> keeper;
  std::unique_ptr<Driver> driver;
  std::string_view code;
  std::shared_ptr<ReturnedBlocks> returned;
  std::vector<Fence> fences;
  bool isForked = false;
  bool isLoaded = false;
  bool isBusy = false;
  PendingRows pending;
  std::unordered_map<int64_t, FreeList> freeLists;
  std::set<std::string> kernelNames;
  uint64_t callCount = 0;
  DeviceStats stats;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_QUEUE_H
