//===- Callback.cpp - Let the caller run an op ----------------------------===//

#include "Routine.h"

namespace spool::runtime {

SPOOL_DEFINE_ROUTINE(Callback) {
  Context &context = call.context;
  if (!context.callback)
    return context.fail(kUnimplemented, "only spool.jit can run this op");
  return context.callback->run(context, call.numInputs, call.inputs,
                               call.numOutputs, call.outputs);
}

} // namespace spool::runtime
