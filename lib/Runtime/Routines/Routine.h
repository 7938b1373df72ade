//===- Routine.h - Define a routine -----------------------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_ROUTINES_ROUTINE_H
#define SPOOL_LIB_RUNTIME_ROUTINES_ROUTINE_H

#include "spool/Runtime/Core/Tensor.h"

namespace spool::runtime {

/// One use of a routine. The inputs are on the host and fit the signature in
/// Routines.def. They are only lent, so no output may share their memory.
struct RoutineCall {
  const Tensor *operator[](int64_t index) const { return inputs[index]; }

  /// Makes output `index`, for the host to fill.
  Status makeOutput(int64_t index, Element element, ShapeRef shape) const {
    return makeOnHost(context, element, shape, outputs[index]);
  }

  Context &context;
  int64_t numInputs;
  Tensor *const *inputs;
  int64_t numOutputs;
  Tensor **outputs;
};

/// Readies the inputs, and turns a failed `new` in `body` into an error.
Status runRoutine(const RoutineCall &call,
                  Status (*body)(const RoutineCall &call));

} // namespace spool::runtime

/// Begins the body of a routine, which sees `call` and gives a `Status`. Each
/// has a symbol of its own, so that a library holds only those that it uses.
#define SPOOL_DEFINE_ROUTINE(name)                                             \
  static Status run##name(const RoutineCall &call);                            \
  extern "C" [[gnu::visibility("default")]] int32_t spoolRoutine##name(        \
      abi::Context *context, const char *node, int64_t numInputs,              \
      Tensor *const *inputs, int64_t numOutputs, Tensor **outputs) {           \
    return runRoutine({Context::enter(context, node), numInputs, inputs,       \
                       numOutputs, outputs},                                   \
                      run##name);                                              \
  }                                                                            \
  static Status run##name(const RoutineCall &call)

/// Leaves a licence notice in this file's object, and so in each library that
/// holds it. spool-compile repeats it in the library's header.
#define SPOOL_NOTICE(text)                                                     \
  asm(".pushsection .spool.notices,\"MS\",%progbits,1\n.asciz \"" text         \
      "\"\n.popsection")

#endif // SPOOL_LIB_RUNTIME_ROUTINES_ROUTINE_H
