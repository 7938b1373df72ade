//===- Call.h - Run a trace as a TensorFlow op ------------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_TENSORFLOW_CALL_H
#define SPOOL_PYTHON_TENSORFLOW_CALL_H

#include "API.h"
#include "Trace.h"

#include "llvm/ADT/StringMap.h"

namespace spool::python {

/// How an op gets at one input of its trace.
enum class Access : uint8_t {
  Value,
  /// A variable that is only read, which is locked just to take its tensor.
  Read,
  /// A variable that may be assigned. It is locked throughout.
  Update,
  /// The same two, for a variable whose value is a further input.
  ReadValue,
  UpdateValue,
  /// The table of random states that another op gave, to draw the same again.
  Replay,
};

/// The places that the ops of one kernel have got to in their random streams.
/// As in TensorFlow, they start again with each kernel.
struct Streams {
  std::mutex mutex;
  llvm::StringMap<uint64_t> counters;
};

/// An op takes the inputs of the trace, and then the values that `Access` asks
/// for. It gives:
///
/// - the results of the trace;
/// - for each variable that it cannot always assign itself, since that has no
///   fixed shape or came as a value: a value, and whether to assign it;
/// - if it records for a gradient: each variable's old value, and a table of
///   the random states that the call began with.
class Call {
public:
  Call(std::shared_ptr<Trace> trace, std::vector<Access> accesses,
       bool records);

  llvm::Error compute(capi::OpKernelContext *context, Streams &streams);
  void cancel() { runner.cancel(); }

private:
  class Run;

  std::shared_ptr<Trace> trace;
  std::vector<Access> accesses;
  bool records;
  Runner runner;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_TENSORFLOW_CALL_H
