//===- Keeper.h - What all calls on one device share ------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_KEEPER_H
#define SPOOL_LIB_RUNTIME_DEVICE_KEEPER_H

#include "Driver.h"

#include <map>

namespace spool::runtime {

/// Has a device's context for as long as any model or output uses that, and
/// works on memory outside calls. Any thread may use it. The functions that
/// give a status fill in `message` with it, and may throw `std::bad_alloc`.
class Keeper {
public:
  /// There is one for each device.
  static Status get(abi::DeviceAPI api, unsigned device,
                    std::shared_ptr<Keeper> &keeper, std::string &message);
  explicit Keeper(std::unique_ptr<Driver> driver) : driver(std::move(driver)) {}
  ~Keeper();

  /// A queue, which must not outlive this.
  std::unique_ptr<Driver> makeDriver() const { return driver->makeSibling(); }

  /// The same for all that ask while any of them holds it. The constant must
  /// last as long.
  std::shared_ptr<Twin> getTwin(const void *constant, int64_t bytes);

  Status download(void *target, DevicePlace source, int64_t bytes,
                  std::string &message);
  /// Copies to a new block, which is the caller's even after a failure.
  Status upload(DeviceBlock &target, const void *source, int64_t bytes,
                std::string &message);
  /// Waits for the device first, since a caller's work may still use `block`.
  void release(DeviceBlock block) noexcept;

private:
  template <typename Work>
  Status run(std::string &message, Work work);

  std::mutex driverMutex;
  std::unique_ptr<Driver> driver;
  std::mutex twinsMutex;
  std::map<std::pair<const void *, int64_t>, std::weak_ptr<Twin>> twins;
  size_t numTwinsAfterPruning = 0;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_KEEPER_H
