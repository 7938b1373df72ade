//===- Symbols.cpp - What a JIT links against -----------------------------===//

#include "spool/Runtime/Host/Symbols.h"

#include "spool/Runtime/Core/Heap.h"
#include "spool/Runtime/DeviceABI.h"

using namespace spool;

std::vector<RuntimeSymbol> spool::getRuntimeSymbols() {
#define SPOOL_SYMBOL(name, ...)                                                \
  {"spool" #name, reinterpret_cast<void *>(&abi::spool##name)},
  return {SPOOL_FALLIBLE_FUNCTIONS(SPOOL_SYMBOL) SPOOL_DEVICE_FUNCTIONS(
      SPOOL_SYMBOL) SPOOL_SYMBOL(Release, ) SPOOL_SYMBOL(ParallelFor, )};
#undef SPOOL_SYMBOL
}

bool spool::isRuntimeSanitized() { return runtime::kSanitized; }

bool spool::isRuntimeThreadSanitized() {
#ifdef SPOOL_SANITIZE_THREADS
  return true;
#else
  return false;
#endif
}

#ifdef SPOOL_SANITIZE
/// An impossible allocation is an error of the call, not of the process.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char *__asan_default_options() {
  return "allocator_may_return_null=1";
}
#endif
