//===- Symbols.h - What a JIT links against ---------------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_HOST_SYMBOLS_H
#define SPOOL_RUNTIME_HOST_SYMBOLS_H

#include <vector>

namespace spool {

struct RuntimeSymbol {
  const char *name;
  void *address;
};

/// Every function that ABI.h declares, but for those of coroutines.
std::vector<RuntimeSymbol> getRuntimeSymbols();

/// Whether the runtime was built with AddressSanitizer, in which case generated
/// code should be instrumented too.
bool isRuntimeSanitized();
/// The same for ThreadSanitizer.
bool isRuntimeThreadSanitized();

} // namespace spool

#endif // SPOOL_RUNTIME_HOST_SYMBOLS_H
