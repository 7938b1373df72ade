//===- Call.h - Run a trace as a TensorFlow op ------------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_TENSORFLOW_CALL_H
#define SPOOL_PYTHON_TENSORFLOW_CALL_H

#include "../DeviceArrays.h"
#include "API.h"
#include "Trace.h"
#include "VariableOps.h"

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

/// The op is the CPU's, so tensors on a GPU go past it in one of these. In
/// their places it takes anything, and gives empty tensors.
struct Exchange {
  Placement placement;
  /// These are by position among the op's inputs or outputs.
  std::map<int, DeviceArray> inputs;
  std::map<int, DeviceArray> outputs;
  /// What tells apart the variables whose handles the op cannot take.
  std::map<int, std::string> identities;
};

/// The same for an op of a trace, by its full name, and for its repetitions.
uint64_t hashName(llvm::StringRef name);

/// An op takes the inputs of the trace, then the values that `Access` asks for,
/// then the ticket of a `Session` if TensorFlow runs some ops, and last the
/// address of an `Exchange` if it `exchanges`. It gives:
///
/// - the results of the trace;
/// - for each variable that it cannot always assign itself, since that has no
///   fixed shape or came as a value: a value, and whether to assign it;
/// - if it records for a gradient: each variable's old value, and a table of
///   the random states that the call began with. The session's log follows
///   those, after a row that has no name and gives its length.
class Call {
public:
  Call(std::shared_ptr<Trace> trace, std::vector<Access> accesses, bool records,
       std::optional<CalledOps> called, bool exchanges);

  llvm::Error compute(capi::OpKernelContext *context, Streams &streams);
  void cancel() { runner.cancel(); }

private:
  class Run;

  std::shared_ptr<Trace> trace;
  std::vector<Access> accesses;
  bool records;
  std::optional<CalledOps> called;
  bool exchanges;
  Runner runner;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_TENSORFLOW_CALL_H
