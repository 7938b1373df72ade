//===- call-period.cpp - Call the example without the compiler ------------===//
//
// Reads the example's waves from standard input, and prints their periods.
//
//===----------------------------------------------------------------------===//

#include "spool/Runtime/Core/Heap.h"
#include "spool/Runtime/Host/Runner.h"

#include <cstdio>

using namespace spool;

// NOLINTNEXTLINE(readability-identifier-naming): the compiler names it.
extern "C" int32_t spool_call_main(abi::Context *, abi::Tensor *const *,
                                   abi::Tensor **);

int main() {
  constexpr int64_t kSteps = 48, kWaves = 16;
  constexpr size_t kBytes = kSteps * kWaves * sizeof(float);
  HostTensor waves{abi::Element::F32,
                   {kSteps, kWaves},
                   {runtime::allocateAligned(kBytes), free}};
  if (std::fread(waves.data.get(), kBytes, 1, stdin) != 1)
    return 1;
  CallResult result = Runner(2).call(spool_call_main, {waves}, 1);
  if (result.code != 0)
    return 1;
  for (int64_t wave = 0; wave < kWaves; ++wave)
    std::printf("%f\n",
                static_cast<float *>(result.outputs[0].data.get())[wave]);
}
