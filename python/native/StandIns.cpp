//===- StandIns.cpp - What the static archives call and the wheel lacks ---===//

#include <cstdint>
#include <cstdlib>
#include <unistd.h>

/// See cmake/LinkStatically.cmake.
extern "C" void spoolSkipBackEnd() {}

/// LLVM and libstdc++ call this, which glibc has only from 2.36 on.
extern "C" uint32_t arc4random() noexcept {
  uint32_t bits;
  if (getentropy(&bits, sizeof(bits)) != 0)
    std::abort();
  return bits;
}
