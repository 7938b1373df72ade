//===- Routine.cpp - What surrounds every routine -------------------------===//

#include "Routine.h"

#include <new>

namespace spool::runtime {

Status runRoutine(const RoutineCall &call,
                  Status (*body)(const RoutineCall &call)) {
  for (int64_t index = 0; index < call.numInputs; ++index)
    SPOOL_TRY(bringToHost(call.context, call[index]));
  // Compiled code has no tables for unwinding.
  try {
    return body(call);
  } catch (const std::bad_alloc &) {
    return call.context.fail(kResourceExhausted, kNoMemoryMessage);
  }
}

} // namespace spool::runtime
