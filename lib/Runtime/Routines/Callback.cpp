//===- Callback.cpp - Let the caller run an op ----------------------------===//

#include "Routine.h"

namespace spool::runtime {

SPOOL_DEFINE_ROUTINE(Callback) {
  return call.context.fail(kUnimplemented, "only spool.jit can run this op");
}

} // namespace spool::runtime
