//===- Keeper.cpp - What all calls on one device share --------------------===//

#include "Keeper.h"

using namespace spool;
using namespace spool::runtime;

static constexpr void *kDefaultStream = nullptr;

static Status getOutcome(const Driver &driver, std::string &message) {
  if (driver.getStatus() != kOk)
    message = driver.getMessage();
  return driver.getStatus();
}

namespace {
/// A keeper in the list of all. That list needs no destructor, so it serves a
/// thread that outlives `main`, and leaves nothing when a library is closed.
struct ListedKeeper : Keeper, std::enable_shared_from_this<ListedKeeper> {
  ListedKeeper(std::unique_ptr<Driver> driver, spool::abi::DeviceAPI api,
               unsigned device)
      : Keeper(std::move(driver)), api(api), device(device), next(first) {
    first = this;
  }
  ~ListedKeeper() {
    std::lock_guard lock(mutex);
    ListedKeeper **link = &first;
    while (*link != this)
      link = &(*link)->next;
    *link = next;
  }

  static inline std::mutex mutex;
  static inline ListedKeeper *first = nullptr;
  spool::abi::DeviceAPI api;
  unsigned device;
  ListedKeeper *next;
};
} // namespace

Status Keeper::get(abi::DeviceAPI api, unsigned device,
                   std::shared_ptr<Keeper> &keeper, std::string &message) {
  keeper.reset();
  if (Driver::isForked(api))
    return getOutcome(*Driver::create(api, device), message);
  std::lock_guard lock(ListedKeeper::mutex);
  for (ListedKeeper *each = ListedKeeper::first; each && !keeper;
       each = each->next)
    if (each->api == api && each->device == device)
      keeper = each->weak_from_this().lock();
  if (keeper)
    return kOk;
  std::unique_ptr<Driver> driver = Driver::create(api, device);
  if (driver->getStatus() == kOk)
    driver->open();
  SPOOL_TRY(getOutcome(*driver, message));
  keeper = std::make_shared<ListedKeeper>(std::move(driver), api, device);
  return kOk;
}

Keeper::~Keeper() { Driver::destroy(std::move(driver)); }

std::shared_ptr<Twin> Keeper::getTwin(const void *constant, int64_t bytes) {
  std::lock_guard lock(twinsMutex);
  if (twins.size() > 2 * numTwinsAfterPruning) {
    for (auto next = twins.begin(); next != twins.end();)
      next = next->second.expired() ? twins.erase(next) : std::next(next);
    numTwinsAfterPruning = twins.size();
  }
  std::weak_ptr<Twin> &known = twins[{constant, bytes}];
  std::shared_ptr<Twin> twin = known.lock();
  if (!twin)
    known = twin = std::make_shared<Twin>();
  return twin;
}

template <typename Work>
Status Keeper::run(std::string &message, Work work) {
  std::lock_guard lock(driverMutex);
  driver->clearStatus();
  if (driver->checkProcess()) {
    driver->attempt([&] { driver->enter(kDefaultStream); });
    driver->attempt(work);
    driver->attempt([&] { driver->leave(); });
  }
  return getOutcome(*driver, message);
}

Status Keeper::download(void *target, DevicePlace source, int64_t bytes,
                        std::string &message) {
  return run(message, [&] {
    if (driver->getStatus() == kOk)
      driver->download(target, source, bytes);
  });
}

Status Keeper::upload(DeviceBlock &target, const void *source, int64_t bytes,
                      std::string &message) {
  return run(message, [&] {
    target = driver->getStatus() == kOk ? driver->allocate(bytes) : 0;
    if (!target)
      return;
    driver->upload({target, 0}, source, bytes);
    driver->finish();
  });
}

void Keeper::release(DeviceBlock block) noexcept {
  try {
    std::string ignored;
    run(ignored, [&] {
      driver->finishAll();
      driver->release(block);
    });
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch)
    // Only the message was lost.
  }
}
