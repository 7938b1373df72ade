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
  /// The multiprocessors of a usual device of this kind.
  int64_t processors;
};
} // namespace

static constexpr Architecture kArchitectures[] = {
    {75, 64, 40}, {80, 163, 108}, {86, 99, 68},   {87, 163, 16},
    {89, 99, 58}, {90, 227, 132}, {100, 227, 148}};

static std::string getName(int64_t capability) {
  return "sm_" + std::to_string(capability);
}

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
    SmallVector<std::string> names;
    for (const Architecture &known : kArchitectures)
      if (names.emplace_back(getName(known.capability)) == target.gpuArch)
        return GPUMachine{
            known.capability,   kCUDAThreads, known.sharedKiB << 10,
            kCUDAArgumentWords, INT64_MAX,    known.processors,
            target.allowsTF32};
    return makeError(
        ErrorCode::InvalidArgument,
        "there is no CUDA architecture '" + target.gpuArch +
            "'; the architectures are: " + llvm::join(names, ", "));
  }
  auto limits = query(spool::abi::DeviceAPI::CUDA, target.device);
  if (!limits)
    return limits.takeError();
  // The driver compiles PTX for any later architecture.
  for (const Architecture &known : llvm::reverse(kArchitectures))
    if (known.capability <= limits->capability)
      return GPUMachine{
          known.capability,    std::min(kCUDAThreads, limits->threads),
          limits->sharedBytes, kCUDAArgumentWords,
          INT64_MAX,           limits->processors,
          target.allowsTF32};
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
  return GPUMachine{/*capability=*/0,
                    threads,
                    sharedBytes - kOpenCLReservedBytes,
                    kOpenCLArgumentWords,
                    kOpenCLBranches,
                    /*processors=*/1};
}

llvm::Expected<GPUMachine> GPUMachine::get(const TargetOptions &target) {
  return target.name == "cuda" ? getCUDAMachine(target)
                               : getOpenCLMachine(target);
}

llvm::Expected<GPUMachine> GPUMachine::get(StringRef arch) {
  return get({arch == "generic" ? "opencl" : "cuda", arch.str()});
}

std::string GPUMachine::getArch() const {
  return isCUDA() ? getName(capability) : "";
}
