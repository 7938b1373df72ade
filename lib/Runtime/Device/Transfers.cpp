//===- Transfers.cpp - Copy to and from a GPU, outside a call -------------===//

#include "spool/Runtime/Device/Transfers.h"

#include "KeptBlock.h"

using namespace spool;
using namespace spool::runtime;

Status runtime::copyFromCUDA(unsigned device, void *target, const void *address,
                             int64_t bytes, std::string &message) {
  std::shared_ptr<Keeper> keeper;
  SPOOL_TRY(Keeper::get(abi::DeviceAPI::CUDA, device, keeper, message));
  return bytes == 0
             ? kOk
             : keeper->download(target,
                                {reinterpret_cast<DeviceBlock>(address), 0},
                                bytes, message);
}

Status runtime::copyToCUDA(unsigned device, std::shared_ptr<void> &address,
                           const void *source, int64_t bytes,
                           std::string &message) {
  std::shared_ptr<Keeper> keeper;
  SPOOL_TRY(Keeper::get(abi::DeviceAPI::CUDA, device, keeper, message));
  if (bytes == 0)
    return kOk;
  auto kept = std::make_shared<KeptBlock>(keeper);
  SPOOL_TRY(keeper->upload(kept->block, source, bytes, message));
  address = {kept, kept->getAddress()};
  return kOk;
}
