//===- Machine.cpp - What code generation knows of a GPU ------------------===//

#include "spool/Target/GPU/Machine.h"

#include "spool/Runtime/Device/DeviceLimits.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;

namespace {
struct Architecture {
  int64_t capability;
  /// What one block can opt in to.
  int64_t sharedKiB;

  std::string getName() const { return "sm_" + std::to_string(capability); }
};
} // namespace

static constexpr Architecture kArchitectures[] = {
    {75, 64}, {80, 163}, {86, 99}, {87, 163}, {89, 99}, {90, 227}, {100, 227}};

/// With more threads, each would have fewer than 128 registers.
static constexpr int64_t kCUDAThreads = 512;
/// OpenCL may refuse a kernel the device's own limit, but GPUs allow this many.
static constexpr int64_t kOpenCLThreads = 256;
// What every device has.
static constexpr int64_t kCUDAArgumentWords = 512;
static constexpr int64_t kOpenCLArgumentWords = 128;
static constexpr int64_t kOpenCLSharedBytes = 32 << 10;
/// PoCL takes exponential time to compile barriers in branches.
static constexpr int64_t kOpenCLBranches = 4;
/// Drivers keep some of a group's memory for themselves.
static constexpr int64_t kOpenCLReservedBytes = 1 << 10;

static llvm::Expected<DeviceLimits> query(spool::abi::DeviceAPI api,
                                          unsigned device) {
  DeviceLimits limits = queryDevice(api, device);
  if (limits.code != 0)
    return makeError(
        symbolizeErrorCode(limits.code).value_or(ErrorCode::Internal),
        limits.message);
  return limits;
}

static llvm::Expected<GPUMachine> getCUDAMachine(const TargetOptions &target) {
  if (!target.gpuArch.empty()) {
    for (const Architecture &known : kArchitectures)
      if (known.getName() == target.gpuArch)
        return GPUMachine{target.gpuArch, kCUDAThreads, known.sharedKiB << 10,
                          kCUDAArgumentWords, INT64_MAX};
    return makeError(
        ErrorCode::InvalidArgument,
        "there is no CUDA architecture '" + target.gpuArch +
            "'; the architectures are: " +
            llvm::join(llvm::map_range(kArchitectures,
                                       std::mem_fn(&Architecture::getName)),
                       ", "));
  }
  auto limits = query(spool::abi::DeviceAPI::CUDA, target.device);
  if (!limits)
    return limits.takeError();
  // The driver compiles PTX for any later architecture.
  for (const Architecture &known : llvm::reverse(kArchitectures))
    if (known.capability <= limits->capability)
      return GPUMachine{known.getName(),
                        std::min(kCUDAThreads, limits->threads),
                        limits->sharedBytes, kCUDAArgumentWords, INT64_MAX};
  return makeError(ErrorCode::Unimplemented,
                   "the device is an sm_" + Twine(limits->capability) +
                       ", and Spool needs sm_75 or later");
}

static llvm::Expected<GPUMachine>
getOpenCLMachine(const TargetOptions &target) {
  DeviceLimits limits;
  limits.threads = kOpenCLThreads;
  limits.sharedBytes = kOpenCLSharedBytes;
  if (target.gpuArch.empty()) {
    if (llvm::Error error = query(spool::abi::DeviceAPI::OpenCL, target.device)
                                .moveInto(limits))
      return error;
  } else if (target.gpuArch != "generic") {
    return makeError(ErrorCode::InvalidArgument,
                     "there is no OpenCL architecture '" + target.gpuArch +
                         "'; the only one is: generic");
  }
  // A CPU that poses as a device offers its cache, and gets a GPU's kernels.
  int64_t sharedBytes = std::min(limits.sharedBytes,
                                 std::end(kArchitectures)[-1].sharedKiB << 10);
  auto threads = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::min(kOpenCLThreads, limits.threads)));
  return GPUMachine{"", threads, sharedBytes - kOpenCLReservedBytes,
                    kOpenCLArgumentWords, kOpenCLBranches};
}

llvm::Expected<GPUMachine> GPUMachine::get(const TargetOptions &target) {
  return target.name == "cuda" ? getCUDAMachine(target)
                               : getOpenCLMachine(target);
}
