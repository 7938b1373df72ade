//===- Trace.h - A traced function and its compiled code --------*- C++ -*-===//

#ifndef SPOOL_PYTHON_TENSORFLOW_TRACE_H
#define SPOOL_PYTHON_TENSORFLOW_TRACE_H

#include "spool/Compiler/Executable.h"

#include <map>
#include <mutex>

namespace spool::python {

/// An argument or a capture of a traced function.
struct TraceInput {
  /// Of its node.
  std::string name;
  /// Without a value if the dtype is not one of Spool's.
  std::optional<TensorSpec> spec;
  /// TensorFlow's number for that dtype.
  int dtype;
  /// If so, the two above describe what it holds.
  bool isVariable;
};

/// Compiles when it is first run, so that a graph which only XLA runs, or which
/// is only saved, may use ops that Spool lacks.
class Trace {
public:
  /// All that can differ among calls and needs other code.
  struct Variant {
    /// Those of the inputs that declare none, and otherwise zero.
    std::vector<int> ranks;
    /// For each input, the one that stands for its variable. That is itself,
    /// unless the variable comes twice.
    std::vector<int> originals;

    bool operator<(const Variant &other) const {
      return std::tie(ranks, originals) <
             std::tie(other.ranks, other.originals);
    }
  };

  struct Code {
    std::unique_ptr<Executable> executable;
    /// The input for each of the code's inputs and then each piece of its
    /// state. It is -1 for the state of a random op.
    std::vector<int> sources;
  };

  /// `options.entry` has the fetches and the targets. `advice` ends the message
  /// for what Spool lacks.
  Trace(std::unique_ptr<ModelSource> source, std::vector<TraceInput> inputs,
        CompileOptions options, std::string advice);

  /// Whether the results need each input.
  llvm::Expected<llvm::ArrayRef<char>> getNeeded();
  /// The code lives as long as this does.
  llvm::Expected<const Code *> getCode(const Variant &variant);
  size_t countVersions() {
    std::lock_guard lock(mutex);
    return versions.size();
  }
  llvm::Error printIR(llvm::StringRef stage, llvm::raw_ostream &os);

  const std::vector<TraceInput> inputs;
  const CompileOptions options;

private:
  CompileOptions getOptions(const Variant *variant) const;
  llvm::Error advise(llvm::Error error) const;

  std::unique_ptr<ModelSource> source;
  std::string advice;
  std::mutex mutex;
  std::optional<std::vector<char>> needed;
  std::map<Variant, Code> versions;
};

} // namespace spool::python

#endif // SPOOL_PYTHON_TENSORFLOW_TRACE_H
